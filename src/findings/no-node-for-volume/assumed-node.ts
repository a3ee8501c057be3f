// Makes up a node that suits a pod, from what the pod and its volumes require of its labels. A plan
// assumes such a node, and a fix advises one only if it can exist.
import { topologyScope } from "../../model/drivers.ts";
import { ZONE_SEPARATOR } from "../../model/in-tree/topology.ts";
import { isAssumed } from "../../model/metadata.ts";
import { annotation, label, NO_PROVISIONER } from "../../model/names.ts";
import type { Labels, Node, NodeSelectorTerm, Requirement, Volume } from "../../model/objects.ts";
import { labelsAsTerm, meets, topologyAsTerms } from "../../model/selectors.ts";
import { affinityTermsOf } from "../../model/storage.ts";
import { selectedNodeOf } from "../../rules/binding/claim-step.ts";
import { freeVolumesFor } from "../../rules/binding/match.ts";
import type { Context } from "../../rules/context.ts";
import type { DelayedClaim } from "../../rules/scheduling/delayed-binding.ts";
import { type PodRequirements, nodeFit } from "../../rules/scheduling/node-fit.ts";
import { requiredTermsOf } from "../../rules/scheduling/placement.ts";

const NAME = "metadata.name";
const MAX_ATTEMPTS = 256;
const MAX_VOLUMES_TRIED = 8;

/** A node must meet one of these terms. */
type Alternatives = readonly NodeSelectorTerm[];

function volumeChoice(volume: Volume): Alternatives {
  return affinityTermsOf(volume) ?? [{}];
}

function delayedChoice({ claim, storageClass }: DelayedClaim, context: Context): Alternatives {
  const selected = selectedNodeOf(claim);
  if (selected !== undefined) return [labelsAsTerm({ [NAME]: selected })];
  const volumes: Volume[] = [];
  for (const group of freeVolumesFor(claim, context)) {
    for (const volume of group) if (volumes.push(volume) >= MAX_VOLUMES_TRIED) break;
  }
  const { allowedTopologies = [], provisioner } = storageClass;
  const provisioned = allowedTopologies.length > 0 ? topologyAsTerms(allowedTopologies) : [{}];
  return [...volumes.flatMap(volumeChoice), ...(provisioner === NO_PROVISIONER ? [] : provisioned)];
}

function zoneLabelsOf({ metadata: { labels = {} } }: Volume): Alternatives {
  const keys = [label.zone, label.betaZone].filter((key) => labels[key]);
  return [
    {
      matchExpressions: keys.map((key) => ({
        key,
        operator: "In",
        values: labels[key]?.split(ZONE_SEPARATOR),
      })),
    },
  ];
}

function storageChoices({ uses, delayed }: PodRequirements, context: Context): Alternatives[] {
  const volumes = uses.flatMap(({ volume }) => volume ?? []);
  return [
    ...volumes.map(volumeChoice),
    ...volumes.map(zoneLabelsOf),
    ...delayed.map((each) => delayedChoice(each, context)),
  ];
}

function podChoices({ pod, affinityDomains }: PodRequirements): Alternatives[] {
  const near = affinityDomains
    .filter(({ kind }) => kind === "pod-affinity")
    .map(({ topologyKey: key, values }) => ({
      key,
      operator: "In",
      values: [...values] as string[],
    }));
  return [
    [labelsAsTerm(pod.spec.nodeSelector ?? {})],
    requiredTermsOf(pod.spec) ?? [{}],
    [{ matchExpressions: near }],
  ];
}

/** A domain that exists and takes the pod, or else a new one. */
function spreadChoices({ spreads }: PodRequirements): Alternatives[] {
  return spreads.map(({ constraint: { topologyKey: key }, allowed }) => [
    ...(allowed && topologyScope(key) !== "host"
      ? [{ matchExpressions: [{ key, operator: "In", values: [...allowed] }] }]
      : []),
    { matchExpressions: [{ key, operator: "Exists" }] },
  ]);
}

function* combinations(choices: readonly Alternatives[]): Generator<Requirement[]> {
  const [first, ...rest] = choices;
  if (!first) return yield [];
  for (const { matchExpressions = [], matchFields = [] } of first) {
    for (const others of combinations(rest)) yield [...matchExpressions, ...matchFields, ...others];
  }
}

/** Every driver's zone label names the node's one zone. */
const familyOf = (key: string): string => (key.endsWith("/zone") ? "zone" : key);

function labelsMeeting(
  requirements: readonly Requirement[],
  needs: PodRequirements,
  madeUpName: string,
): Labels | undefined {
  const labels = new Map<string, string>();
  for (const { key } of requirements) {
    const sameFamily = requirements.filter((each) => familyOf(each.key) === familyOf(key));
    const avoided = needs.affinityDomains.filter(
      (each) => each.kind === "anti-affinity" && familyOf(each.topologyKey) === familyOf(key),
    );
    const named = sameFamily.flatMap(({ operator, values = [] }) =>
      operator === "In"
        ? values
        : values.map((bound) => `${Number(bound) + (operator === "Gt" ? 1 : -1)}`),
    );
    const candidates = [undefined, ...named.filter((value) => value !== "NaN"), madeUpName];
    const at = candidates.findIndex(
      (value) =>
        sameFamily.every((each) => meets(value, each)) &&
        !avoided.some(({ values }) => values.has(value)),
    );
    if (at < 0) return undefined;
    const value = candidates[at];
    if (value !== undefined) labels.set(key, value);
  }
  return Object.fromEntries(labels);
}

/** Whether the pod's storage can be on only certain hosts, which no autoscaler would bring back. */
export function isTiedToHosts(needs: PodRequirements, context: Context): boolean {
  const namesHost = ({ matchExpressions = [] }: NodeSelectorTerm): boolean =>
    matchExpressions.some(
      ({ key, operator }) => operator === "In" && (key === NAME || topologyScope(key) === "host"),
    );
  return [...storageChoices(needs, context), ...podChoices(needs)].some((choice) =>
    choice.every(namesHost),
  );
}

/** A node that would suit the pod. Undefined if the pod and its volumes contradict each other. */
export function nodeToAssume(needs: PodRequirements, context: Context): Node | undefined {
  const { view } = context;
  const madeUpName = `assumed-node-${view.count("Node") + 1}`;
  let attempts = 0;
  for (const requirements of combinations([
    ...storageChoices(needs, context),
    ...podChoices(needs),
    ...spreadChoices(needs),
  ])) {
    if (++attempts > MAX_ATTEMPTS) break;
    const solved = labelsMeeting(requirements, needs, madeUpName);
    if (!solved) continue;
    const { [NAME]: name = madeUpName, ...own } = solved;
    const existing = view.get("Node", name);
    const labels = { [label.hostname]: name, ...existing?.metadata.labels, ...own };
    const node: Node = {
      apiVersion: "v1",
      kind: "Node",
      metadata: { name, labels, annotations: { [annotation.assumed]: madeUpName } },
    };
    if ((!existing || isAssumed(existing)) && nodeFit(needs, node, context).fits) return node;
  }
  return undefined;
}

/** `a node with disk=ssd`, by the labels that were asked for. */
export function describeAssumedNode(node: Node, madeUpNames: ReadonlySet<string>): string {
  const asked = Object.entries(node.metadata.labels ?? {}).flatMap(([key, value]) => {
    if (!madeUpNames.has(value)) return [`${key}=${value}`];
    return key === label.hostname ? [] : [key];
  });
  return asked.length > 0 ? `a node with ${asked.join(", ")}` : "a suitable node";
}

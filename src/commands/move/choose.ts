// Picks the cheapest way to the result that the user names, and drafts the journal for it.
import { UsageError } from "../../model/errors.ts";
import { idOf, siblingId } from "../../model/keys.ts";
import { annotationOf, entry } from "../../model/metadata.ts";
import { annotation, label, NO_PROVISIONER } from "../../model/names.ts";
import type {
  Claim,
  ClaimSpec,
  Labels,
  PodSpec,
  StatefulSet,
  Volume,
} from "../../model/objects.ts";
import { bytesOf } from "../../model/quantity.ts";
import { classNameOf, requestBytes, withSize } from "../../model/storage.ts";
import { listed } from "../../model/text.ts";
import { waitsForConsumer } from "../../rules/binding/claim-step.ts";
import { claimsIn, classOf, quotasIn, rangesIn, usersOf } from "../../rules/indexes.ts";
import { zoneOf } from "../../rules/nodes.ts";
import { nextResizeStep } from "../../rules/resizing.ts";
import {
  type ClaimTemplate,
  claimPrefix,
  ordinalOf,
  withoutOrdinal,
} from "../../rules/workloads/stateful-set.ts";
import {
  carriedMetadata,
  deployersFields,
  hasSameModes,
  idOfForm,
  isReferenceTo,
  withBetaClass,
} from "./claims.ts";
import { differsByNode, nodesFor, nodesReaching, type ClusterContext } from "./copy/nodes.ts";
import { basePodSpec } from "./copy/pod.ts";
import type { ClaimForm, ClaimMove, Copy, Draft } from "./journal.ts";
import { asksForChange, type MoveOptions, type MoveRequest, type MoveTarget } from "./request.ts";
import { asksForSameStorage } from "./workloads.ts";

export interface Choice extends ClusterContext {
  readonly options: MoveOptions;
  readonly target: MoveTarget;
  readonly set: StatefulSet | undefined;
}

/** The template whose size, class or access modes are to change. */
export function chosenTemplate(set: StatefulSet, request: MoveRequest): ClaimTemplate | undefined {
  const templates = set.spec.volumeClaimTemplates ?? [];
  const names = templates.map(({ metadata }) => metadata?.name ?? "");
  const it = `StatefulSet ${idOf(set)}`;
  if (templates.length === 0)
    throw new UsageError(`${it} has no claim templates`, "name its claims, as pvc/NAMESPACE/NAME");
  if (request.template === undefined && !asksForChange({ ...request, to: undefined }))
    return undefined;
  const { template = names.length === 1 ? names[0] : undefined } = request;
  const chosen = templates.find((_each, at) => names[at] === template);
  if (chosen) return chosen;
  const problem =
    request.template === undefined
      ? "has several claim templates"
      : `has no claim template "${request.template}"`;
  throw new UsageError(`${it} ${problem}`, `pick one with --template; it has ${listed(names, 10)}`);
}

/** Every claim that a template has made, whatever the number of replicas is now. */
export function claimsOfTemplate(
  { view }: ClusterContext,
  set: StatefulSet,
  template: ClaimTemplate,
): Claim[] {
  const prefix = siblingId(set, claimPrefix(set, template));
  return claimsIn(view, set.metadata.namespace ?? "")
    .filter((claim) => withoutOrdinal(idOf(claim)) === prefix)
    .toSorted((a, b) => ordinalOf(a) - ordinalOf(b));
}

/** A selector and an attributes class only mean something within a class or a driver. */
function wantedSpec({ view }: Choice, spec: ClaimSpec, request: MoveRequest): ClaimSpec {
  const {
    size,
    accessModes = spec.accessModes,
    class: storageClassName = spec.storageClassName,
  } = request;
  const [old, wanted] = [spec.storageClassName, storageClassName].map(
    (name) => view.get("StorageClass", name ?? "")?.provisioner,
  );
  return {
    ...(size ? withSize(spec, size) : spec),
    accessModes,
    storageClassName,
    selector: storageClassName === spec.storageClassName ? spec.selector : undefined,
    volumeAttributesClassName: old === wanted ? spec.volumeAttributesClassName : undefined,
  };
}

function canGrow(choice: Choice, claim: Claim, volume: Volume, spec: ClaimSpec): boolean {
  const storageClass = classOf(choice.view, claim);
  if (!storageClass?.allowVolumeExpansion || storageClass.provisioner === NO_PROVISIONER)
    return false;
  const status = { phase: "Bound", capacity: { storage: "0" } };
  return (
    nextResizeStep(
      { ...claim, spec: { ...spec, volumeName: volume.metadata.name }, status },
      choice,
    ).kind !== "cannot"
  );
}

function zoneLabel({ nodes }: Choice, zone: string): Labels {
  const isBeta = nodes.some(
    ({ metadata }) =>
      entry(metadata.labels, label.betaZone) === zone && !entry(metadata.labels, label.zone),
  );
  return { [isBeta ? label.betaZone : label.zone]: zone };
}

function leastRequestIn({ view }: Choice, namespace: string): string {
  return rangesIn(view, namespace)
    .flatMap(({ spec }) => spec?.limits ?? [])
    .flatMap(({ type, min }) => (type === "PersistentVolumeClaim" && min?.storage) || [])
    .reduce((most, each) => (bytesOf(each) > bytesOf(most) ? each : most), "1Mi");
}

export function hasFreeVolume({ view }: Choice, className: string): boolean {
  return [...view.list("PersistentVolume")].some(
    (volume) => classNameOf(volume) === className && !volume.spec.claimRef,
  );
}

function copyFor(
  choice: Choice,
  claim: Claim,
  volume: Volume,
  { storageClassName = "" }: ClaimSpec,
): Copy {
  const { view, options, set, nodes } = choice;
  const { namespace = "" } = claim.metadata;
  const { zone } = options.request;
  const user: PodSpec | undefined = usersOf(view, idOf(claim))[0]?.spec ?? set?.spec.template.spec;
  const quotas = quotasIn(view, namespace);
  const pod = basePodSpec({
    image: options.image,
    quotas,
    user,
    zone: zone ? zoneLabel(choice, zone) : undefined,
    staysOnNode: differsByNode(volume, choice),
  });
  const storageClass = view.get("StorageClass", storageClassName);
  const waitsForPod = waitsForConsumer(storageClass);
  const beside = nodesFor(pod, [volume], choice);
  const candidates = beside.length > 0 ? beside : nodesFor(pod, [], choice);
  const isConfined = candidates.length < nodes.length && !storageClass?.allowedTopologies?.length;
  return {
    pod,
    isRelayed: nodes.length > 0 && beside.length === 0,
    waitsForPod,
    selectedNode: !waitsForPod && isConfined ? candidates[0]?.metadata.name : undefined,
    isProvisioned:
      storageClass !== undefined &&
      storageClass.provisioner !== NO_PROVISIONER &&
      !hasFreeVolume(choice, storageClassName),
    leastRequest: leastRequestIn(choice, namespace),
    hasStarted: false,
  };
}

function isNamedByDeployer(claim: Claim): boolean {
  return JSON.stringify(deployersFields(claim) ?? []).includes('"f:volumeName"');
}

/** `to` is the claim's name afterwards. */
export function chooseWay(
  choice: Choice,
  [claim, volume]: [Claim, Volume],
  request: MoveRequest,
  to: Omit<ClaimForm, "spec">,
): ClaimMove {
  const { namespace = "", name, uid = "", ownerReferences } = claim.metadata;
  const { volumeName: _volumeName, ...written } = claim.spec;
  // A claim that is created without a class would get the default one.
  const spec = { ...written, storageClassName: classNameOf(claim) };
  const wanted = wantedSpec(choice, spec, request);
  const growth = requestBytes({ ...claim, spec: wanted }) - requestBytes(claim);
  const isElsewhere =
    request.zone !== undefined &&
    !nodesReaching(volume, choice).some((node) => zoneOf(node) === request.zone);
  const needsCopy =
    wanted.storageClassName !== spec.storageClassName ||
    !hasSameModes(wanted, spec) ||
    isElsewhere ||
    growth < 0n ||
    (request.size !== undefined && nextResizeStep(claim, choice).kind === "cannot") ||
    (growth > 0n && !canGrow(choice, claim, volume, wanted));
  const hasNewName = idOfForm(to) !== idOf(claim);
  // A claim's data source is in its own namespace.
  const source = to.namespace !== namespace && { dataSource: undefined, dataSourceRef: undefined };
  return {
    way: needsCopy ? "copy" : hasNewName ? "rename" : growth > 0n ? "grow" : "keep",
    uid,
    volume: volume.metadata.name,
    isPinned:
      annotationOf(claim, annotation.lastApplied)?.includes('"volumeName"') ??
      isNamedByDeployer(claim),
    before: { namespace, name, spec },
    after: { ...to, spec: { ...wanted, ...source } },
    metadata: carriedMetadata(claim, choice.target),
    owner: ownerReferences?.find((owner) => isReferenceTo(choice.target, owner)),
    copy: needsCopy ? copyFor(choice, claim, volume, wanted) : undefined,
  };
}

/** Undefined if the set need not be created again. One that is renamed is left to its manifest. */
export function templateChange(
  choice: Choice,
  before: ClaimTemplate | undefined,
): Draft["template"] {
  const { request } = choice.options;
  if (!before) return undefined;
  const spec = wantedSpec(choice, before.spec ?? {}, request);
  const annotations = withBetaClass(before.metadata?.annotations, request.class);
  const after = { ...before, metadata: { ...before.metadata, annotations }, spec };
  return asksForSameStorage(before.spec, after.spec) ? undefined : { before, after };
}

/**
 * A StatefulSet's volumeClaimTemplates are immutable, because its controller does not apply a
 * template to claims that exist. So even a larger size needs the StatefulSet to be created again.
 *
 * Upstream: ValidateStatefulSetSpec and ValidateStatefulSetUpdate in
 * pkg/apis/apps/validation/validation.go
 */
import type { StatefulSet } from "../../model/objects.ts";
import { listed, shellWord } from "../../model/text.ts";
import type { Release } from "../../model/release/release.ts";
import type { ClaimTemplate } from "../workloads/stateful-set.ts";
import { checkClaimSpec, defaultClaimSpec } from "./claim-spec.ts";
import { claimSpecWarnings } from "./warnings.ts";
import { droppedSources } from "./dropped-sources.ts";
import {
  difference,
  mapField,
  mapItems,
  only,
  withDefaults,
  withoutEmpty,
  withoutZeros,
} from "./fields.ts";
import { dnsLabel, dnsSubdomain } from "./formats.ts";
import { withoutFutureFields, withoutUnused } from "./prepare-claim.ts";
import type { Checks } from "./problem.ts";
import type { Strategy } from "./strategy.ts";
import {
  checkAlwaysRestarts,
  checkSelectsTemplate,
  checkTemplate,
  checkTemplateMetadata,
  defaultTemplate,
  templateStrategy,
} from "./workload.ts";

type Spec = StatefulSet["spec"];

const TEMPLATES = "spec.volumeClaimTemplates";
const RETENTION = "persistentVolumeClaimRetentionPolicy";

function mapClaimTemplates(spec: Spec, change: (template: ClaimTemplate) => ClaimTemplate): Spec {
  return mapItems(withoutEmpty(spec, "volumeClaimTemplates"), "volumeClaimTemplates", change);
}

/** A template is stored with its defaults, but is otherwise left alone until a claim is made. */
function defaultClaimTemplate(template: ClaimTemplate): ClaimTemplate {
  return {
    apiVersion: "v1",
    kind: "PersistentVolumeClaim",
    metadata: withoutZeros(template.metadata ?? {}),
    spec: defaultClaimSpec(template.spec ?? {}),
    status: withDefaults(withoutZeros(template.status ?? {}), { phase: "Pending" }),
  };
}

function defaultUpdateStrategy({ updateStrategy = {} }: Spec): Spec["updateStrategy"] {
  const typed = updateStrategy.type
    ? updateStrategy
    : { rollingUpdate: {}, ...updateStrategy, type: "RollingUpdate" };
  if (typed.type !== "RollingUpdate") return typed;
  return mapField(typed, "rollingUpdate", (rolling) => withDefaults(rolling, { partition: 0 }));
}

function defaultSpec(written: Spec, release: Release): Spec {
  const spec = {
    replicas: 1,
    revisionHistoryLimit: 10,
    ...mapClaimTemplates(written, defaultClaimTemplate),
    serviceName: written.serviceName ?? "",
    podManagementPolicy: written.podManagementPolicy || "OrderedReady",
    updateStrategy: defaultUpdateStrategy(written),
  };
  if (!release.enabled("StatefulSetAutoDeletePVC")) return spec;
  const policy = { whenDeleted: "Retain", whenScaled: "Retain", ...withoutZeros(spec[RETENTION]) };
  return { ...spec, [RETENTION]: policy };
}

const gatedFields = [
  [RETENTION, "StatefulSetAutoDeletePVC"],
  ["ordinals", "StatefulSetStartOrdinal"],
  ["minReadySeconds", "StatefulSetMinReadySeconds"],
] as const;

function prepareSpec(spec: Spec, old: Spec | undefined, release: Release): Spec {
  const off = gatedFields.filter(([, gate]) => !release.enabled(gate)).map(([field]) => field);
  const known = mapClaimTemplates(spec, (template) =>
    mapField(template, "spec", (claim) => withoutFutureFields(claim, release)),
  );
  return withoutUnused(known, old, ...off);
}

function checkUpdateStrategy(check: Checks, { updateStrategy = {} }: Spec): void {
  const { type = "", rollingUpdate } = updateStrategy;
  const path = "spec.updateStrategy";
  const recreates = type === "Recreate" && check.release.enabled("StatefulSetRecreateStrategy");
  if (type === "RollingUpdate") {
    check.notNegative(`${path}.rollingUpdate.partition`, rollingUpdate?.partition);
  } else if (type !== "OnDelete" && !recreates) {
    check.invalid(path, updateStrategy, "must be 'RollingUpdate' or 'OnDelete'");
  } else if (rollingUpdate) {
    const fix = "set updateStrategy.rollingUpdate to null";
    const detail = "only allowed for updateStrategy 'RollingUpdate'";
    check.invalid(`${path}.rollingUpdate`, rollingUpdate, detail, { fix });
  }
}

/** Older releases accept any templates, and refuse only the claims and pods made from them. */
function checkTemplates(check: Checks, spec: Spec): void {
  const path = "spec.template";
  if (!check.release.has("statefulSetTemplatesChecked")) {
    checkTemplateMetadata(check, path, spec.template);
    return;
  }
  const supplied = (spec.volumeClaimTemplates ?? []).map((template, i) => {
    const name = template.metadata?.name ?? "";
    checkClaimSpec(check, `${TEMPLATES}[${i}].spec`, template.spec ?? {});
    check.requiredFormat(`${TEMPLATES}[${i}].metadata.name`, name, dnsLabel);
    return { name, persistentVolumeClaim: { claimName: name } };
  });
  checkTemplate(check, spec.template, { path, supplied });
}

function checkSet(check: Checks, { spec }: StatefulSet): void {
  const { podManagementPolicy: policy, serviceName } = spec;
  if (policy !== "OrderedReady" && policy !== "Parallel") {
    check.invalid("spec.podManagementPolicy", policy, "must be 'OrderedReady' or 'Parallel'");
  }
  checkUpdateStrategy(check, spec);
  for (const when of ["whenDeleted", "whenScaled"] as const) {
    check.oneOf(`spec.${RETENTION}.${when}`, spec[RETENTION]?.[when], ["Retain", "Delete"]);
  }
  check.notNegative("spec.replicas", spec.replicas);
  check.notNegative("spec.ordinals.start", spec.ordinals?.start);
  if (serviceName && check.release.has("statefulSetServiceNameChecked")) {
    check.format("spec.serviceName", serviceName, dnsLabel);
  }
  checkSelectsTemplate(check, spec);
  checkTemplates(check, spec);
  checkAlwaysRestarts(check, spec.template);
}

function immutableDetail(release: Release): string {
  const mutable = [
    "replicas",
    ...(release.has("statefulSetsHaveOrdinals") ? ["ordinals"] : []),
    "template",
    "updateStrategy",
    ...(release.has("statefulSetHistoryMayChange") ? ["revisionHistoryLimit"] : []),
    ...(release.has("statefulSetsHaveRetention") ? [RETENTION, "minReadySeconds"] : []),
  ].map((name) => `'${name}'`);

  return `updates to statefulset spec for fields other than ${listed(mutable, Infinity)} are forbidden`;
}

function safeSteps({ metadata }: StatefulSet, changed: string): string {
  const [namespace, name] = [metadata.namespace ?? "default", metadata.name].map(shellWord);
  const orphan = `kubectl delete statefulset ${name} -n ${namespace} --cascade=orphan`;
  const recreate = `delete the StatefulSet but not its pods and claims (${orphan}), then apply again`;
  if (changed.endsWith(".resources.requests.storage")) {
    return `first resize each of its claims, then ${recreate}`;
  }
  const caveat = changed.startsWith(TEMPLATES) ? "; existing claims stay as they are" : "";
  return `undo the change, or ${recreate}${caveat}`;
}

function checkChange(check: Checks, set: StatefulSet, old: StatefulSet): void {
  const immutable: (keyof Spec)[] = [
    "volumeClaimTemplates",
    "selector",
    "serviceName",
    "podManagementPolicy",
  ];
  if (!check.release.has("statefulSetHistoryMayChange")) immutable.push("revisionHistoryLimit");
  const changed = difference(only(set.spec, immutable), only(old.spec, immutable), "spec");
  if (changed)
    check.forbidChange("spec", immutableDetail(check.release), changed, safeSteps(set, changed));
}

const common = templateStrategy<StatefulSet>();

export const statefulSetStrategy: Strategy<StatefulSet> = {
  defaults: (set, release) =>
    mapField(defaultTemplate(set), "spec", (spec) => defaultSpec(spec, release)),
  dropped: (set, old, release) => [
    ...(set.spec.volumeClaimTemplates ?? []).flatMap(({ spec }, i) =>
      droppedSources(spec, undefined, `${TEMPLATES}[${i}].spec`, release),
    ),
    ...common.dropped(set, old, release),
  ],
  prepare: (set, old, release) =>
    mapField(common.prepare(set, old, release), "spec", (spec) =>
      prepareSpec(spec, old?.spec, release),
    ),
  nameFormat: (release) => (release.has("statefulSetNamesAreLabels") ? dnsLabel : dnsSubdomain),
  validate: checkSet,
  validateChange: checkChange,
  *warnings(set, old, release) {
    const { volumeClaimTemplates = [], revisionHistoryLimit = 0 } = set.spec;
    yield* common.warnings(set, old, release);
    for (const [i, { spec }] of volumeClaimTemplates.entries()) {
      // The server's own paths: without `spec` on create, and with a capital on update.
      yield* claimSpecWarnings(`${TEMPLATES}[${i}]${old ? ".Spec" : ""}`, spec, release);
    }
    if (revisionHistoryLimit < 0 && release.has("statefulSetHistoryMayChange")) {
      yield "spec.revisionHistoryLimit: a negative value retains all historical revisions; a value >= 0 is recommended";
    }
  },
};

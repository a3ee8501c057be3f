/**
 * The kinds through which Kubernetes and CSI drivers inform each other. Their main fields are
 * immutable, because the other side may already have acted on them.
 *
 * Upstream: ValidateCSIDriverUpdate, ValidateCSINode, ValidateVolumeAttachment and
 * ValidateCSIStorageCapacity in pkg/apis/storage/validation/validation.go
 */
import type {
  Attachment,
  CsiDriver,
  CsiNode,
  StorageCapacity,
  VolumeSpec,
} from "../../model/objects.ts";
import type { Release } from "../../model/release/release.ts";
import {
  canonicalQuantity,
  difference,
  isSame,
  mapField,
  mapFieldAt,
  nanosOf,
  own,
  withDefaults,
  without,
  withoutEmpty,
} from "./fields.ts";
import { dnsSubdomain, qualifiedName } from "./formats.ts";
import { checkTokenLifetime } from "./pod-sources.ts";
import { withoutUnused } from "./prepare-claim.ts";
import type { Checks } from "./problem.ts";
import { checkSelector } from "./selectors.ts";
import { checkSources } from "./sources.ts";
import type { Strategy } from "./strategy.ts";
import { checkVolumeAccess, normaliseVolumeSpec } from "./volume-spec.ts";
import { labelWarnings, termWarnings } from "./warnings.ts";

const RECREATE = "delete the object and create it again";

const gatedDriverFields: readonly (readonly [field: string, gate: string, initial?: unknown])[] = [
  ["storageCapacity", "CSIStorageCapacity", false],
  ["fsGroupPolicy", "CSIVolumeFSGroupPolicy", "ReadWriteOnceWithFSType"],
  ["tokenRequests", "CSIServiceAccountToken"],
  ["requiresRepublish", "CSIServiceAccountToken", false],
  ["seLinuxMount", "SELinuxMountReadWriteOncePod", false],
  ["nodeAllocatableUpdatePeriodSeconds", "MutableCSINodeAllocatableCount"],
  ["serviceAccountTokenInSecrets", "CSIServiceAccountTokenSecrets"],
  ["preventPodSchedulingIfMissing", "VolumeLimitScaling", false],
];

function defaultDriverSpec(written: CsiDriver["spec"], release: Release): CsiDriver["spec"] {
  const gated = gatedDriverFields
    .filter(([, gate, initial]) => initial !== undefined && release.enabled(gate))
    .map(([field, , initial]) => [field, initial]);
  const spec = written.volumeLifecycleModes?.length
    ? written
    : { ...written, volumeLifecycleModes: ["Persistent"] };
  const always = { attachRequired: true, podInfoOnMount: false };
  return withDefaults(spec, { ...always, ...Object.fromEntries(gated) });
}

function checkDriver(check: Checks, { spec }: CsiDriver): void {
  const { tokenRequests = [], volumeLifecycleModes = [] } = spec;
  check.oneOf("spec.fsGroupPolicy", spec.fsGroupPolicy, [
    "File",
    "None",
    "ReadWriteOnceWithFSType",
  ]);
  const audiences = new Set<string>();
  for (const [i, { audience, expirationSeconds }] of tokenRequests.entries()) {
    check.unique(`spec.tokenRequests[${i}].audience`, audience, audiences);
    checkTokenLifetime(check, `spec.tokenRequests[${i}].expirationSeconds`, expirationSeconds);
  }
  for (const mode of volumeLifecycleModes) {
    check.oneOf("spec.volumeLifecycleModes", mode, ["Persistent", "Ephemeral"]);
  }
  const period = own(spec, "nodeAllocatableUpdatePeriodSeconds");
  if (typeof period === "number" && period < 10) {
    const detail = "must be greater than or equal to 10 seconds";
    check.invalid("spec.nodeAllocatableUpdatePeriodSeconds", period, detail);
  }
  const inSecrets = own(spec, "serviceAccountTokenInSecrets");
  if (inSecrets !== undefined && tokenRequests.length === 0) {
    const detail = "serviceAccountTokenInSecrets is set but no tokenRequests are specified";
    check.invalid("spec.serviceAccountTokenInSecrets", inSecrets, detail);
  }
}

function checkDriverChange(check: Checks, driver: CsiDriver, old: CsiDriver): void {
  const immutable = [
    "attachRequired",
    ...(check.release.has("driverMountSettingsMayChange")
      ? []
      : ["fsGroupPolicy", "podInfoOnMount"]),
    "volumeLifecycleModes",
    ...(check.release.has("driverCapacityMayChange") ? [] : ["storageCapacity"]),
  ];
  for (const name of immutable) {
    const path = name === "attachRequired" ? "spec.attachedRequired" : `spec.${name}`;
    const advice = { field: `spec.${name}`, fix: RECREATE };
    check.immutable(path, own(driver.spec, name), own(old.spec, name), advice);
  }
}

export const driverStrategy: Strategy<CsiDriver> = {
  defaults: (driver, release) =>
    mapField(driver, "spec", (spec) => defaultDriverSpec(spec, release)),
  prepare(driver, old, release) {
    const off = gatedDriverFields.filter(([, gate]) => !release.enabled(gate));
    const names = off.map(([field]) => field);
    return mapField(driver, "spec", (spec) => withoutUnused(spec, old?.spec, ...names));
  },
  validate: checkDriver,
  validateChange: checkDriverChange,
  *warnings({ spec }, old, release) {
    if (!release.enabled("CSIServiceAccountTokenSecrets") || !spec.tokenRequests?.length) return;
    if (own(spec, "serviceAccountTokenInSecrets") !== undefined) return;
    if (old && isSame(spec.tokenRequests, old.spec.tokenRequests)) return;
    yield "spec.serviceAccountTokenInSecrets is unset; if supported by this CSI driver, set to true to prevent possible logging of tokens in volume attributes";
  },
};

function longestNodeId(release: Release): number {
  if (release.has("nodeIdsOf256")) return 256;
  return release.has("nodeIdsOf192") ? 192 : 128;
}

export const csiNodeStrategy: Strategy<CsiNode> = {
  defaults: (node) => mapField(node, "spec", (spec) => withoutEmpty(spec, "drivers")),
  validate(check, { spec: { drivers = [] } }) {
    const most = longestNodeId(check.release);
    const names = new Set<string>();
    for (const [i, { name, nodeID, allocatable, topologyKeys = [] }] of drivers.entries()) {
      const path = `spec.drivers[${i}]`;
      check.driverName(`${path}.name`, name);
      if (!nodeID) check.required(`${path}.nodeID`);
      else if (nodeID.length > most) {
        check.invalid(`${path}.nodeID`, nodeID, `must be ${most} characters or less`);
      }
      check.notNegative(`${path}.allocatable.count`, allocatable?.count);
      check.unique(`${path}.name`, name, names);
      const keys = new Set<string>();
      for (const key of topologyKeys) {
        check.unique(path, key, keys);
        check.format(path, key, qualifiedName);
      }
    }
  },
  validateChange(check, { spec }, old) {
    const mutable = check.release.enabled("MutableCSINodeAllocatableCount") ? ["allocatable"] : [];
    const stored = new Map(old.spec.drivers?.map((driver) => [driver.name, driver]));
    for (const [i, driver] of (spec.drivers ?? []).entries()) {
      const [now, before] = [driver, stored.get(driver.name) ?? driver];
      const advice = { field: `spec.drivers[${i}]` };
      check.immutable(
        "spec.drivers",
        without(now, ...mutable),
        without(before, ...mutable),
        advice,
      );
    }
  },
};

function checkInlineSpec(check: Checks, spec: VolumeSpec): void {
  const path = "spec.source.inlineVolumeSpec";
  const where = "in the context of inline volumes";
  for (const name of ["claimRef", "capacity", "nodeAffinity", "storageClassName"] as const) {
    if (spec[name]) check.forbidden(`${path}.${name}`, `may not be specified ${where}`);
  }
  if (!spec.csi) check.required(`${path}.csi`, `has to be specified ${where}`);
  checkVolumeAccess(check, path, spec);
  const { persistentVolumeReclaimPolicy = "Retain", volumeMode = "Filesystem" } = spec;
  if (persistentVolumeReclaimPolicy !== "Retain") {
    check.forbidden(`${path}.persistentVolumeReclaimPolicy`, `may only be Retain ${where}`);
  }
  checkSources(check, path, spec, { isPersistent: true, name: "" });
  if (volumeMode !== "Filesystem") {
    const detail = `may not specify volumeMode other than Filesystem ${where}`;
    check.forbidden(`${path}.volumeMode`, detail);
  }
}

export const attachmentStrategy: Strategy<Attachment> = {
  defaults: (attachment) =>
    mapFieldAt(attachment, ["spec", "source", "inlineVolumeSpec"], normaliseVolumeSpec),
  initialStatus: () => ({ attached: false }),
  validate(check, { spec: { attacher, source, nodeName } }) {
    const { inlineVolumeSpec: inline, persistentVolumeName: name } = source;
    const detail = "must specify exactly one of inlineVolumeSpec and persistentVolumeName";
    check.driverName("spec.attacher", attacher);
    if (inline && name !== undefined) check.forbidden("spec.source", detail);
    else if (inline) checkInlineSpec(check, inline);
    else if (name === undefined) check.required("spec.source", detail);
    else check.format("spec.source.persistentVolumeName", name, dnsSubdomain);
    check.format("spec.nodeName", nodeName, dnsSubdomain);
  },
  validateChange: (check, { spec }, old) =>
    check.forbidChange("spec", "field is immutable", difference(spec, old.spec, "spec"), RECREATE),
};

export const capacityStrategy: Strategy<StorageCapacity> = {
  defaults: (object) =>
    mapField(
      mapField(object, "capacity", canonicalQuantity),
      "maximumVolumeSize",
      canonicalQuantity,
    ),
  validate(check, { nodeTopology, storageClassName, capacity }) {
    if (nodeTopology) {
      checkSelector(check, "nodeTopology", nodeTopology);
    }
    check.format("storageClassName", storageClassName, dnsSubdomain);
    if (nanosOf(capacity) < 0n) {
      check.invalid("capacity", capacity, "must be greater than or equal to 0");
    }
  },
  validateChange(check, object, old) {
    for (const name of ["nodeTopology", "storageClassName"] as const) {
      check.immutable(name, object[name], old[name], { fix: RECREATE });
    }
  },
  *warnings({ nodeTopology = {} }, _old, release) {
    if (!release.has("warnsOfStorageTopology")) return;
    yield* termWarnings("nodeTopology", nodeTopology, release);
    for (const key in nodeTopology.matchLabels) {
      yield* labelWarnings(`nodeTopology.matchLabels.${key}:`, key, release);
    }
  },
};

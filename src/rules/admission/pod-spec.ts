/**
 * Pods and workloads' templates share the rules for a pod spec. A volume with no source becomes an
 * emptyDir, and a source whose gate is off is dropped. Only what affects storage is checked here.
 *
 * Upstream: ValidatePodSpec and ValidateVolumes in pkg/apis/core/validation/validation.go;
 * DropDisabledPodFields in pkg/api/pod/util.go
 */
import type { ClaimSpec, Container, PodSpec, PodVolume } from "../../model/objects.ts";
import type { Release } from "../../model/release/release.ts";
import { droppedSources } from "./dropped-sources.ts";
import {
  canonicalRequirements,
  difference,
  mapField,
  mapFieldAt,
  mapItems,
  only,
  withField,
  without,
  withoutEmpty,
  withoutZeros,
} from "./fields.ts";
import { dnsLabel, dnsSubdomain } from "./formats.ts";
import { checkDevices, checkMounts } from "./mounts.ts";
import { withoutFutureFields } from "./prepare-claim.ts";
import type { Checks } from "./problem.ts";
import { checkNodeSelector } from "./selectors.ts";
import { checkSources, defaultSources, sourcesIn } from "./sources.ts";
import type { Dropped } from "./strategy.ts";

export const containerLists = ["initContainers", "containers"] as const;

export function mapContainers(spec: PodSpec, change: (each: Container) => Container): PodSpec {
  return mapItems(mapItems(spec, "initContainers", change), "containers", change);
}

const keptInMounts: ReadonlySet<string> = new Set(["mountPropagation", "recursiveReadOnly"]);

function defaultContainer(written: Container): Container {
  const sized = mapField(written, "resources", canonicalRequirements);
  const container = withoutEmpty(sized, "volumeMounts", "volumeDevices");
  return mapItems(container, "volumeMounts", (mount) => withoutZeros(mount, keptInMounts));
}

function defaultVolume(volume: PodVolume): PodVolume {
  return sourcesIn(volume).length === 0
    ? { ...volume, emptyDir: {} }
    : defaultSources(volume, false);
}

const keptInTolerations: ReadonlySet<string> = new Set(["tolerationSeconds"]);

/** Placement is normalised too, so that a chart's empty `tolerations` does not look like a change. */
export function defaultPodSpec(written: PodSpec): PodSpec {
  let spec = written.restartPolicy ? written : { ...written, restartPolicy: "Always" };
  spec = withoutEmpty(spec, "volumes", "initContainers");
  spec = withoutEmpty(spec, "nodeSelector", "tolerations", "topologySpreadConstraints");
  spec = mapItems(spec, "tolerations", (each) => withoutZeros(each, keptInTolerations));
  return mapContainers(mapItems(spec, "volumes", defaultVolume), defaultContainer);
}

function usesSource(spec: PodSpec | undefined, source: string): boolean {
  return spec?.volumes?.some((volume) => source in volume) ?? false;
}

/** The server drops a whole image volume, and its mounts too. */
function withoutImageVolumes(spec: PodSpec): PodSpec {
  const gone = new Set(spec.volumes?.filter((each) => "image" in each).map(({ name }) => name));
  const kept = <T extends { name: string }>(items: readonly T[] = []): T[] | undefined => {
    const others = items.filter(({ name }) => !gone.has(name));
    return others.length > 0 ? others : undefined;
  };
  return mapContainers(withField(spec, "volumes", kept(spec.volumes)), (container) =>
    withField(container, "volumeMounts", kept(container.volumeMounts)),
  );
}

const gatedSources = [
  ["csi", "CSIInlineVolume"],
  ["ephemeral", "GenericEphemeralVolume"],
  ["image", "ImageVolume"],
] as const;

function withKnownTemplate(volume: PodVolume, release: Release): PodVolume {
  const path = ["ephemeral", "volumeClaimTemplate", "spec"];
  return mapFieldAt(volume, path, (spec: ClaimSpec) => withoutFutureFields(spec, release));
}

function usesRecursion(spec: PodSpec | undefined): boolean {
  return containerLists.some((list) =>
    spec?.[list]?.some((each) => each.volumeMounts?.some((mount) => mount.recursiveReadOnly)),
  );
}

export function preparePodSpec(
  written: PodSpec,
  old: PodSpec | undefined,
  release: Release,
): PodSpec {
  let spec = mapItems(written, "volumes", (volume) => withKnownTemplate(volume, release));
  for (const [source, gate] of gatedSources) {
    if (release.enabled(gate) || !usesSource(spec, source) || usesSource(old, source)) continue;
    if (source !== "image") spec = mapItems(spec, "volumes", (volume) => without(volume, source));
    else if (release.has("imageVolumes")) spec = withoutImageVolumes(spec);
    else spec = mapItems(spec, "volumes", (volume) => defaultVolume(without(volume, source)));
  }
  if (release.enabled("RecursiveReadOnlyMounts") || usesRecursion(old)) return spec;
  return mapContainers(spec, (container) =>
    mapItems(container, "volumeMounts", (mount) => without(mount, "recursiveReadOnly")),
  );
}

export interface PodSpecOwner {
  readonly path: string;
  /** A template has none. */
  readonly podName?: string;
  /** The volumes that a StatefulSet puts in place of those of the same name. */
  readonly supplied?: readonly PodVolume[];
}

function checkEphemeralNames(check: Checks, path: string, spec: PodSpec, podName: string): void {
  if (!usesSource(spec, "ephemeral")) return;
  const { volumes = [] } = spec;
  const made = new Set(
    volumes.flatMap((each) => (each.ephemeral ? `${podName}-${each.name}` : [])),
  );
  for (const [i, { name, ephemeral, persistentVolumeClaim }] of volumes.entries()) {
    const claimName = persistentVolumeClaim?.claimName ?? `${podName}-${name}`;
    for (const error of ephemeral ? dnsSubdomain(claimName) : []) {
      check.invalid(`${path}.volumes[${i}].name`, name, `PVC name "${claimName}": ${error}`);
    }
    if (!persistentVolumeClaim || !made.has(claimName)) continue;
    const detail = "must not reference a PVC that gets created for an ephemeral volume";
    check.invalid(`${path}.volumes[${i}].persistentVolumeClaim.claimName`, claimName, detail);
  }
}

/** Unlike the server, this does not go on to report the mounts of a faulty volume as unknown. */
function checkVolumes(check: Checks, spec: PodSpec, owner: PodSpecOwner): Map<string, PodVolume> {
  const { path, podName, supplied = [] } = owner;
  const volumes = new Map(supplied.map((volume) => [volume.name, volume]));
  for (const [i, volume] of (spec.volumes ?? []).entries()) {
    const { name } = volume;
    const at = `${path}.volumes[${i}]`;
    if (supplied.some((each) => each.name === name)) continue;
    checkSources(check, at, volume, { isPersistent: false, name });
    check.requiredFormat(`${at}.name`, name, dnsLabel);
    if (volumes.has(name)) check.duplicate(`${at}.name`, name);
    volumes.set(name, volume);
  }
  if (podName) checkEphemeralNames(check, path, spec, podName);
  return volumes;
}

export function checkPodSpec(check: Checks, spec: PodSpec, owner: PodSpecOwner): void {
  const { path } = owner;
  const volumes = checkVolumes(check, spec, owner);
  if (spec.containers.length === 0) check.required(`${path}.containers`);
  for (const list of containerLists) {
    for (const [i, container] of (spec[list] ?? []).entries()) {
      const at = `${path}.${list}[${i}]`;
      if (container.volumeMounts) checkMounts(check, at, container, volumes);
      if (container.volumeDevices) checkDevices(check, at, container, volumes);
    }
  }
  const policy = spec.securityContext?.fsGroupChangePolicy;
  check.oneOf(`${path}.securityContext.fsGroupChangePolicy`, policy, ["Always", "OnRootMismatch"]);
  const required = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  if (!required) return;
  const at = `${path}.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution`;
  checkNodeSelector(check, at, required.nodeSelectorTerms);
}

/** The data sources that the claims of ephemeral volumes will lose. */
export function droppedFromPodSpec(
  path: string,
  spec: PodSpec | undefined,
  release: Release,
): Dropped[] {
  if (!usesSource(spec, "ephemeral")) return [];
  return (spec?.volumes ?? []).flatMap(({ ephemeral }, i) => {
    const at = `${path}.volumes[${i}].ephemeral.volumeClaimTemplate.spec`;
    return droppedSources(ephemeral?.volumeClaimTemplate?.spec, undefined, at, release);
  });
}

function volumeParts(spec: PodSpec): object {
  const parts = only(spec, ["volumes", "nodeSelector", ...containerLists]);
  return mapContainers(parts, (each) => only(each, ["name", "volumeMounts", "volumeDevices"]));
}

/**
 * The first field in which two specs surely differ. Outside the volume parts, whose defaults are
 * known here, a field that only one has may be a default, or have been left out of a dump.
 */
export function podSpecDifference(spec: PodSpec, old: PodSpec, path: string): string | undefined {
  return (
    difference(volumeParts(spec), volumeParts(old), path) ??
    difference(spec, old, path, { sharedOnly: true })
  );
}

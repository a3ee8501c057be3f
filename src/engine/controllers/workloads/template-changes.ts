// Tells whether a workload's template has changed, and which pods come from an earlier one.
import { isDeepStrictEqual } from "node:util";
import { sha256 } from "../../../model/digest.ts";
import { type Fields, sortedEntries } from "../../../model/json.ts";
import { is, type Workload } from "../../../model/kinds.ts";
import { memoised } from "../../../model/memoised.ts";
import { annotationOf } from "../../../model/metadata.ts";
import { annotation } from "../../../model/names.ts";
import type { Container, Pod, PodVolume } from "../../../model/objects.ts";
import { containersOf } from "../../../model/storage.ts";
import { dataReferencesOf } from "../../../rules/volume-data.ts";
import { mountsOf, subPathsOf } from "../../../rules/workloads/container-paths.ts";
import { ordinalOf, volumesFor } from "../../../rules/workloads/stateful-set.ts";
import { podSpecOf } from "../../../rules/workloads/template.ts";

/** Sorted keys and no empty values, so that a manifest and the stored object compare equal. */
function canonical(value: unknown): unknown {
  if (typeof value !== "object" || value === null)
    return value === "" || value === false ? undefined : value;
  const entries = sortedEntries(value as Fields)
    .map(([key, each]) => [key, canonical(each)] as const)
    .filter(([, each]) => each !== undefined);
  return entries.length > 0 ? entries : undefined;
}

/** The server fills in defaults in these sources, none of which affects storage. */
function withoutDefaults(volume: PodVolume): unknown {
  const { name, configMap, secret, projected, downwardAPI } = volume;
  return configMap || secret || projected || downwardAPI
    ? [name, configMap?.name, secret?.secretName]
    : volume;
}

function mountFacts(container: Container): unknown {
  const { volumeMounts = [], volumeDevices } = container;
  const subPaths = subPathsOf(container);
  const mounts = volumeMounts.map(({ name, mountPath, readOnly }, at) => [
    name,
    mountPath,
    subPaths[at],
    readOnly,
  ]);
  return [mounts, volumeDevices];
}

const fingerprints = new WeakMap<Workload["spec"], string>();

function hashOf(facts: unknown): string {
  return sha256(JSON.stringify(canonical(facts) ?? "")).slice(0, 10);
}

/** Changes with a template's images, volumes or placement. State directories hold it, so its facts are fixed. */
export function templateHashOf(workload: Workload): string {
  const spec = podSpecOf(workload);
  const images = containersOf({ spec }).map(({ image }) => image);
  const { volumes = [], nodeName, nodeSelector, affinity, tolerations } = spec;
  return hashOf([
    images,
    volumes.map(withoutDefaults),
    nodeName,
    nodeSelector,
    affinity,
    tolerations,
  ]);
}

/** Changes only with a template's images, volumes, mounts or placement. */
export function fingerprintOf(workload: Workload): string {
  return memoised(fingerprints, workload.spec, () => {
    const mounts = containersOf({ spec: podSpecOf(workload) }).map(mountFacts);
    return `${templateHashOf(workload)}-${hashOf(mounts)}`;
  });
}

/** The fields, besides the template, whose change makes a controller act. */
function scaleOf({ spec }: Workload): string {
  const {
    replicas = 1,
    ordinals,
    suspend = false,
    paused = false,
  } = spec as Partial<Record<"replicas" | "ordinals" | "suspend" | "paused", unknown>>;
  return JSON.stringify([replicas, ordinals, suspend, paused]);
}

/** Whether `old` takes other Secrets, ConfigMaps or keys for a volume. Fingerprints, which are stored, omit that. */
function hasOtherData(old: Pod | Workload, workload: Workload): boolean {
  const needs = (volume?: PodVolume): string =>
    JSON.stringify(
      (volume ? dataReferencesOf(volume, undefined) : []).map(
        ({ object, items = [], optional = false }) => [
          object,
          items.map(({ key }) => key),
          optional,
        ],
      ),
    );
  const { volumes = [] } = podSpecOf(old);
  return (podSpecOf(workload).volumes ?? []).some(
    (volume) => needs(volume) !== needs(volumes.find(({ name }) => name === volume.name)),
  );
}

function schedulingOf(owner: Pod | Workload): unknown {
  const { schedulerName, topologySpreadConstraints } = podSpecOf(owner);
  return canonical([schedulerName || "default-scheduler", topologySpreadConstraints]);
}

/** Whether `old` differs from the template in what fingerprints omit. */
function differsBeyondFingerprint(old: Pod | Workload, workload: Workload): boolean {
  return (
    hasOtherData(old, workload) || !isDeepStrictEqual(schedulingOf(old), schedulingOf(workload))
  );
}

/** Whether a change to a workload affects which pods it has. */
export function changesPods(workload: Workload, stored: Workload): boolean {
  return (
    stored.spec !== workload.spec &&
    (fingerprintOf(stored) !== fingerprintOf(workload) ||
      scaleOf(stored) !== scaleOf(workload) ||
      differsBeyondFingerprint(stored, workload))
  );
}

/** For each path, the claim and the folder that are mounted there. Empty for any other volume. */
function claimsByPath(
  container: Container,
  volumes: readonly PodVolume[] = [],
): Map<string, string> {
  const mounts = mountsOf(container, new Map(volumes.map((each) => [each.name, each])));
  return new Map(
    mounts.map(({ path, volume: { persistentVolumeClaim: named }, subPath, subPathExpr }) => [
      path,
      named ? `${named.claimName} ${subPathExpr || subPath}` : "",
    ]),
  );
}

/** Webhooks add mounts to a pod, but none of claims. */
function hasMounts(has: ReadonlyMap<string, string>, wants: ReadonlyMap<string, string>): boolean {
  return (
    [...wants].every(([path, claim]) => has.get(path) === claim) &&
    [...has].every(([path, claim]) => !claim || wants.has(path))
  );
}

function matchesTemplate(pod: Pod, workload: Workload): boolean {
  const { containers, volumes = [] } = podSpecOf(workload);
  const all = is("StatefulSet", workload) ? volumesFor(workload, ordinalOf(pod)) : volumes;
  const runs = containers.every((wanted) =>
    pod.spec.containers?.some(
      (own) =>
        own.name === wanted.name &&
        own.image === wanted.image &&
        hasMounts(claimsByPath(own, pod.spec.volumes), claimsByPath(wanted, all)),
    ),
  );
  const claims = (pod.spec.volumes ?? []).map((each) => each.persistentVolumeClaim?.claimName);
  return (
    runs &&
    volumes.every(
      ({ persistentVolumeClaim: wanted }) => !wanted || claims.includes(wanted.claimName),
    )
  );
}

/** Whether a pod was made from an earlier template. `stored` is the workload before this change. */
export function isOutdated(pod: Pod, workload: Workload, stored: Workload | undefined): boolean {
  if (
    stored &&
    stored !== workload &&
    differsBeyondFingerprint(stored, workload) &&
    differsBeyondFingerprint(pod, workload)
  )
    return true;
  const own = annotationOf(pod, annotation.template) ?? (stored && fingerprintOf(stored));
  if (own === fingerprintOf(workload)) return false;
  // A pod of an earlier release's state directory has only the template's hash.
  const mayMatch = own === undefined || (!own.includes("-") && own === templateHashOf(workload));
  return !mayMatch || !matchesTemplate(pod, workload);
}

// The two halves of a simulation: building the cluster as it is now, and making the change in it.
import { operatorOf } from "../ecosystem/operators/resources.ts";
import { ObjectDeployers } from "../ecosystem/deployers/object-deployers.ts";
import { noteProgress } from "../engine/simulation/implicit-assumptions.ts";
import { inferClaim } from "../engine/simulation/inferred-objects.ts";
import { watchTies } from "../engine/simulation/one-of-several.ts";
import { differs, nextAttempt } from "../findings/evidence/next-attempt.ts";
import { idOf, keyOf, parseKey } from "../model/keys.ts";
import { is, kindOf } from "../model/kinds.ts";
import { hasSpec } from "../model/metadata.ts";
import type { Claim, RawObject } from "../model/objects.ts";
import { withValuesHidden } from "../model/redaction/redact.ts";
import { release } from "../model/release/release.ts";
import type { ChangeRecord } from "./change-record.ts";
import { SimulatedCluster, type Steering } from "./cluster.ts";
import { DeployerRun } from "./deploy/deployer-run.ts";
import { deleteObjects, drainNodes, upgrade } from "./deploy/disruptions.ts";
import { dataLeftBehind } from "./deploy/left-behind.ts";
import { decodeManifest, type PlanObjects } from "./input/inputs.ts";
import { noteRefusedPrevious, noteRepeatedObjects } from "./not-checked/input.ts";
import { withOperatorCauses } from "./operators/findings.ts";
import type { PlanSettings } from "./options.ts";
import { underServedApis } from "./input/removed-apis.ts";
import { findDeletedOnApply } from "./deploy/stale-uids.ts";
import { readingsOf } from "./input/readings.ts";
import { coverageOf, timeOfState, versionOfState } from "./input/state.ts";

/** Loads the state, applies the previous manifests that it does not show, and lets the cluster settle. */
export async function loadCluster(
  objects: PlanObjects,
  settings: PlanSettings,
  steering?: Steering,
): Promise<{ cluster: SimulatedCluster; deployers: ObjectDeployers }> {
  const { previous = [], apply, dumps } = objects;
  const manifests = [...previous, ...apply];
  const isRedacted = dumps.length > 0;
  // Manifests are compared with a dump once redacted, so both must hide the same values.
  const state =
    isRedacted && manifests.length > 0
      ? objects.state.map((each) => (operatorOf(each) ? each : withValuesHidden(each)))
      : objects.state;
  const version = settings.kubernetesVersion ?? versionOfState(state, dumps);
  const isWholeCluster = settings.wholeCluster ?? false;
  const cluster = new SimulatedCluster({
    state,
    manifests,
    readings: readingsOf(dumps),
    steering,
    release: release(version, settings.featureGates),
    nowMs: timeOfState(state, dumps),
    coverage: coverageOf(
      state,
      dumps,
      isWholeCluster,
      new Set(objects.unread.flatMap(({ kinds = [] }) => kinds)),
    ),
    hasDrivers: !settings.noDrivers,
    isAutoscaled: settings.autoscaled ?? false,
    isRedacted,
    isWholeCluster,
  });
  noteRepeatedObjects(objects, cluster);
  const deployers = new ObjectDeployers({
    flag: settings.deployer,
    manifests: manifests.map(decodeManifest),
    stored: (object) => cluster.loaded.get(kindOf(object), idOf(object)),
    argo: objects.argo,
    kustomized: new Set(
      [...objects.manifests.previous, ...objects.manifests.apply]
        .filter(({ isKustomized }) => isKustomized)
        .map(({ object }) => keyOf(object)),
    ),
  });
  for (const claim of cluster.store.count("PersistentVolume") > 0 ? manifests : []) {
    if (is("PersistentVolumeClaim", claim))
      inferClaim(cluster, idOf(claim), decodeManifest(claim) as Claim);
  }
  const isUnseen = (object: RawObject): boolean => {
    if (operatorOf(object)?.claims) return !hasSpec(cluster.store.get("Other", idOf(object)));
    if (objects.unknownValues.isNameUnknown(keyOf(object))) return true;
    const presence = cluster.store.presence(kindOf(object), idOf(object));
    return presence === "unknown" || (presence === "absent" && state.length === 0 && !isRedacted);
  };
  const unseen = underServedApis(previous.filter(isUnseen), apply, cluster.release);
  const setup = new DeployerRun(cluster, deployers, {
    byKey: { previous: new Map(), apply: new Map(unseen.map((each) => [keyOf(each), each])) },
    rendered: new Set(),
    unchanged: new Set(),
  });
  await setup.run(unseen, { isSetup: true });
  noteRefusedPrevious([...setup.applier.rejected, ...cluster.rejected.values()], objects, cluster);
  noteProgress(cluster);
  return { cluster, deployers };
}

export function hasDisruption({
  delete: deleted = [],
  drain = [],
  upgradeTo,
}: PlanSettings): boolean {
  return deleted.length + drain.length > 0 || upgradeTo !== undefined;
}

/** Without a change, a plan only diagnoses the state. */
export function hasChange({ apply, previous }: PlanObjects, settings: PlanSettings): boolean {
  return apply.length > 0 || previous !== undefined || hasDisruption(settings);
}

/** Deletes, drains and upgrades; then applies and prunes. The cluster settles after each half. */
export async function simulateChange(
  cluster: SimulatedCluster,
  deployers: ObjectDeployers,
  objects: PlanObjects,
  settings: PlanSettings,
): Promise<ChangeRecord> {
  const { delete: deleted = [], drain = [], upgradeTo } = settings;
  const noteTies = watchTies(cluster);
  cluster.beginChange();
  const run = new DeployerRun(cluster, deployers, objects, settings);
  const { applier, remover } = run;
  const attemptsBefore = new Map(
    cluster.stuckObjects().map((each) => [keyOf(each), nextAttempt(each, cluster)]),
  );

  const keys = deleted.map((text) => parseKey(text, objects.namespace));
  await deleteObjects(keys, objects.otherKeys, cluster, run);
  const evicted = await drainNodes(drain, cluster, remover);
  if (upgradeTo !== undefined) await upgrade(upgradeTo, cluster);
  if (hasDisruption(settings)) await cluster.settle();
  await run.run(objects.apply);
  const { unknownValues } = objects;
  unknownValues.note(objects.apply, cluster.assumptions);
  applier.rejected.push(...unknownValues.certain(applier.rejected.splice(0), cluster.assumptions));

  // A stuck object that the change has given another way forward is free to take it.
  const freed = cluster
    .stuckObjects()
    .filter((each) => differs(attemptsBefore.get(keyOf(each)), nextAttempt(each, cluster)));
  for (const each of freed) cluster.unstick(each);
  if (freed.length > 0) await cluster.settle();
  noteTies();
  const kept = new Map([...run.kept, ...run.cascade.context.kept]);
  const { stranded } = run.cascade.context;

  const deletedClaims = withOperatorCauses(cluster, remover);
  const leftBehind = dataLeftBehind({ cluster, applier, deletedClaims, kept }, objects);
  const deletedOnApply = findDeletedOnApply(cluster, applier, objects);
  const base = hasChange(objects, settings) ? cluster.beforeChange : cluster.loaded;
  return {
    cluster,
    deployers,
    base,
    applier,
    remover,
    deletedOnApply,
    deletedClaims,
    leftBehind,
    kept,
    evicted,
    stranded,
  };
}

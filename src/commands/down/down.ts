import { resolve } from "node:path";
import { UsageError } from "../../model/errors.ts";
import { describeKey, idOf, type Key, keyOf } from "../../model/keys.ts";
import { kindOf } from "../../model/kinds.ts";
import type { KubeObject } from "../../model/objects.ts";
import { deleteVolumeObject } from "../../engine/controllers/deleter.ts";
import { isReleased } from "../../rules/binding/fit.ts";
import { reclaimOf } from "../../rules/binding/volume-step.ts";
import { snapshotsOfContent } from "../../rules/snapshots.ts";
import { lastApplied, pruneUndesired } from "../up/apply.ts";
import { dataSourceFrom } from "../up/data.ts";
import { LocalCluster, type SettleResult, unfinishedClaims } from "../up/local-cluster.ts";
import type { Machine } from "../../node/machine.ts";
import { classKinds, desiredObjectsIn } from "../up/manifests.ts";
import {
  emptyResult,
  type UpChange,
  type UpNote,
  type UpProblem,
  type UpResult,
} from "../up/result.ts";
import { driverProblem, nodeProblems, orPendingDeletions } from "../up/failures.ts";
import { propagateRetain } from "../up/retain.ts";
import { hasState, type OpenState, stateDirError, withState } from "../up/state.ts";
import { type MachineContext, machineContextOf, summarize } from "../up/summary.ts";
import type { UpOptions } from "../up/up.ts";
import { localRelease } from "../up/store.ts";
import type { FailedReconcile } from "../../engine/runners/dry-runner.ts";
import { isDeleting } from "../../model/metadata.ts";

interface DownOptions extends UpOptions {
  readonly volumes?: boolean;
  /** With `volumes`: the only claims and snapshots to delete. */
  readonly only?: readonly Key[];
}

/** Snapshots come first, as a driver may refuse to delete a volume that has some. */
function claimsAndSnapshots({ store }: OpenState): KubeObject[] {
  return [...store.list("VolumeSnapshot"), ...store.list("PersistentVolumeClaim")];
}

function checkNames(only: readonly Key[], state: OpenState): void {
  const known = claimsAndSnapshots(state).map(keyOf);
  const unknown = only.find((key) => !known.includes(key));
  if (unknown === undefined) return;
  throw new UsageError(
    `${describeKey(unknown)} is not among the claims and snapshots of this state`,
    `It holds ${known.join(", ") || "none"}.`,
  );
}

function keptAs(handle: string | undefined): string {
  return `its policy is Retain, so the driver keeps its data as ${handle}`;
}

/** Hand-written volumes and snapshot contents are forgotten, so that the next `up` creates them again. */
async function handleReleased(state: OpenState, cluster: LocalCluster): Promise<UpNote[]> {
  const { store, driver } = state;
  const notes: UpNote[] = [];
  for (const volume of [...store.list("PersistentVolume")].filter(isReleased)) {
    const reclaim = reclaimOf(volume, localRelease);
    if (reclaim.kind === "delete" && reclaim.by === driver.controller.info.name) continue;
    if (lastApplied(volume)) await deleteVolumeObject(cluster.ports, volume);
    const message = lastApplied(volume)
      ? "it was written by hand, so its data is left where it is"
      : keptAs(volume.spec.csi?.volumeHandle);
    notes.push({ object: keyOf(volume), message });
  }
  for (const content of store.list("VolumeSnapshotContent")) {
    const handle = content.status?.snapshotHandle;
    const isLeft = snapshotsOfContent.count(store, idOf(content)) === 0;
    if (!handle || !isLeft || content.spec.deletionPolicy !== "Retain") continue;
    if (lastApplied(content)) await store.delete(content);
    notes.push({ object: keyOf(content), message: keptAs(handle) });
  }
  return notes;
}

/** What `down` could not undo. Failures to create something are left out. */
function problemsAfterDown(settled: SettleResult, context: MachineContext): UpProblem[] {
  const { view } = context;
  const isUndoing = ({ kind = "Other", id }: FailedReconcile): boolean => {
    const object = view.get(kind, id);
    return kind === "PersistentVolume" || (object !== undefined && isDeleting(object));
  };
  const driverErrors = settled.failures.filter(isUndoing).map((each) => driverProblem(each, view));
  return orPendingDeletions([...nodeProblems(settled, context), ...driverErrors], view);
}

async function bringDown(
  options: DownOptions,
  cluster: LocalCluster,
  state: OpenState,
): Promise<UpResult> {
  const { store } = state;
  const { volumes, only, timeoutMs, manifests, namespace } = options;
  checkNames(only ?? [], state);
  // This comes first, because earlier releases saved a class's Retain without passing it on.
  const { desired } = desiredObjectsIn(manifests, namespace);
  const classes = desired.filter(({ object }) => classKinds.includes(kindOf(object)));
  const retained = await propagateRetain(classes, store);
  const changes: UpChange[] = await pruneUndesired(new Set(), store);
  for (const pod of store.list("Pod")) await store.delete(pod);
  const result = (
    settled: SettleResult,
    notes: UpNote[] = [],
    more: UpProblem[] = [],
  ): UpResult => ({
    ...summarize(state, settled.pass),
    changes,
    notes: [...retained, ...notes],
    problems: [...problemsAfterDown(settled, machineContextOf(state)), ...more],
  });
  // This also finishes what a killed `up` had asked of the driver, so that it is deleted, not leaked.
  const unmounted = await cluster.settle(timeoutMs);
  const isClear = store.count("Pod") + store.count("VolumeAttachment") === 0;
  if (!volumes || !isClear) return result(unmounted);

  const unfinished = unfinishedClaims(unmounted);
  const skipped: UpProblem[] = [];
  for (const object of claimsAndSnapshots(state)) {
    const key = keyOf(object);
    if (only && !only.includes(key)) continue;
    if (unfinished.has(key)) {
      skipped.push({
        object: key,
        message: "it is kept, as the driver may still be working on it",
      });
      continue;
    }
    await store.deleteForUser(object);
    changes.push({ object: key, action: "delete" });
  }
  const reclaimed = await cluster.settle(timeoutMs);
  const notes = await handleReleased(state, cluster);
  // The volumes that were dropped just now still have their finalizers.
  return result(notes.length > 0 ? await cluster.settle(0) : reclaimed, notes, skipped);
}

/** Unmounts all that `up` mounted. Only with `volumes` does it delete claims and snapshots. */
export async function down(options: DownOptions, machine: Machine): Promise<UpResult> {
  const { stateDir, manifests, namespace } = options;
  const data = dataSourceFrom(manifests, namespace);
  const isThere = await hasState(stateDir).catch(stateDirError(stateDir));
  if (!isThere) return emptyResult(resolve(stateDir));
  await machine.requireRightToMount();
  return withState(options, machine, async (state) =>
    bringDown(options, await LocalCluster.start(state, data), state),
  );
}

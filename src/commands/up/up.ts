import { resolve } from "node:path";
import { UsageError } from "../../model/errors.ts";
import { type Key, keyOf, splitKey } from "../../model/keys.ts";
import { allKinds } from "../../model/kinds.ts";
import type { Manifest } from "../../model/source.ts";
import type { DataSource } from "../../node/ports.ts";
import { MemoryStore } from "../../engine/store/memory.ts";
import { apply, type ApplyResult, pruneUndesired } from "./apply.ts";
import { dataSourceFrom } from "./data.ts";
import { LocalCluster, type SettleResult, unfinishedClaims } from "./local-cluster.ts";
import { adaptForMachine } from "./adapt.ts";
import type { Machine } from "../../node/machine.ts";
import { type DesiredObject, desiredObjectsIn } from "./manifests.ts";
import { ineffectiveChangeNotes, notesAfterUp, outdatedClaimNotes } from "./notes.ts";
import { emptyResult, type UpProblem, type UpResult } from "./result.ts";
import { problemsAfterUp } from "./blocked.ts";
import { propagateRetain } from "./retain.ts";
import { type OpenState, type StateOptions, withState } from "./state.ts";
import { clearCancelledExpansions } from "./sizes.ts";
import { machineContextOf, summarize } from "./summary.ts";
import { applyEphemeralTemplates, claimPairs, withTemplateClaims } from "./templates.ts";

export interface UpOptions extends StateOptions {
  readonly manifests: readonly Manifest[];
  /** For objects that name none. */
  readonly namespace: string;
  readonly timeoutMs: number;
}

/** Applies the objects to a copy of the store, so that manifests which are refused change nothing. */
function dryRun(
  desired: readonly DesiredObject[],
  { store, machine }: OpenState,
): Promise<ApplyResult> {
  const copy = new MemoryStore({ clock: machine.clock });
  for (const kind of allKinds) for (const object of store.list(kind)) copy.load(object);
  return apply(withTemplateClaims(desired, copy), copy);
}

function replacedClaims({ changes }: ApplyResult): Key[] {
  const replaced = changes.filter(({ action }) => action === "replace").map(({ object }) => object);
  return replaced.filter((key) => splitKey(key).kind === "PersistentVolumeClaim");
}

/** An unbound claim is replaced only once it is sure that no killed run had a volume made for it. */
async function checkBeforeApply(
  desired: readonly DesiredObject[],
  state: OpenState,
  settle: () => Promise<SettleResult>,
): Promise<UpProblem[]> {
  const first = await dryRun(desired, state);
  if (first.problems.length > 0 || replacedClaims(first).length === 0) return first.problems;
  const unfinished = unfinishedClaims(await settle());
  const second = await dryRun(desired, state);
  const message = "it cannot be changed while the driver may still be making its volume";
  const early = replacedClaims(second).filter((key) => unfinished.has(key));
  return [...second.problems, ...early.map((object) => ({ object, message }))];
}

async function bringUp(
  written: readonly DesiredObject[],
  data: DataSource,
  timeoutMs: number,
  state: OpenState,
): Promise<UpResult> {
  const { store, endpoint } = state;
  const local = written.map((each) => ({
    ...each,
    object: adaptForMachine(each.object, !endpoint),
  }));
  const cluster = await LocalCluster.start(state, data);
  const refused = await checkBeforeApply(local, state, () => cluster.settle(timeoutMs));
  if (refused.length > 0) return { ...emptyResult(state.root), problems: refused };

  const desired = withTemplateClaims(local, store);
  const sources = new Map(desired.map(({ object, source }) => [keyOf(object), source]));
  const desiredKeys = new Set(sources.keys());
  const pruned = await pruneUndesired(desiredKeys, store);
  const notes = ineffectiveChangeNotes(desired, store);
  const { changes, waiting } = await apply(desired, store);
  const settle = async (): Promise<SettleResult> => {
    notes.push(...(await propagateRetain(local, store)));
    await clearCancelledExpansions(store);
    return cluster.settle(timeoutMs);
  };
  let settled = await settle();
  const late = await apply(waiting, store);
  if (late.waiting.length < waiting.length) settled = await settle();
  const ephemeral = await applyEphemeralTemplates(unfinishedClaims(settled), store);
  if (ephemeral.changes.length > 0) settled = await settle();
  notes.push(...(await propagateRetain(local, store)));

  const context = machineContextOf(state);
  const problems = [...late.problems, ...ephemeral.problems, ...problemsAfterUp(settled, context)];
  return {
    ...summarize(state, settled.pass),
    changes: [...pruned, ...changes, ...ephemeral.changes],
    notes: [
      ...notesAfterUp(settled, desiredKeys, context),
      ...notes,
      ...outdatedClaimNotes(claimPairs(local, context), store),
    ],
    problems: problems.map((problem) => ({
      location: sources.get(problem.object)?.locate(),
      ...problem,
    })),
  };
}

/** Makes this machine's volumes and mounts what the manifests ask for. It deletes no claim's data. */
export async function up(options: UpOptions, machine: Machine): Promise<UpResult> {
  const { manifests, namespace, stateDir, timeoutMs } = options;
  const data = dataSourceFrom(manifests, namespace);
  const { desired, problems } = desiredObjectsIn(manifests, namespace);
  if (problems.length > 0) return { ...emptyResult(resolve(stateDir)), problems };
  if (desired.length === 0) {
    throw new UsageError(
      "the input has no pod, workload, claim or other storage object",
      "To unmount everything, use stowage down.",
    );
  }
  await machine.requireRightToMount();
  return withState(options, machine, (state) => bringUp(desired, data, timeoutMs, state));
}

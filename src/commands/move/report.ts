import { describe, type Key, keyOf } from "../../model/keys.ts";
import { annotationOf } from "../../model/metadata.ts";
import { annotation } from "../../model/names.ts";
import type { Volume } from "../../model/objects.ts";
import { reclaimPolicyOf } from "../../model/storage.ts";
import { counted, shellWord } from "../../model/text.ts";
import type { Blocker } from "../journalled/blocker.ts";
import type { Goal, Verb } from "../journalled/session.ts";
import { savedReplicas, type Scalable, workloadKey } from "../journalled/workloads.ts";
import { idOfForm } from "./claims.ts";
import type { MoveResult } from "./execute.ts";
import { commitBlockers } from "./finish.ts";
import {
  asClaim,
  type ClaimForm,
  type ClaimMove,
  type Draft,
  isRenamed,
  isReplaced,
} from "./journal.ts";
import { type ManifestChange, manifestChange } from "./manifest.ts";
import { claimAt, newVolumeOf, type ObservedMove } from "./observe.ts";
import { journalOf, type MoveProposal, unfinished } from "./proposal.ts";
import { targetKey } from "./request.ts";
import { applySteps, commitSteps, rollbackSteps, warningsFor } from "./wording.ts";

export type MoveStatus =
  | "ready"
  | "blocked"
  | "moved"
  | "grown"
  | "rolled-back"
  | "committed"
  | "unfinished"
  | "unchanged";

interface ClaimEntry {
  readonly claim: Key;
  readonly way: ClaimMove["way"];
  /** The claim afterwards, if it is renamed. */
  readonly to?: Key;
  readonly volume: string;
  readonly newVolume?: string;
}

export interface MoveEntry {
  readonly object: Key;
  readonly status: MoveStatus;
  readonly claims: readonly ClaimEntry[];
  readonly steps: readonly string[];
  /** The workloads that are scaled down. */
  readonly workloads: readonly Key[];
  readonly blockers: readonly Blocker[];
  readonly notes: readonly string[];
  readonly manifest?: ManifestChange;
}

/** What `-o json` prints. Fields are only ever added. */
export interface MoveReport {
  readonly schemaVersion: 1;
  readonly command: Verb;
  readonly moves: readonly MoveEntry[];
}

function entryOf(
  { target, draft }: Pick<MoveProposal, "target" | "draft">,
  status: MoveStatus,
  blockers: readonly Blocker[],
): MoveEntry {
  const keyIn = (form: ClaimForm) => keyOf(asClaim(form));
  const claims = (draft?.claims ?? []).map((move) => ({
    claim: keyIn(move.before),
    way: move.way,
    to: isRenamed(move) ? keyIn(move.after) : undefined,
    volume: move.volume,
    newVolume: move.copy?.newVolume,
  }));
  return {
    object: targetKey(target),
    status,
    claims,
    steps: [],
    workloads: [],
    blockers,
    notes: [],
  };
}

function manifestFor(draft: Draft, goal: Goal): MoveEntry["manifest"] {
  const change = manifestChange(draft);
  if (goal === "apply" || !change) return change;
  const wasMoved = goal === "rollback" && draft.state === "moved";
  return wasMoved ? { before: change.after, after: change.before } : undefined;
}

export function proposedEntry(proposal: MoveProposal, goal: Goal): MoveEntry {
  const { draft, blockers, notes, workloads } = proposal;
  const isMoved = goal === "apply" && draft?.state === "moved";
  const status = !draft ? "unchanged" : isMoved ? "moved" : "ready";
  const entry = entryOf(proposal, blockers.length > 0 ? "blocked" : status, blockers);
  if (!draft || blockers.some(({ code }) => code === "unfinished" && journalOf(proposal)))
    return { ...entry, notes: draft ? [] : notes };
  return {
    ...entry,
    steps: { apply: applySteps, rollback: rollbackSteps, commit: commitSteps }[goal](
      draft,
      proposal,
    ),
    workloads: workloads.map(workloadKey),
    notes: [...notes, ...warningsFor(proposal, goal)],
    manifest: manifestFor(draft, goal),
  };
}

function scaledDown({ workloads }: ObservedMove): Scalable[] {
  return workloads.filter((each) => savedReplicas(each) !== undefined);
}

function stoppedNotes(observed: ObservedMove): string[] {
  return scaledDown(observed)
    .filter(({ spec }) => spec.replicas === 0)
    .map(
      (each) =>
        `${describe(each)} stays stopped, as it names a claim that is gone; it had ${counted(savedReplicas(each) ?? 0, "replica")}`,
    );
}

function keptNote(volume: Volume, { copy }: ClaimMove): string[] {
  if (reclaimPolicyOf(volume) !== "Retain" || !volume.spec.claimRef) return [];
  const why = copy?.mayBeUsed ? ", since a pod may have used it" : "";
  const patch = (spec: string) =>
    `kubectl patch pv ${shellWord(volume.metadata.name)} -p '{"spec":{${spec}}}'`;
  const next =
    annotationOf(volume, annotation.provisionedBy) !== undefined && !copy?.failure
      ? `To delete it with its data: ${patch('"persistentVolumeReclaimPolicy":"Delete"')}`
      : `To free it, once it is empty: ${patch('"claimRef":null')}`;
  const isShared = copy?.failure?.code === "shared-storage";
  return [
    `the new ${describe(volume)} is kept, Released${why}. ${isShared ? "Do not empty it: its files are the old volume's" : next}`,
  ];
}

function endNotes(end: ObservedMove): string[] {
  const { journal, view } = end;
  const ofClaims = journal.claims.flatMap((move) => {
    const volume = newVolumeOf(end, move);
    if (journal.state === "reverting") return volume ? keptNote(volume, move) : [];
    const capacity = claimAt(view, move.after)?.status?.capacity?.storage;
    const isPending =
      move.way === "grow" &&
      capacity !== undefined &&
      capacity !== view.get("PersistentVolume", move.volume)?.spec.capacity?.storage;
    return isPending
      ? [
          `the disk of claim ${idOfForm(move.after)} has grown; its file system follows once a kubelet gets to it, which needs a running pod, and with some drivers a restart`,
        ]
      : [];
  });
  return [...ofClaims, ...stoppedNotes(end)];
}

function scaledDownNotes(observed: ObservedMove): string[] {
  return scaledDown(observed).map((each) => `${describe(each)} is scaled down`);
}

function unfinishedNotes(left: ObservedMove | undefined): string[] {
  if (!left || left.journal.state === "moved") return [];
  const { message, fix } = unfinished(left.journal);
  return [...scaledDownNotes(left), `${message}: ${fix}`];
}

/** `result` is undefined for a move that was not run. */
export function finalEntry(
  proposal: MoveProposal,
  goal: Goal,
  result: MoveResult | undefined,
): MoveEntry {
  const proposed = proposedEntry(proposal, goal);
  if (!result) return proposed;
  const { blockers, end, left } = result;
  const draft = (end ?? left)?.journal ?? (proposal.draft as Draft);
  const notes = end ? endNotes(end) : unfinishedNotes(left);
  if (blockers.length > 0) {
    const wentBack =
      end?.journal.state === "reverting"
        ? ["nothing was moved: the claims and their workloads are on their old volumes"]
        : [];
    return {
      ...entryOf({ ...proposal, draft }, "blocked", blockers),
      notes: [...wentBack, ...notes],
    };
  }
  const reached = {
    apply: draft.claims.some(isReplaced) ? "moved" : "grown",
    rollback: "rolled-back",
    commit: "committed",
  } as const;
  return {
    ...entryOf({ ...proposal, draft }, reached[goal], []),
    steps: proposed.steps,
    workloads: proposed.workloads,
    notes: [...warningsFor(proposal, goal), ...notes],
    manifest: goal === "apply" ? manifestFor(draft, goal) : proposed.manifest,
  };
}

export function statusEntry(observed: ObservedMove): MoveEntry {
  const { journal } = observed;
  const blockers = journal.state === "moved" ? commitBlockers(observed) : [unfinished(journal)];
  const entry = entryOf(
    { target: journal.target, draft: journal },
    blockers.length > 0 ? "unfinished" : "moved",
    blockers,
  );
  if (journal.state === "moved") return { ...entry, notes: stoppedNotes(observed) };
  return { ...entry, workloads: scaledDown(observed).map(keyOf), notes: scaledDownNotes(observed) };
}

import { idFor, type Key, keyFor } from "../../model/keys.ts";
import { annotationOf, withAnnotations } from "../../model/metadata.ts";
import { annotation } from "../../model/names.ts";
import type { Volume } from "../../model/objects.ts";
import { redact } from "../../model/redaction/redact.ts";
import { reclaimPolicyOf } from "../../model/storage.ts";
import { managerOf } from "../../ecosystem/deployers/deployers.ts";
import { type Proposal, willRun } from "./assess.ts";
import type { Blocker } from "../journalled/blocker.ts";
import { claimDeleted, journalLost, unfinished } from "./blocker.ts";
import { restoreBlocker } from "./close.ts";
import { isInTree } from "./converter.ts";
import { hasAnyMark, asCreatable, withSpec } from "./volumes.ts";
import type { Journal } from "./journal.ts";
import { outdatedNotes } from "./outdated.ts";
import type { Goal, Verb } from "../journalled/session.ts";
import { isLive, isRetained } from "./observed.ts";
import type { SelectedVolume } from "./select.ts";
import { workloadKey } from "../journalled/workloads.ts";
import { RESUMED } from "../journalled/text.ts";

export type MigrationStatus =
  | "ready"
  | "blocked"
  | "converted"
  | "rolled-back"
  | "committed"
  | "unfinished"
  | "in-tree"
  | "unchanged";

export interface MigrationEntry {
  readonly volume: string;
  readonly claim?: Key;
  readonly status: MigrationStatus;
  readonly blockers: readonly Blocker[];
  readonly notes: readonly string[];
  /** The workloads that are scaled down and up. */
  readonly workloads: readonly Key[];
  /** Both are redacted, and have the reclaim policy that holds in the end. */
  readonly before?: Volume;
  readonly after?: Volume;
  /** What its manager must apply from now on. */
  readonly manifest?: Volume;
}

/** What `-o json` prints. Fields are only ever added. */
export interface MigrationReport {
  readonly schemaVersion: 1;
  readonly command: Verb;
  readonly volumes: readonly MigrationEntry[];
}

const reached = { apply: "converted", rollback: "rolled-back", commit: "committed" } as const;

function forReport(volume: Volume): Volume {
  return redact(
    asCreatable(withAnnotations(volume, { [annotation.lastApplied]: undefined })),
  ) as Volume;
}

function entryOf(
  { name, volume, journal }: SelectedVolume,
  status: MigrationStatus,
  blockers: readonly Blocker[] = [],
): MigrationEntry {
  const ref = journal?.claim ?? volume?.spec.claimRef;
  const claim = ref && keyFor("PersistentVolumeClaim", idFor(ref.namespace, ref.name ?? ""));
  return { volume: name, claim, status, blockers, notes: [], workloads: [] };
}

/** It reserves the volume only if the old manifest did. */
function manifestOf(after: Volume): Volume {
  const { namespace, name } = after.spec.claimRef ?? {};
  const bare = withAnnotations(forReport(after), { [annotation.boundByController]: undefined });
  const wasReserved = annotationOf(after, annotation.boundByController) === undefined;
  return withSpec(bare, { claimRef: wasReserved ? { namespace, name } : undefined });
}

function whyUnchanged({ volume, journal }: SelectedVolume): string {
  if (journal) return "it is converted already";
  return volume?.spec.csi
    ? "it is a CSI volume, and has no journal"
    : "it has no journal, and nothing is to be done";
}

export function proposedEntry(proposal: Proposal, goal: Goal): MigrationEntry {
  const { selected, work, blockers, after, notes, workloads } = proposal;
  const { volume, journal } = selected;
  const outdated = goal === "rollback" ? [] : outdatedNotes(journal);
  if (work === "none")
    return { ...entryOf(selected, "unchanged"), notes: [whyUnchanged(selected), ...outdated] };
  const before = journal ? journal[goal === "apply" ? "original" : "converted"] : volume;
  const isManaged = before && managerOf(volume ?? before) !== undefined;
  const resumed = work === "resume" ? [RESUMED] : [];
  const policy =
    goal === "commit" && journal
      ? [`its reclaim policy is ${reclaimPolicyOf(journal.converted)} from now on`]
      : [];
  return {
    ...entryOf(selected, blockers.length > 0 ? "blocked" : "ready", blockers),
    notes: [...resumed, ...notes, ...outdated, ...(willRun(proposal) ? policy : [])],
    workloads: workloads.map(workloadKey),
    ...(before && after && { before: forReport(before), after: forReport(after) }),
    ...(isManaged && after && { manifest: manifestOf(after) }),
  };
}

/** `result` is undefined for a volume that was not run. */
export function finalEntry(
  proposal: Proposal,
  goal: Goal,
  result: readonly Blocker[] | undefined,
): MigrationEntry {
  const entry = proposedEntry(proposal, goal);
  if (!result) return entry;
  if (result.length > 0) return { ...entry, status: "blocked", blockers: result, notes: [] };
  // The advice depends on the state: after a commit, a rollback is not possible.
  const { journal } = proposal.selected;
  const stale = new Set([RESUMED, ...outdatedNotes(journal)]);
  const remaining =
    journal && goal !== "rollback"
      ? outdatedNotes({ ...journal, state: goal === "commit" ? "committing" : "converted" })
      : [];
  const notes = [...entry.notes.filter((note) => !stale.has(note)), ...remaining];
  return { ...entry, status: reached[goal], blockers: [], notes };
}

function whyUnfinished(
  { volume, claim, stopped }: SelectedVolume,
  journal: Journal,
): Blocker | undefined {
  if (!isLive(claim)) return claimDeleted(journal);
  if (journal.state !== "converted") return unfinished(journal);
  if (stopped.length > 0)
    return unfinished(journal, `${stopped.map(workloadKey).join(", ")} is still scaled down`);
  if (volume && !isRetained(volume))
    return unfinished(journal, `someone has set its reclaim policy to ${reclaimPolicyOf(volume)}`);
  return restoreBlocker({ journal, volume, claim });
}

export function statusEntry(selected: SelectedVolume): MigrationEntry {
  const { volume, journal } = selected;
  if (!journal) {
    if (volume && hasAnyMark(volume))
      return entryOf(selected, "unfinished", [journalLost(selected.name)]);
    if (volume && isInTree(volume)) return entryOf(selected, "in-tree");
    return { ...entryOf(selected, "unchanged"), notes: [whyUnchanged(selected)] };
  }
  const blocker = whyUnfinished(selected, journal);
  const entry = entryOf(selected, blocker ? "unfinished" : "converted", blocker && [blocker]);
  return { ...entry, notes: outdatedNotes(journal) };
}

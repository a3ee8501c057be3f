import { describeKey } from "../../model/keys.ts";
import {
  differences,
  type EntryText,
  notesAndBlockers,
  renderEntries,
} from "../journalled/text.ts";
import type { MoveEntry, MoveReport, MoveStatus } from "./report.ts";

function claimLines({ claims }: MoveEntry): string[] {
  return claims.flatMap(({ claim, to, way, volume, newVolume }) => {
    if (way === "rename") return `${describeKey(to ?? claim)} has volume ${volume}`;
    return newVolume
      ? `${describeKey(to ?? claim)} has volume ${newVolume}; the old one is ${volume}`
      : [];
  });
}

function entryText(entry: MoveEntry, isPreview: boolean): EntryText {
  const { object, status, steps, manifest } = entry;
  const showsSteps = isPreview || status === "committed";
  const changes =
    manifest && (isPreview || status !== "blocked")
      ? differences(manifest.before, manifest.after)
      : [];
  const details = [
    ...(showsSteps ? steps.map((step, at) => `${at + 1}. ${step}`) : []),
    ...(status === "moved" ? claimLines(entry) : []),
    ...(status === "rolled-back"
      ? entry.claims.map(({ claim, volume }) => `${describeKey(claim)} has volume ${volume}`)
      : []),
    ...notesAndBlockers(entry),
    ...(changes.length > 0
      ? [
          "its manifest must change before it is next applied:",
          ...changes.map((line) => `  ${line}`),
        ]
      : []),
  ];
  return { headline: describeKey(object), status, details };
}

const nextSteps: Readonly<Partial<Record<MoveStatus, string>>> = {
  ready: "Snapshot the volumes, then run the same command with apply in place of plan.",
  moved:
    "The volumes stay Retain. Try the workloads, then run stowage move commit,\nor go back with stowage move rollback.",
};

/** `isPreview` adds each move's steps. */
export function renderMoveText({ command, moves }: MoveReport, isPreview: boolean): string {
  if (moves.length === 0) return "No move has a journal.\n";
  const entries = moves.map((entry) => entryText(entry, isPreview));
  return renderEntries(entries, "move", isPreview && command !== "plan" ? {} : nextSteps);
}

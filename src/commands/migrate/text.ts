import { dump } from "js-yaml";
import { HIDDEN } from "../../model/redaction/harmless.ts";
import { describeKey } from "../../model/keys.ts";
import type { Volume } from "../../model/objects.ts";
import { kubectlSchema } from "../../io/manifests/schema.ts";
import type { MigrationEntry, MigrationReport, MigrationStatus } from "./report.ts";
import {
  differences,
  type EntryText,
  notesAndBlockers,
  renderEntries,
} from "../journalled/text.ts";

function manifestLines(manifest: Volume): string[] {
  const yaml = dump(manifest, {
    schema: kubectlSchema,
    skipInvalid: true,
    lineWidth: -1,
  }).trimEnd();
  return [
    "before its manager resumes, its manifest must be:",
    ...yaml.split("\n").map((line) => `  ${line}`),
    ...(yaml.includes(HIDDEN)
      ? [`each ${HIDDEN} above may be a secret: copy its value from your own manifest`]
      : []),
  ];
}

function headline({ volume, claim }: MigrationEntry): string {
  return `volume ${volume}${claim ? ` (${describeKey(claim)})` : ""}`;
}

function entryText(entry: MigrationEntry, isPreview: boolean): EntryText {
  const { before, after, manifest, status } = entry;
  const showsManifest =
    isPreview || status !== "blocked" || entry.blockers.some(({ code }) => code === "managed");
  const details = [
    ...(isPreview && before && after ? differences(before, after) : []),
    ...(isPreview ? entry.workloads.map((key) => `stops and starts ${describeKey(key)}`) : []),
    ...notesAndBlockers(entry),
    ...(manifest && showsManifest ? manifestLines(manifest) : []),
  ];
  return { headline: headline(entry), status, details };
}

const nextSteps: Readonly<Partial<Record<MigrationStatus, string>>> = {
  ready:
    "Snapshot the disks, then run stowage migrate apply with the ready volumes' names, or --all.",
  converted:
    "Converted volumes stay Retain. Try their workloads, then run stowage migrate commit,\nor go back with stowage migrate rollback.",
};

/** `isPreview` adds each volume's before and after. */
export function renderMigrationText(
  { command, volumes }: MigrationReport,
  isPreview: boolean,
): string {
  if (volumes.length === 0) {
    return command === "rollback" || command === "commit"
      ? "No volume has a journal.\n"
      : "There are no in-tree volumes, and no journals.\n";
  }
  const entries = volumes.map((entry) => entryText(entry, isPreview));
  return renderEntries(entries, "volume", isPreview && command !== "plan" ? {} : nextSteps);
}

// The edits to a chart's templates of claims that its render does not show.
import {
  asksCluster,
  PREVIEW_UPGRADE,
  writesClaim,
} from "../../../ecosystem/repository/chart-gaps.ts";
import { basename, relativeTo } from "../../../ecosystem/repository/paths.ts";
import { childOf } from "../../../io/render/tree.ts";
import { fileKey } from "../../../model/keys.ts";
import { is } from "../../../model/kinds.ts";
import type { UnreadInput } from "../../../plan/options.ts";
import type { Pair, ReadPart } from "./sides.ts";

/** What a helper such as `_claim.tpl` writes comes out of the template that includes it. */
function rendersClaimFrom(name: string, { content }: ReadPart): boolean {
  const isHelper = basename(name).startsWith("_");
  return (content.value?.manifests ?? []).some(
    ({ object, source }) =>
      is("PersistentVolumeClaim", object) && (isHelper || source?.locate().file === name),
  );
}

/** Why a render does not show what an edited template does, and what would. */
function doubtAbout(
  texts: readonly string[],
  isSwitchedOff: boolean,
): [why: string, fix: string] | undefined {
  if (texts.some(asksCluster)) return ["depends on what is installed", PREVIEW_UPGRADE];
  return isSwitchedOff
    ? ["is switched off by the chart's defaults", "plan the chart as it is deployed, with --values"]
    : undefined;
}

/** `hasValues` says that the chart was rendered as it is deployed. */
export async function unseenClaimTemplates(
  { head, base }: Pair,
  hasValues: boolean,
): Promise<UnreadInput[]> {
  if (head?.kind !== "chart" || !base) return [];
  const found: UnreadInput[] = [];
  for (const old of base.tree.filesIn(childOf(base.path, "templates"))) {
    const path = childOf(head.path, relativeTo(base.path, old));
    if (head.tree.hash(path) === base.tree.hash(old)) continue;
    const texts = (await Promise.all([base.tree.text(old), head.tree.text(path)])).map(
      ({ value = "" }) => value,
    );
    if (!writesClaim(texts[0] ?? "")) continue;
    const [file, oldFile] = [head.tree.nameOf(path), base.tree.nameOf(old)];
    const isRendered = rendersClaimFrom(oldFile, base) || rendersClaimFrom(file, head);
    const [why, fix] = doubtAbout(texts, !hasValues && !isRendered) ?? [];
    if (!why) continue;
    found.push({
      object: fileKey(file),
      location: { file, line: 1 },
      message: `the claim in ${file} changes, and ${why}`,
      cause:
        "Where the chart is deployed, that claim may be renamed or dropped with no other finding.",
      fix,
      isTouched: true,
    });
  }
  return found;
}

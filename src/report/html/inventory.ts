// The storage that there is after the change: its totals, how full it is, and what lies idle.
import type { VolumeUsage } from "../../model/dump.ts";
import { fullness, NEARLY_FULL, roughSize } from "../../model/fullness.ts";
import { grouped } from "../../model/groups.ts";
import { namespaceOfId, splitKey } from "../../model/keys.ts";
import { bytesOf } from "../../model/quantity.ts";
import { counted } from "../../model/text.ts";
import type { Link, Subject, WorkloadMap } from "../../plan/report.ts";
import { identityOf } from "../changes.ts";
import { roundedSize } from "../summary.ts";
import type { Facts } from "./facts.ts";
import { linkTo } from "./findings.ts";
import { clusterBadge, type Markup, markup, objectName, type Section } from "./markup.ts";

interface Sized {
  readonly sizeBytes: bigint;
}

type SizedObject = Link & Subject & Sized;

function largestFirst(a: Sized, b: Sized): number {
  return Number(b.sizeBytes - a.sizeBytes);
}

function sumOf(all: readonly Sized[]): bigint {
  return all.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0n);
}

/** Each claim or volume of known size once, however many pods share it. */
function sizedObjects(maps: readonly WorkloadMap[], part: "claim" | "volume"): SizedObject[] {
  const all = maps.flatMap(({ after, cluster }) =>
    after.flatMap(({ [part]: link }) =>
      link?.size ? { ...link, cluster, sizeBytes: bytesOf(link.size) } : [],
    ),
  );
  return grouped(all, identityOf)
    .map(([first]) => first)
    .toSorted(largestFirst);
}

function totalOf(all: readonly SizedObject[], noun: string): string {
  return `${roundedSize(sumOf(all))} in ${counted(all.length, noun)}`;
}

function totalsSection(
  by: string,
  claims: readonly SizedObject[],
  lead: Markup,
  nameOf: (claim: SizedObject) => string | undefined,
): Section {
  const totals = grouped(claims, (claim) => `${nameOf(claim)} ${claim.cluster}`)
    .map((group) => ({ group, sizeBytes: sumOf(group) }))
    .toSorted(largestFirst);
  const items = totals.map(
    ({ group, sizeBytes }) =>
      markup`<div class="total"><span><b>${nameOf(group[0])}</b> ${clusterBadge(group[0])}</span> <span>${counted(group.length, "claim")}</span> <span>${roundedSize(sizeBytes)}</span> <meter aria-hidden="true" max="${String(totals[0]?.sizeBytes)}" value="${String(sizeBytes)}"></meter></div>`,
  );
  return { id: `by-${by}`, title: `By ${by}`, pageSize: 10, lead, items };
}

/** A bar and its figure: `83% full`. */
export function fullnessBar(usage: VolumeUsage): Markup {
  const { share, isInodes } = fullness(usage);
  return markup`<span class="fullness ${share >= NEARLY_FULL && "warning"}"><meter aria-hidden="true" value="${share.toFixed(3)}"></meter> ${Math.round(share * 100)}% ${isInodes ? "of inodes used" : "full"}</span> `;
}

function usageSection({ usage }: Facts): Section {
  const items = usage.map(
    (each) =>
      markup`<div class="row"><span>${objectName(each.object)}</span> <span>${roughSize(each.capacityBytes)}</span> <span>${fullnessBar(each)}<small>${roughSize(each.usedBytes)} used, ${roughSize(each.availableBytes)} free</small></span></div>`,
  );
  const lead = markup`<p>As the kubelets measured it</p>`;
  return { id: "usage", title: "How full", pageSize: 10, lead, items };
}

function idleLine(item: SizedObject, facts: Facts): Markup {
  const { object, size = "", state, detail } = item;
  const [finding] = facts.findingsAbout(item);
  return markup`<div class="row"><span>${objectName(object)}${clusterBadge(item)}</span> <span>${size}</span> <span>${detail.replace(size, state)} ${finding && linkTo(finding, markup`<u>Show the fix</u>`)}</span></div>`;
}

export function inventorySections(maps: readonly WorkloadMap[], facts: Facts): Section[] {
  const claims = sizedObjects(maps, "claim");
  const lead = markup`<p>Requested${maps[0]?.before && " after the change"}: ${totalOf(claims, "claim")}</p>`;
  const unused = claims.filter(({ isUnused }) => isUnused);
  const released = sizedObjects(maps, "volume").filter(
    ({ state }) => state === "Released" || state === "Failed",
  );
  return [
    totalsSection("namespace", claims, lead, ({ object }) =>
      namespaceOfId("PersistentVolumeClaim", splitKey(object).id),
    ),
    totalsSection("class", claims, lead, ({ className }) => className),
    usageSection(facts),
    {
      id: "unused",
      title: "Unused claims",
      pageSize: 10,
      lead: markup`<p>${totalOf(unused, "claim")} that no pod or workload in the input uses</p>`,
      items: unused.map((each) => idleLine(each, facts)),
    },
    {
      id: "released",
      title: "Released volumes",
      pageSize: 10,
      lead: markup`<p>${totalOf(released, "volume")}</p>`,
      items: released.map((each) => idleLine(each, facts)),
    },
  ];
}

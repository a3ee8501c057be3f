import { isClaimOrVolume, splitKey } from "../../model/keys.ts";
import { counted } from "../../model/text.ts";
import type { Chain, WorkloadMap } from "../../plan/report.ts";
import type { Sign } from "../changes.ts";
import { drawChains, ownKeysOf, signaturesOf } from "./chains.ts";
import type { Facts, NumberedFinding } from "./facts.ts";
import { findingLine } from "./findings.ts";
import { badge, clusterBadge, type Markup, markup, objectName, type Section } from "./markup.ts";

const MAX_FINDINGS = 3;

const signWords: Partial<Record<Sign, string>> = { "+": "new", "-": "removed", "±": "replaced" };

/** For the card of a claim or a volume: whether a pod or a claim leads to it. */
function isInUse({ object }: WorkloadMap, chains: readonly Chain[]): boolean {
  const isClaim = splitKey(object).kind === "PersistentVolumeClaim";
  return chains.some(({ pod, claim }) => (isClaim ? pod : claim?.state === "Bound"));
}

/** What the change does to the card's object: what its row in the changes says, or else its chains. */
function changeOf(map: WorkloadMap, facts: Facts): string | undefined {
  const { object, before, after, isKept } = map;
  if (!before) return undefined;
  const stated = signWords[facts.rowOf(map)?.sign ?? "~"];
  if (stated && (before.length > 0 || isKept)) return stated;
  const [was, now] = [before, after].map((chains) =>
    chains.flatMap(signaturesOf).toSorted().join("\n"),
  );
  if (was === now) return undefined;
  if (!isKept && !(was && now)) return was ? "removed" : "new";
  const mayBeDeleted = ownKeysOf(after).some((key) =>
    /deleted|unknown/.test(facts.rowOf({ ...map, object: key })?.data?.fate ?? ""),
  );
  if (!isClaimOrVolume(object) || mayBeDeleted || isInUse(map, before) === isInUse(map, after))
    return "changed";
  return isInUse(map, after) ? "kept, now in use" : "kept, no longer in use";
}

function findingsOf(map: WorkloadMap, facts: Facts): NumberedFinding[] {
  const { before = [], after, cluster } = map;
  const keys = new Set([map.object, ...ownKeysOf([...after, ...before])]);
  const findings = [...keys].flatMap((object) => facts.findingsAbout({ object, cluster }));
  return [...new Set(findings)].toSorted((a, b) => a.number - b.number);
}

function sides({ object, before = [], after, isKept, cluster }: WorkloadMap, facts: Facts): Markup {
  const side = (title: string, chains: readonly Chain[], otherSide: readonly Chain[]): Markup => {
    const earlier = chains === after ? new Set(ownKeysOf(before)) : undefined;
    const others = otherSide.length > 0 ? new Set(otherSide.flatMap(signaturesOf)) : undefined;
    const drawing =
      chains.length > 0
        ? drawChains(chains, { facts, object, cluster, others, earlier })
        : markup`<p class="nothing">${isKept ? "It has no pod that uses storage" : "It does not exist"}</p>`;
    return markup`<div class="side"><h4>${title}</h4> <div>${drawing}</div></div>`;
  };
  return markup`${side("Before", before, after)} ${side("After", after, before)}`;
}

function card(map: WorkloadMap, facts: Facts): { rank: number; markup: Markup } {
  const { object, after, cluster } = map;
  const change = changeOf(map, facts);
  const hasSides = change !== undefined && change !== "new";
  const isBroken = after.some((chain) => chain.broken);
  const findings = findingsOf(map, facts);
  const hasError = findings.some(({ severity }) => severity === "error");
  const hasProblem = isBroken || findings.some(({ severity }) => severity !== "note");
  const unlisted = findings.length - MAX_FINDINGS;
  const shows = [hasProblem && "problem", change && "changed"].filter(Boolean).join(" ");
  return {
    rank: [isBroken, hasError, hasProblem, hasSides, true].findIndex(Boolean),
    markup: markup`<article data-shows="${shows}">
<h3>${objectName(object)}${clusterBadge(map)}${isBroken && badge("broken", "error")}${change && badge(change, "note")}</h3>
${hasSides ? sides(map, facts) : drawChains(after, { facts, object, cluster })}
${findings.slice(0, MAX_FINDINGS).map(findingLine)}${unlisted > 0 && markup`<p class="why">and ${counted(unlisted, "more finding")}</p>`}</article>`,
  };
}

function filters(maps: readonly WorkloadMap[]): Markup {
  const choice = (value: string, label: string): Markup =>
    markup`<label><input type="radio" name="show" value="${value}"${!value && " checked"}> ${label}</label>`;
  return markup`<div class="filters" role="radiogroup" aria-label="Workloads to show">
${choice("", "All")}${choice("problem", "With problems")}${maps.some((map) => map.before) && choice("changed", "Changed")}</div>`;
}

/** One card a workload: the broken first, then those with errors and warnings, then the changed. */
export function workloadsSection(maps: readonly WorkloadMap[], facts: Facts): Section {
  const items = maps
    .map((map) => card(map, facts))
    .toSorted((a, b) => a.rank - b.rank)
    .map((each) => each.markup);
  return { id: "workloads", title: "Workloads", pageSize: 25, lead: filters(maps), items };
}

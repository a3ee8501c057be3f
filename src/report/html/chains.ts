// Draws one side of a workload: a row of boxes for each of its chains.
import type { Key } from "../../model/keys.ts";
import { counted } from "../../model/text.ts";
import type { Chain, ChainPart, Link, Subject } from "../../plan/report.ts";
import { isAtRisk, nounAndName } from "../changes.ts";
import { fateBadge } from "./changes.ts";
import type { Facts } from "./facts.ts";
import { linkTo } from "./findings.ts";
import { fullnessBar } from "./inventory.ts";
import { type Markup, markup } from "./markup.ts";

const parts: readonly ChainPart[] = ["pod", "claim", "volume", "node"];

/** A workload's further chains are folded away. */
const MAX_CHAINS = 4;

const healthyStates: ReadonlySet<string> = new Set(["Running", "Bound", "Ready"]);
const idleStates: ReadonlySet<string> = new Set([
  "assumed",
  "not shown",
  "inline",
  "Available",
  "Succeeded",
]);

/** Its `object` is that of the card. */
interface Side extends Subject {
  readonly facts: Facts;
  /** The signatures of the boxes on the other side of the change, if it has any. */
  readonly others?: ReadonlySet<string>;
  /** The objects that are drawn under Before too, where the fate of their data is shown. */
  readonly earlier?: ReadonlySet<Key>;
}

function signature(chain: Chain, part: ChainPart): string {
  const { object, state, detail } = chain[part] ?? {};
  return `${object} ${state} ${detail} ${part === "pod" && JSON.stringify(chain.paths)}`;
}

export function signaturesOf(chain: Chain): string[] {
  return parts.flatMap((part) => (chain[part] ? signature(chain, part) : []));
}

/** A node is shared, so it says nothing of this workload. */
export function ownKeysOf(chains: readonly Chain[]): Key[] {
  return chains.flatMap(({ claim, volume, pod }) =>
    [claim, volume, pod].flatMap((link) => link?.object ?? []),
  );
}

function isFlagged(chain: Chain): boolean {
  return parts.some((part) => chain[part]?.flags?.length);
}

/** A chain that a finding marks shows nothing in green: its states may be only those that the API has. */
function toneOf({ state }: Link, chain: Chain): string {
  if (healthyStates.has(state)) return chain.broken || isFlagged(chain) ? "idle" : "good";
  return idleStates.has(state) ? "idle" : "warning";
}

/** The code, as a link if the report has its finding. One that the change has fixed is not there. */
function codeLink(code: string, chain: Chain, side: Side): Markup | string {
  const { facts, cluster } = side;
  const [finding] = [...ownKeysOf([chain]), side.object].flatMap(
    (object) => facts.findingsAbout({ object, cluster }).find((each) => each.code === code) ?? [],
  );
  return finding ? linkTo(finding, code) : code;
}

function boxContent(link: Link, chain: Chain, part: ChainPart, side: Side): Markup {
  const { facts, cluster, earlier } = side;
  const { object, state, detail, isUnnamed } = link;
  const name = isUnnamed
    ? markup`<small>name not known</small>`
    : markup`<b data-keys="${object}">${nounAndName(object).name}</b>`;
  const paths =
    part === "pod" &&
    chain.paths?.map((each) => markup`<code>${each.path}</code> <small>${each.detail}</small> `);
  const usage = facts.usageOf(object);
  const row = earlier?.has(object) ? undefined : facts.rowOf({ object, cluster });
  return markup`<i>${part}</i> <em class="${toneOf(link, chain)}">${state}</em> ${name} ${detail && markup`<small>${detail}</small> `}${paths}${usage && fullnessBar(usage)}${row && isAtRisk(row) && fateBadge(row)}`;
}

function box(chain: Chain, part: ChainPart, side: Side): Markup {
  const link = chain[part];
  const broken = chain.broken?.at === part ? chain.broken : undefined;
  const flags = link?.flags?.filter(({ code }) => code !== chain.broken?.code) ?? [];
  const classes = [
    !link && "absent",
    link && parts.slice(0, parts.indexOf(part)).some((each) => chain[each]) && "joined",
    link && side.others?.has(signature(chain, part)) === false && "differs",
    broken ? "broken" : flags.length > 0 && "flagged",
  ];
  // A claim's pod may be an operator's, or in a chart that was not rendered.
  const mayExist = part === "pod" && chain.claim && !chain.claim.isUnused;
  const content = link
    ? boxContent(link, chain, part, side)
    : markup`<i>no ${part}${mayExist && " shown"}</i> `;
  const reasons = [
    broken && markup`<strong class="error">broken: ${codeLink(broken.code, chain, side)}</strong> `,
    flags.map(
      ({ code, severity }) =>
        markup`<strong class="${severity}">${severity}: ${codeLink(code, chain, side)}</strong> `,
    ),
  ];
  return markup`<li class="${classes.filter(Boolean).join(" ")}">${content}${reasons}</li>`;
}

/** The broken first, then the flagged, then those that the change alters. */
export function drawChains(chains: readonly Chain[], side: Side): Markup {
  const rank = (chain: Chain): number => {
    const differs = signaturesOf(chain).some((each) => side.others?.has(each) === false);
    return [chain.broken, isFlagged(chain), differs, true].findIndex(Boolean);
  };
  const rows = chains
    .map((chain) => ({ chain, rank: rank(chain) }))
    .toSorted((a, b) => a.rank - b.rank)
    .map(
      ({ chain }) => markup`<ol class="chain">${parts.map((part) => box(chain, part, side))}</ol>`,
    );
  const rest = rows.slice(MAX_CHAINS);
  return markup`${rows.slice(0, MAX_CHAINS)}${rest.length > 0 && markup`<details class="rest"><summary>${counted(rest.length, "more chain")}</summary> ${rest}</details>`}`;
}

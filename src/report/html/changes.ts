import { traitsOf } from "../../findings/catalogue.ts";
import type { Subject, WorkloadMap } from "../../plan/report.ts";
import { type ChangeRow, identityOf, isAtRisk } from "../changes.ts";
import { dataAtRisk, fateWords } from "../summary.ts";
import type { Facts } from "./facts.ts";
import { linkTo } from "./findings.ts";
import { badge, clusterBadge, type Markup, markup, objectName, type Section } from "./markup.ts";

/** What becomes of the object's data. */
export function fateBadge(row: ChangeRow): Markup | undefined {
  return row.data && badge(fateWords[row.data.fate], isAtRisk(row) ? "error" : "");
}

function changeLine(row: ChangeRow, ending?: Markup): Markup {
  const { sign, object, size, detail } = row;
  return markup`<div class="row"><span><code>${sign}</code> ${objectName(object)}${clusterBadge(row)}</span> <span>${size}</span> <span>${detail} ${fateBadge(row)}${ending}</span></div>`;
}

/** The volume that each claim had. A finding about its disk may name only that. */
function formerVolumes(maps: readonly WorkloadMap[]): Map<string, Subject> {
  const volumes = new Map<string, Subject>();
  for (const { before = [], cluster } of maps) {
    for (const { claim, volume } of before)
      if (claim && volume) volumes.set(identityOf({ ...claim, cluster }), { ...volume, cluster });
  }
  return volumes;
}

/** Each whole row leads to the finding that has its fix. */
export function riskSection(maps: readonly WorkloadMap[], facts: Facts): Section {
  const volumes = formerVolumes(maps);
  const items = facts.rows.filter(isAtRisk).map((row) => {
    const finding = [row, volumes.get(identityOf(row))]
      .flatMap((subject) => (subject ? facts.findingsAbout(subject) : []))
      .find(({ code }) => traitsOf(code).risksData);
    return finding
      ? linkTo(finding, changeLine(row, markup`<u>Show the fix</u>`))
      : changeLine(row, markup`<small>No finding is reported for it.</small>`);
  });
  const lead = markup`<p>${dataAtRisk(facts.rows)}</p>`;
  return { id: "risk", title: "Data at risk", pageSize: 10, lead, items };
}

export function changesSection({ rows }: Facts): Section {
  const items = rows.map((row) => changeLine(row));
  return { id: "changes", title: "Changes", pageSize: 25, items };
}

// What all formats share: the totals, and what a short report leaves out.
import { describeKey, type Key, splitKey } from "../model/keys.ts";
import { bytesOf, formatBytes } from "../model/quantity.ts";
import { counted, listed } from "../model/text.ts";
import { traitsOf } from "../findings/catalogue.ts";
import type { Severity } from "../findings/finding.ts";
import type { DataFate, OfCluster, Report, ReportedFinding } from "../plan/report.ts";
import { grouped } from "../model/groups.ts";
import { type ChangeRow, riskyFates } from "./changes.ts";

export const SEE_ALL = "-o json and -o html list everything.";

/** Up to this many findings are all shown in full. */
const FEW_FINDINGS = 10;
const MAX_HEADLINES = 5;
const FEW_REMARKS = 5;

const severities: readonly Severity[] = ["error", "warning", "note"];

/** Findings of one code and severity. */
export interface FindingGroup {
  readonly inFull: readonly ReportedFinding[];
  /** Only their messages are shown. */
  readonly headlines: readonly ReportedFinding[];
  readonly omitted: number;
}

/** Why the finding does not count, if it does not. */
export function statusOf({ existing, waiver }: ReportedFinding): "waived" | "existing" | undefined {
  if (waiver) return "waived";
  return existing ? "existing" : undefined;
}

export function counts(finding: ReportedFinding): boolean {
  return !statusOf(finding);
}

/** What the change causes comes before what was there already. */
export function newFirst(findings: readonly ReportedFinding[]): ReportedFinding[] {
  return findings.toSorted((a, b) => Number(!counts(a)) - Number(!counts(b)));
}

export function findingGroups(findings: readonly ReportedFinding[]): FindingGroup[] {
  const groups = grouped(
    newFirst(findings),
    (each) => `${each.existing} ${!each.waiver} ${each.severity} ${each.code}`,
  );
  return groups.map((group) => {
    const [{ code, severity, existing, waiver }] = group;
    const mostInFull = existing || severity === "note" ? 1 : 3;
    const inFull = findings.length <= FEW_FINDINGS ? group : group.slice(0, mostInFull);
    const rest = group.slice(inFull.length);
    const headlines = waiver || traitsOf(code).risksData ? rest : rest.slice(0, MAX_HEADLINES);
    return { inFull, headlines, omitted: rest.length - headlines.length };
  });
}

/** `pod shop/a, pod shop/b and 38 more`. */
export function affectedObjects({ related }: ReportedFinding, most?: number): string {
  return listed(related.map(describeKey), most);
}

export function locationText({ location }: ReportedFinding): string | undefined {
  return location && `${location.file}:${location.line}`;
}

/** `HelmRelease shop/db, cluster clusters/prod`; empty outside a repository. */
export function appText({ app, cluster }: Pick<ReportedFinding, "app" | "cluster">): string {
  return [app, cluster && `cluster ${cluster}`].filter(Boolean).join(", ");
}

/** A report for each cluster, or the report itself if it is of only one. */
export function byCluster(report: Report): Report[] {
  const { clusters = [] } = report;
  if (clusters.length < 2) return [report];
  return clusters.map((each) => {
    const own = <T extends OfCluster>(items: readonly T[]): T[] =>
      items
        .filter(({ cluster }) => cluster === each.name)
        .map((item) => ({ ...item, cluster: undefined }));
    const { changes, findings, warnings, assumptions } = report;
    return {
      ...report,
      objectCount: each.objectCount,
      clusters: [each],
      changes: own(changes),
      findings: own(findings),
      warnings: own(warnings),
      assumptions: own(assumptions),
    };
  });
}

/** A cause or a fix, as runs of prose and runs of lines to show as they are. */
export function textBlocks(text: string): { isVerbatim: boolean; lines: string[] }[] {
  const runs: ReturnType<typeof textBlocks> = [];
  for (const line of text.split("\n").filter(Boolean)) {
    const isVerbatim = line.startsWith("  ");
    if (!isVerbatim || !runs.at(-1)?.isVerbatim) runs.push({ isVerbatim, lines: [] });
    runs.at(-1)?.lines.push(isVerbatim ? line.slice(2) : line);
  }
  return runs;
}

function countBySeverity(findings: readonly ReportedFinding[]): string {
  const totals = severities.flatMap((severity) => {
    const { length } = findings.filter((each) => each.severity === severity);
    return length > 0 ? counted(length, severity) : [];
  });
  return totals.join(", ");
}

/** `2 errors, 1 warning.`, what is not counted, and why the run fails. */
export function verdict({ findings, gate }: Report): string {
  const [added, existing, waived] = [undefined, "existing", "waived"].map((status) =>
    countBySeverity(findings.filter((each) => statusOf(each) === status)),
  );
  const none = existing ? "No new problems" : waived ? "No other problems" : "No problems found";
  const sentences = [
    waived && `Waived: ${waived}`,
    (added && waived ? `Counted: ${added}` : added) || none,
    existing && `Existing, and not counted: ${existing}`,
    gate?.failedBy.length &&
      `The run fails on ${listed(gate.failedBy)} (--fail-on ${gate.failOn.join()})`,
  ];
  return `${sentences.filter(Boolean).join(". ")}.`;
}

/** `Storage seen: 2 claims (30Gi), 1 volume. Not seen: 1 object not checked.` */
export function coverageLine({ coverage, clusters = [] }: Report): string {
  const unaffected = clusters
    .flatMap(({ apps }) => apps)
    .filter(({ status }) => status === "unaffected");
  const { claims, size, volumes, assumedClaims, notChecked, skipped, unlistedKinds } = coverage;
  const seen = [
    claims > 0 && `${counted(claims, "claim")} (${roundedSize(bytesOf(size))})`,
    volumes > 0 && counted(volumes, "volume"),
  ];
  const unseen = [
    notChecked.length > 0 && `${countedParts(notChecked)} not checked`,
    skipped.length > 0 && `${countedParts(skipped)} skipped`,
    unaffected.length > 0 && `${counted(unaffected.length, "app")} unaffected`,
    assumedClaims > 0 && `${counted(assumedClaims, "claim")} assumed`,
    unlistedKinds.length > 0 && `${counted(unlistedKinds.length, "kind")} not listed`,
  ];
  const [yes, no] = [seen, unseen].map((parts) => parts.filter(Boolean).join(", "));
  return `Storage seen: ${yes || "none"}. Not seen: ${no || "none"}.`;
}

/** `2 objects and 1 file`. */
function countedParts(keys: readonly Key[]): string {
  const nounOf = (key: Key): string => /^(file|kind)\//.exec(key)?.[1] ?? "object";
  return listed(grouped(keys, nounOf).map((group) => counted(group.length, nounOf(group[0]))));
}

/** The severity of the worst finding that counts. */
export function worstSeverity({ findings }: Report): Severity | undefined {
  return severities.find((worst) =>
    findings.some((each) => each.severity === worst && counts(each)),
  );
}

export function scopeLine({ kubernetesVersion, objectCount, clusters = [] }: Report): string {
  const [first, second] = clusters;
  const apps = clusters.reduce((sum, each) => sum + each.apps.length, 0);
  const where = second
    ? counted(clusters.length, "cluster")
    : first && first.name !== "." && `cluster ${first.name}`;
  const parts = [where, apps > 0 && counted(apps, "app"), counted(objectCount, "object")];
  return [`Kubernetes ${kubernetesVersion}`, ...parts].filter(Boolean).join(", ");
}

export const fateWords: Readonly<Record<DataFate, string>> = {
  deleted: "DELETED",
  unknown: "possibly deleted",
  abandoned: "abandoned",
  kept: "kept",
};

/** Exact where that is short; `10G` and `50Gi` make `about 59.3Gi`. */
export function roundedSize(sumBytes: bigint): string {
  const exact = formatBytes(sumBytes);
  const gibibytes = Number(sumBytes) / 2 ** 30;
  return exact.endsWith("Gi") || exact.length <= "1000Mi".length || gibibytes < 1
    ? exact
    : `about ${gibibytes.toFixed(1)}Gi`;
}

/** The input may not show a snapshot's size. */
function totalSize(sizes: readonly string[]): string {
  if (!sizes.every(Boolean)) return "an unknown amount";
  if (sizes.length === 1) return sizes.join("");
  return roundedSize(sizes.reduce((sum, size) => sum + bytesOf(size), 0n));
}

/** `70Gi DELETED (2 volumes), 5Gi abandoned (1 volume)`; empty if no data is at risk. */
export function dataAtRisk(rows: readonly ChangeRow[]): string {
  const nounOf = ({ object }: ChangeRow): string =>
    splitKey(object).kind === "VolumeSnapshot" ? "snapshot" : "volume";
  const totals = riskyFates.flatMap((fate) => {
    const atRisk = rows.filter(({ data }) => data?.fate === fate);
    return grouped(atRisk, nounOf).map((group) => {
      const total = totalSize(group.map(({ size }) => size));
      return `${total} ${fateWords[fate]} (${counted(group.length, nounOf(group[0]))})`;
    });
  });
  return totals.join(", ");
}

/** One sentence for each distinct warning of the API server. */
export function warningLines({ warnings }: Report): string[] {
  return grouped(warnings, (each) => each.message).map((group) => {
    const objects = group.map((each) => describeKey(each.object));
    return `${listed(objects, 1)}: ${group[0].message}`;
  });
}

/** Every assumption if they are few, else the first of each code. One that is also a finding is left out. */
export function assumptionLines({ assumptions, findings }: Report): string[] {
  const said = new Set(
    findings.flatMap(({ code, message }) => (code === "not-checked" ? message : [])),
  );
  const others = assumptions.filter(({ message }) => !said.has(message));
  const distinct = grouped(others, (each) => each.message).map(([first]) => first);
  if (distinct.length <= FEW_REMARKS) return distinct.map((each) => each.message);
  return grouped(distinct, (each) => each.code).map(([{ message }, ...alike]) =>
    alike.length > 0 ? `${message} (and ${alike.length} more like it)` : message,
  );
}

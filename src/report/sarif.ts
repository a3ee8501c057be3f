import { isAbsolute, relative, sep } from "node:path";
import { pathToFileURL } from "node:url";
import { sha256 } from "../model/digest.ts";
import type { PlanResult, ReportedFinding } from "../plan/report.ts";
import { grouped } from "../model/groups.ts";
import { catalogue, isCode } from "../findings/catalogue.ts";
import { identityOf } from "./changes.ts";
import { affectedObjects, appText, coverageLine, verdict } from "./summary.ts";
import { printableJson } from "./json.ts";

const SCHEMA =
  "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/** SARIF reads `{0}` as a placeholder and `[a](b)` as a link. */
function message(text: string): { readonly text: string } {
  return { text: text.replace(/[{}]/g, "$&$&").replaceAll("](", "] (") };
}

function encodedPath(segments: readonly string[]): string {
  // Through a Buffer, since encodeURIComponent throws on a lone surrogate.
  return segments.map((each) => encodeURIComponent(Buffer.from(each).toString())).join("/");
}

/** Relative to the working directory where possible, which is how code hosts find a file. */
function uriOf(file: string): string {
  const path = relative(".", file);
  const segments = path.split(sep);
  return segments[0] === ".." || isAbsolute(path)
    ? pathToFileURL(file).href
    : encodedPath(segments);
}

/** GitHub wants a file and a line for every result, so a live object gets its key as a file. */
function physicalLocation({ location, object }: ReportedFinding): object {
  const artifactLocation = location
    ? { uri: uriOf(location.file) }
    : { uri: encodedPath(object.split("/")), uriBaseId: "CLUSTER" };
  return { artifactLocation, region: { startLine: location?.line ?? 1 } };
}

/** It stays the same when lines move or wording changes. */
function fingerprint({ code, object, cluster }: ReportedFinding, occurrence: number): string {
  const hash = sha256([code, object, cluster ?? []].flat().join(" "));
  return `${hash.slice(0, 32)}:${occurrence + 1}`;
}

function fullText(finding: ReportedFinding): string {
  const affected = affectedObjects(finding);
  const { cause, fix } = finding;
  const app = appText(finding);
  const parts = [
    finding.message,
    app && `In ${app}.`,
    cause,
    affected && `Affects ${affected}.`,
    fix && `Fix: ${fix}`,
  ];
  return parts.filter(Boolean).join("\n\n");
}

function suppressionsOf({ waiver }: ReportedFinding): object[] {
  return waiver ? [{ kind: "external", status: "accepted", justification: waiver.reason }] : [];
}

function rule({ code, severity }: ReportedFinding): object {
  const entry = isCode(code) ? catalogue[code] : undefined;
  const description = message(entry?.title ?? code);
  return {
    id: code,
    // GitHub wants both.
    shortDescription: description,
    fullDescription: description,
    help: message(`Run "stowage explain ${code}" for the causes and fixes.`),
    defaultConfiguration: { level: entry?.severity ?? severity },
  };
}

export function renderSarif({ report }: PlanResult, { version }: { version?: string }): string {
  const byRule = grouped(report.findings, (finding) => finding.code);
  const hasBaseline = report.findings.some((finding) => finding.existing);
  // SARIF wants the property on every result of a run, or on none.
  const hasWaiver = report.findings.some((finding) => finding.waiver);
  const result = (finding: ReportedFinding, ruleIndex: number, occurrence: number) => ({
    ruleId: finding.code,
    ruleIndex,
    level: finding.severity,
    message: message(fullText(finding)),
    locations: [
      {
        physicalLocation: physicalLocation(finding),
        logicalLocations: [{ fullyQualifiedName: finding.object, kind: "resource" }],
      },
    ],
    partialFingerprints: { "codeAndObject/v1": fingerprint(finding, occurrence) },
    ...(hasBaseline && { baselineState: finding.existing ? "unchanged" : "new" }),
    ...(hasWaiver && { suppressions: suppressionsOf(finding) }),
    properties: {
      related: finding.related,
      fix: finding.fix,
      app: finding.app,
      cluster: finding.cluster,
    },
  });
  const results = byRule.flatMap((findings, ruleIndex) =>
    grouped(findings, identityOf).flatMap((ofObject) =>
      ofObject.map((finding, occurrence) => result(finding, ruleIndex, occurrence)),
    ),
  );
  const rules = byRule.map(([first]) => rule(first));
  const run = {
    tool: { driver: { name: "Stowage", version, rules } },
    originalUriBaseIds: {
      CLUSTER: { description: message("The objects of the cluster, by key.") },
    },
    results,
    properties: {
      kubernetesVersion: report.kubernetesVersion,
      verdict: `${verdict(report)} ${coverageLine(report)}`,
      coverage: report.coverage,
      assumptions: report.assumptions,
    },
  };
  return printableJson({ $schema: SCHEMA, version: "2.1.0", runs: [run] });
}

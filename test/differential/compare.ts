import { isDeepStrictEqual } from "node:util";
import { plan } from "../../src/index.ts";
import { outcomeOf } from "../outcome.ts";
import type { Recording } from "./scenario.ts";
import { stemOfPod, steeredOutcome } from "./steer.ts";

/** Pods with random names are numbered in the order of their nodes. */
function comparable(outcome: Record<string, any>, rejected: string[]): Record<string, any> {
  const rows = Object.entries(outcome).sort(([, a], [, b]) =>
    String(a.node).localeCompare(String(b.node)),
  );
  const counts = new Map<string, number>();
  const numbered = Object.fromEntries(
    rows.map(([key, facts]) => {
      const stem = stemOfPod(key);
      counts.set(stem, (counts.get(stem) ?? 0) + 1);
      return [stem === key ? key : `${stem}#${counts.get(stem)}`, facts];
    }),
  );
  return { ...numbered, rejected: [...new Set(rejected)].sort() };
}

function differences(real: Record<string, unknown>, ours: Record<string, unknown>): string[] {
  return [...new Set([...Object.keys(real), ...Object.keys(ours)])]
    .filter((key) => !isDeepStrictEqual(real[key], ours[key]))
    .sort()
    .map(
      (key) =>
        `${key}: Kubernetes ${JSON.stringify(real[key])}, Stowage ${JSON.stringify(ours[key])}`,
    );
}

export interface Verdict {
  /**
   * - `same`: the plan is what Kubernetes did.
   * - `choice`: it is, with other picks among equal volumes, fitting nodes and competing objects.
   * - `timing`: it is, if controllers also act between two of the writes.
   */
  readonly kind: "same" | "choice" | "timing" | "different";
  /** From the plan, or else from the steered run that came nearest. */
  readonly differences: string[];
  /** A claim got another volume by chance, and the plan did not say that it might. */
  readonly isUnannounced?: boolean;
}

const ATTEMPTS = { choice: 30, timing: 1000 };

/** Runs a recorded step in the dry engine. */
export async function compare(recording: Recording): Promise<Verdict> {
  const { apply, state, version: kubernetesVersion, featureGates } = recording;
  const settings = {
    kubernetesVersion,
    featureGates,
    wholeCluster: true,
    noDrivers: true,
    objects: true,
  };
  const report = await plan({ apply, state, delete: recording.delete, ...settings });
  const said = Object.entries(recording.warnings).flatMap(([key, all]) =>
    all.map((each) => `${key} ${each}`),
  );
  const warnings = differences(
    { warnings: said.sort() },
    { warnings: report.warnings.map(({ object, message }) => `${object} ${message}`).sort() },
  );
  const real = comparable(recording.outcome, Object.keys(recording.rejected));
  const planned = comparable(
    outcomeOf(report.objects),
    report.rejected.map(({ object }) => object),
  );
  let nearest = differences(real, planned);
  if (warnings.length > 0) return { kind: "different", differences: [...warnings, ...nearest] };
  if (nearest.length === 0) return { kind: "same", differences: [] };

  const isRebound = Object.keys(real).some(
    (key) => real[key].volumeName !== planned[key]?.volumeName,
  );
  const isUnannounced =
    isRebound && !report.assumptions.some(({ code }) => code === "one-of-several");
  const fromPlan = nearest;
  for (const kind of ["choice", "timing"] as const) {
    for (let attempt = 0; attempt < ATTEMPTS[kind]; attempt++) {
      const { outcome, rejected } = await steeredOutcome(recording, kind, attempt);
      const left = differences(real, comparable(outcome, rejected));
      if (left.length === 0)
        return { kind, differences: fromPlan, isUnannounced: isUnannounced && kind === "choice" };
      if (left.length < nearest.length) nearest = left;
    }
  }
  return { kind: "different", differences: nearest };
}

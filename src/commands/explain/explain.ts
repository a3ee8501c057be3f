import { UsageError } from "../../model/errors.ts";
import { describeKey, type Key, keyFor, parseKey, splitKey } from "../../model/keys.ts";
import { isAssumed } from "../../model/metadata.ts";
import { listed } from "../../model/text.ts";
import { nearestName } from "../../model/nearest-name.ts";
import type { CheckContext } from "../../findings/finding.ts";
import type { ReportedFinding } from "../../plan/report.ts";
import type { PlanRun } from "../../plan/run.ts";
import { chainOf } from "./chain.ts";
import type { Explanation, ChainStep } from "./explanation.ts";

const nameIn = (id: string): string => id.slice(id.lastIndexOf("/") + 1);

/** The key that was meant. With no namespace given, the only object of that name in any namespace will do. */
function resolve(
  text: string,
  { namespace, report, otherKeys }: PlanRun,
  context: CheckContext,
): Key {
  const [key = ""] = otherKeys.resolve(parseKey(text, namespace));
  const { kind, id } = splitKey(key);
  const shown = otherKeys.shortened(key);
  const found = context.view.get(kind, id);
  const isKnown =
    (found && (!isAssumed(found) || kind === "PersistentVolumeClaim")) ||
    context.stored(kind, id) ||
    report.findings.some(({ object }) => object === shown);
  if (isKnown) return key;
  const ids = [...context.view.ids(kind)].filter((each) => {
    const object = context.view.get(kind, each);
    return object && !isAssumed(object);
  });
  const sameName = kind === "Other" ? [] : ids.filter((each) => nameIn(each) === nameIn(id));
  const [only] = sameName;
  if (only && sameName.length === 1 && text.split("/").length === 2) return keyFor(kind, only);
  const nearest = nearestName(id, ids);
  const meant = sameName.length > 0 ? sameName : nearest ? [nearest] : [];
  throw new UsageError(
    `the input has no ${describeKey(key)}`,
    meant.length > 0
      ? `did you mean ${listed(meant.map((each) => keyFor(kind, each))).replace(" and ", " or ")}?`
      : "give the object in a file, with --state or with --cluster",
  );
}

/** Classes and nodes are shared, so a finding that only affects one counts only if the chain starts there. */
function isAbout(chain: readonly ChainStep[]): (finding: ReportedFinding) => boolean {
  const all = new Set(chain.map(({ object }) => object));
  const own = new Set(
    [...all].filter((key, at) => at === 0 || !/^(node|storageclass)\//.test(key)),
  );
  return ({ object, related }) => all.has(object) || related.some((key) => own.has(key));
}

/** One object's chain in a settled plan. `text` is its key as people type it. */
export function explain(text: string, run: PlanRun): Explanation {
  const { report, cluster, otherKeys } = run;
  const context = cluster.checkContext();
  const meant = resolve(text, run, context);
  const object = otherKeys.shortened(meant);
  const refused = new Set(report.rejected.map((each) => each.object));
  const chain = otherKeys
    .shortened(chainOf(meant, context))
    .map((step) =>
      refused.has(step.object) && /^(missing|not shown)$/.test(step.state)
        ? { ...step, state: "refused" }
        : step,
    );
  const keys = new Set(chain.map((step) => step.object));
  const isRelevant = (key: Key | undefined): boolean =>
    key === undefined || keys.has(key) || !/^(pod|persistentvolumeclaim|storageclass)\//.test(key);
  return {
    schemaVersion: 1,
    kubernetesVersion: report.kubernetesVersion,
    object,
    chain,
    findings: report.findings.filter(isAbout(chain)),
    assumptions: report.assumptions.filter((each) => isRelevant(each.object)),
  };
}

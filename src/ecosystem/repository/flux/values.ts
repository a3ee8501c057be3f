// The values of a HelmRelease, and what it means that some cannot be read.
//
// Source: ChartValuesFromReferences in fluxcd/pkg@e2cfd1a chartutil/values.go
import { digestOf } from "../../../model/digest.ts";
import type { Fields } from "../../../model/json.ts";
import { idFor } from "../../../model/keys.ts";
import type { RawObject } from "../../../model/objects.ts";
import type { Attempt, ChartRequest } from "../../../model/renderer.ts";
import type { Manifest } from "../../../model/source.ts";
import { isEncrypted } from "../../../model/data-objects.ts";
import { appName, failed, type Gap, type Revision } from "../app.ts";
import { escapedValue } from "../build.ts";
import { isSet, mapAt, mapDocuments, mapsAt, textAt, withoutHarmlessValues } from "../fields.ts";
import { makersOf } from "../secrets.ts";
import { dataOf } from "./sources.ts";

export interface Values {
  readonly values: Fields[];
  readonly set: NonNullable<ChartRequest["set"]>[number][];
  readonly uses: Manifest[];
  /** Each ConfigMap or Secret that may set storage and cannot be read, with what is known of it. */
  readonly unknown: Map<string, unknown>;
  hasStandIns: boolean;
}

const storageWords = /storage|persist|volume|pvc|claim|size|nameOverride|replica/i;

export function valuesOf(resource: RawObject, revision: Revision): Attempt<Values> {
  const result: Values = { values: [], set: [], uses: [], unknown: new Map(), hasStandIns: false };
  const { namespace } = resource.metadata;
  for (const ref of mapsAt(resource, "spec.valuesFrom")) {
    const [kind = "", name = "", target] = ["kind", "name", "targetPath"].map((each) =>
      textAt(ref, each),
    );
    const found = revision.find(kind, namespace, name);
    if (found) result.uses.push(found);
    const text = found && dataOf(found).get(textAt(ref, "valuesKey") ?? "values.yaml");
    // A Secret is often made outside the repository, and a ConfigMap seldom.
    if (text === undefined && isSet(ref, "optional") && (found || kind === "ConfigMap")) continue;
    const what = `${kind} ${idFor(namespace, name)}`;
    if (text === undefined || isEncrypted(text)) {
      result.hasStandIns = true;
      if (!target || storageWords.test(target))
        result.unknown.set(what, [ref, text ?? makersOf(namespace, name, revision)]);
      // A chart may require a password, but its value decides nothing about storage.
      else result.set.push({ name: target, value: "unknown", isString: true });
    } else if (target) {
      const isQuoted = /^(".*"|'.*')$/s.test(text);
      const value = isQuoted ? text.replace(/^["']+|["']+$/g, "") : text;
      const isLiteral = isSet(ref, "literal");
      result.set.push({
        name: target,
        value: isLiteral ? escapedValue(text) : value,
        isString: isLiteral || isQuoted,
      });
    } else {
      const { value: documents, failure } = revision.renderer.parse(text, what);
      if (failure) return failed("invalid", `the values in ${what} are not YAML`);
      result.values.push(...mapDocuments(documents));
    }
  }
  result.values.push(mapAt(resource, "spec.values") ?? {});
  return { value: result };
}

export function unknownValues(
  resource: RawObject,
  request: ChartRequest,
  { unknown }: Values,
): Gap[] {
  if (unknown.size === 0) return [];
  const { chart, values, releaseName, namespace, set } = request;
  return [
    {
      kind: "refused",
      part: `some values of ${appName(resource)}`,
      reason: `they are in ${[...unknown.keys()].join(" and ")}, which is encrypted or not in the repository`,
      fix: "keep the values that set storage in spec.values, and give each secret one a targetPath",
      lacks: [...unknown.keys()].join(),
      hash: digestOf(
        [...unknown],
        withoutHarmlessValues(values),
        set,
        releaseName,
        namespace,
        chart.kind === "tree" ? chart.tree.hash(chart.path) : chart,
      ),
    },
  ];
}

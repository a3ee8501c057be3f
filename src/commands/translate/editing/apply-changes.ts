import { isDeepStrictEqual } from "node:util";
import { isMap } from "../../../model/json.ts";
import { own } from "../../../rules/admission/fields.ts";

/**
 * Makes, in a value as it was written, the changes that lead from `decoded` to `changed`. What
 * decoding alone altered (nulls, bare numbers, absent fields) stays as written. Nothing in the
 * result is undefined.
 */
export function applyChanges(written: unknown, decoded: unknown, changed: unknown): unknown {
  if (isDeepStrictEqual(decoded, changed)) return written;
  if (Array.isArray(changed)) {
    const itemOf = (list: unknown, at: number): unknown =>
      Array.isArray(list) ? list[at] : undefined;
    return changed.map((item, at) => applyChanges(itemOf(written, at), itemOf(decoded, at), item));
  }
  if (!isMap(changed)) return changed;
  const [was, read] = isMap(written) && isMap(decoded) ? [written, decoded] : [{}, {}];
  const keys = new Set([...Object.keys(changed), ...Object.keys(was)]);
  const entries = Array.from(keys, (key) => [
    key,
    applyChanges(own(was, key), own(read, key), own(changed, key)),
  ]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

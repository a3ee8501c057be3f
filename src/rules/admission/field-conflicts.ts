/**
 * The API server records which manager last set each field. A server-side apply that would change
 * another manager's field is refused unless it is forced, so that two tools do not undo each other
 * unnoticed. Giving the field the value that it has is no conflict.
 *
 * Upstream: Updater.update in sigs.k8s.io/structured-merge-diff/merge/update.go; NewConflictError in
 * k8s.io/apimachinery/pkg/util/managedfields/internal/conflict.go
 */
import { isMap } from "../../model/json.ts";
import type { KubeObject } from "../../model/objects.ts";
import { counted } from "../../model/text.ts";
import { isSame, own } from "./fields.ts";

interface FieldConflict {
  /** As the server prints it: `.spec.containers[name="app"].image`. */
  readonly path: string;
  /** As the server prints it: `"kubectl-patch" using v1`. */
  readonly manager: string;
  readonly stored: unknown;
}

type Difference = Omit<FieldConflict, "manager">;

function isPlain(value: unknown): boolean {
  const isScalar = (each: unknown): boolean => each !== undefined && typeof each !== "object";
  return Array.isArray(value) ? value.every(isScalar) : isScalar(value);
}

/** The keys of a list's item, from a member such as `k:{"name":"app"}`. */
function itemKeysIn(member: string): [string, unknown][] {
  try {
    return Object.entries(JSON.parse(member.slice(2)) as object);
  } catch {
    return [];
  }
}

/** A manifest may leave out a key that has a default, such as a port's protocol. */
function itemOf(list: unknown, keys: readonly [string, unknown][]): unknown {
  const matches = (item: unknown): boolean =>
    isMap(item) && keys.every(([name, value]) => (own(item, name) ?? value) === value);
  return Array.isArray(list) && keys.length > 0 ? list.find(matches) : undefined;
}

function differences(owned: unknown, stored: unknown, applied: unknown, path = ""): Difference[] {
  if (!isMap(owned) || stored === undefined || applied === undefined) return [];
  if (Object.keys(owned).length === 0)
    return isPlain(stored) && isPlain(applied) && !isSame(stored, applied)
      ? [{ path, stored }]
      : [];
  return Object.entries(owned).flatMap(([member, inner]) => {
    const name = member.slice(2);
    if (member.startsWith("f:") && isMap(stored) && isMap(applied))
      return differences(inner, own(stored, name), own(applied, name), `${path}.${name}`);
    const keys = member.startsWith("k:") ? itemKeysIn(member) : [];
    const item = keys.map(([key, value]) => `${key}=${JSON.stringify(value)}`).join(",");
    return differences(inner, itemOf(stored, keys), itemOf(applied, keys), `${path}[${item}]`);
  });
}

/** Only plain values and lists of them are compared: without the schema, the rest cannot be. */
export function fieldConflicts(
  stored: KubeObject,
  applied: KubeObject,
  applier: string,
): FieldConflict[] {
  return (stored.metadata.managedFields ?? []).flatMap((entry) => {
    const { manager, operation, subresource, apiVersion, fieldsV1 } = entry;
    if (subresource === "status" || (manager === applier && operation === "Apply")) return [];
    const through = subresource ? ` with subresource "${subresource}"` : "";
    const using = operation === "Update" ? ` using ${apiVersion}` : "";
    return differences(fieldsV1, stored, applied).map((each) => ({
      ...each,
      manager: `"${manager}"${through}${using}`,
    }));
  });
}

export function conflictMessage(conflicts: readonly FieldConflict[]): string {
  const each = conflicts.map(({ manager, path }) => `conflict with ${manager}: ${path}`);
  return `Apply failed with ${counted(each.length, "conflict")}: ${each.join("; ")}`;
}

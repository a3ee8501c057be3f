import * as v from "valibot";
import { UsageError } from "../../model/errors.ts";
import { idFor, type Key, keyFor, parseKey, splitKey } from "../../model/keys.ts";
import { formatQuantity, parseQuantity } from "../../model/quantity.ts";
import { dnsLabel, dnsSubdomain, labelValue } from "../../rules/admission/formats.ts";
import type { JournalledOptions, Session } from "../journalled/session.ts";

export const targetShape = v.strictObject({
  kind: v.picklist(["PersistentVolumeClaim", "StatefulSet"]),
  namespace: v.string(),
  name: v.string(),
});

/** The claim or StatefulSet that the user names. */
export type MoveTarget = v.InferOutput<typeof targetShape>;

export const requestShape = v.strictObject({
  size: v.optional(v.string()),
  class: v.optional(v.string()),
  accessModes: v.optional(v.array(v.string())),
  zone: v.optional(v.string()),
  to: v.optional(v.strictObject({ namespace: v.optional(v.string()), name: v.string() })),
  template: v.optional(v.string()),
});

/** The result that the user asks for. */
export type MoveRequest = v.InferOutput<typeof requestShape>;

export interface MoveOptions extends JournalledOptions {
  /** With none, every one that has a journal. */
  readonly targets: readonly MoveTarget[];
  readonly request: MoveRequest;
  readonly image: string;
}

export type MoveSession = Session<MoveOptions>;

export const TARGET_HINT = "write pvc/NAMESPACE/NAME or sts/NAMESPACE/NAME";

export function targetKey({ kind, namespace, name }: MoveTarget): Key {
  return keyFor(kind, idFor(namespace, name));
}

/** As the user types it. Names have been checked, so it is safe in a shell. */
export function targetWord({ kind, namespace, name }: MoveTarget): string {
  return `${kind === "StatefulSet" ? "sts" : "pvc"}/${namespace}/${name}`;
}

/** The name of the claim or the set afterwards. */
export function destinationOf(target: MoveTarget, { to }: MoveRequest): Omit<MoveTarget, "kind"> {
  return { namespace: to?.namespace ?? target.namespace, name: to?.name ?? target.name };
}

export function asksForChange({ template: _template, ...wanted }: MoveRequest): boolean {
  return Object.values(wanted).some((value) => value !== undefined);
}

function areValidNames(namespace: string | undefined, name: string): boolean {
  return dnsLabel(namespace ?? "default").length + dnsSubdomain(name).length === 0;
}

export function parseTarget(word: string, defaultNamespace: string): MoveTarget {
  const { kind, id } = splitKey(word.includes("/") ? parseKey(word, defaultNamespace) : "");
  const [namespace = "", name = ""] = id.split("/");
  if (
    (kind === "PersistentVolumeClaim" || kind === "StatefulSet") &&
    areValidNames(namespace, name)
  )
    return { kind, namespace, name };
  throw new UsageError(`"${word}" is not a claim or a StatefulSet`, TARGET_HINT);
}

export interface RequestFlags extends Pick<MoveRequest, "size" | "class" | "zone" | "template"> {
  readonly accessMode?: readonly string[];
  readonly to?: string;
}

const accessModes: ReadonlyMap<string, string> = new Map([
  ["RWO", "ReadWriteOnce"],
  ["ROX", "ReadOnlyMany"],
  ["RWX", "ReadWriteMany"],
  ["RWOP", "ReadWriteOncePod"],
]);

function parseAccessMode(word: string): string {
  const known = [...accessModes.values()];
  const mode = accessModes.get(word) ?? word;
  if (known.includes(mode)) return mode;
  throw new UsageError(`--access-mode "${word}" is not an access mode`, `use ${known.join(", ")}`);
}

function parseSize(text: string): string {
  const quantity = parseQuantity(text);
  const fix = "write it as 20Gi or 500Mi";
  if (/^\d{1,5}$/.test(text)) throw new UsageError(`--size ${text} means ${text} bytes`, fix);
  if (quantity && quantity.nanos > 0n && quantity.nanos % 10n ** 9n === 0n)
    return formatQuantity(quantity);
  throw new UsageError(`--size "${text}" is not a size`, fix);
}

function parseDestination(text: string): MoveRequest["to"] {
  const [name = "", namespace, ...rest] = text.split("/").reverse();
  if (rest.length === 0 && areValidNames(namespace, name)) return { namespace, name };
  throw new UsageError(`--to "${text}" is not a name`, "write NAME or NAMESPACE/NAME");
}

export function parseRequest(flags: RequestFlags): MoveRequest {
  const { size, zone, to, template, accessMode } = flags;
  if (flags.class && dnsSubdomain(flags.class).length > 0)
    throw new UsageError(`--class "${flags.class}" is not the name of a StorageClass`);
  if (zone === "" || labelValue(zone ?? "").length > 0)
    throw new UsageError(`--zone "${zone}" is not the name of a zone`);
  return {
    size: size === undefined ? undefined : parseSize(size),
    class: flags.class,
    accessModes: accessMode && [...new Set(accessMode.map(parseAccessMode))],
    zone,
    to: to === undefined ? undefined : parseDestination(to),
    template,
  };
}

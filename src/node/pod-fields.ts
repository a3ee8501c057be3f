import { entry } from "../model/metadata.ts";
import type { Container, Labels, Pod } from "../model/objects.ts";
import { containersOf } from "../model/storage.ts";
import { bytesOf, divideAwayFromZero, parseQuantity } from "../model/quantity.ts";
import { VolumeError } from "./errors.ts";

const shortEscapes = new Map('\x07\b\f\n\r\t\v\\"'.split("").map((c, at) => [c, 'abfnrtv\\"'[at]]));

/** As Go quotes a string, since that is what programs which read these files parse. */
function quoted(text: string): string {
  const body = text.replace(/["\\]|[^\p{L}\p{M}\p{N}\p{P}\p{S} ]/gu, (character) => {
    const code = character.codePointAt(0) as number;
    const [mark, digits] = code < 0x80 ? ["x", 2] : code <= 0xffff ? ["u", 4] : ["U", 8];
    return `\\${shortEscapes.get(character) ?? mark + code.toString(16).padStart(digits, "0")}`;
  });
  return `"${body}"`;
}

function formatMap(map: Labels = {}): string {
  return Object.keys(map)
    .sort()
    .map((key) => `${key}=${quoted(map[key] as string)}`)
    .join("\n");
}

const fields = new Map<string, (pod: Pod) => string | undefined>([
  ["metadata.name", (pod) => pod.metadata.name],
  ["metadata.namespace", (pod) => pod.metadata.namespace],
  ["metadata.uid", (pod) => pod.metadata.uid],
  ["metadata.labels", (pod) => formatMap(pod.metadata.labels)],
  ["metadata.annotations", (pod) => formatMap(pod.metadata.annotations)],
  ["spec.nodeName", (pod) => pod.spec.nodeName],
  ["spec.serviceAccountName", serviceAccountOf],
]);

export function serviceAccountOf(pod: Pod): string {
  return pod.spec.serviceAccountName || "default";
}

/** The value of a `fieldRef`. */
export function podField(pod: Pod, fieldPath: string): string {
  const [, map, key = ""] = /^metadata\.(labels|annotations)\['(.*)'\]$/.exec(fieldPath) ?? [];
  if (map) return entry(pod.metadata[map as "labels" | "annotations"], key) ?? "";
  const read = fields.get(fieldPath);
  if (!read) throw new VolumeError(`fieldPath ${fieldPath} is not supported`);
  return read(pod) ?? "";
}

interface ResourceField {
  readonly containerName?: string;
  readonly resource: string;
  readonly divisor?: string;
}

const MILLI_IN_NANOS = 1_000_000n;
const resourcePath = /^(limits|requests)\.(cpu|memory|ephemeral-storage|hugepages-.+)$/;

/** CPU counts in thousandths, and all else in bytes. */
function amountOf(resource: string, quantity = "0"): bigint {
  if (resource !== "cpu") return bytesOf(quantity);
  return divideAwayFromZero(parseQuantity(quantity)?.nanos ?? 0n, MILLI_IN_NANOS);
}

/** The value of a `resourceFieldRef`. A container with no limit has the node's allocatable. */
export function resourceField(pod: Pod, field: ResourceField, allocatable: Labels): string {
  const container = containersOf(pod).find(({ name }) => name === field.containerName);
  if (!container) throw new VolumeError(`the pod has no container "${field.containerName}"`);
  const [, side, resource] = resourcePath.exec(field.resource) ?? [];
  if (!resource) throw new VolumeError(`resource ${field.resource} is not supported`);
  const { limits, requests } = container.resources ?? {};
  const limit = entry(limits, resource);
  const fallback = resource.startsWith("hugepages-") ? undefined : entry(allocatable, resource);
  const amount =
    side === "requests"
      ? amountOf(resource, entry(requests, resource) ?? limit)
      : amountOf(resource, limit) || amountOf(resource, fallback);
  return String(
    divideAwayFromZero(amount, amountOf(resource, field.divisor) || amountOf(resource, "1")),
  );
}

/** The most memory that the pod's containers can hold at once; 0 if one of them has no limit. */
export function memoryLimitBytes(pod: Pod): bigint {
  const limitOf = (container: Container): bigint =>
    bytesOf(container.resources?.limits?.memory ?? "0");
  if (containersOf(pod).some((container) => limitOf(container) === 0n)) return 0n;
  let [lasting, peak] = [0n, 0n];
  for (const container of containersOf(pod)) {
    const total = lasting + limitOf(container);
    if (total > peak) peak = total;
    const lasts = container.restartPolicy === "Always" || pod.spec.containers.includes(container);
    if (lasts) lasting = total;
  }
  return peak + bytesOf(pod.spec.overhead?.memory ?? "0");
}

/** The user that every container runs as, if they agree on one. */
export function sharedUserOf(pod: Pod): number | undefined {
  const users = new Set(
    containersOf(pod).map(
      (container) => container.securityContext?.runAsUser ?? pod.spec.securityContext?.runAsUser,
    ),
  );
  return users.size === 1 ? [...users][0] : undefined;
}

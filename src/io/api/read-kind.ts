import type { ReadKind, UnreadKind } from "../../model/dump.ts";
import {
  apiVersionOf,
  isModelledName,
  kindInfo,
  type ModelledKind,
  SNAPSHOT_GROUP,
} from "../../model/kinds.ts";
import type { Event, KubeObject } from "../../model/objects.ts";
import { isStorageEvent, redact } from "../../model/redaction/redact.ts";
import { hasStatus, ignoreStatus } from "./errors.ts";
import { mapLimited, PARALLEL_READS } from "./parallel.ts";
import type { Reader } from "./reader.ts";
import { type Resource, resourceOf } from "./resources.ts";

export interface KindResult {
  readonly objects: KubeObject[];
  readonly read?: ReadKind;
  readonly unread?: UnreadKind;
}

/** The versions to try after `v1`, for a kind whose `v1` a cluster may lack. */
function earlierVersions(kind: ModelledKind): string[] {
  const { group, versions: [current, ...earlier] = [] } = kindInfo[kind];
  const mayLack = current?.since !== undefined || group === SNAPSHOT_GROUP;
  return mayLack ? earlier.map(({ version }) => apiVersionOf(kind, version)) : [];
}

/** A pod that pulls an image looks like one that waits for a mount, but for this event. */
function isWantedEvent(event: Event): boolean {
  return (
    isModelledName(event.involvedObject?.kind ?? "") &&
    (event.type === "Warning" || event.reason === "Pulling" || isStorageEvent(event))
  );
}

/** Undefined if the resource is not served. */
async function readResource(
  reader: Reader,
  resource: Resource & { readonly kind: ModelledKind },
  namespaces: readonly string[],
  onPage: (count: number) => void,
): Promise<KindResult | undefined> {
  const { kind } = resource;
  const keep = (page: KubeObject[]): KubeObject[] => {
    onPage(page.length);
    return (kind === "Event" ? (page as Event[]).filter(isWantedEvent) : page).map(redact);
  };
  try {
    return { objects: await reader.list(resource, { keep }), read: { kind, namespaces: "all" } };
  } catch (error) {
    if (hasStatus(error, 404)) return undefined;
    if (!hasStatus(error, 403)) throw error;
  }
  // The server checks rights before it looks for the resource.
  if (earlierVersions(kind).length > 0 && !(await reader.discover(resource.apiVersion, kind)))
    return undefined;
  const tried = kindInfo[kind].namespaced ? namespaces : [];
  const lists = await mapLimited(tried, PARALLEL_READS, (namespace) =>
    ignoreStatus([403, 404], reader.list(resource, { namespace, keep })),
  );
  const allowed = tried.filter((_namespace, index) => lists[index]);
  return {
    objects: lists.flatMap((list) => list ?? []),
    read: allowed.length > 0 ? { kind, namespaces: allowed } : undefined,
    unread: { kind, reason: "forbidden" },
  };
}

/** A kind's redacted objects: all of them or, where that is forbidden, those in `namespaces`. */
export async function readKind(
  reader: Reader,
  kind: ModelledKind,
  namespaces: readonly string[],
  onPage: (count: number) => void,
): Promise<KindResult> {
  const current = resourceOf(kind);
  for (const apiVersion of [current.apiVersion, ...earlierVersions(kind)]) {
    const result = await readResource(reader, { ...current, kind, apiVersion }, namespaces, onPage);
    if (result) return result;
  }
  return { objects: [], unread: { kind, reason: "not-served" } };
}

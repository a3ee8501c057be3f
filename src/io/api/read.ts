import { DUMP_FORMAT_VERSION, type DumpHeader } from "../../model/dump.ts";
import { UsageError } from "../../model/errors.ts";
import { idFor, type Key, keyFor, keyOf } from "../../model/keys.ts";
import {
  is,
  kindInfo,
  type ModelledKind,
  modelledKinds,
  workloadKinds,
} from "../../model/kinds.ts";
import type { KubeObject, RawObject } from "../../model/objects.ts";
import { redact } from "../../model/redaction/redact.ts";
import { isBound } from "../../model/storage.ts";
import { counted, listed } from "../../model/text.ts";
import { Connection, type ApiConnectOptions } from "./connection.ts";
import { ignoreStatus } from "./errors.ts";
import { mapLimited, PARALLEL_READS } from "./parallel.ts";
import { type ProgressLine, terminalProgress } from "./progress.ts";
import { type CustomKinds, readCustomKinds } from "./read-custom.ts";
import { type KindResult, readKind } from "./read-kind.ts";
import { readKubelets } from "./read-kubelets.ts";
import { Reader } from "./reader.ts";
import { type ObjectName, resourceOf } from "./resources.ts";

export interface ReadOptions extends ApiConnectOptions {
  /** Tried, with the context's own, where a cluster-wide list is forbidden. */
  readonly namespaces?: readonly string[];
  /** Objects of unmodelled kinds whose stored metadata is wanted too, if they can be read. */
  readonly others?: readonly KubeObject[];
  /** Custom resources to list too, where the cluster has them. */
  readonly custom?: CustomKinds;
  /** Ask every kubelet how full its volumes are, and not only those of crashing containers. */
  readonly usage?: boolean;
}

/** Exactly what a dump holds. */
export interface ClusterState {
  readonly objects: RawObject[];
  readonly header: DumpHeader;
  readonly contextNamespace?: string;
}

/**
 * Lists are not taken at one instant. Pods are read before claims, and claims before volumes, so that
 * whatever a listed object refers to is listed too.
 */
const podKinds: readonly ModelledKind[] = [...workloadKinds, "Pod", "Event"];
const claimKinds: readonly ModelledKind[] = [
  "PersistentVolumeClaim",
  "VolumeSnapshot",
  "VolumeAttachment",
];
const rounds = [
  podKinds,
  claimKinds,
  modelledKinds.filter((kind) => ![...podKinds, ...claimKinds].includes(kind)),
];

async function readKinds(
  reader: Reader,
  namespaces: readonly string[],
  progress: ProgressLine,
): Promise<KindResult[]> {
  const results = new Map<ModelledKind, KindResult>();
  let total = 0;
  for (const round of rounds) {
    await mapLimited(round, PARALLEL_READS, async (kind) => {
      const onPage = (count: number): void => {
        total += count;
        progress.show(`Reading ${kindInfo[kind].plural}, ${counted(total, "object")} so far`);
      };
      results.set(kind, await readKind(reader, kind, namespaces, onPage));
    });
  }
  return modelledKinds.flatMap((kind) => results.get(kind) ?? []);
}

type BoundPair = readonly [claim: ObjectName, volume: ObjectName];

/** The Bound claims and volumes whose volume or claim was looked for and not found. */
function incompleteBindings(
  objects: ReadonlyMap<Key, KubeObject>,
  read: DumpHeader["read"],
): BoundPair[] {
  const scope = (kind: ModelledKind) => read.find((each) => each.kind === kind)?.namespaces ?? [];
  const claimScope = scope("PersistentVolumeClaim");
  if (scope("PersistentVolume") !== "all") return [];
  return [...objects.values()].flatMap((object): BoundPair[] => {
    if (is("PersistentVolumeClaim", object) && isBound(object)) {
      const name = object.spec.volumeName;
      return name && !objects.has(keyFor("PersistentVolume", name))
        ? [[object.metadata, { name }]]
        : [];
    }
    if (!is("PersistentVolume", object) || object.status?.phase !== "Bound") return [];
    const { namespace = "", name, uid } = object.spec.claimRef ?? {};
    if (!name || (claimScope !== "all" && !claimScope.includes(namespace))) return [];
    const claim = objects.get(keyFor("PersistentVolumeClaim", idFor(namespace, name)));
    return claim && claim.metadata.uid === uid ? [] : [[{ namespace, name }, object.metadata]];
  });
}

/** A pair created or deleted between the two lists would look like lost data, so it is read again. */
async function rereadIncompleteBindings(
  reader: Reader,
  objects: Map<Key, KubeObject>,
  read: DumpHeader["read"],
): Promise<void> {
  const reread = async (kind: ModelledKind, name: ObjectName): Promise<void> => {
    const key = keyFor(kind, idFor(name.namespace, name.name));
    const object = await reader.get(resourceOf(kind), name);
    if (object) objects.set(key, redact(object));
    else objects.delete(key);
  };
  await mapLimited(incompleteBindings(objects, read), PARALLEL_READS, async ([claim, volume]) => {
    await ignoreStatus([403], reread("PersistentVolumeClaim", claim));
    await ignoreStatus([403], reread("PersistentVolume", volume));
  });
}

async function readOther(
  reader: Reader,
  { apiVersion, kind, metadata }: KubeObject,
  fallback: string,
): Promise<KubeObject | undefined> {
  const resource = await reader.discover(apiVersion, kind);
  if (!resource || !metadata.name) return undefined;
  const namespace = resource.namespaced ? (metadata.namespace ?? fallback) : undefined;
  const stored = await reader.metadata(resource, { namespace, name: metadata.name });
  return stored && redact(stored);
}

async function readState(
  reader: Reader,
  { namespaces = [], others = [], custom, usage = false }: ReadOptions,
  contextNamespace: string | undefined,
  progress: ProgressLine,
): Promise<ClusterState> {
  // Before the progress line, since a credential plugin may need the terminal.
  await reader.serverInfo();
  const defaultNamespace = contextNamespace ?? "default";
  const tried = [...new Set([defaultNamespace, ...namespaces])].toSorted();
  const results = await readKinds(reader, tried, progress);
  const read = results.flatMap((result) => result.read ?? []);
  if (read.length === 0) {
    throw new UsageError(
      `this user may list nothing, cluster-wide or in ${listed(tried)}`,
      "name your namespace with -n, or ask for the role in deploy/read-only.yaml",
    );
  }
  const objects = new Map(
    results.flatMap((result) => result.objects).map((object) => [keyOf(object), object]),
  );
  await rereadIncompleteBindings(reader, objects, read);
  const resources = custom && (await readCustomKinds(reader, custom, tried));
  // An aggregated API that is down answers 503.
  const stored = await mapLimited(others, PARALLEL_READS, (other) =>
    ignoreStatus([403, 503], readOther(reader, other, defaultNamespace)),
  );
  for (const object of [...stored, ...(resources?.objects ?? [])])
    if (object) objects.set(keyOf(object), object);
  progress.show("Asking kubelets");
  const readings = await readKubelets(reader, [...objects.values()], usage);
  const { serverVersion, time } = await reader.serverInfo();
  const unread = results.flatMap((result) => result.unread ?? []);
  return {
    objects: [...objects.values()] as RawObject[],
    header: {
      formatVersion: DUMP_FORMAT_VERSION,
      time,
      serverVersion,
      read,
      unread,
      ...(resources?.unread.length && { unreadCustom: resources.unread }),
      ...readings,
    },
    contextNamespace,
  };
}

/** Reads what `plan` needs from the kubeconfig's cluster, redacted. It sends nothing but GET. */
export async function readCluster(options: ReadOptions = {}): Promise<ClusterState> {
  const connection = new Connection(options);
  const progress = terminalProgress();
  try {
    return await readState(new Reader(connection), options, connection.config.namespace, progress);
  } finally {
    progress.stop();
    await connection.close();
  }
}

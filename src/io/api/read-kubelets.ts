// What only kubelets know: why a container crashes, and how full a volume is. Both need the rights
// in deploy/diagnose.yaml, so a refusal or a silence is recorded, and never stops the reading.
import { type Crash, crashesOf, storageErrorIn } from "../../model/crashes.ts";
import {
  isVolumeUsage,
  type KubeletReading,
  type LogReading,
  type NoAnswer,
  type Readings,
  type VolumeUsage,
} from "../../model/dump.ts";
import { isMap, valueAt } from "../../model/json.ts";
import { idFor, idOf, keyFor } from "../../model/keys.ts";
import { is } from "../../model/kinds.ts";
import type { KubeObject } from "../../model/objects.ts";
import { ApiError, hasStatus } from "./errors.ts";
import { mapLimited, PARALLEL_READS } from "./parallel.ts";
import type { Reader } from "./reader.ts";

/** In a cluster where everything crashes, the first logs tell as much as all of them. */
const MAX_LOGS = 200;

/** What the kubelet sends, with status 200, for a run whose container is gone. */
const NO_LOG = /^unable to retrieve container logs for /;

function whyUnread(error: unknown): NoAnswer {
  if (!(error instanceof ApiError)) throw error;
  return error.status === 403 ? "forbidden" : "no-answer";
}

async function readLog(reader: Reader, crash: Crash): Promise<LogReading> {
  const { pod, status } = crash;
  const reading = { pod: idOf(pod), container: status.name };
  // The container may have ended or started again since its pod was listed, so either run will do.
  const runs = status.state?.running ? [true, false] : [false, true];
  let unread: NoAnswer | undefined = "no-answer";
  for (const previous of runs) {
    try {
      const log = await reader.logTail(pod.metadata, status.name, previous);
      if (NO_LOG.test(log)) continue;
      const found = storageErrorIn(log, crash);
      if (found) return { ...reading, ...found };
      unread = undefined;
    } catch (error) {
      const why = whyUnread(error);
      if (!hasStatus(error, 400)) return { ...reading, unread: unread && why };
    }
  }
  return { ...reading, unread };
}

/** A block device, and a volume whose driver measures nothing, have no figures. */
function usageIn(pods: readonly unknown[]): VolumeUsage[] {
  const volumes = pods.flatMap((pod) => valueAt(pod, ["volume"]) ?? []).filter(isMap);
  return volumes.flatMap(
    ({ pvcRef, usedBytes, availableBytes, capacityBytes, inodes, inodesUsed, inodesFree }) => {
      const { namespace, name } = isMap(pvcRef) ? pvcRef : {};
      if (typeof namespace !== "string" || typeof name !== "string" || !capacityBytes) return [];
      const object = keyFor("PersistentVolumeClaim", idFor(namespace, name));
      const usage = {
        object,
        usedBytes,
        availableBytes,
        capacityBytes,
        ...(inodes ? { inodesUsed, inodesFree } : {}),
      };
      return isVolumeUsage(usage) && (usedBytes || availableBytes) ? (usage as VolumeUsage) : [];
    },
  );
}

async function readStats(reader: Reader, node: string): Promise<[KubeletReading, VolumeUsage[]]> {
  try {
    const pods = valueAt(await reader.statsSummary(node), ["pods"]);
    if (pods === null || Array.isArray(pods)) return [{ node }, usageIn(pods ?? [])];
    return [{ node, unread: "no-answer" }, []];
  } catch (error) {
    return [{ node, unread: whyUnread(error) }, []];
  }
}

/** Asks about each container that keeps crashing on a volume; with `asksAll`, every node for its figures. */
export async function readKubelets(
  reader: Reader,
  objects: readonly KubeObject[],
  asksAll: boolean,
): Promise<Readings> {
  const pods = objects.filter((each) => is("Pod", each));
  const crashes = pods.flatMap(crashesOf).slice(0, MAX_LOGS);
  if (crashes.length === 0 && !asksAll) return {};
  const nodes = new Set([
    ...(asksAll ? objects.filter((each) => is("Node", each)).map(idOf) : []),
    ...(asksAll ? pods : crashes.map(({ pod }) => pod)).flatMap(({ spec }) => spec.nodeName ?? []),
  ]);
  const logs = await mapLimited(crashes, PARALLEL_READS, (crash) => readLog(reader, crash));
  const stats = await mapLimited([...nodes], PARALLEL_READS, (node) => readStats(reader, node));
  // A claim that several pods mount is measured once for each.
  const usage = new Map(stats.flatMap(([, each]) => each).map((each) => [each.object, each]));
  return {
    logs,
    kubelets: stats.map(([kubelet]) => kubelet),
    usage: [...usage.values()].sort((a, b) => (a.object < b.object ? -1 : 1)),
    ...(asksAll && { hasAllKubelets: true }),
  };
}

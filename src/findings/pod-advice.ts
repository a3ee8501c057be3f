import { describe, idBeside, keyOf } from "../api/keys.ts";
import { workloadKinds } from "../api/kinds.ts";
import type { Pod, PodVolume, Workload } from "../api/objects.ts";
import { migratedDriver, pluginOf } from "../release/plugins.ts";
import { inlineTranslationOf } from "../rules/csi-volume.ts";
import { podsOfOwner } from "../rules/workloads/owners.ts";
import { podSpecOf } from "../rules/workloads/template.ts";
import { inlineNeed, inTreeNote } from "./drivers.ts";
import type { Finding } from "./finding.ts";
import { fsGroupIgnored } from "./fs-group.ts";
import { isHistory, isSeenRunning } from "./invented.ts";
import { podOrigin } from "./origin.ts";
import { claimNotFound } from "./pending-pod.ts";
import type { Scene } from "./scene.ts";

function listedTwice(pod: Pod, scene: Scene): Finding | undefined {
  const named = (pod.spec.volumes ?? []).filter((each) => each.persistentVolumeClaim);
  if (named.length < 2) return undefined;
  const claimOf = (each: PodVolume): string | undefined => each.persistentVolumeClaim?.claimName;
  const second = named.find(
    (each, at) => named.findIndex((other) => claimOf(other) === claimOf(each)) < at,
  );
  const first = second && named.find((each) => claimOf(each) === claimOf(second));
  if (!first || !second || isSeenRunning(pod, scene)) return undefined;
  return {
    code: "claim-listed-twice",
    at: podOrigin(scene.view, pod, second.name),
    stuck: [pod],
    related: [`persistentvolumeclaim/${idBeside(pod, claimOf(first) ?? "")}`],
    message: `${describe(pod)} lists the claim ${claimOf(first)} twice`,
    cause: `The volumes "${first.name}" and "${second.name}" are the same claim. For most volume types the kubelet mounts only one of them, and then waits for the other for ever.`,
    fix: `remove the volume "${second.name}", and mount "${first.name}" twice, with subPath if need be`,
  };
}

function* inlineInTree(pod: Pod, { view, release }: Scene): Iterable<Finding> {
  for (const source of pod.spec.volumes ?? []) {
    const plugin = source.persistentVolumeClaim || source.projected ? undefined : pluginOf(source);
    const driver = plugin && migratedDriver(plugin, release);
    if (!plugin || !driver) continue;
    if (inlineTranslationOf(source, pod.metadata.namespace ?? "", release).csi)
      yield inTreeNote(inlineNeed(pod, source, view), plugin, driver);
  }
}

/** What is amiss in pods whether or not they have started. */
export function* podAdvice(scene: Scene): Iterable<Finding> {
  for (const pod of scene.view.list("Pod")) {
    if (!pod.spec.volumes || isHistory(pod, scene)) continue;
    const twice = listedTwice(pod, scene);
    if (twice) yield twice;
    if (pod.spec.securityContext?.fsGroup !== undefined) yield* fsGroupIgnored(pod, scene);
    if (pod.spec.volumes.some((each) => !each.persistentVolumeClaim && !each.projected))
      yield* inlineInTree(pod, scene);
  }
}

function isDormant(workload: Workload): boolean {
  const { replicas, suspend } = workload.spec as { replicas?: number; suspend?: boolean };
  return (
    replicas === 0 || suspend === true || workload.kind === "Job" || workload.kind === "ReplicaSet"
  );
}

/** Workloads whose next pod will name a claim that is surely gone, though no pod of theirs shows it now. */
export function* danglingTemplates(scene: Scene): Iterable<Finding> {
  const { view } = scene;
  for (const workload of workloadKinds.flatMap((kind): Workload[] => [...view.list(kind)])) {
    if (
      isDormant(workload) ||
      (workload.kind !== "CronJob" && podsOfOwner.count(view, keyOf(workload)) > 0)
    )
      continue;
    for (const source of podSpecOf(workload).volumes ?? []) {
      const name = source.persistentVolumeClaim?.claimName;
      const isTemplated =
        "volumeClaimTemplates" in workload.spec &&
        workload.spec.volumeClaimTemplates?.some(({ metadata }) => metadata?.name === source.name);
      if (
        name &&
        !isTemplated &&
        view.presence("PersistentVolumeClaim", idBeside(workload, name)) === "absent"
      )
        yield claimNotFound(workload, source, scene);
    }
  }
}

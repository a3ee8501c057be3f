// How far the kubelet has got with a pod. It mounts every volume before it does anything else.
import { type ContainerStatus, containerStatusesOf } from "../../model/crashes.ts";
import { eventsOf } from "../../model/events.ts";
import { conditionOf } from "../../model/metadata.ts";
import type { Pod } from "../../model/objects.ts";
import type { View } from "../../model/view.ts";
import { isPending } from "../../rules/indexes.ts";

/** After its node has restarted, a container is shown as ended for an unknown reason. */
function isUntried({ state }: ContainerStatus): boolean {
  const reason = (state?.waiting ?? state?.terminated)?.reason ?? "";
  return !state || /^(ContainerCreating|PodInitializing|(ContainerStatus)?Unknown)$/.test(reason);
}

const afterMounting =
  /^(Pulling|Pulled|Created|Started|FailedCreatePodSandBox|SandboxChanged|AddedInterface)$/;

export function isMountEvent({ reason }: { readonly reason?: string }): boolean {
  return /^(FailedMount|FailedMapVolume|VolumePermissionChangeInProgress)$/.test(reason ?? "");
}

/** Whether something that follows mounting has happened, so that earlier failures are history. */
export function isPastMounting(pod: Pod, view: View): boolean {
  const hasSandbox = conditionOf(pod, "PodReadyToStartContainers")?.status === "True";
  const all = containerStatusesOf(pod);
  // A Running pod whose node has restarted still shows its init containers as completed.
  const statuses = isPending(pod) ? all : (pod.status?.containerStatuses ?? []);
  if (hasSandbox || !statuses.every(isUntried)) return true;
  if (!isPending(pod) && (statuses.length === 0 || all.some(({ state }) => state?.running)))
    return true;
  const last = eventsOf(view, pod).find(
    (event) => isMountEvent(event) || afterMounting.test(event.reason ?? ""),
  );
  return last !== undefined && !isMountEvent(last);
}

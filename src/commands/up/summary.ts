import { siblingId, type Key, keyFor, keyOf } from "../../model/keys.ts";
import type { Node, Pod } from "../../model/objects.ts";
import { claimNameOf, classNameOf } from "../../model/storage.ts";
import type { ContainerMount, ContainerVolumes } from "../../node/containers.ts";
import type { Pass, PodVolumes } from "../../node/manager.ts";
import type { Context } from "../../rules/context.ts";
import { type ContainerSummary, emptyResult, type PodSummary, type UpResult } from "./result.ts";
import type { OpenState } from "./state.ts";
import { localContext } from "./store.ts";

const propagations = new Map([
  ["HostToContainer", "rslave"],
  ["Bidirectional", "rshared"],
]);

function csvField(text: string): string {
  return /[",]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** `-v` cannot hold a path with a colon. */
function mountArguments({
  hostPath,
  containerPath,
  readOnly,
  propagation,
}: ContainerMount): string[] {
  const mode = propagations.get(propagation ?? "");
  if (!`${hostPath}${containerPath}`.includes(":")) {
    const options = [readOnly && "ro", mode].filter(Boolean).join(",");
    return ["-v", [hostPath, containerPath, options].filter(Boolean).join(":")];
  }
  const fields = [
    "type=bind",
    `source=${hostPath}`,
    `target=${containerPath}`,
    ...(readOnly ? ["readonly"] : []),
    ...(mode ? [`bind-propagation=${mode}`] : []),
  ];
  return ["--mount", fields.map(csvField).join(",")];
}

function containerSummary(container: ContainerVolumes): ContainerSummary {
  const devices = container.devices.flatMap(({ hostPath, containerPath, readOnly }) => [
    "--device",
    `${hostPath}:${containerPath}${readOnly ? ":r" : ""}`,
  ]);
  return { ...container, args: [...container.mounts.flatMap(mountArguments), ...devices] };
}

/** The claim behind the pod's volume of that name, if it has one. */
export function claimKeyOf(pod: Pod, volume: string): Key | undefined {
  const source = pod.spec.volumes?.find(({ name }) => name === volume);
  const name = source && claimNameOf(pod, source);
  return name && keyFor("PersistentVolumeClaim", siblingId(pod, name));
}

function podSummary(pod: Pod, found: PodVolumes | undefined): PodSummary {
  const { namespace = "", name, uid = "" } = pod.metadata;
  const volumes = (pod.spec.volumes ?? []).map((source, at) => {
    const state = found?.volumes[at];
    return {
      name: source.name,
      claim: claimKeyOf(pod, source.name),
      ...(state?.kind === "mounted" && { path: state.path, readOnly: state.readOnly }),
    };
  });
  const containers = found?.containers?.map(containerSummary);
  const ready = containers !== undefined;
  return { object: keyOf(pod), namespace, name, uid, ready, volumes, containers: containers ?? [] };
}

/** What the rules consult, with the machine's one node and the name of its driver. */
export interface MachineContext extends Context {
  readonly node: Node;
  readonly driver: string;
}

export function machineContextOf({ store, driver }: OpenState): MachineContext {
  const node = store.node as Node;
  return { ...localContext(store), node, driver: driver.controller.info.name };
}

/** The pods, claims and snapshots as they are now. */
export function summarize({ root, store, driver, endpoint }: OpenState, pass: Pass): UpResult {
  const { name, version } = driver.controller.info;
  const found = new Map(pass.pods.map((each) => [keyOf(each.pod), each]));
  return {
    ...emptyResult(root),
    driver: { name, version, endpoint },
    pods: [...store.list("Pod")].map((pod) => podSummary(pod, found.get(keyOf(pod)))),
    claims: [...store.list("PersistentVolumeClaim")].map((claim) => ({
      object: keyOf(claim),
      phase: claim.status?.phase ?? "Pending",
      class: classNameOf(claim),
      volume: claim.spec.volumeName,
      capacity: claim.status?.capacity?.storage,
    })),
    snapshots: [...store.list("VolumeSnapshot")].map((snapshot) => ({
      object: keyOf(snapshot),
      ready: snapshot.status?.readyToUse ?? false,
      size: snapshot.status?.restoreSize,
    })),
  };
}

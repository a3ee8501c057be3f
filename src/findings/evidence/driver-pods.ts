// Which pods run a driver. Nothing in Kubernetes says so, and a dump has no arguments to read.
import { containerStatusesOf } from "../../model/crashes.ts";
import { memoised } from "../../model/memoised.ts";
import type { Container, Pod } from "../../model/objects.ts";
import { isFinished } from "../../model/storage.ts";
import { counted } from "../../model/text.ts";
import { index, type View } from "../../model/view.ts";
import { ALL, cacheUntilChangeTo, isPending, pendingPods } from "../../rules/indexes.ts";
import type { DriverTask } from "./stage-failure.ts";

/** A pod that does a stage's work for a driver. */
export interface DriverPod {
  readonly pod: Pod;
  /** The driver's own, and then the sidecar that calls it for the stage. */
  readonly containers: readonly string[];
  /** What is wrong with it, as the end of a sentence. */
  readonly problem: string | undefined;
}

const sidecars: Readonly<Record<DriverTask, RegExp>> = {
  provision: /csi-(?:external-)?provisioner|(?:^| )external-provisioner/,
  attach: /(?:csi|external)-attacher/,
  mount: /driver-registrar/,
  resize: /(?:csi|external)-resizer/,
};
const otherSidecar =
  /(?:csi|external)-(?:snapshotter|health)|snapshot-controller|liveness|rbac-proxy|metrics|log-collector|csi-addons|syncer/;

/** Whether the container runs the program, by its name or its image. */
function runs({ name, image = "" }: Container, program: RegExp): boolean {
  return program.test(`${name} ${image.slice(image.lastIndexOf("/") + 1)}`);
}

function regularContainers({ spec }: Pod): readonly Container[] {
  return spec.containers ?? [];
}

function ownContainers(pod: Pod): Container[] {
  const programs = [...Object.values(sidecars), otherSidecar];
  return regularContainers(pod).filter((each) => !programs.some((program) => runs(each, program)));
}

/** A node plugin's socket is in a folder of the kubelet's, which is usually named after the driver. */
function socketFolders({ spec }: Pod): string[] {
  return (spec.volumes ?? []).flatMap(
    ({ hostPath }) => /\/(?:csi-)?plugins\/([^/]+)\/?$/.exec(hostPath?.path ?? "")?.[1] ?? [],
  );
}

function rolesOf(pod: Pod): string[] {
  if (isFinished(pod)) return [];
  const has = (program: RegExp): boolean =>
    regularContainers(pod).some((each) => runs(each, program));
  const roles = Object.entries(sidecars).flatMap(([stage, program]) => (has(program) ? stage : []));
  if (roles.length > 0) return roles;
  return has(/provisioner/) || pod.metadata.name.includes("provisioner") ? ["not CSI"] : [];
}

const podsInRole = index("Pod", rolesOf);

const commonWords: ReadonlySet<string> = new Set(
  "csi com io org net dev k8s sigs kubernetes cluster driver storage cloud aws gke vmware".split(
    " ",
  ),
);

/** The drivers whose pods are named otherwise. */
const podWords: ReadonlyMap<string, readonly string[]> = new Map([
  ["local.csi.openebs.io", ["lvm"]],
  ["openebs.io/local", ["localpv-provisioner"]],
  ["openebs.io/provisioner-iscsi", ["openebs-provisioner"]],
  ["k8s.io/minikube-hostpath", ["storage-provisioner"]],
]);

/** Whether the pod's names have every word that sets the driver apart: `rook`, `ceph` and `rbd`. */
function isNamedAfter(pod: Pod, driver: string): boolean {
  const words =
    podWords.get(driver) ??
    driver
      .slice(driver.indexOf("/") + 1)
      .toLowerCase()
      .split(/[^a-z\d]+/)
      .filter((word) => !commonWords.has(word));
  const { namespace, name } = pod.metadata;
  const names = [namespace, name, ...ownContainers(pod).flatMap((each) => [each.name, each.image])];
  const text = names.join(" ").replaceAll("openebs", driver.includes("openebs") ? "openebs" : "");
  return words.length > 0 && words.every((word) => text.includes(word));
}

function imageOf(pod: Pod): string | undefined {
  return ownContainers(pod)[0]?.image;
}

/** The pods in a role that serve the driver, by the surest sign that any of them shows. */
function podsOf(view: View, driver: string, role: string): Pod[] {
  const pods = podsInRole(view, role);
  const bySocket = pods.filter((pod) => socketFolders(pod).includes(driver));
  if (bySocket.length > 0) return bySocket;
  const unclaimed = pods.filter((pod) => !socketFolders(pod).some((name) => name.includes(".")));
  const byName = unclaimed.filter((pod) => isNamedAfter(pod, driver));
  if (role === "mount") return byName;
  // A controller usually has the image of its node plugin, though Ceph's drivers share one.
  const plugins = new Set(podsOf(view, driver, "mount"));
  const images = new Set([...plugins].map(imageOf));
  const hasImage = (pod: Pod): boolean => images.has(imageOf(pod));
  if (byName.length > 0) return byName.some(hasImage) ? byName.filter(hasImage) : byName;
  const isShared = podsInRole(view, "mount").some((pod) => hasImage(pod) && !plugins.has(pod));
  return isShared ? [] : unclaimed.filter(hasImage);
}

/** Every claim of a driver asks the same. */
const knownPods = cacheUntilChangeTo<readonly Pod[]>("Pod");

function cachedPodsOf(view: View, driver: string, role: string): readonly Pod[] {
  return memoised(knownPods(view), `${driver} ${role}`, () => podsOf(view, driver, role));
}

/** `relevant` are the containers that matter for the stage. Another sidecar's crash does it no harm. */
export function problemOf(pod: Pod, relevant?: readonly string[]): string | undefined {
  if (isPending(pod) && !pod.spec.nodeName) return "is Pending, with no node";
  const statuses = containerStatusesOf(pod).filter(({ name }) => relevant?.includes(name) ?? true);
  for (const { name, state, restartCount } of statuses) {
    const { waiting, terminated } = state ?? {};
    const reason = waiting?.reason ?? (terminated?.exitCode && `exit code ${terminated.exitCode}`);
    const restarts = restartCount > 0 ? `, after ${counted(restartCount, "restart")}` : "";
    if (reason) return `has its container ${name} stopped: ${reason}${restarts}`;
  }
  if (pod.status?.phase && pod.status.phase !== "Running") return `is ${pod.status.phase}`;
  const unready = statuses.find(({ ready }) => ready === false);
  return unready && `has its container ${unready.name} not ready`;
}

/** The driver's pods for a stage, those with a problem first. For mounting, the one on the node. */
export function driverPods(
  view: View,
  driver: string,
  stage: DriverTask,
  nodeName: string | undefined,
): DriverPod[] {
  if (driver.startsWith("kubernetes.io/")) return [];
  const all = cachedPodsOf(view, driver, driver.includes("/") ? "not CSI" : stage);
  const here = all.filter(({ spec }) => spec.nodeName === nodeName);
  // Some drivers of local disks have a provisioner on each node.
  const isPerNode =
    stage === "mount" || (here.length > 0 && here.every((pod) => rolesOf(pod).includes("mount")));
  return (isPerNode ? here : all)
    .map((pod): DriverPod => {
      const sidecar = regularContainers(pod).find((each) => runs(each, sidecars[stage]));
      const owned = ownContainers(pod).filter(({ name }) => !name.endsWith("-win"));
      const own = owned.find((each) => runs(each, /plugin|driver|csi/)) ?? owned[0];
      const both = [own, sidecar].flatMap((each) => each?.name ?? []);
      const containers = stage === "mount" ? both.slice(0, 1) : both;
      return { pod, containers, problem: problemOf(pod, both) };
    })
    .sort((a, b) => Number(Boolean(b.problem)) - Number(Boolean(a.problem)));
}

/** Whether the input shows pods of the driver for the stage, and none of them works. */
export function isDriverDown(
  view: View,
  driver: string | undefined,
  stage: DriverTask,
  nodeName: string | undefined,
): boolean {
  const pods = driver ? driverPods(view, driver, stage, nodeName) : [];
  return pods.length > 0 && pods.every(({ problem }) => problem);
}

function repositoryOf(pod: Pod): string | undefined {
  return imageOf(pod)?.replace(/(?::[^/@]+)?(?:@.*)?$/, "");
}

/** A pod that cannot start, and that a driver may have made for one task: it has the driver's image and no owner. */
export function failingHelper(view: View, driver: string): Pod | undefined {
  const [plugin] = cachedPodsOf(view, driver, "mount");
  const repository = plugin && repositoryOf(plugin);
  return (repository ? pendingPods(view, ALL) : []).find(
    (pod) =>
      !pod.metadata.ownerReferences?.length &&
      repositoryOf(pod) === repository &&
      containerStatusesOf(pod).some(({ state }) =>
        /Err|BackOff|Invalid/.test(state?.waiting?.reason ?? ""),
      ),
  );
}

import { join } from "node:path";
import type { Container, Pod } from "../model/objects.ts";
import { containersOf } from "../model/storage.ts";
import { expandVariables, MAX_VALUE_LENGTH } from "../rules/workloads/container-paths.ts";
import { escapeName } from "./directories.ts";
import { VolumeError } from "./errors.ts";
import type { KubeletHost, Mounted } from "./plugin.ts";
import { podField } from "./pod-fields.ts";

export interface ContainerMount {
  /** The volume's name in the pod. */
  readonly volume: string;
  readonly hostPath: string;
  readonly containerPath: string;
  readonly readOnly: boolean;
  readonly propagation?: string;
}

/** What a runtime has to give one container. */
export interface ContainerVolumes {
  readonly name: string;
  readonly mounts: readonly ContainerMount[];
  readonly devices: readonly ContainerMount[];
}

export interface MountedVolume extends Mounted {
  readonly directoryName: string;
}

/** By their names in the pod. */
type MountedVolumes = ReadonlyMap<string, MountedVolume>;
type Environment = ReadonlyMap<string, string>;

export function subPathsDirectory(host: KubeletHost, podUid: string): string {
  return join(host.dirs.pod(podUid), "volume-subpaths");
}

/** Secrets are left out: a path shows in the mount table and in messages. */
async function environmentOf(host: KubeletHost, pod: Pod, of: Container): Promise<Environment> {
  const values = new Map<string, string>();
  const read = async (name = ""): Promise<Map<string, string>> => {
    const data = await host.data.configMap(pod.metadata.namespace ?? "default", name);
    return new Map([...(data ?? [])].map(([key, bytes]) => [key, Buffer.from(bytes).toString()]));
  };
  for (const { configMapRef, prefix = "" } of of.envFrom ?? []) {
    if (!configMapRef) continue;
    for (const [key, value] of await read(configMapRef.name)) values.set(prefix + key, value);
  }
  for (const { name, value = "", valueFrom } of of.env ?? []) {
    const { fieldRef, configMapKeyRef: ref } = valueFrom ?? {};
    if (!valueFrom) values.set(name, expandVariables(value, values.get.bind(values)));
    else if (ref) values.set(name, (await read(ref.name)).get(ref.key) ?? "");
    else if (!fieldRef || fieldRef.fieldPath.startsWith("status.")) values.delete(name);
    else values.set(name, podField(pod, fieldRef.fieldPath));
  }
  return values;
}

function expandSubPath(expression: string, environment: Environment): string {
  const subPath = expandVariables(expression, (name) => {
    const value = environment.get(name);
    if (value) return value;
    throw new VolumeError(
      `subPathExpr "${expression}" needs ${name}, which no literal, pod field or ConfigMap sets`,
    );
  });
  if (subPath.length < MAX_VALUE_LENGTH) return subPath;
  throw new VolumeError(`subPathExpr "${expression}" gives a path that is too long`);
}

async function prepareContainer(
  host: KubeletHost,
  pod: Pod,
  container: Container,
  volumes: MountedVolumes,
): Promise<ContainerVolumes> {
  const find = (name: string): MountedVolume => {
    const found = volumes.get(name);
    if (!found) throw new VolumeError(`container ${container.name} uses no such volume: "${name}"`);
    return found;
  };
  const mounts: ContainerMount[] = [];
  for (const [at, wanted] of (container.volumeMounts ?? []).entries()) {
    const { name: volume, mountPath, subPathExpr, mountPropagation: propagation } = wanted;
    const { path, directoryName, readOnly: isAlwaysReadOnly } = find(volume);
    const readOnly = isAlwaysReadOnly || wanted.readOnly === true;
    const subPath = subPathExpr
      ? expandSubPath(subPathExpr, await environmentOf(host, pod, container))
      : wanted.subPath;
    const elements = [directoryName, container.name, String(at)].map(escapeName);
    const target = join(subPathsDirectory(host, pod.metadata.uid ?? ""), ...elements);
    if (subPath) await host.subPaths.bind({ volumePath: path, subPath, target, readOnly });
    const containerPath = join("/", mountPath);
    mounts.push({
      volume,
      hostPath: subPath ? target : path,
      containerPath,
      readOnly,
      propagation,
    });
  }
  const devices = (container.volumeDevices ?? []).map(({ name, devicePath: containerPath }) => {
    const { path: hostPath, readOnly } = find(name);
    return { volume: name, hostPath, containerPath, readOnly };
  });
  return { name: container.name, mounts, devices };
}

/** Binds the subPaths of a pod whose volumes are all mounted, as the start of its containers does. */
export async function prepareContainers(
  host: KubeletHost,
  pod: Pod,
  volumes: MountedVolumes,
): Promise<ContainerVolumes[]> {
  const prepared: ContainerVolumes[] = [];
  for (const container of containersOf(pod)) {
    prepared.push(await prepareContainer(host, pod, container, volumes));
  }
  return prepared;
}

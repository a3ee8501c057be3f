import { sha256 } from "../../../model/digest.ts";
import type { CsiSource, Labels, Pod, SecretReference } from "../../../model/objects.ts";
import { accessModeFor, capabilityFor } from "../../../csi/capability.ts";
import type { VolumeCapability } from "../../../csi/csi.ts";
import type { CsiNodeService, NodePublishRequest, NodeStageRequest } from "../../../csi/node.ts";
import { attachmentName } from "../../../rules/csi-volume.ts";
import { mountReasons } from "../../../findings/reasons/mounting.ts";
import { type LifecycleMode, servesLifecycle } from "../../../rules/volume-setup.ts";
import { VolumeError } from "../../errors.ts";
import type { KubeletHost, Mount } from "../../plugin.ts";
import { serviceAccountOf } from "../../pod-fields.ts";
import { DEFAULT_TOKEN_SECONDS, secretIn } from "../../ports.ts";
import { isBlock, mountOptionsOfSpec } from "../../spec.ts";
import type { VolData } from "./record.ts";

const PREFIX = "csi.storage.k8s.io/";

/** One pod's use of one volume, with its driver. */
export interface CsiMount extends Mount {
  readonly host: KubeletHost;
  readonly source: CsiSource;
  readonly service: CsiNodeService;
  readonly capabilities: ReadonlySet<string>;
}

function sourceOf({ spec, pod }: Mount): CsiSource {
  if (spec.persistent?.spec.csi) return spec.persistent.spec.csi;
  if (!spec.inline?.csi) throw new VolumeError(`volume "${spec.name}" is not a CSI volume`);
  const { nodePublishSecretRef: secret, ...source } = spec.inline.csi;
  return {
    ...source,
    volumeHandle: `csi-${sha256(`${pod.metadata.uid}${spec.name}`)}`,
    nodePublishSecretRef: secret && { name: secret.name, namespace: pod.metadata.namespace },
  };
}

function lifecycleOf({ spec }: Mount): LifecycleMode {
  return spec.persistent ? "Persistent" : "Ephemeral";
}

export async function csiMountOf(host: KubeletHost, mount: Mount): Promise<CsiMount> {
  const source = sourceOf(mount);
  const service = host.drivers.service(source.driver);
  const mode = lifecycleOf(mount);
  if (!isBlock(mount.spec) && !servesLifecycle(host.storage.csiDriver(source.driver), mode))
    throw new VolumeError(mountReasons.lifecycle(source.driver, mode));
  return { ...mount, host, source, service, capabilities: await service.capabilities() };
}

export function recordOf(mount: CsiMount): VolData {
  const { driver: driverName, volumeHandle } = mount.source;
  const nodeName = mount.host.node.name;
  return {
    specVolID: mount.name,
    volumeHandle,
    driverName,
    nodeName,
    attachmentID: attachmentName(mount.source, nodeName),
    ...(!isBlock(mount.spec) && { volumeLifecycleMode: lifecycleOf(mount) }),
  };
}

/** The kubelet uses the first of a volume's access modes. */
export function capabilityOf({ spec, pod, source, capabilities }: CsiMount): VolumeCapability {
  const { accessModes: [mode = "ReadWriteOnce"] = [], volumeMode } = spec.persistent?.spec ?? {};
  const usage = { volumeMode, fsType: source.fsType, mountOptions: mountOptionsOfSpec(spec) };
  const capability = capabilityFor(accessModeFor(mode, capabilities), usage);
  const fsGroup = pod.spec.securityContext?.fsGroup;
  if (!capability.mount || fsGroup === undefined || !capabilities.has("VOLUME_MOUNT_GROUP")) {
    return capability;
  }
  return { ...capability, mount: { ...capability.mount, mountGroup: String(fsGroup) } };
}

export async function nodeSecretsOf(host: KubeletHost, ref?: SecretReference): Promise<Labels> {
  return ref ? secretIn(host.data, ref, (message) => new VolumeError(message)) : {};
}

function publishContextOf({ host, spec, source }: CsiMount): Labels {
  if (!spec.persistent || !host.storage.requiresAttach(source.driver)) return {};
  const name = attachmentName(source, host.node.name);
  const status = host.storage.attachment(name)?.status;
  if (!status?.attached) throw new VolumeError(`VolumeAttachment ${name} is not attached`);
  return status.attachmentMetadata ?? {};
}

function sharedFields(mount: CsiMount): Omit<NodeStageRequest, "stagingPath"> {
  return {
    volumeId: mount.source.volumeHandle,
    capability: capabilityOf(mount),
    context: mount.source.volumeAttributes ?? {},
    publishContext: publishContextOf(mount),
  };
}

export async function stageRequest(mount: CsiMount, path: string): Promise<NodeStageRequest> {
  const secrets = await nodeSecretsOf(mount.host, mount.source.nodeStageSecretRef);
  return { ...sharedFields(mount), stagingPath: path, secrets };
}

function podInfo(pod: Pod, isEphemeral: boolean): Labels {
  return {
    [`${PREFIX}pod.name`]: pod.metadata.name,
    [`${PREFIX}pod.namespace`]: pod.metadata.namespace ?? "",
    [`${PREFIX}pod.uid`]: pod.metadata.uid ?? "",
    [`${PREFIX}serviceAccount.name`]: serviceAccountOf(pod),
    [`${PREFIX}ephemeral`]: String(isEphemeral),
  };
}

async function tokensFor({ host, pod, spec, source }: CsiMount): Promise<Labels> {
  const requests = host.storage.csiDriver(source.driver)?.spec.tokenRequests ?? [];
  if (requests.length === 0 || isBlock(spec)) return {};
  const tokens = await Promise.all(
    requests.map(async ({ audience = "", expirationSeconds = DEFAULT_TOKEN_SECONDS }) => [
      audience,
      await host.tokens.token({ pod, audience, expirationSeconds }),
    ]),
  );
  return { [`${PREFIX}serviceAccount.tokens`]: JSON.stringify(Object.fromEntries(tokens)) };
}

export async function publishRequest(
  mount: CsiMount,
  paths: Pick<NodePublishRequest, "targetPath" | "stagingPath">,
): Promise<NodePublishRequest> {
  const { host, pod, spec, source } = mount;
  const driver: { podInfoOnMount?: boolean; serviceAccountTokenInSecrets?: boolean } =
    host.storage.csiDriver(source.driver)?.spec ?? {};
  const tokens = await tokensFor(mount);
  const inSecrets = driver.serviceAccountTokenInSecrets;
  return {
    ...sharedFields(mount),
    ...paths,
    readOnly: spec.inline?.csi?.readOnly ?? spec.readOnly,
    context: {
      ...source.volumeAttributes,
      ...(driver.podInfoOnMount && podInfo(pod, !spec.persistent)),
      ...(!inSecrets && tokens),
    },
    secrets: {
      ...(await nodeSecretsOf(host, source.nodePublishSecretRef)),
      ...(inSecrets && tokens),
    },
  };
}

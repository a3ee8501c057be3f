import { stat } from "node:fs/promises";
import { mountReasons } from "../findings/reasons/mounting.ts";
import type { KubeObject, Labels, Pod, SecretReference } from "../model/objects.ts";
import { MissingSecret } from "../csi/errors.ts";
import type { PathType } from "../rules/node-paths.ts";
import { ignoreErrors } from "../io/files/errors.ts";

/** The keys of a Secret or ConfigMap, decoded. */
export type Data = ReadonlyMap<string, Uint8Array>;

/** Secrets and ConfigMaps, which no store holds. Both resolve to undefined for a missing object. */
export interface DataSource {
  secret(namespace: string, name: string): Promise<Data | undefined>;
  configMap(namespace: string, name: string): Promise<Data | undefined>;
}

/** A Secret as CSI calls carry it. */
export function secretValues(data: Data): Labels {
  return Object.fromEntries([...data].map(([key, value]) => [key, Buffer.from(value).toString()]));
}

/** The values of the Secret that a class or volume names. */
export async function secretIn(
  data: Pick<DataSource, "secret">,
  { namespace = "default", name = "" }: SecretReference,
  missing = (message: string): Error => new MissingSecret("FAILED_PRECONDITION", message),
): Promise<Labels> {
  const found = await data.secret(namespace, name);
  if (found) return secretValues(found);
  throw missing(mountReasons.data(`Secret ${namespace}/${name}`, { kind: "data-missing" }));
}

export const DEFAULT_TOKEN_SECONDS = 3600;

export interface TokenRequest {
  /** The token is for this pod's service account, and is bound to the pod. */
  readonly pod: Pod;
  /** Empty for the API server's own. */
  readonly audience: string;
  readonly expirationSeconds: number;
}

export interface Token {
  readonly token: string;
  readonly expirationTimestamp: string;
}

export interface TokenSource {
  /** Asked at every pass, so it should keep a token until that nears its end. */
  token(request: TokenRequest): Promise<Token>;
  /** The pod has gone, and its tokens may be dropped. */
  forget(podUid: string): void;
}

export interface VolumeEvent {
  readonly object: KubeObject;
  readonly type: "Normal" | "Warning";
  readonly reason: string;
  readonly message: string;
}

export interface EventRecorder {
  record(event: VolumeEvent): void;
}

export type { PathType };

export interface HostPaths {
  /** Follows symlinks. Undefined if nothing is there. */
  typeOf(path: string): Promise<PathType | undefined>;
}

export const realPaths: HostPaths = {
  async typeOf(path) {
    const found = await ignoreErrors(["ENOENT", "ENOTDIR"], stat(path));
    if (!found) return undefined;
    if (found.isDirectory()) return "Directory";
    if (found.isFile()) return "File";
    if (found.isSocket()) return "Socket";
    if (found.isCharacterDevice()) return "CharDevice";
    return found.isBlockDevice() ? "BlockDevice" : "Pipe";
  },
};

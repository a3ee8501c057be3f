import type { Clock } from "../../../model/clock.ts";
import type { KubeObject, Labels } from "../../../model/objects.ts";
import { memoised } from "../../../model/memoised.ts";
import { Client } from "../../../io/api/client.ts";
import type { Transport } from "../../../io/api/connection.ts";
import { Reader } from "../../../io/api/reader.ts";
import { pathOf } from "../../../io/api/resources.ts";
import { VolumeError } from "../../../node/errors.ts";
import type { Data, DataSource, Token, TokenSource } from "../../../node/ports.ts";
import { serviceAccountOf } from "../../../node/pod-fields.ts";

const CACHE_MS = 60_000;
/** A token is renewed after this much of its life. */
const RENEW_AT = 0.8;

interface DataObject extends KubeObject {
  readonly data?: Labels;
  readonly binaryData?: Labels;
}

/** A failed read fails one volume, not the whole pass. */
function asVolumeError(error: Error): never {
  throw new VolumeError(error.message);
}

function decoded(values: Labels | undefined, encoding: BufferEncoding): [string, Uint8Array][] {
  return Object.entries(values ?? {}).map(([key, value]) => [key, Buffer.from(value, encoding)]);
}

/** Reads Secrets and ConfigMaps by name, never by list. */
export function clusterData(transport: Transport): DataSource {
  const reader = new Reader(transport);
  const readerOf = (kind: "Secret" | "ConfigMap") => async (namespace: string, name: string) => {
    const resource = { apiVersion: "v1", kind, plural: `${kind.toLowerCase()}s` };
    const found = await reader.get<DataObject>(resource, { namespace, name }).catch(asVolumeError);
    if (!found) return undefined;
    const data = decoded(found.data, kind === "Secret" ? "base64" : "utf8");
    return new Map([...data, ...decoded(found.binaryData, "base64")]);
  };
  return { secret: readerOf("Secret"), configMap: readerOf("ConfigMap") };
}

/** Caches what it finds for a minute, since every pass of a node asks again. */
export function withCache(source: DataSource, clock: Clock): DataSource {
  const cache = new Map<string, { readonly data: Data; readonly untilMs: number }>();
  const reader = (kind: keyof DataSource) => async (namespace: string, name: string) => {
    for (const [key, { untilMs }] of cache) {
      if (untilMs > clock.nowMs()) break;
      cache.delete(key);
    }
    const key = `${kind} ${namespace}/${name}`;
    const cached = cache.get(key);
    const data = cached?.data ?? (await source[kind](namespace, name));
    if (data && !cached) cache.set(key, { data, untilMs: clock.nowMs() + CACHE_MS });
    return data;
  };
  return { secret: reader("secret"), configMap: reader("configMap") };
}

type CachedToken = { readonly token: Token; readonly renewAtMs: number };

/** Service-account tokens that are bound to their pods. */
export function clusterTokens(transport: Transport, clock: Clock): TokenSource {
  const client = new Client(transport);
  const byPod = new Map<string, Map<string, CachedToken>>();
  return {
    async token({ pod, audience, expirationSeconds }) {
      const { name, namespace, uid = "" } = pod.metadata;
      const tokens = memoised(byPod, uid, () => new Map<string, CachedToken>());
      const key = `${expirationSeconds} ${audience}`;
      const nowMs = clock.nowMs();
      const cached = tokens.get(key);
      if (cached && nowMs < cached.renewAtMs) return cached.token;
      const accounts = { apiVersion: "v1", kind: "ServiceAccount", plural: "serviceaccounts" };
      const path = pathOf(accounts, { namespace, name: serviceAccountOf(pod) }, "token");
      const spec = {
        audiences: audience ? [audience] : [],
        expirationSeconds,
        boundObjectRef: { apiVersion: "v1", kind: "Pod", name, uid },
      };
      const body = { apiVersion: "authentication.k8s.io/v1", kind: "TokenRequest", spec };
      const token = await client.postForStatus<Token>(path, body).catch(asVolumeError);
      const lifetimeMs = Date.parse(token.expirationTimestamp) - nowMs;
      tokens.set(key, { token, renewAtMs: nowMs + lifetimeMs * RENEW_AT });
      return token;
    },
    forget: (podUid) => void byPod.delete(podUid),
  };
}

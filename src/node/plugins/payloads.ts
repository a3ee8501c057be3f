import type { Pod, PodVolume } from "../../model/objects.ts";
import { mountReasons } from "../../findings/reasons/mounting.ts";
import { dataFailure } from "../../rules/volume-data.ts";
import type { ProjectedFile } from "../atomic-writer.ts";
import { VolumeError } from "../errors.ts";
import type { KubeletHost } from "../plugin.ts";
import { podField, resourceField, sharedUserOf } from "../pod-fields.ts";
import { DEFAULT_TOKEN_SECONDS } from "../ports.ts";

export type VolumeProjection = NonNullable<NonNullable<PodVolume["projected"]>["sources"]>[number];

type Files = (readonly [path: string, file: ProjectedFile])[];

interface ProjectionContext {
  readonly host: KubeletHost;
  readonly pod: Pod;
  readonly defaultMode: number;
}

const kindNames = { secret: "Secret", configMap: "ConfigMap" } as const;

async function keyFiles(
  kind: keyof typeof kindNames,
  { name = "", items, optional }: NonNullable<VolumeProjection["configMap"]>,
  { host, pod, defaultMode }: ProjectionContext,
): Promise<Files> {
  const namespace = pod.metadata.namespace ?? "default";
  const subject = `${kindNames[kind]} ${namespace}/${name}`;
  const data = await host.data[kind](namespace, name);
  const failure = dataFailure({ items, optional }, data && [...data.keys()]);
  if (failure) throw new VolumeError(mountReasons.data(subject, failure));
  if (!items?.length) {
    return [...(data ?? [])].map(([key, content]) => [key, { content, mode: defaultMode }]);
  }
  return items.flatMap(({ key, path, mode = defaultMode }): Files => {
    const content = data?.get(key);
    return content ? [[path, { content, mode }]] : [];
  });
}

function fieldFiles(
  { items = [] }: NonNullable<VolumeProjection["downwardAPI"]>,
  { host, pod, defaultMode }: ProjectionContext,
): Files {
  return items.map(({ path, fieldRef, resourceFieldRef, mode = defaultMode }) => {
    const text = resourceFieldRef
      ? resourceField(pod, resourceFieldRef, host.node.allocatable())
      : podField(pod, fieldRef?.fieldPath ?? "");
    return [path, { content: Buffer.from(text), mode }];
  });
}

async function tokenFiles(
  source: NonNullable<VolumeProjection["serviceAccountToken"]>,
  { host, pod, defaultMode }: ProjectionContext,
): Promise<Files> {
  const { path, audience = "", expirationSeconds = DEFAULT_TOKEN_SECONDS } = source;
  const { token } = await host.tokens.token({ pod, audience, expirationSeconds });
  const owner = sharedUserOf(pod);
  const isPrivate = owner !== undefined || pod.spec.securityContext?.fsGroup !== undefined;
  return [[path, { content: Buffer.from(token), mode: isPrivate ? 0o600 : defaultMode, owner }]];
}

/** The files that one source of a projected volume gives. */
export async function projectedFiles(
  projection: VolumeProjection,
  context: ProjectionContext,
): Promise<Files> {
  const { secret, configMap, downwardAPI, serviceAccountToken } = projection;
  if (secret) return keyFiles("secret", secret, context);
  if (configMap) return keyFiles("configMap", configMap, context);
  if (downwardAPI) return fieldFiles(downwardAPI, context);
  if (serviceAccountToken) return tokenFiles(serviceAccountToken, context);
  const [other] = Object.keys(projection);
  if (other) throw new VolumeError(`a projected ${other} is not supported`);
  return [];
}

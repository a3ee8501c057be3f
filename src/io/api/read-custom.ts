import type { KubeObject } from "../../model/objects.ts";
import { ignoreStatus } from "./errors.ts";
import { mapLimited, PARALLEL_READS } from "./parallel.ts";
import type { Reader } from "./reader.ts";

interface CustomKind {
  readonly group: string;
  readonly kind: string;
  /** Those to prefer. */
  readonly versions: readonly string[];
}

export interface CustomKinds {
  readonly kinds: readonly CustomKind[];
  /** What to keep of an object. It must leave no secret. */
  readonly keep: (object: KubeObject) => KubeObject;
}

interface CustomResult {
  readonly objects: KubeObject[];
  /** As kubectl names them: `clusters.postgresql.cnpg.io`. */
  readonly unread: string[];
}

/** No right, or a conversion webhook that is down. Neither may stop a plan. */
const UNREADABLE = [403, 404, 500, 503];

/** Lists each kind that the cluster serves: everywhere or, failing that, in `namespaces`. */
export async function readCustomKinds(
  reader: Reader,
  custom: CustomKinds,
  namespaces: readonly string[],
): Promise<CustomResult> {
  const groups = await reader.apiGroups();
  const keep = (page: KubeObject[]): KubeObject[] => page.map(custom.keep);
  const read = async ({ group, kind, versions }: CustomKind): Promise<CustomResult> => {
    const served = groups.get(group) ?? [];
    const known = versions
      .map((each) => `${group}/${each}`)
      .filter((each) => served.includes(each));
    for (const apiVersion of new Set([...known, ...served])) {
      const resource = await ignoreStatus(UNREADABLE, reader.discover(apiVersion, kind));
      if (!resource) continue;
      const list = (namespace?: string): Promise<KubeObject[] | undefined> =>
        ignoreStatus(UNREADABLE, reader.list(resource, { namespace, keep }));
      const objects = await list();
      if (objects) return { objects, unread: [] };
      const lists = await mapLimited(namespaces, PARALLEL_READS, list);
      return {
        objects: lists.flatMap((each) => each ?? []),
        unread: [`${resource.plural}.${group}`],
      };
    }
    return { objects: [], unread: [] };
  };
  const results = await mapLimited(custom.kinds, PARALLEL_READS, read);
  return {
    objects: results.flatMap(({ objects }) => objects),
    unread: results.flatMap(({ unread }) => unread),
  };
}

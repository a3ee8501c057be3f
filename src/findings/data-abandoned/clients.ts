// A program also loses its data when it is pointed away from a database that the change removes.
import { isDeepStrictEqual } from "node:util";
import { valueAt } from "../../model/json.ts";
import { describe, keyOf } from "../../model/keys.ts";
import { is } from "../../model/kinds.ts";
import type { Claim, RawObject } from "../../model/objects.ts";
import { containersOf } from "../../model/storage.ts";
import { podSpecOf, templateOf } from "../../rules/workloads/template.ts";
import type { Occurrence } from "../finding.ts";
import { fieldOf } from "../origin.ts";
import { dataAbandoned } from "./index.ts";
import { type ConfigMapData, configMapsOf } from "./config-maps.ts";
import type { Version } from "./replicas.ts";
import type { User } from "./sources.ts";

export interface LostServer {
  readonly client: User;
  readonly server: User;
  /** One that the server leaves behind. */
  readonly claim: Claim;
}

const hostSetting = /host|server|addr|ur[li]|endpoint|connect|dsn|seed|node/i;

/** The words that can be a host name, each as often as it stands there. A URL's scheme and user are none. */
function hostsIn(texts: readonly unknown[]): string[] {
  const text = texts.join(" ").replace(/\b[\w+]{1,32}:\/\/(?:[^\s/@]*@)?/g, " ");
  return text.match(/(?<=^|[\s=,@>"'(]|\/\/|[)}]\.)[a-z][a-z\d.-]*(?=$|[\s:,;/<"'$)])/g) ?? [];
}

function hostsInContainers(user: User): string[] {
  const texts = containersOf({ spec: podSpecOf(user) }).flatMap(({ env, command, args }) => [
    ...(Array.isArray(env) ? env : [])
      .filter((each) => hostSetting.test(each?.name))
      .map((each) => each.value),
    command,
    args,
  ]);
  return hostsIn(texts);
}

function hostsInConfigMaps(user: User, dataOf: ConfigMapData): string[] {
  const lines = configMapsOf(user)
    .flatMap((key) => Object.entries(dataOf(key) ?? {}))
    .flatMap(([key, text]) =>
      String(text)
        .split("\n")
        .filter((line) => hostSetting.test(`${key}=${line}`)),
    );
  return hostsIn(lines);
}

/** The names by which a server is reached: its own, and those of its Services. */
function namesOf(server: User, services: readonly RawObject[]): string[] {
  const { name, namespace } = server.metadata;
  const { labels = {} } = (is("Pod", server) ? server : templateOf(server)).metadata ?? {};
  const selectsIt = (each: RawObject): boolean => {
    if (each.metadata.namespace !== namespace) return false;
    const selector = Object.entries(valueAt(each, ["spec", "selector"]) ?? {});
    return selector.length > 0 && selector.every(([key, value]) => labels[key] === value);
  };
  const own = services.filter(selectsIt).map(({ metadata }) => metadata.name);
  return [name, (is("StatefulSet", server) && server.spec.serviceName) || name, ...own];
}

/** How many of the hosts have one of the names, perhaps after a pod's. Another namespace's client must add the server's. */
function timesNamed(names: readonly string[], hosts: readonly string[], needed?: string): number {
  const isServer = ([name = "", namespace, next]: readonly string[]): boolean =>
    names.includes(name) && (next || "svc") === "svc" && (!needed || namespace === needed);
  return hosts
    .map((host) => host.split("."))
    .filter(
      (labels) => isServer(labels) || (/-\d+$/.test(labels[0] ?? "") && isServer(labels.slice(1))),
    ).length;
}

/** `leftBy` gives the claims of a removed workload that stay, with no other finding about them. */
export function lostServers(
  removed: readonly User[],
  leftBy: (server: User) => Claim[],
  staying: readonly (readonly [old: Version, now: Version])[],
  services: readonly RawObject[],
): LostServer[] {
  const servers = removed
    .filter((each) => leftBy(each).length > 0)
    .map((server) => ({ server, names: namesOf(server, services) }));
  if (servers.length === 0) return [];
  return staying.flatMap(([old, { user: client, written, configMaps }]) => {
    if (!old.written || !written) return [];
    const [listed, nowListed] = [
      hostsInConfigMaps(old.written, old.configMaps),
      hostsInConfigMaps(written, configMaps),
    ];
    // A proxy or a dashboard lists many hosts in its files, and loses nothing when one only goes.
    const known = new Set(listed);
    const hasNewHost = nowListed.some((each) => !known.has(each));
    const before = [...hostsInContainers(old.written), ...(hasNewHost ? listed : [])];
    const after = [...hostsInContainers(written), ...(hasNewHost ? nowListed : [])];
    if (isDeepStrictEqual(before, after)) return [];
    return servers.flatMap(({ server, names }) => {
      const { namespace } = server.metadata;
      const needed = namespace === client.metadata.namespace ? undefined : namespace;
      // A user or a database is often called as the server is, so its name may stay where the host goes.
      const isLost = timesNamed(names, after, needed) < timesNamed(names, before, needed);
      return isLost ? leftBy(server).map((claim) => ({ client, server, claim })) : [];
    });
  });
}

export function leftByClient({ client, server, claim }: LostServer): Occurrence {
  return dataAbandoned.raise({
    at: { ...fieldOf(client), group: keyOf(server) },
    related: [keyOf(client), keyOf(claim)],
    message: `${describe(client)} goes on without the data of ${describe(server)}`,
    cause: `Its settings led to ${server.metadata.name}, which the change removes, and no longer do. The data stays on ${describe(claim)}, where nothing uses it.`,
    fix: `keep ${describe(server)} until its data has been copied to whatever takes its place, and then ignore this finding.`,
  });
}

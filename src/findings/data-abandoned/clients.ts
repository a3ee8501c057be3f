// A program also loses its data when it is pointed away from a database that the change removes.
import { groupBy } from "../../model/groups.ts";
import { describe, keyOf } from "../../model/keys.ts";
import { is } from "../../model/kinds.ts";
import type { Claim } from "../../model/objects.ts";
import { containersOf } from "../../model/storage.ts";
import { podSpecOf } from "../../rules/workloads/template.ts";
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
  const texts = containersOf({ spec: podSpecOf(user) }).flatMap(({ env, args }) => [
    ...(Array.isArray(env) ? env : [])
      .filter((each) => hostSetting.test(each?.name))
      .map((each) => each.value),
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

/** How many of the hosts are the server: its name or its service's, perhaps after a pod's and before a namespace. */
function timesNamed(server: User, hosts: readonly string[]): number {
  const names: unknown[] = [
    server.metadata.name,
    (is("StatefulSet", server) && server.spec.serviceName) || false,
  ];
  const isServer = (labels: readonly string[]): boolean =>
    names.includes(labels[0]) && (labels[2] || "svc") === "svc";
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
): LostServer[] {
  const servers = groupBy(
    removed.filter((each) => leftBy(each).length > 0),
    ({ metadata }) => metadata.namespace ?? "",
  );
  return staying.flatMap(([old, { user: client, written, configMaps }]) => {
    const near = servers.get(client.metadata.namespace ?? "");
    if (!near || !old.written || !written) return [];
    const [listed, nowListed] = [
      hostsInConfigMaps(old.written, old.configMaps),
      hostsInConfigMaps(written, configMaps),
    ];
    // A proxy or a dashboard lists many hosts in its files, and loses nothing when one only goes.
    const known = new Set(listed);
    const hasNewHost = nowListed.some((each) => !known.has(each));
    const before = [...hostsInContainers(old.written), ...(hasNewHost ? listed : [])];
    const after = [...hostsInContainers(written), ...(hasNewHost ? nowListed : [])];
    // A user or a database is often called as the server is, so its name may stay where the host goes.
    return near
      .filter((server) => timesNamed(server, after) < timesNamed(server, before))
      .flatMap((server) => leftBy(server).map((claim) => ({ client, server, claim })));
  });
}

export function leftByClient({ client, server, claim }: LostServer): Occurrence {
  return dataAbandoned.raise({
    at: { ...fieldOf(client), group: keyOf(server) },
    related: [keyOf(client), keyOf(claim)],
    message: `${describe(client)} goes on without the data of ${describe(server)}`,
    cause: `Its settings named ${server.metadata.name}, which the change removes, and no longer do. The data stays on ${describe(claim)}, where nothing uses it.`,
    fix: `keep ${describe(server)} until its data has been copied to whatever takes its place, and then ignore this finding.`,
  });
}

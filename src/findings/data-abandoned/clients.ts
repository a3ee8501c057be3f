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

/** The words that can be part of a host name. */
function hostsIn(texts: readonly unknown[]): Set<string> {
  return new Set(texts.join(" ").match(/(?<=^|[\s=,@.>"']|\/\/)[a-z][a-z\d-]*(?=$|[\s.:,/<"'])/g));
}

function hostsInContainers(user: User): Set<string> {
  const texts = containersOf({ spec: podSpecOf(user) }).flatMap(({ env, args }) => [
    ...(Array.isArray(env) ? env : [])
      .filter((each) => hostSetting.test(each?.name))
      .map((each) => each.value),
    args,
  ]);
  return hostsIn(texts);
}

function hostsInConfigMaps(user: User, dataOf: ConfigMapData): Set<string> {
  const lines = configMapsOf(user)
    .flatMap((key) => Object.entries(dataOf(key) ?? {}))
    .flatMap(([key, text]) =>
      String(text)
        .split("\n")
        .map((line) => `${key}=${line}`),
    );
  return hostsIn(lines.filter((line) => hostSetting.test(line)));
}

function hostsOf(server: User): string[] {
  const { name } = server.metadata;
  return [name, (is("StatefulSet", server) && server.spec.serviceName) || name];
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
    const hasNewHost = [...nowListed].some((each) => !listed.has(each));
    const before = new Set([...hostsInContainers(old.written), ...(hasNewHost ? listed : [])]);
    const after = new Set([...hostsInContainers(written), ...nowListed]);
    const names = (hosts: Set<string>, server: User): boolean =>
      hostsOf(server).some((each) => hosts.has(each));
    return near
      .filter((server) => names(before, server) && !names(after, server))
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

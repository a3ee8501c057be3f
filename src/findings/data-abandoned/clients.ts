// A program also loses its data when it is pointed away from the database that has it.
import { isDeepStrictEqual } from "node:util";
import { addToGroup, type Group, groupBy } from "../../model/groups.ts";
import { valueAt } from "../../model/json.ts";
import { describe, type Id, idFor, idOf, keyOf, siblingId } from "../../model/keys.ts";
import { is } from "../../model/kinds.ts";
import type { Claim, KubeObject, Labels, RawObject } from "../../model/objects.ts";
import { containersOf } from "../../model/storage.ts";
import { labelPairs } from "../../rules/indexes.ts";
import { podSpecOf, templateOf } from "../../rules/workloads/template.ts";
import type { Occurrence } from "../finding.ts";
import { fieldOf } from "../origin.ts";
import { dataAbandoned } from "./index.ts";
import { type EntriesAt, dataObjectsOf } from "./data-objects.ts";
import type { Version } from "./replicas.ts";
import type { User } from "./sources.ts";
import type { Before, ChangeManifests } from "./users.ts";

export interface LostServer {
  /** A workload, or the Service through which the others reach it. */
  readonly client: KubeObject;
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

function hostsInDataObjects(user: User, entriesAt: EntriesAt): string[] {
  const lines = dataObjectsOf(user)
    .flatMap((key) => entriesAt(key))
    .flatMap(({ key, value }) =>
      value.split("\n").filter((line) => hostSetting.test(`${key}=${line}`)),
    );
  return hostsIn(lines);
}

/** Each as `namespace key=value`. */
function labelsOf(server: User): string[] {
  const { labels } = (is("Pod", server) ? server : templateOf(server)).metadata ?? {};
  return labelPairs(labels).map((pair) => `${server.metadata.namespace} ${pair}`);
}

/** Written as `labelsOf` writes them. */
function selectorOf(service: RawObject): string[] {
  const selector = externalNameOf(service) ? {} : valueAt(service, ["spec", "selector"]);
  return labelPairs((selector ?? {}) as Labels).map(
    (pair) => `${service.metadata.namespace} ${pair}`,
  );
}

/** Makes a search for the servers that a Service selects. */
function selectedAmong(servers: readonly User[]): (service: RawObject) => User[] {
  const byLabel = new Map<string, User[]>();
  for (const server of servers)
    for (const label of labelsOf(server)) addToGroup(byLabel, label, server);
  return (service) => {
    const selector = selectorOf(service);
    const [fewest = []] = selector
      .map((label) => byLabel.get(label) ?? [])
      .toSorted((one, other) => one.length - other.length);
    return fewest.filter((server) => selector.every((label) => labelsOf(server).includes(label)));
  };
}

function externalNameOf(service: RawObject): unknown {
  return (
    valueAt(service, ["spec", "type"]) === "ExternalName" &&
    valueAt(service, ["spec", "externalName"])
  );
}

/** The servers that a host leads to. One in the namespace `local` counts whichever the host names. */
type ServersAt = (host: string, local?: string) => User[];

/** The name and namespace of the Service that a host may stand for, perhaps after a pod's name. */
function servicesAt(host: string): (readonly [name: string, namespace?: string])[] {
  const labels = host.split(".");
  const readings = /-\d+$/.test(labels[0] ?? "") ? [labels, labels.slice(1)] : [labels];
  return readings.flatMap(([name, namespace, next]) =>
    name && (next || "svc") === "svc" ? [[name, namespace] as const] : [],
  );
}

/** A server is reached by its own name, and by those of its Services. */
function serversByHost(servers: readonly User[], services: readonly RawObject[]): ServersAt {
  const byId = new Map<Id, User[]>();
  for (const server of servers) {
    addToGroup(byId, idOf(server), server);
    if (is("StatefulSet", server) && server.spec.serviceName)
      addToGroup(byId, siblingId(server, server.spec.serviceName), server);
  }
  const selected = selectedAmong(servers);
  for (const service of services)
    for (const server of selected(service))
      addToGroup(byId, siblingId(server, service.metadata.name), server);
  return (host, local) => {
    const ids = servicesAt(host).flatMap(([name, namespace]) =>
      [namespace, local].flatMap((each) => (each ? idFor(each, name) : [])),
    );
    return [...new Set(ids.flatMap((id) => byId.get(id) ?? []))];
  };
}

/** The Services that stay, and lead away from a server that is `gone`, or from any other to an external name. */
export function redirectedServices(
  { updatedServices, previousServices }: ChangeManifests,
  gone: readonly User[],
  start: Before,
  leftBy: (server: User) => Claim[],
): LostServer[] {
  const changed = updatedServices.filter(([old, now]) => !isDeepStrictEqual(old.spec, now.spec));
  if (changed.length === 0) return [];
  const isAnyExternal = changed.some(([, now]) => externalNameOf(now));
  const all = isAnyExternal ? [...start.list("StatefulSet"), ...start.list("Deployment")] : [];
  const [amongAll, amongGone] = [selectedAmong(all), selectedAmong(gone)];
  const serversAt = serversByHost(all, isAnyExternal ? previousServices : []);
  return changed.flatMap(([old, client]) => {
    const host = externalNameOf(client);
    const reached = host ? hostsIn([host]).flatMap((each) => serversAt(each)) : amongGone(client);
    return (host ? amongAll : amongGone)(old)
      .filter((server) => !reached.includes(server))
      .flatMap((server) => leftBy(server).map((claim) => ({ client, server, claim })));
  });
}

/** `leftBy` gives the claims of a removed or stopped workload that stay, with no other finding about them. */
export function lostServers(
  gone: readonly User[],
  leftBy: (server: User) => Claim[],
  clients: readonly (readonly [old: Version, now: Version])[],
  services: readonly RawObject[],
): LostServer[] {
  const servers = gone.filter((each) => leftBy(each).length > 0);
  if (servers.length === 0) return [];
  const serversAt = serversByHost(servers, services);
  return clients.flatMap(([old, { user: client, written, entriesAt }]) => {
    if (!old.written || !written) return [];
    const [listed, nowListed] = [
      hostsInDataObjects(old.written, old.entriesAt),
      hostsInDataObjects(written, entriesAt),
    ];
    // A proxy or a dashboard lists many hosts in its files, and loses nothing when one only goes.
    const known = new Set(listed);
    const hasNewHost = nowListed.some((each) => !known.has(each));
    const before = [...hostsInContainers(old.written), ...(hasNewHost ? listed : [])];
    const after = [...hostsInContainers(written), ...(hasNewHost ? nowListed : [])];
    // Manifests need not show their real namespace, so one that an old host names may be the client's own.
    const oldServices = new Set(before.flatMap(servicesAt).map(String));
    const mayBeLocal = (host: string): boolean =>
      servicesAt(host).some((each) => !each[1] || oldServices.has(String(each)));
    const named = (hosts: readonly string[]): Map<string, Group<User>> => {
      const found = hosts.flatMap((host) =>
        serversAt(host, mayBeLocal(host) ? client.metadata.namespace : undefined),
      );
      return groupBy(found, keyOf);
    };
    const stillNamed = named(after);
    return [...named(before)].flatMap(([key, mentions]) => {
      const [server] = mentions;
      // A user or a database is often called as the server is, so its name may stay where the host goes.
      const isLost =
        key !== keyOf(old.user) && (stillNamed.get(key)?.length ?? 0) < mentions.length;
      return isLost ? leftBy(server).map((claim) => ({ client, server, claim })) : [];
    });
  });
}

export function leftByClient({ client, server, claim }: LostServer): Occurrence {
  return dataAbandoned.raise({
    at: { ...fieldOf(client), group: keyOf(server) },
    related: [keyOf(client), keyOf(claim)],
    message: `${client.kind === "Service" ? "whatever uses " : ""}${describe(client)} goes on without the data of ${describe(server)}`,
    cause: `It led to ${server.metadata.name}, and no longer does. The data stays on ${describe(claim)}.`,
    fix: `go on using ${describe(server)} until its data has been copied to whatever takes its place, and then ignore this finding.`,
  });
}

// A program also loses its data when it is pointed away from the database that has it.
import { isDeepStrictEqual } from "node:util";
import { valueAt } from "../../model/json.ts";
import { describe, keyOf } from "../../model/keys.ts";
import { is } from "../../model/kinds.ts";
import type { Claim, KubeObject, RawObject } from "../../model/objects.ts";
import { containersOf } from "../../model/storage.ts";
import { podSpecOf, templateOf } from "../../rules/workloads/template.ts";
import type { Occurrence } from "../finding.ts";
import { fieldOf } from "../origin.ts";
import { dataAbandoned } from "./index.ts";
import { type DataValues, dataObjectsOf } from "./data-objects.ts";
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

function hostsInDataObjects(user: User, dataOf: DataValues): string[] {
  const lines = dataObjectsOf(user)
    .flatMap((key) => Object.entries(dataOf(key) ?? {}))
    .flatMap(([key, text]) =>
      String(text)
        .split("\n")
        .filter((line) => hostSetting.test(`${key}=${line}`)),
    );
  return hostsIn(lines);
}

function selects(service: RawObject, server: User): boolean {
  const { labels = {} } = (is("Pod", server) ? server : templateOf(server)).metadata ?? {};
  const selector = Object.entries(valueAt(service, ["spec", "selector"]) ?? {});
  return (
    service.metadata.namespace === server.metadata.namespace &&
    !externalNameOf(service) &&
    selector.length > 0 &&
    selector.every(([key, value]) => labels[key] === value)
  );
}

function externalNameOf(service: RawObject): unknown {
  return (
    valueAt(service, ["spec", "type"]) === "ExternalName" &&
    valueAt(service, ["spec", "externalName"])
  );
}

/** The names by which a server is reached: its own, and those of its Services. */
function namesOf(server: User, services: readonly RawObject[]): string[] {
  const { name } = server.metadata;
  const own = services.filter((each) => selects(each, server)).map(({ metadata }) => metadata.name);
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

/** The Services that stay, and lead away from a server that is `gone`, or from any other to an external name. */
export function redirectedServices(
  { updatedServices, previousServices }: ChangeManifests,
  gone: readonly User[],
  start: Before,
  leftBy: (server: User) => Claim[],
): LostServer[] {
  return updatedServices.flatMap(([old, client]) => {
    const host = externalNameOf(client);
    if (isDeepStrictEqual(old.spec, client.spec)) return [];
    const servers = host ? [...start.list("StatefulSet"), ...start.list("Deployment")] : gone;
    return servers
      .filter((server) => selects(old, server) && !selects(client, server))
      .filter(
        (server) =>
          timesNamed(
            namesOf(server, previousServices),
            hostsIn([host || ""]),
            server.metadata.namespace,
          ) === 0,
      )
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
  const servers = gone
    .filter((each) => leftBy(each).length > 0)
    .map((server) => ({ server, names: namesOf(server, services) }));
  if (servers.length === 0) return [];
  return clients.flatMap(([old, { user: client, written, dataValues }]) => {
    if (!old.written || !written) return [];
    const [listed, nowListed] = [
      hostsInDataObjects(old.written, old.dataValues),
      hostsInDataObjects(written, dataValues),
    ];
    // A proxy or a dashboard lists many hosts in its files, and loses nothing when one only goes.
    const known = new Set(listed);
    const hasNewHost = nowListed.some((each) => !known.has(each));
    const before = [...hostsInContainers(old.written), ...(hasNewHost ? listed : [])];
    const after = [...hostsInContainers(written), ...(hasNewHost ? nowListed : [])];
    if (isDeepStrictEqual(before, after)) return [];
    return servers.flatMap(({ server, names }) => {
      if (keyOf(server) === keyOf(old.user)) return [];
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
    message: `${client.kind === "Service" ? "whatever uses " : ""}${describe(client)} goes on without the data of ${describe(server)}`,
    cause: `It led to ${server.metadata.name}, and no longer does. The data stays on ${describe(claim)}.`,
    fix: `go on using ${describe(server)} until its data has been copied to whatever takes its place, and then ignore this finding.`,
  });
}

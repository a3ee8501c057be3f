// The pods that a workload stands for, each with what its containers see.
import { is } from "../../model/kinds.ts";
import type { Container, PodVolume } from "../../model/objects.ts";
import type { Release } from "../../model/release/release.ts";
import { mountsOf, type PodFields } from "../../rules/workloads/container-paths.ts";
import { eachOrdinal, ordinalsOf, volumesFor } from "../../rules/workloads/stateful-set.ts";
import { podSpecField, podSpecOf, templateOf } from "../../rules/workloads/template.ts";
import { type EntriesAt, entriesFor, filesOf, variablesOf } from "./data-objects.ts";
import type { ContainerPaths } from "./containers.ts";
import { dataSettingsOf } from "./settings.ts";
import type { SourceOf, User } from "./sources.ts";

/** A user on one side of the change. */
export interface Version {
  readonly user: User;
  /** The user with its containers' environments and commands, if the input has them. */
  readonly written: User | undefined;
  readonly sourceOf: SourceOf;
  readonly entriesAt: EntriesAt;
  /** It stands for these containers alone, which leave or join a user that stays. */
  readonly only?: ReadonlySet<string>;
}

/** Only a StatefulSet's replicas differ. One that is scaled to zero will come back with its first. */
export function ordinalsOfUser(user: User, release: Release): number[] {
  if (!is("StatefulSet", user)) return [0];
  const { start, end } = ordinalsOf(user, release);
  return eachOrdinal({ start, end: Math.max(end, start + 1) });
}

export function volumesOf(user: User, ordinal: number): readonly PodVolume[] {
  return is("StatefulSet", user) ? volumesFor(user, ordinal) : (podSpecOf(user).volumes ?? []);
}

/** A replica that both sides have follows itself. The others follow in order, while there are any. */
export function pairOrdinals(before: number[], after: number[]): [old: number, now: number][] {
  const [had, has] = [new Set(before), new Set(after)];
  const added = after.filter((each) => !had.has(each)).reverse();
  return before.flatMap((old): [number, number][] => {
    const now = has.has(old) ? old : added.pop();
    return now === undefined ? [] : [[old, now]];
  });
}

function podFieldsOf(user: User, ordinal: number): PodFields {
  const { name, namespace } = user.metadata;
  const { labels, annotations } = is("Pod", user)
    ? user.metadata
    : (templateOf(user).metadata ?? {});
  const fields = new Map([["metadata.namespace", namespace]]);
  if (is("Pod", user)) fields.set("metadata.name", name);
  if (is("StatefulSet", user)) {
    fields.set("metadata.name", `${name}-${ordinal}`);
    fields.set("metadata.labels['statefulset.kubernetes.io/pod-name']", `${name}-${ordinal}`);
    fields.set("metadata.labels['apps.kubernetes.io/pod-index']", `${ordinal}`);
  }
  for (const [map, values] of Object.entries({ labels, annotations })) {
    for (const [key, value] of Object.entries(values ?? {}))
      fields.set(`metadata.${map}['${key}']`, value);
  }
  return (fieldPath) => fields.get(fieldPath);
}

function containersByName(user: User | undefined): Map<string, Container> {
  const { containers = [], initContainers = [] } = user ? podSpecOf(user) : {};
  return new Map([...containers, ...initContainers].map((each) => [each.name, each]));
}

/** Where a container's variables are not known, they are taken to be defined as in `other`. */
export function containerPathsOf(
  { user, written, sourceOf, entriesAt, only }: Version,
  ordinal: number,
  other?: User,
): ContainerPaths[] {
  const volumes = new Map(volumesOf(user, ordinal).map((each) => [each.name, each]));
  const [own, others] = [containersByName(written), containersByName(other)];
  const podFields: PodFields = (fieldPath) => podFieldsOf(user, ordinal)(fieldPath);
  const entriesOf = entriesFor(user, entriesAt);
  const { initContainers = [] } = podSpecOf(user);
  const initFiles = filesOf(
    initContainers.flatMap((each) => mountsOf(each, volumes)),
    entriesOf,
  );
  return (["containers", "initContainers"] as const).flatMap((list) =>
    (podSpecOf(user)[list] ?? []).flatMap((container, at) => {
      const { name } = container;
      if (only && !only.has(name)) return [];
      const inManifest = own.get(name);
      const withEnv = inManifest ?? others.get(name) ?? [...others.values()][at] ?? container;
      const env = variablesOf(withEnv, entriesOf);
      const mounts = mountsOf({ ...container, env }, volumes, podFields);
      const isInit = list === "initContainers";
      const files = { own: filesOf(mounts, entriesOf), init: initFiles };
      const isRunning = !isInit || container.restartPolicy === "Always";
      return {
        container,
        written: inManifest,
        ...(inManifest && isRunning
          ? dataSettingsOf(inManifest, env, files, podFields)
          : { settings: [], otherPaths: [] }),
        isInit,
        field: `${podSpecField(user)}.${list}[${at}]`,
        tree: new Map(
          mounts.map((mount) => [mount.path, { ...mount, source: sourceOf(mount.volume, user) }]),
        ),
      };
    }),
  );
}

// Finds the new workload that takes the place of one that a change removes. Nothing in Kubernetes
// links the two, so this goes by what they have in common.
import { addToGroup } from "../../model/groups.ts";
import { is } from "../../model/kinds.ts";
import { labelPairs } from "../../rules/indexes.ts";
import { templateOf } from "../../rules/workloads/template.ts";
import { type ContainerPaths, imageName } from "./containers.ts";
import { isJob, type User, volumeIdOf } from "./sources.ts";

/** A user, with the containers of its first replica. */
export interface Profile {
  readonly user: User;
  readonly containers: readonly ContainerPaths[];
}

export interface Successors<T> {
  readonly old: T;
  /** More than one if the successor is unclear. */
  readonly candidates: readonly T[];
  /** They have so little in common that they may be unrelated. */
  readonly isDoubtful: boolean;
}

/** One mount of a container, or a container that has none. */
interface Facts {
  readonly namespace: string | undefined;
  readonly name: string;
  /** Equal if one name is the other with a word added, as `db` and `db-primary` are. */
  readonly stem: string;
  /** A Job does not take the place of a server. */
  readonly isJob: boolean;
  readonly role: string;
  readonly container: string;
  readonly image: string;
  /** How the image's name starts, which `postgres` shares with `postgresql`. Not for `postgres-exporter`, unless it mounts a claim. */
  readonly program?: string;
  readonly path?: string;
  readonly disk?: string;
}

interface Similarity {
  readonly same: readonly (keyof Facts)[];
  /** Whether that is too little to be sure of. `isNamedAlike`: their names or labels share a word. */
  readonly isWeak?: (facts: Facts, isNamedAlike: boolean) => boolean;
}

/** Strongest first. */
const similarities: readonly Similarity[] = [
  { same: ["namespace", "name"] },
  { same: ["name", "image"] },
  { same: ["isJob", "namespace", "path", "image"] },
  { same: ["isJob", "disk", "image"] },
  { same: ["isJob", "disk", "path"] },
  { same: ["name", "path"] },
  // Many programs keep their data in /data.
  {
    same: ["isJob", "namespace", "path"],
    isWeak: ({ path }, isNamedAlike) => !isNamedAlike && path?.lastIndexOf("/") === 0,
  },
  { same: ["isJob", "path", "image"], isWeak: (_, isNamedAlike) => !isNamedAlike },
  {
    same: ["isJob", "namespace", "container", "image"],
    isWeak: ({ isJob }, isNamedAlike) => isJob || !isNamedAlike,
  },
  { same: ["isJob", "namespace", "stem", "image"] },
  { same: ["isJob", "namespace", "stem", "container"], isWeak: ({ isJob }) => isJob },
  { same: ["isJob", "namespace", "program"], isWeak: (_, isNamedAlike) => !isNamedAlike },
  { same: ["isJob", "disk"], isWeak: () => true },
  // One database in place of another, such as MySQL for MariaDB.
  { same: ["isJob", "namespace", "role"], isWeak: () => true },
];

/** Of an old user only the mounts of claims count. Init containers are alike in too many workloads. */
function factsOf({ user, containers }: Profile, isOld: boolean): Facts[] {
  const { namespace, name } = user.metadata;
  // Without a role, a user is like no other.
  const role = rolesOf(user).join() || `${isOld}`;
  const shorter = name.replace(/-[^-]*$/, "");
  const [short, long] = isOld ? [name, shorter] : [shorter, name];
  const facts = containers.flatMap(({ container, tree, isInit }) => {
    const own = (text: string): string => (isInit ? `${name} ${text}` : text);
    const program = own(imageName(container).slice(0, 5));
    const shared = {
      namespace,
      name,
      isJob: isJob(user),
      role,
      container: own(container.name),
      image: own(imageName(container)),
      program: imageName(container).includes("-") ? undefined : program,
    };
    const mounts = [...tree.values()]
      .filter(({ source }) =>
        isOld
          ? source.kind === "claim" || source.kind === "inline"
          : source.kind !== "configuration",
      )
      .map(({ path, source }) => ({
        ...shared,
        path,
        disk: volumeIdOf(source),
        program: isOld || source.claimId ? program : shared.program,
      }));
    return isOld ? mounts : [...mounts, shared];
  });
  return [`${short} grows`, `${long} shrinks`].flatMap((stem) =>
    facts.map((each) => ({ ...each, stem })),
  );
}

function labelsOf(user: User): string[] {
  return labelPairs((is("Pod", user) ? user.metadata : templateOf(user).metadata)?.labels);
}

function rolesOf(user: User): string[] {
  return labelsOf(user).filter((each) => /^([^=]*\/)?(component|role)=/.test(each));
}

function wordsOf({ user }: Profile): string[] {
  const names = labelsOf(user).filter((each) => /^(app|app\.kubernetes\.io\/name)=/.test(each));
  // With their starts, so that `postgres` is like `postgresql`.
  const words = user.metadata.name.split(/[-.]/).flatMap((word) => [word, word.slice(0, 8)]);
  return [...words, ...names];
}

/** What marks one workload out among its like, whatever it is called: its disks and its role. */
function marksOf({ user, containers }: Profile): string[] {
  const disks = containers.flatMap(({ tree }) => [...tree.values()].map(({ source }) => source));
  return [...disks.map(volumeIdOf).filter(Boolean), ...rolesOf(user)];
}

function groupByEach<T>(items: Iterable<T>, keysOf: (item: T) => string[]): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    for (const key of new Set(keysOf(item))) addToGroup(groups, key, item);
  }
  return groups;
}

/** Pairs an old and a new user that alone have some key, unless another key points elsewhere. */
function uniquePairs<T>(olds: T[], news: T[], keysOf: (item: T) => string[]): [T, T][] {
  const [oldsByKey, newsByKey] = [groupByEach(olds, keysOf), groupByEach(news, keysOf)];
  return olds.flatMap((old): [T, T][] => {
    const unique = keysOf(old).filter(
      (key) => oldsByKey.get(key)?.length === 1 && newsByKey.get(key)?.length === 1,
    );
    const [only, ...others] = new Set(unique.flatMap((key) => newsByKey.get(key) ?? []));
    return only && others.length === 0 ? [[old, only]] : [];
  });
}

/** Sorts out users that are all alike. A word of a name tells old users apart, but is no sign of a role. */
function sortOut<T extends Profile>(olds: T[], news: T[]): [old: T, candidates: T[]][] {
  const pairs = new Map<T, T>();
  const rest = (): [T[], T[]] => {
    const taken = new Set(pairs.values());
    return [olds.filter((each) => !pairs.has(each)), news.filter((each) => !taken.has(each))];
  };
  const nameOf = ({ user }: T): string[] => [user.metadata.name];
  const namespaceOf = ({ user }: T): string[] => user.metadata.namespace?.split("-") ?? [];
  for (const keysOf of olds.length > 1 ? [marksOf, nameOf, wordsOf, namespaceOf] : [marksOf])
    for (const [old, now] of uniquePairs(...rest(), keysOf)) pairs.set(old, now);
  const [, left] = rest();
  return olds.flatMap((old): [T, T[]][] => {
    const now = pairs.get(old);
    return now || left.length > 0 ? [[old, now ? [now] : left]] : [];
  });
}

/** A removed user that nothing new is like has no entry. */
export function findSuccessors<T extends Profile>(
  removed: readonly T[],
  added: readonly T[],
): Successors<T>[] {
  const olds = new Map(removed.map((each) => [each, factsOf(each, true)]));
  const news = new Map(added.map((each) => [each, factsOf(each, false)]));
  const successors: Successors<T>[] = [];
  for (const { same, isWeak } of similarities) {
    const keyOf = (facts: Facts): string => same.map((each) => facts[each]).join(" ");
    const newsByKey = groupByEach(news.keys(), (each) => news.get(each)?.map(keyOf) ?? []);
    for (const [key, group] of groupByEach(
      olds.keys(),
      (each) => olds.get(each)?.map(keyOf) ?? [],
    )) {
      const alike = (newsByKey.get(key) ?? []).filter((each) => news.has(each));
      const sorted = sortOut(
        group.filter((each) => olds.has(each)),
        alike,
      );
      const words = new Map<T[], Set<string>>();
      for (const [old, candidates] of sorted) {
        if (!words.has(candidates)) words.set(candidates, new Set(candidates.flatMap(wordsOf)));
        const facts = olds.get(old)?.find((each) => keyOf(each) === key) as Facts;
        const isNamedAlike = wordsOf(old).some((word) => words.get(candidates)?.has(word));
        const isDoubtful = isWeak?.(facts, isNamedAlike) ?? false;
        successors.push({ old, candidates, isDoubtful });
        olds.delete(old);
      }
      for (const candidates of words.keys()) for (const each of candidates) news.delete(each);
    }
  }
  return successors;
}

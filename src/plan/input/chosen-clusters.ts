// Which of a repository's clusters are planned. A state is of one, and says nothing true of another.
import { UsageError } from "../../model/errors.ts";
import { listed, shellWord } from "../../model/text.ts";

interface NamedCluster {
  readonly name: string;
  /** Undefined for the cluster that the deployer runs in. */
  readonly destination: string | undefined;
}

export interface ClusterChoice {
  /** From `--destination`. */
  readonly destination?: string;
  /** The kubeconfig's context, under `--cluster`. */
  readonly context?: { readonly name: string; readonly server: string };
}

/** What Argo CD calls the cluster that it runs in. */
const IN_CLUSTER = ["in-cluster", "https://kubernetes.default.svc"];

const comparable = (address: string): string => address.replace(/(:443)?\/*$/, "").toLowerCase();

function isCalled({ destination }: NamedCluster, names: readonly string[]): boolean {
  const own = (destination === undefined ? IN_CLUSTER : [destination]).map(comparable);
  return names.some((name) => own.includes(comparable(name)));
}

function namesOf(clusters: readonly NamedCluster[]): string {
  return listed(
    clusters.map(({ name }) => name),
    10,
  );
}

export function chosenClusters<T extends NamedCluster>(
  all: readonly T[],
  { destination, context }: ClusterChoice,
  hasState: boolean,
): readonly T[] {
  const named = all.filter(
    (each) =>
      destination === undefined || each.name === destination || isCalled(each, [destination]),
  );
  if (destination !== undefined && named.length === 0)
    throw new UsageError(
      `--destination ${destination}: the paths deploy to no such cluster`,
      `they deploy to ${namesOf(all)}`,
    );
  if (!hasState || named.length < 2) return named;
  // From inside a pod, every cluster has the address of IN_CLUSTER.
  const ofContext = named.filter(
    (each) => context && each.destination && isCalled(each, [context.name, context.server]),
  );
  if (ofContext.length > 0) return ofContext;
  throw new UsageError(
    `--cluster and --state show one cluster, but the paths deploy to ${named.length}: ${namesOf(named)}`,
    `say which one it is, as in --destination ${shellWord(named.at(-1)?.name ?? "")}`,
  );
}

// Turns what the operators did in a change into its findings.
import type { ReleasedClaim } from "../../ecosystem/operators/change.ts";
import {
  claimsOf,
  groupsOf,
  mountedClaimsOf,
  operatorOf,
  requesterOf,
  resourcesMounting,
} from "../../ecosystem/operators/resources.ts";
import { changeNotApplied } from "../../findings/change-not-applied/index.ts";
import { workloadsUsing } from "../../findings/claim-users.ts";
import { abandonedByOperator } from "../../findings/data-abandoned/by-operator.ts";
import { volumesOf } from "../../findings/data-abandoned/replicas.ts";
import {
  leftByResource,
  type Replacement,
  runsSameProgram,
} from "../../findings/data-abandoned/resources.ts";
import { removalByOperator } from "../../findings/data-deleted/by-operator.ts";
import type { DeletedClaim } from "../../findings/data-deleted/index.ts";
import type { Occurrence } from "../../findings/finding.ts";
import { mayHoldData } from "../../findings/simulated.ts";
import { idOf, keyOf } from "../../model/keys.ts";
import type { Claim, KubeObject } from "../../model/objects.ts";
import type { ChangeRecord } from "../change-record.ts";
import type { SimulatedCluster } from "../cluster.ts";
import type { Remover } from "../remover.ts";

/** The claims that the change deletes. Those that an operator deletes have its reason and its advice. */
export function withOperatorCauses(
  { operators, store }: SimulatedCluster,
  remover: Remover,
): DeletedClaim[] {
  const released = new Map(
    operators.released.filter(({ isMount }) => !isMount).map((each) => [idOf(each.claim), each]),
  );
  return remover.deletedClaims().map((loss) => {
    const { claim } = loss;
    const cause = released.get(idOf(claim));
    const isOwnCause =
      remover.removalOf(keyOf(claim)) ||
      store.presence("Namespace", claim.metadata.namespace ?? "") === "absent";
    if (!cause || isOwnCause) return loss;
    const ofResource = remover.removalOf(keyOf(cause.resource));
    return {
      ...loss,
      removal: removalByOperator(cause, cause.resource, ofResource) ?? loss.removal,
    };
  });
}

/** The new resources and workloads that may take a resource's place. None, if one of them mounts its claim. */
function successorsOf(resource: KubeObject, claim: Claim, cluster: SimulatedCluster): KubeObject[] {
  const { operators, store, beforeChange } = cluster;
  const { name, namespace } = resource.metadata;
  const resources = operators.added.filter((each) => {
    const alike = [
      operatorOf(each) === operatorOf(resource),
      each.metadata.name === name,
      each.metadata.namespace === namespace,
    ];
    return alike.filter(Boolean).length > 1;
  });
  const workloads = beforeChange.entries
    .flatMap(({ kind, id, before }) =>
      (kind === "StatefulSet" || kind === "Deployment") && !before
        ? (store.get(kind, id) ?? [])
        : [],
    )
    .filter((each) => each.metadata.namespace === namespace && runsSameProgram(each, resource))
    .filter((each) => volumesOf(each, 0).some((volume) => volume.persistentVolumeClaim));
  const users = workloadsUsing(claim, cluster.checkContext());
  const isHandedOver =
    resources.some((each) => mountedClaimsOf(each).has(idOf(claim))) ||
    workloads.some((each) => users.includes(each));
  return isHandedOver ? [] : [...resources, ...workloads];
}

/** A resource that the deployer leaves running keeps its claims, but its successor starts without them. */
export function* replacedUnpruned({ cluster, kept }: ChangeRecord): Iterable<Replacement> {
  const { store } = cluster;
  for (const key of kept.keys()) {
    const old = store.get("Other", key);
    if (!old) continue;
    for (const group of groupsOf(store, old))
      for (const claim of claimsOf(store, old, group).values()) {
        const [resource] = successorsOf(old, claim, cluster);
        if (resource && mayHoldData(claim, cluster.checkContext())) yield { old, resource, claim };
      }
  }
}

interface LeftClaim extends ReleasedClaim {
  readonly resource: KubeObject;
  readonly isAbandoned: boolean;
  readonly isClaimKept: boolean;
  /** New resources that may be the deleted one under another name. */
  readonly successors: readonly KubeObject[];
}

/** The claims whose data outlives the change, though their resources no longer use it. */
export function claimsLeftByOperators({
  cluster,
  deletedClaims,
}: Pick<ChangeRecord, "cluster" | "deletedClaims">): LeftClaim[] {
  const { operators, store, beforeChange } = cluster;
  const fates = new Map(deletedClaims.map(({ claim, fate }) => [idOf(claim), fate]));
  const left = operators.released.flatMap((released): LeftClaim | [] => {
    const { claim, resource, fate, how } = released;
    const [id, old] = [idOf(claim), beforeChange.get("PersistentVolumeClaim", idOf(claim))];
    const diskFate = fates.get(id);
    const isUsed =
      resourcesMounting.count(store, id) > 0 || (!released.isMount && requesterOf(store, claim));
    // A claim that the input only names is taken to hold data.
    if (old ? !mayHoldData(old, cluster.checkContext()) : !released.isMount) return [];
    if (diskFate ? diskFate !== "kept" : isUsed && how !== "folder") return [];
    const successors = how === "deletion" ? successorsOf(resource, claim, cluster) : [];
    const isAbandoned =
      fate.kind === "abandoned" ||
      successors.length > 0 ||
      (fate.kind === "deleted" && !fate.copy && (how === "drop" || how === "recreation"));
    return { ...released, isAbandoned, isClaimKept: !diskFate, successors };
  });
  return left.toSorted((a, b) => Number(a.isAbandoned) - Number(b.isAbandoned));
}

export function* operatorFindings(record: ChangeRecord): Iterable<Occurrence> {
  for (const change of record.cluster.operators.unapplied)
    yield changeNotApplied.describe(change, change.resource);
  for (const left of claimsLeftByOperators(record))
    if (left.isAbandoned) yield abandonedByOperator(left);
  for (const each of replacedUnpruned(record)) yield leftByResource(each);
}

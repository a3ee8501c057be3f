import { describe } from "../../model/keys.ts";
import { kindOf, workloadKinds } from "../../model/kinds.ts";
import { isAssumed, isDeleting } from "../../model/metadata.ts";
import type { Claim } from "../../model/objects.ts";
import { claimIdsOf, isBound, requestOf } from "../../model/storage.ts";
import { isMissing, type View } from "../../model/view.ts";
import { ALL, pendingPods, podsOfClaim } from "../../rules/indexes.ts";
import { withoutOrdinal } from "../../rules/workloads/stateful-set.ts";
import { hasUser, jobUsers } from "../claim-users.ts";
import { type CheckContext, defineFinding, type Details, memo } from "../finding.ts";
import { fieldOf } from "../origin.ts";
import { kubectl } from "../words.ts";

function showsUsers(view: View, namespace: string | undefined): boolean {
  return (
    view.coverage("Pod", namespace) !== "unknown" &&
    workloadKinds.some((kind) => view.coverage(kind, namespace) !== "unknown")
  );
}

/** The namespaces in which a pod waits for a claim that does not exist. */
function namespacesLackingClaims(context: CheckContext): Set<string | undefined> {
  const { view } = context;
  return memo(context, "namespaces lacking a claim", () => {
    const pods = pendingPods(view, ALL).filter((pod) =>
      claimIdsOf(pod).some((id) => isMissing(view, "PersistentVolumeClaim", id)),
    );
    return new Set(pods.map(({ metadata }) => metadata.namespace));
  });
}

export const unusedClaim = defineFinding({
  code: "unused-claim",
  severity: "note",
  title: "No workload uses the bound claim",
  offersDeletion: true,
  *check(context: CheckContext): Iterable<Details> {
    const { view } = context;
    for (const id of view.ids("PersistentVolumeClaim")) {
      if (podsOfClaim.count(view, id) > 0 || jobUsers.count(view, id) > 0) continue;
      const claim = view.get("PersistentVolumeClaim", id) as Claim;
      const isKept =
        !isBound(claim) ||
        isAssumed(claim) ||
        isDeleting(claim) ||
        claim.metadata.ownerReferences?.some((owner) => kindOf(owner) !== "StatefulSet");
      if (isKept || !showsUsers(view, claim.metadata.namespace) || hasUser(claim, context))
        continue;
      const mayBeWanted = namespacesLackingClaims(context).has(claim.metadata.namespace);
      yield {
        at: { ...fieldOf(claim), group: withoutOrdinal(id) },
        message: `${describe(claim)} (${claim.status?.capacity?.storage ?? requestOf(claim)}) is not used`,
        cause: "It is Bound, and no pod or workload names it.",
        fix: mayBeWanted
          ? "keep it: a pod of its namespace lacks a claim, and this may hold that pod's data"
          : "keep it if its data is wanted. Deleting it can lose the data:",
        forEach: !mayBeWanted && kubectl("delete", claim),
      };
    }
  },
});

import { describe, keyOf } from "../../model/keys.ts";
import type { Pod } from "../../model/objects.ts";
import { affinityTermsOf, claimIdsOf, isFinished } from "../../model/storage.ts";
import { podsOfClaim, volumeOf } from "../../rules/indexes.ts";
import type { CheckContext, Occurrence } from "../finding.ts";
import { fieldOf } from "../origin.ts";
import { nodeText } from "../simulated.ts";
import { dataAbandoned } from "./index.ts";

/** A hostPath volume with no node affinity lets its pod go to any node, where the path is another folder. */
export function* leftOnNode(evicted: Pod, { view }: CheckContext): Iterable<Occurrence> {
  const from = evicted.spec.nodeName;
  for (const id of isFinished(evicted) ? [] : claimIdsOf(evicted)) {
    const claim = view.get("PersistentVolumeClaim", id);
    const volume = claim && volumeOf(view, claim);
    if (!claim || !volume?.spec.hostPath || affinityTermsOf(volume)) continue;
    const moved = podsOfClaim(view, id).find(
      (pod) => pod.spec.nodeName && pod.spec.nodeName !== from && !isFinished(pod),
    );
    if (!moved) continue;
    yield dataAbandoned.raise({
      at: fieldOf(volume, "spec.hostPath"),
      related: [keyOf(claim), keyOf(moved)],
      message: `the data of ${describe(claim)} stays on node ${from}, which its pod leaves`,
      cause: `Its volume is the folder ${volume.spec.hostPath.path} of whichever node runs the pod, as it has no node affinity. So ${describe(moved)} sees another folder, on ${nodeText(view, moved.spec.nodeName, "a new node")}.`,
      fix: "copy the folder to the other nodes first, or move the claim to a class that is not tied to a node. If every node mounts the same storage there, ignore this finding.",
    });
  }
}

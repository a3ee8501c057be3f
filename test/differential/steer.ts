/**
 * Looks for a run of the dry controllers that ends as a real cluster did. Steering only orders their
 * work and picks among the volumes and nodes that the rules allow, so a wrong rule cannot be steered right.
 */
import { VirtualClock } from "../../src/api/clock.ts";
import { idOf, keyOf, splitKey } from "../../src/api/keys.ts";
import { kindOf } from "../../src/api/kinds.ts";
import { withAnnotations } from "../../src/api/metadata.ts";
import { annotation } from "../../src/api/names.ts";
import { claimIdsOf } from "../../src/api/storage.ts";
import { controlPlane } from "../../src/controllers/control-plane.ts";
import { Runner } from "../../src/controllers/runner.ts";
import { nominate, place } from "../../src/controllers/scheduler.ts";
import { Journal } from "../../src/plan/journal.ts";
import { timeOfState } from "../../src/plan/knowledge.ts";
import { decode } from "../../src/api/decode/decode.ts";
import { release } from "../../src/release/release.ts";
import { admit, admitDecoded } from "../../src/rules/admission/admit.ts";
import { mergeApply } from "../../src/rules/admission/merge.ts";
import { requiresAttach } from "../../src/rules/attaching.ts";
import { provisionerAnnotationOf, volumeBoundTo } from "../../src/rules/binding/bound.ts";
import { nextClaimStep, selectedNodeOf } from "../../src/rules/binding/claim-step.ts";
import { volumeForScheduler } from "../../src/rules/binding/match.ts";
import { equalVolumes } from "../../src/rules/binding/ties.ts";
import { reclaimOf } from "../../src/rules/binding/volume-step.ts";
import { podsOfClaim } from "../../src/rules/indexes.ts";
import { demandOf } from "../../src/rules/scheduling/node-fit.ts";
import { placeOf } from "../../src/rules/scheduling/occupants.ts";
import { placements } from "../../src/rules/scheduling/schedule.ts";
import { MemoryStore } from "../../src/store/memory.ts";
import { StoreError } from "../../src/store/store.ts";
import { outcomeOf } from "../outcome.ts";
import { type Dice, diceFrom } from "./dice.ts";
import type { Recording } from "./scenario.ts";

/** A pod's key without the random part that a Deployment, DaemonSet or Job gives its name. */
export const stemOfPod = (key: string) =>
  /^(pod\/[^/]+\/(?:web|agent|task))-/.exec(key)?.[1] ?? key;

/** A controller's work on one object, done Kubernetes' way. `wait` if that way is not open now. */
type Steer = (object: any, isForced: boolean) => Promise<"done" | "wait" | "as-usual">;

function steering(
  ports: any,
  { outcome, delete: deleted }: Recording,
  dice: Dice,
  isTimed: boolean,
): Record<string, Steer> {
  const { store } = ports;
  const context = { view: store, release: ports.release };
  const isTheirs = (claim, volume) => outcome[keyOf(claim)]?.volumeName === volume?.metadata.name;

  /** Swaps each volume for the real one, if that is its equal. */
  function withTheirVolumes({ node, bindings }) {
    const excluded = new Set<string>();
    const swapped = bindings.map(({ claim, volume }) => {
      const chosen = volume && volumeForScheduler(claim, { node, excluded }, context);
      const equals = chosen
        ? [chosen, ...equalVolumes(claim, chosen, context, { node, excluded })]
        : [];
      const picked = equals.find((each) => isTheirs(claim, each)) ?? dice.pick(...equals);
      if (picked) excluded.add(picked.metadata.name);
      return { claim, volume: picked };
    });
    return { node, bindings: swapped };
  }

  function isTheirPlace(pod, { node, bindings }): boolean {
    const { name } = node.metadata;
    const stem = stemOfPod(keyOf(pod));
    const real = Object.entries(outcome)
      .filter(([key]) => stemOfPod(key) === stem)
      .map(([, facts]) => facts.node);
    const ours = [...store.list("Pod")]
      .filter((each) => each !== pod && stemOfPod(keyOf(each)) === stem)
      .map(placeOf);
    const count = (nodes) => nodes.filter((each) => each === name).length;
    const isBoundInVain = bindings.length > 0 && !real.some(Boolean);
    const isMade = ({ claim, volume }) => !volume && outcome[keyOf(claim)]?.selectedNode === name;
    return (
      bindings.every(
        (each) => isMade(each) || (each.volume && isTheirs(each.claim, each.volume)),
      ) &&
      (count(real) > count(ours) || bindings.some(isMade) || isBoundInVain)
    );
  }

  /**
   * A pod that waits for a provisioner is not looked at again for ten minutes, so until then no node
   * is picked for a claim of its that was deleted and made again.
   */
  function isAwaitingEarlierClaim({ delayed }): boolean {
    const isUnpicked = ({ claim }) =>
      deleted.includes(keyOf(claim)) &&
      outcome[keyOf(claim)]?.phase === "Pending" &&
      !outcome[keyOf(claim)].selectedNode;
    const isAwaited = ({ claim }) =>
      selectedNodeOf(ports.simulation.before("PersistentVolumeClaim", idOf(claim)) ?? claim);
    return isTimed && delayed.some(isUnpicked) && delayed.some(isAwaited);
  }

  return {
    // Kubernetes looks only once a minute for attachments that a new CSIDriver has made needless.
    async detach(attachment) {
      const isNeedless = !requiresAttach(store, attachment.spec.attacher);
      return isTimed && isNeedless && outcome[keyOf(attachment)] ? "done" : "as-usual";
    },
    // With no cloud provider, an in-tree plugin cannot delete a cloud's disk.
    async "volume-binder"(volume) {
      const reclaim = reclaimOf(volume, ports.release);
      const needsCloud =
        reclaim.kind === "delete" && /^kubernetes\.io\/(?!host-path)/.test(reclaim.by);
      const hasFailed =
        volume.status?.phase === "Released" && outcome[keyOf(volume)]?.phase === "Failed";
      if (!isTimed || !needsCloud || !hasFailed) return "as-usual";
      await store.updateStatus({ ...volume, status: { ...volume.status, phase: "Failed" } });
      return "done";
    },
    async "claim-binder"(claim, isForced) {
      const step = nextClaimStep(claim, context);
      const real = outcome[keyOf(claim)];
      if (step.kind === "provision" && !real?.provisioner) return "wait";
      // With no cloud provider, an in-tree plugin fails, and the claim's node is chosen again.
      const hasFailed =
        step.kind === "provision" &&
        step.provisioner.kind === "in-tree" &&
        provisionerAnnotationOf(claim) &&
        selectedNodeOf(claim);
      if (
        isTimed &&
        hasFailed &&
        real.selectedNode !== selectedNodeOf(claim) &&
        !isForced &&
        dice.chance(0.5)
      ) {
        await store.update(withAnnotations(claim, { [annotation.selectedNode]: undefined }));
        return "done";
      }
      if (step.kind === "default" && !real?.storageClassName) return "wait";
      if (step.kind !== "bind" || claim.status?.phase === "Bound") return "as-usual";
      const theirs = outcome[keyOf(step.volume)];
      if (theirs?.phase === "Released" && theirs.claim === idOf(claim)) return "as-usual";
      if (isTheirs(claim, step.volume) && real.phase !== "Pending") return "as-usual";
      const equals = claim.spec.volumeName ? [] : [...equalVolumes(claim, step.volume, context)];
      const volume = equals.find((each) => isTheirs(claim, each));
      if (!volume) return isForced ? "as-usual" : "wait";
      await store.update(volumeBoundTo(volume, claim));
      await store.update({ ...claim, spec: { ...claim.spec, volumeName: volume.metadata.name } });
      return "done";
    },
    async scheduler(pod, isForced) {
      const demand = demandOf(pod, context);
      // Of two pods that reserve one volume at once, one has its write refused, and loses its place.
      const isShared = claimIdsOf(pod).some((id) => podsOfClaim.count(store, id) > 1);
      const isLoser = isShared && placeOf(pod) && outcome[keyOf(pod)] && !outcome[keyOf(pod)].node;
      if (isTimed && isLoser && !isForced && dice.chance(0.3)) {
        await nominate(store, pod, undefined);
        return "done";
      }
      if (demand.blocks.length > 0 || placeOf(pod)) return "as-usual";
      // A StatefulSet lists its pods' claims in any order, which decides among those of one size.
      const isOfSet = pod.metadata.ownerReferences?.[0].kind === "StatefulSet";
      const delayed = isOfSet ? dice.shuffled(demand.delayed) : demand.delayed;
      const open = dice.shuffled(placements({ ...demand, delayed }, context)).map(withTheirVolumes);
      if (open.length === 0) return "as-usual";
      if (isAwaitingEarlierClaim(demand)) return "done";
      const theirs = open.find((each) => isTheirPlace(pod, each));
      // When a pod merely takes its place, Kubernetes leaves those that wait for its company for five minutes.
      const isLate =
        pod.spec.affinity?.podAffinity &&
        [...store.list("Pod")].some((each) => placeOf(each) && !each.spec.nodeName);
      if (!theirs && isLate) return "done";
      const placement = theirs ?? (isForced || dice.chance(0.1) ? open[0] : undefined);
      if (placement) await place(ports, pod, placement);
      return placement ? "done" : "wait";
    },
    async attach(pod) {
      const volumes = claimIdsOf(pod).map(
        (id) => store.get("PersistentVolumeClaim", id)?.spec.volumeName,
      );
      const isAttached = (volume) =>
        Object.values(outcome).some(
          (facts) => facts.volume === volume && facts.node === pod.spec.nodeName,
        );
      // Kubernetes looks only every three minutes for pods whose node is new or has newly migrated a plugin.
      const { nodeName } = pod.spec;
      const { before } = ports.simulation;
      const isNewlyMigrated = before("CSINode", nodeName) !== store.get("CSINode", nodeName);
      const isOlderThanNode = !before("Node", nodeName) && before("Pod", idOf(pod))?.spec.nodeName;
      const isOverlooked = isNewlyMigrated || isOlderThanNode;
      if (isTimed && isOverlooked && !volumes.every(isAttached) && dice.chance(0.7)) return "done";
      return volumes.every(isAttached) || dice.chance(0.3) ? "as-usual" : "wait";
    },
  };
}

const ROUNDS = 12;

/** The outcome of one steered run. With `timing`, controllers also act between two writes of a step. */
export async function steeredOutcome(
  recording: Recording,
  freedom: "choice" | "timing",
  attempt: number,
) {
  const dice = diceFrom(`${freedom} ${attempt}`);
  const state = recording.state.map((object) => decode(object).object);
  const clock = new VirtualClock(timeOfState(state, []) + 1000);
  const store = new MemoryStore({
    clock,
    admit(object) {
      const verdict = admitDecoded(object, undefined, context);
      if (verdict.kind === "refused") throw new StoreError("Refused", verdict.message);
      return verdict.object;
    },
  });
  const context = { view: store, release: release(recording.version, recording.featureGates) };
  for (const object of state) store.load(object);
  const journal = new Journal(store);
  const before = (kind, id) => journal.get(kind, id);
  const ports = {
    store,
    clock,
    release: context.release,
    simulation: { before, stored: before, hasKubelets: false },
  };
  const steers = steering(ports, recording, dice, freedom === "timing");
  const hesitation = dice.pick(0, 0.3, 0.7);
  let postponed = [];
  let isForced = true;

  const steered = (controller) => ({
    ...controller,
    async reconcile(id) {
      const object = controller.kind && store.get(controller.kind, id);
      if (!object || controller.wants?.(object) === false) return controller.reconcile(id);
      const move =
        !isForced && dice.chance(hesitation)
          ? "wait"
          : await steers[controller.name]?.(object, isForced);
      if (move === "wait" && !isForced) postponed.push([controller.kind, id]);
      else if (move !== "done") await controller.reconcile(id);
    },
  });
  const runner = new Runner(store, controlPlane(ports).map(steered));

  async function advance(rounds: number) {
    for (let round = 0; round < rounds; round++) {
      for (const [kind, id] of dice.shuffled(postponed)) runner.revisit(kind, id);
      postponed = [];
      await runner.settle();
    }
  }
  async function settle() {
    await advance(ROUNDS);
    isForced = true;
    await advance(1);
    isForced = false;
  }
  const eagerness = freedom === "timing" ? dice.pick(0.3, 0.7, 1) : 0;
  const meanwhile = () => advance(dice.chance(eagerness) ? dice.between(1, 4) : 0);

  await settle();
  for (const key of recording.delete) {
    const { kind, id } = splitKey(key);
    if (store.get(kind, id)) await store.delete(store.get(kind, id), { now: kind === "Pod" });
    await meanwhile();
  }
  await settle();
  const rejected: string[] = [];
  for (const manifest of recording.apply) {
    clock.advance(1000);
    const stored = store.get(kindOf(manifest), idOf(manifest));
    const verdict = admit(
      stored ? mergeApply(stored, manifest, undefined) : manifest,
      stored,
      context,
    );
    if (verdict.kind === "accepted")
      await (stored ? store.update(verdict.object) : store.insert(verdict.object));
    else rejected.push(keyOf(manifest));
    await meanwhile();
  }
  await settle();
  const outcome = outcomeOf(
    ["PersistentVolume", "PersistentVolumeClaim", "Pod", "VolumeAttachment"].flatMap((kind) => [
      ...store.list(kind),
    ]),
  );
  return { outcome, rejected };
}

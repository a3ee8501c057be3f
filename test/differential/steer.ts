/**
 * Looks for a run of `plan` that ends as a real cluster did. It only reads the cluster. It picks
 * from the lists of choices.ts and says when a controller works; every write is the engine's.
 */
import { idOf, keyOf } from "../../src/model/keys.ts";
import { claimIdsOf } from "../../src/model/storage.ts";
import type { Steering } from "../../src/plan/cluster.ts";
import { nextClaimStep } from "../../src/rules/binding/claim-step.ts";
import { assignedNodeOf } from "../../src/rules/scheduling/assigned-pods.ts";
import { schedule } from "../../src/rules/scheduling/schedule.ts";
import { placementChoices, volumeChoices } from "./choices.ts";
import { diceFrom } from "./dice.ts";
import { delays } from "./excuses.ts";
import type { Recording } from "./scenario.ts";

/** A pod's key without the random part that a Deployment, DaemonSet or Job gives its name. */
export const podKeyPrefix = (key: string) =>
  /^(pod\/[^/]+\/(?:web|agent|task))-/.exec(key)?.[1] ?? key;

/** Goes through every hook, and decides as a plan does. */
export const unsteered: Steering = {
  volume: (claim, picked, context) => volumeChoices(claim, picked, context)[0],
  placement: (pod, picked, context) => placementChoices(pod, picked, context)[0],
  postpones: () => false,
  run: async (runner, at) => (at === "write" ? undefined : runner.settle()),
};

/**
 * - `choice`: picks, and the order of the controllers' work.
 * - `timing`: controllers may also act between two writes.
 * - `delay`: work that Kubernetes is known to leave for minutes may also be left undone.
 */
export type SteeringMode = "choice" | "timing" | "delay";

/** How often postponed work is offered again before it must be done. */
const ROUNDS = 12;

/** One attempt. `undone` gathers the reasons for the work that it leaves undone. */
export function steeringTo(step: Recording, mode: SteeringMode, attempt: number) {
  const { outcome } = step;
  const dice = diceFrom(`${mode} ${attempt}`);
  const postponeOdds = dice.pick(0, 0.3, 0.7);
  const earlyRunOdds = mode === "choice" ? 0 : dice.pick(0.3, 0.7, 1);
  const undone = new Set<string>();
  let postponed: [kind: any, id: string][] = [];
  let mustFinish = false;

  /** A claim that came and went during the step shows only in the volume that it released. */
  const isReleasedBy = (claim, volume) =>
    outcome[keyOf(volume)]?.phase === "Released" && outcome[keyOf(volume)].claim === idOf(claim);
  const isRecordedVolume = (claim, volume) =>
    outcome[keyOf(claim)]?.volumeName === volume.metadata.name || isReleasedBy(claim, volume);

  function isRecordedPlacement(pod, { node, bindings }, { view }): boolean {
    const { name } = node.metadata;
    const prefix = podKeyPrefix(keyOf(pod));
    const real = Object.entries(outcome)
      .filter(([key]) => podKeyPrefix(key) === prefix)
      .map(([, facts]) => facts.node);
    const ours = [...view.list("Pod")]
      .filter((each) => each !== pod && podKeyPrefix(keyOf(each)) === prefix)
      .map(assignedNodeOf);
    const count = (nodes) => nodes.filter((each) => each === name).length;
    const isBoundWithoutNode = bindings.length > 0 && !real.some(Boolean);
    const isProvisionedHere = ({ claim, volume }) =>
      !volume && outcome[keyOf(claim)]?.selectedNode === name;
    return (
      bindings.every(
        (each) =>
          isProvisionedHere(each) || (each.volume && isRecordedVolume(each.claim, each.volume)),
      ) &&
      (count(real) > count(ours) || bindings.some(isProvisionedHere) || isBoundWithoutNode)
    );
  }

  /** By controller: whether its work on the object, done now, would lead away from the recording. */
  const leadsAway = {
    "claim-binder"(claim, context) {
      const next = nextClaimStep(claim, context);
      const real = outcome[keyOf(claim)];
      if (next.kind === "provision") return !real?.provisioner;
      if (next.kind === "default") return !real?.storageClassName;
      if (next.kind !== "bind" || claim.status?.phase === "Bound") return false;
      const choices = volumeChoices(claim, next.volume, context);
      if (choices.some((each) => isReleasedBy(claim, each))) return false;
      return real?.phase === "Pending" || !choices.some((each) => isRecordedVolume(claim, each));
    },
    scheduler(pod, context) {
      const next = pod.spec.nodeName || assignedNodeOf(pod) ? undefined : schedule(pod, context);
      if (next?.kind !== "node") return false;
      const choices = placementChoices(pod, next, context);
      return !choices.some((each) => isRecordedPlacement(pod, each, context)) && dice.chance(0.9);
    },
    attach(pod, { view }) {
      const isAttached = (id) =>
        Object.values(outcome).some(
          ({ volume, node }) =>
            volume === view.get("PersistentVolumeClaim", id)?.spec.volumeName &&
            node === pod.spec.nodeName,
        );
      return !claimIdsOf(pod).every(isAttached) && dice.chance(0.7);
    },
  };

  const steering: Steering = {
    volume(claim, picked, context) {
      const choices = volumeChoices(claim, picked, context);
      return choices.find((each) => isRecordedVolume(claim, each)) ?? dice.pick(...choices);
    },
    placement(pod, picked, context) {
      const choices = dice.shuffled(placementChoices(pod, picked, context));
      return choices.find((each) => isRecordedPlacement(pod, each, context)) ?? choices[0];
    },
    postpones(controller, kind, id, context) {
      const object = context.view.get(kind, id);
      if (!object) return false;
      const delay = mode === "delay" && delays[controller]?.(object, context, step);
      // The same answer each time that this attempt asks about this object.
      if (delay && diceFrom(`${attempt} ${controller} ${id}`).chance(0.7)) {
        undone.add(delay);
        return true;
      }
      if (mustFinish) return false;
      const waits = dice.chance(postponeOdds) || leadsAway[controller]?.(object, context) === true;
      if (waits) postponed.push([kind, id]);
      return waits;
    },
    async run(runner, at) {
      const finishes = at === "settle" || (at === "react" && mode === "choice");
      const rounds = finishes ? ROUNDS + 1 : dice.chance(earlyRunOdds) ? dice.between(1, 4) : 0;
      for (let round = 0; round < rounds; round++) {
        mustFinish = round === ROUNDS;
        for (const [kind, id] of dice.shuffled(postponed)) runner.requeue(kind, id);
        postponed = [];
        await runner.settle();
      }
    },
  };
  return { steering, undone };
}

import { isDeleting, withFinalizer } from "../../model/metadata.ts";
import type { Claim, Volume, VolumeSpec } from "../../model/objects.ts";
import { reclaimPolicyOf } from "../../model/storage.ts";
import type { Client } from "../../io/api/client.ts";
import { resourceOf } from "../../io/api/resources.ts";
import type { Blocker } from "../journalled/blocker.ts";
import { wrongSource } from "./blocker.ts";
import { asOriginal, hasSourceOf, MARK, replacement, withSpec } from "./volumes.ts";
import { configMaps } from "../journalled/journal.ts";
import { type Journal, type JournalData, journals } from "./journal.ts";
import type { Observer } from "./observer.ts";
import { contended, type RunResult, runRounds } from "../journalled/rounds.ts";
import { FINALIZER, isProtected, markOf, type ObservedState, targetOf } from "./observed.ts";
import { type NextStep, stop, type MigrationStep, stopAndUnprotect } from "./steps.ts";
import type { PlanningSession } from "./assess.ts";

/** Only a confirmed command gets one. */
export interface WritingSession extends PlanningSession {
  readonly writer: Client;
  /** Once aborted, no new volume is started. */
  readonly signal: AbortSignal;
}

/** What forbids replacing the volume now. */
type ReplaceCheck = (volume: Volume, claim: Claim | undefined) => Promise<Blocker[]>;

const volumes = resourceOf("PersistentVolume");
const claims = resourceOf("PersistentVolumeClaim");
/** Changed only to make the binder sync the claim again. */
const REQUEUE_ANNOTATION = "stowage.dev/migration-nudge";
/** A migration takes ten writes. Far more means that someone keeps undoing them. */
const MAX_WRITES = 60;

const leftTerminating: Blocker = {
  code: "terminating",
  message:
    "the old volume object is already terminating; it is Retain, and its claim has the finalizer stowage.dev/migration",
  fix: "run the command again, or run stowage migrate rollback, once the volume is free",
};

const timedOut: Blocker = {
  code: "timed-out",
  message: "the new volume exists, but the controller manager has not bound it and its claim",
  fix: "check that kube-controller-manager is running, then run the command again",
};

/** These only make a volume safer or write the journal, so they need no new read after our own write. */
const safeSteps = new Set<MigrationStep["kind"]>(["protect", "retain", "record", "done"]);

/** Carries out one volume's steps. It decides nothing. */
export class StateMachine {
  readonly #session: WritingSession;
  readonly #checkReplace: ReplaceCheck;
  readonly #observer: Observer;

  constructor(session: WritingSession, observer: Observer, checkReplace: ReplaceCheck) {
    this.#session = session;
    this.#observer = observer;
    this.#checkReplace = checkReplace;
  }

  run(nextStep: NextStep): Promise<RunResult> {
    const limits = { maxWrites: MAX_WRITES, timeoutMs: this.#session.options.timeout };
    return runRounds(limits, async () => {
      const { expected } = this.#observer;
      const observed =
        expected && safeSteps.has(nextStep(expected).kind) ? expected : await this.#observer.read();
      if (observed === "closed") return { perform: async () => observed };
      if (observed === "changing") return { perform: async () => [contended] };
      const step = nextStep(observed);
      const isWaiting = step.kind === "wait" || step.kind === "requeue";
      return {
        waitsFor: isWaiting ? [timedOut] : undefined,
        perform: () =>
          this.#perform(step, observed).catch((error: unknown) => {
            this.#observer.invalidate();
            throw error;
          }),
      };
    });
  }

  async #perform(step: MigrationStep, observed: ObservedState): Promise<RunResult | void> {
    const { writer } = this.#session;
    const { journal } = observed;
    // A step that needs the volume or the claim is chosen only if that exists.
    const { volume, claim } = observed as { volume: Volume; claim: Claim };
    switch (step.kind) {
      case "protect":
        return this.#patchClaim(claim, journal.state);
      case "requeue":
        // The binder syncs a Lost claim again only when it changes, or at the next resync.
        return this.#patchClaim(claim, journal.state, claim.metadata.resourceVersion);
      case "unprotect":
        return this.#patchClaim(claim, undefined);
      case "retain":
        return this.#patchVolume(volume, { persistentVolumeReclaimPolicy: "Retain" }, step.mark);
      case "restore": {
        const persistentVolumeReclaimPolicy = reclaimPolicyOf(targetOf(journal));
        return this.#patchVolume(volume, { persistentVolumeReclaimPolicy }, null);
      }
      case "reserve":
        return this.#patchVolume(volume, { claimRef: journal.original.spec.claimRef });
      case "replace":
        return this.#replace(volume, observed);
      case "create":
        return this.#create(journal);
      case "record":
        return this.#record(journal, step.changes);
      case "reconvert":
        return this.#reconvert(volume, observed);
      case "drop":
        await writer.delete(configMaps, journal.stored);
        return "closed";
      case "stop":
        if (step.unprotects && isProtected(observed)) await this.#patchClaim(claim, undefined);
        return step.blockers;
      case "done":
        return "done";
      case "wait":
        return;
    }
  }

  /** With a `state` the claim gets our finalizer and mark. Without one it loses both. */
  async #patchClaim(claim: Claim, state: string | undefined, requeue?: string): Promise<void> {
    const { finalizers = null } = withFinalizer(claim, FINALIZER, state !== undefined).metadata;
    const annotations = { [MARK]: state ?? null, [REQUEUE_ANNOTATION]: requeue ?? null };
    const patch = { metadata: { finalizers, annotations } };
    this.#observer.applyWrite({ claim: await this.#session.writer.patch(claims, claim, patch) });
  }

  /** A null mark is removed. */
  async #patchVolume(volume: Volume, spec: VolumeSpec, mark?: string | null): Promise<void> {
    const patch = { metadata: { annotations: { [MARK]: mark } }, spec };
    this.#observer.applyWrite({ volume: await this.#session.writer.patch(volumes, volume, patch) });
  }

  async #record(journal: Journal, changes: Partial<JournalData>): Promise<void> {
    const updated = await journals.update(this.#session.writer, journal, changes);
    this.#observer.applyWrite({ journal: updated });
  }

  /** The claim of a terminating volume keeps its finalizer. */
  #stop(volume: Volume, observed: ObservedState, blockers: Blocker[]): Promise<RunResult | void> {
    const step = isDeleting(volume)
      ? stop(...blockers, leftTerminating)
      : stopAndUnprotect(...blockers);
    return this.#perform(step, observed);
  }

  async #reconvert(volume: Volume, observed: ObservedState): Promise<RunResult | void> {
    const { journal } = observed;
    const original = asOriginal(
      withSpec(volume, { persistentVolumeReclaimPolicy: reclaimPolicyOf(journal.original) }),
    );
    const result = this.#session.convert(original);
    if ("code" in result) return this.#stop(volume, observed, [result]);
    return this.#record(journal, { original, converted: result.converted });
  }

  /** Finalizers are cleared only once the volume is terminating: before, a controller puts them back. */
  async #replace(volume: Volume, observed: ObservedState): Promise<RunResult | void> {
    const { writer } = this.#session;
    const blockers = await this.#checkReplace(volume, observed.claim);
    if (blockers.length > 0) return this.#stop(volume, observed, blockers);
    this.#observer.invalidate();
    if (!isDeleting(volume)) return writer.delete(volumes, volume).then(() => undefined);
    await writer.patch(volumes, volume, { metadata: { finalizers: null } });
    return this.#create(observed.journal);
  }

  async #create(journal: Journal): Promise<RunResult | void> {
    const wanted = replacement(targetOf(journal), markOf(journal));
    this.#observer.invalidate();
    const created = await this.#session.writer.create(volumes, wanted);
    return hasSourceOf(created, wanted) ? undefined : [wrongSource];
  }
}

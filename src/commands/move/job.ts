import { isDeleting } from "../../model/metadata.ts";
import type { KubeObject, Pod } from "../../model/objects.ts";
import { printable } from "../../model/text.ts";
import type { Client } from "../../io/api/client.ts";
import type { Transport } from "../../io/api/connection.ts";
import { ApiError, hasStatus, ignoreStatus } from "../../io/api/errors.ts";
import { mapLimited, PARALLEL_REQUESTS } from "../../io/api/parallel.ts";
import { resourceOf } from "../../io/api/resources.ts";
import { blocker } from "../journalled/blocker.ts";
import { configMaps } from "../journalled/journal.ts";
import { MOVE_MARK } from "../journalled/marks.ts";
import { type Round, type RunResult, runRounds } from "../journalled/rounds.ts";
import { startWorkload } from "../journalled/workloads.ts";
import type { ClusterContext } from "./copy/nodes.ts";
import { relay } from "./copy/relay.ts";
import { type Journal, type JournalData, journals, markOf } from "./journal.ts";
import { claimAt, type ObservedMove, observe, readObjects } from "./observe.ts";
import type { MoveSession } from "./request.ts";
import { type MoveStep, type Steps, send } from "./steps.ts";

/** Only a confirmed command gets one. */
export interface WritingSession extends MoveSession {
  readonly transport: Transport;
  readonly writer: Client;
  readonly cluster: ClusterContext;
  readonly signal: AbortSignal;
}

const MAX_COPY_ATTEMPTS = 4;

function isWaiting({ kind, timedOut }: MoveStep): boolean {
  return kind === "wait" || kind === "relay" || timedOut !== undefined;
}

/** Carries out one move's steps. It decides nothing. */
export class MoveJob {
  /** As it was last read. */
  journal: Journal;
  observed: ObservedMove | undefined;
  readonly #session: WritingSession;
  readonly #podsStarted = new Map<string, number>();
  /** By the uid of the receiving pod. */
  readonly #relays = new Map<string | undefined, Promise<void>>();
  #relayError: ApiError | undefined;
  #relayFailures = 0;
  #shown = "";

  constructor(session: WritingSession, journal: Journal) {
    this.#session = session;
    this.journal = journal;
  }

  async run(nextSteps: (observed: ObservedMove) => Steps): Promise<RunResult> {
    const { reader, options } = this.#session;
    const maxWrites = 100 + 20 * this.journal.claims.length;
    const ended = new AbortController();
    try {
      return await runRounds({ maxWrites, timeoutMs: options.timeout }, async () => {
        const observed = await observe(reader, this.journal);
        if (!observed) return { perform: () => this.#sweep() };
        this.observed = observed;
        this.journal = observed.journal;
        return this.#roundOf(nextSteps(observed), ended.signal);
      });
    } finally {
      ended.abort();
      await Promise.all(this.#relays.values());
    }
  }

  #roundOf(steps: Steps, ended: AbortSignal): Round {
    const blockers = steps.flatMap((step) => (step.kind === "stop" ? step.blockers : []));
    if (blockers.length > 0) return { perform: async () => blockers };
    return {
      waitsFor: steps.every(isWaiting)
        ? steps.flatMap(({ timedOut }) => timedOut ?? [])
        : undefined,
      perform: async () => {
        this.#show(steps);
        await this.#record(steps);
        const results = await mapLimited(steps, PARALLEL_REQUESTS, (step) =>
          this.#perform(step, ended),
        );
        return results.find((result) => result !== undefined);
      },
    };
  }

  #show(steps: Steps): void {
    const texts = steps.flatMap((step) => (step.kind === "wait" ? step.text : []));
    const text = texts.find((each) => each.startsWith("Copying")) ?? texts[0];
    if (text && text !== this.#shown) this.#session.progress.log(printable((this.#shown = text)));
  }

  /** All of a round's records are one write, and it comes first. */
  async #record(steps: Steps): Promise<void> {
    let changes: Partial<JournalData> | undefined;
    for (const step of steps) {
      if (step.kind === "record") changes = { ...changes, ...step.changes };
      const move = "move" in step && step.move;
      if (!move) continue;
      const claims = (changes?.claims ?? this.journal.claims).map((each) =>
        each.uid === move.uid ? move : each,
      );
      changes = { ...changes, claims };
    }
    if (changes) this.journal = await journals.update(this.#session.writer, this.journal, changes);
  }

  async #perform(step: MoveStep, ended: AbortSignal): Promise<RunResult | undefined> {
    const { writer } = this.#session;
    switch (step.kind) {
      case "create":
        // A quota frees a deleted claim's share only after a moment.
        await send(writer, step).catch((error: unknown) => {
          if (!step.timedOut || !hasStatus(error, 403) || !error.message.includes("exceeded quota"))
            throw error;
        });
        return undefined;
      case "patch":
      case "delete":
        await send(writer, step);
        return undefined;
      case "start-copy":
        return this.#startCopy(step.pod);
      case "relay":
        return this.#relay(step.sender, step.receiver, ended);
      case "drop":
        await writer.delete(configMaps, this.journal.stored);
        return "closed";
      case "done":
        return "done";
      default:
        return undefined;
    }
  }

  async #startCopy(pod: Pod): Promise<RunResult | undefined> {
    const { name } = pod.metadata;
    const started = this.#podsStarted.get(name) ?? 0;
    if (started === MAX_COPY_ATTEMPTS) {
      const message = `the copy pod ${name} was ended ${started} times before it had finished`;
      return [
        blocker(
          "copy-failed",
          message,
          "see why with kubectl get events, then run the command again",
        ),
      ];
    }
    await this.#session.writer.create(resourceOf("Pod"), pod);
    this.#podsStarted.set(name, started + 1);
    return undefined;
  }

  /** It runs beside the rounds. If it breaks, the receiving pod ends, and a later round starts another. */
  #relay(sender: Pod, receiver: Pod, ended: AbortSignal): RunResult | undefined {
    if (this.#relayError) {
      const fix = "a copy between nodes that share no storage needs kubectl exec to work";
      return [blocker("copy-failed", this.#relayError.message, fix)];
    }
    const { uid } = receiver.metadata;
    if (this.#relays.has(uid)) return undefined;
    const running = relay(this.#session.transport, sender, receiver, ended).catch(
      (error: unknown) => {
        if (!(error instanceof ApiError)) return;
        this.#relays.delete(uid);
        if (++this.#relayFailures >= MAX_COPY_ATTEMPTS) this.#relayError = error;
      },
    );
    this.#relays.set(uid, running);
    return undefined;
  }

  /** This run may have made a temporary object, or stopped a workload, after another run finished. */
  async #sweep(): Promise<RunResult> {
    const { reader, writer } = this.#session;
    const selected = {
      namespace: this.journal.target.namespace,
      labelSelector: `${MOVE_MARK}=${markOf(this.journal)}`,
    };
    for (const kind of ["Pod", "PersistentVolumeClaim"] as const) {
      for (const object of await reader.list<KubeObject>(resourceOf(kind), selected)) {
        const { namespace, name, uid } = object.metadata;
        if (isDeleting(object)) continue;
        const anyVersion = { metadata: { namespace, name, uid } };
        await ignoreStatus([404], writer.delete(resourceOf(kind), anyVersion));
      }
    }
    const { journal, view } = await readObjects(reader, this.journal);
    const wasUndone =
      journal.state === "preparing" &&
      journal.claims.every(({ before, uid }) => claimAt(view, before)?.metadata.uid === uid);
    for (const name of wasUndone ? journal.workloads : [])
      await startWorkload(reader, writer, name);
    return "closed";
  }
}

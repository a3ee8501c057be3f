import type { Clock } from "../model/clock.ts";
import { UsageError } from "../model/errors.ts";
import { backOffMs } from "../model/timers.ts";
import { CsiError, isFinal, messageOf, type StatusCode } from "../csi/errors.ts";

const FIRST_DELAY_MS = 500;
const MAX_DELAY_MS = 122_000;

interface VolumeOperation {
  readonly action: "stage" | "mount" | "expand" | "subPath" | "unmount" | "unstage";
  /** Absent for an operation that runs once for the node. */
  readonly podUid?: string;
  /** The name of the volume's directory, or a device's unique name. Absent for a whole pod. */
  readonly volume?: string;
}

export interface VolumeFailure extends VolumeOperation {
  readonly message: string;
  /** Present if a driver gave the answer. */
  readonly code?: StatusCode;
  /** False if a driver may still be working on the call. */
  readonly isFinal: boolean;
  /** How many times in a row the operation has failed. */
  readonly count: number;
  /** No pass before this time tries the operation again. */
  readonly retryAtMs: number;
}

type OperationResult<T> =
  { readonly value: T; readonly failure?: never } | { readonly failure: VolumeFailure };

/** A bug, or a reason to stop the whole command, rather than a problem of one volume. */
function isFatal(error: unknown): boolean {
  const isBug =
    (error instanceof TypeError || error instanceof ReferenceError) && !("code" in error);
  return isBug || error instanceof UsageError;
}

/** Runs operations. One that has failed is retried with exponential backoff. */
export class OperationRunner {
  readonly #clock: Clock;
  readonly #onFailure: (failure: VolumeFailure) => void;
  #earlier = new Map<string, VolumeFailure>();
  #current = new Map<string, VolumeFailure>();

  constructor(clock: Clock, onFailure: (failure: VolumeFailure) => void) {
    this.#clock = clock;
    this.#onFailure = onFailure;
  }

  /** `key` tells apart operations that look alike, such as two plugins' volumes of one name. */
  async run<T>(
    operation: VolumeOperation,
    key: string,
    action: () => Promise<T>,
  ): Promise<OperationResult<T>> {
    const id = `${operation.action} ${key}`;
    let failure = this.#current.get(id) ?? this.#earlier.get(id);
    if (!failure || failure.retryAtMs <= this.#clock.nowMs()) {
      try {
        const value = await action();
        this.#current.delete(id);
        return { value };
      } catch (error) {
        if (isFatal(error)) throw error;
        failure = this.#failed(operation, error, (failure?.count ?? 0) + 1);
        this.#onFailure(failure);
      }
    }
    this.#current.set(id, failure);
    return { failure };
  }

  /** Resets the backoff, so that the next pass tries the operation. */
  forget(action: VolumeOperation["action"], key: string): void {
    this.#earlier.delete(`${action} ${key}`);
  }

  /** The failures of the pass that ends. Operations that it did not need are forgotten. */
  endPass(): VolumeFailure[] {
    [this.#earlier, this.#current] = [this.#current, new Map()];
    return [...this.#earlier.values()];
  }

  #failed(operation: VolumeOperation, error: unknown, count: number): VolumeFailure {
    // A volume that must be unmounted to grow is not asked again while it stays mounted.
    const needsRemount =
      operation.action === "expand" &&
      error instanceof CsiError &&
      error.code === "FAILED_PRECONDITION";
    const delayMs = backOffMs(count, FIRST_DELAY_MS, MAX_DELAY_MS);
    return {
      ...operation,
      message: messageOf(error),
      code: error instanceof CsiError ? error.code : undefined,
      isFinal: !(error instanceof CsiError) || isFinal(error),
      count,
      retryAtMs: needsRemount ? Number.POSITIVE_INFINITY : this.#clock.nowMs() + delayMs,
    };
  }
}

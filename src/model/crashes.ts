// Containers that keep ending, and what their logs say about storage. A log is read here, and goes no further.
import { posix } from "node:path";
import { isDeleting } from "./metadata.ts";
import type { Container, Pod } from "./objects.ts";
import { withoutSecrets } from "./redaction/secrets.ts";
import { containersOf, isFinished, isStorage } from "./storage.ts";

export type ContainerStatus = NonNullable<NonNullable<Pod["status"]>["containerStatuses"]>[number];

export function containerStatusesOf({ status }: Pod): ContainerStatus[] {
  return [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
}

/** A container that the kubelet has restarted waits, runs for a moment, and is then shown as ended. */
export function keepsCrashing({ state, lastState, restartCount, ready }: ContainerStatus): boolean {
  if (state?.waiting) return state.waiting.reason === "CrashLoopBackOff";
  if (state?.terminated) return restartCount > 0 && state.terminated.reason === "Error";
  return !ready && restartCount > 1 && lastState?.terminated?.reason === "Error";
}

/** How the container last ended. */
export function lastExitOf({
  state,
  lastState,
}: ContainerStatus): NonNullable<ContainerStatus["state"]>["terminated"] {
  return state?.terminated ?? lastState?.terminated;
}

/** Whether a container of the pod keeps ending, and the kubelet backs off. */
export function isCrashLooping(pod: Pod): boolean {
  return containerStatusesOf(pod).some(keepsCrashing);
}

/** A container that keeps crashing, and mounts storage: a claim, or an inline disk or share. */
export interface Crash {
  readonly pod: Pod;
  readonly container: Container;
  readonly status: ContainerStatus;
  /** Its mounts of storage. */
  readonly mounts: NonNullable<Container["volumeMounts"]>;
}

export function crashesOf(pod: Pod): Crash[] {
  if (isFinished(pod) || isDeleting(pod)) return [];
  return containerStatusesOf(pod)
    .filter(keepsCrashing)
    .flatMap((status) => {
      const container = containersOf(pod).find(({ name }) => name === status.name);
      const mounts = (container?.volumeMounts ?? []).filter(({ name }) =>
        pod.spec.volumes?.some((each) => each.name === name && isStorage(each)),
      );
      return container && mounts.length > 0 ? { pod, container, status, mounts } : [];
    });
}

/** The C library's words for each error, its name, and what some runtimes and databases say instead. */
const storageErrors = {
  "no-space":
    /no space left on device|\bENOSPC\b|\bdisk (?:is )?full\b|\b(?:not enough|no free|out of|insufficient) disk space/i,
  quota: /disk quota exceeded|\bEDQUOT\b/i,
  "read-only": /read-only file ?system|\bEROFS\b/i,
  "permission-denied":
    /permission denied(?! for | to | \(publickey)|operation not permitted|\bE(?:ACCES|PERM)\b|AccessDeniedException|(?:is not|isn't) writ[ae]+ble/i,
} as const;

type StorageError = keyof typeof storageErrors;

export function isStorageError(value: unknown): value is StorageError {
  return typeof value === "string" && Object.hasOwn(storageErrors, value);
}

/** All that is kept of a log. */
export interface LoggedError {
  readonly error: StorageError;
  /** Only a path on one of the container's volumes. */
  readonly path?: string;
}

const MAX_LINE_LENGTH = 4096;
const MAX_PATH_LENGTH = 200;
const absolutePath = /(?<![\w./-])\/[\w.][\w./+-]*/g;
/** A script or a source file that says where the message comes from, not what it is about. */
const sourceFile = /\.(?:sh|go|py|js|rb|rs|c|cc|cpp|php)$|^\/(?:usr\/)?(?:local\/)?s?bin\//;
/** A program that goes on after an error did not end of it. */
const nonFatalWords = /\bwarn(?:ing)?\b|\bignor(?:ed|ing)\b/i;

/** Linux gives ENOSPC too when a user has too many inotify watches. */
const inotifyWords = /inotify|watcher|\bwatch(?:es|ing)?\b/i;

function errorOfLine(line: string, tops: readonly string[]): LoggedError | undefined {
  const [error] = Object.entries(storageErrors).find(([, words]) => words.test(line)) ?? [];
  if (!isStorageError(error) || (error === "no-space" ? inotifyWords : nonFatalWords).test(line))
    return undefined;
  const paths = Array.from(withoutSecrets(line).matchAll(absolutePath), ([path]) =>
    posix.normalize(path.replace(/\.+$/, "")),
  );
  const path = paths.findLast((each) => tops.some((top) => `${each}/`.startsWith(top)));
  if (path) return { error, path: path.slice(0, MAX_PATH_LENGTH) };
  return paths.every((each) => sourceFile.test(each)) ? { error } : undefined;
}

/** The last storage error in a log that names a path on a volume, or else the last that names no path. */
export function storageErrorIn(
  log: string,
  { mounts }: Pick<Crash, "mounts">,
): LoggedError | undefined {
  const tops = mounts.map(({ mountPath }) => posix.join("/", mountPath, "/"));
  const found = log
    .split("\n")
    .flatMap((line) => errorOfLine(line.slice(0, MAX_LINE_LENGTH), tops) ?? []);
  return found.findLast(({ path }) => path) ?? found.at(-1);
}

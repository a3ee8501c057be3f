// What is known of each container that keeps crashing on a volume: its log, and how full its volumes are.
import {
  type Crash,
  crashesOf,
  lastExitOf,
  type LoggedError,
  storageErrorIn,
} from "../../model/crashes.ts";
import type { KubeletReading, LogReading, VolumeUsage } from "../../model/dump.ts";
import { describe, idOf, type Key, keyFor, siblingId } from "../../model/keys.ts";
import { kindOf, type Workload } from "../../model/kinds.ts";
import type { Pod, PodVolume } from "../../model/objects.ts";
import { claimNameOf, containersOf, isStorage } from "../../model/storage.ts";
import { index } from "../../model/view.ts";
import { ALL } from "../../rules/indexes.ts";
import {
  joinPath,
  type PathMount,
  mountAt,
  mountsOf,
} from "../../rules/workloads/container-paths.ts";
import { podSpecOf } from "../../rules/workloads/template.ts";
import { type CheckContext, memo } from "../finding.ts";
import { workloadOf } from "../origin.ts";

/** One of the container's mounts of storage. */
export interface CrashMount extends PathMount {
  readonly claim: Key | undefined;
  readonly usage: VolumeUsage | undefined;
}

export interface CrashEvidence extends Crash {
  /** Undefined if nobody asked. */
  readonly log: LogReading | undefined;
  readonly kubelet: KubeletReading | undefined;
  readonly logged: LoggedError | undefined;
  readonly storage: readonly CrashMount[];
  /** The mount that the logged error is about, if that can be told. */
  readonly named: CrashMount | undefined;
}

const crashingPods = index("Pod", (pod) => (pod.status && crashesOf(pod).length > 0 ? [ALL] : []));

/** The users and groups that the pod and each container run as. */
function identities(workload: Workload): string {
  const spec = podSpecOf(workload);
  const contexts = [spec, ...containersOf({ spec })].map((each) => each.securityContext ?? {});
  return JSON.stringify(contexts, ["runAsUser", "runAsGroup", "fsGroup", "supplementalGroups"]);
}

/** A plan replaces no pod for a new user or group alone, but a cluster does. */
function getsNewIdentity(pod: Pod, { view, stored }: CheckContext): boolean {
  const workload = workloadOf(view, pod);
  const before = workload && (stored(kindOf(workload), idOf(workload)) as Workload | undefined);
  return (
    workload !== undefined && before !== undefined && identities(before) !== identities(workload)
  );
}

/**
 * Databases name their files from their data folder. With no path, a lack of space or a read-only file
 * system is taken for that of the container's only volume, unless something else would explain it.
 */
function onlyPossibleMount(
  { error }: LoggedError,
  { container }: Crash,
  storage: readonly CrashMount[],
): CrashMount | undefined {
  const [only] = storage;
  if (
    !only ||
    storage.some(({ volume }) => volume !== only.volume) ||
    error === "permission-denied"
  )
    return undefined;
  if (error === "read-only")
    return container.securityContext?.readOnlyRootFilesystem ? undefined : only;
  return only.usage || only.isReadOnly ? undefined : only;
}

function evidenceOf(crash: Crash, context: CheckContext): CrashEvidence {
  const { pod, container, status } = crash;
  const { logs = [], kubelets = [], usage = [] } = context.readings;
  const usageOf = memo(context, "usage", () => new Map(usage.map((each) => [each.object, each])));
  const withClaim = (mount: PathMount): CrashMount => {
    const name = claimNameOf(pod, mount.volume);
    const claim = name && keyFor("PersistentVolumeClaim", siblingId(pod, name));
    return { ...mount, claim, usage: usageOf.get(claim ?? "") };
  };
  const volumes = new Map(
    (pod.spec.volumes ?? []).map((each): [string, PodVolume] => [each.name, each]),
  );
  const mounts = mountsOf(container, volumes).map(withClaim);
  const log = logs.find((each) => each.pod === idOf(pod) && each.container === container.name);
  // With terminationMessagePolicy FallbackToLogsOnError, the pod's status has the end of the log.
  const { message = "" } = lastExitOf(status) ?? {};
  const logged = log?.error ? { error: log.error, path: log.path } : storageErrorIn(message, crash);
  const byPath = new Map(mounts.map((each) => [each.path, each]));
  const storage = mounts.filter(({ volume }) => isStorage(volume));
  const under = logged?.path
    ? mountAt(byPath, joinPath(logged.path))
    : logged && onlyPossibleMount(logged, crash, storage);
  // The path may lie on a ConfigMap or an emptyDir that is mounted inside the volume.
  const isElsewhere = under !== undefined && !isStorage(under.volume);
  return {
    ...crash,
    log,
    kubelet: kubelets.find(({ node }) => node === pod.spec.nodeName),
    logged: isElsewhere ? undefined : logged,
    storage,
    named: isElsewhere ? undefined : under,
  };
}

/** The crashes of the state's pods that the change leaves as they are. */
export function remainingCrashes(context: CheckContext): CrashEvidence[] {
  return memo(context, "crashes", () =>
    crashingPods(context.view, ALL)
      .filter((pod) => !getsNewIdentity(pod, context))
      .flatMap(crashesOf)
      .map((crash) => evidenceOf(crash, context)),
  );
}

const errorTexts = {
  "no-space": "No space left on device",
  quota: "Disk quota exceeded",
  "read-only": "Read-only file system",
  "permission-denied": "Permission denied",
} as const;

/** `Its log has "Permission denied" for /data/db.` */
export function loggedText({ error, path }: LoggedError): string {
  return `Its log has the error "${errorTexts[error]}"${path ? ` for ${path}` : ", with no full path"}.`;
}

export function crashText({ pod, container }: Crash): string {
  return `the container ${container.name} of ${describe(pod)} keeps crashing`;
}

import { mkdir, realpath } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";
import { InputError, UsageError } from "../../model/errors.ts";
import { annotationOf, withAnnotations, withMetadata } from "../../model/metadata.ts";
import { annotation } from "../../model/names.ts";
import type { Labels, Node } from "../../model/objects.ts";
import { socketPathOf } from "../../csi/grpc/endpoint.ts";
import type { DriverServices } from "../../csi/node.ts";
import { RESERVE_FILE } from "../../csi/driver/name.ts";
import { Reserve } from "../../io/files/reserve.ts";
import { DIRECTORY_MODE } from "../../node/directories.ts";
import { exists, namesIn } from "../../node/files.ts";
import { DiskState } from "../../engine/store/disk.ts";
import { type Machine, machineResources, newNode } from "../../node/machine.ts";
import { classKinds } from "./manifests.ts";
import { describeDriver, stateAnnotation } from "./names.ts";
import { LocalStore } from "./store.ts";

const STATE_FILE = "state.json";
const DRIVER_DIRECTORY = "driver";
/** The parts of a state directory in which volumes are stored or mounted. */
export const VOLUME_DIRECTORIES: readonly string[] = ["pods", "plugins", DRIVER_DIRECTORY];
const driverOwnedKinds = [
  "Pod",
  "PersistentVolumeClaim",
  "PersistentVolume",
  "VolumeSnapshotContent",
] as const;

/** A locked state directory, with its driver. */
export interface OpenState {
  readonly machine: Machine;
  readonly root: string;
  readonly store: LocalStore;
  readonly nodeName: string;
  readonly driver: DriverServices;
  /** Absent for the built-in driver. */
  readonly endpoint?: string;
  save(): Promise<void>;
}

export interface StateOptions {
  readonly stateDir: string;
  readonly driver?: string;
  readonly nodeLabels?: Labels;
}

/** Whether the directory has a state. Without one, pods or volumes in it are not ours to touch. */
export async function hasState(stateDir: string): Promise<boolean> {
  const file = join(stateDir, STATE_FILE);
  // The file is checked last: another process may be creating it, and does so before the folders.
  const nonEmpty = await Promise.all(
    VOLUME_DIRECTORIES.map(async (name) =>
      (await namesIn(join(stateDir, name))).length > 0 ? [name] : [],
    ),
  );
  if (await exists(file)) return true;
  const [name] = nonEmpty.flat();
  if (name === undefined) return false;
  throw new InputError(
    { file },
    `there is no state file, though ${name}/ beside it is not empty`,
    "Nothing was changed. Restore the file from a backup, or choose another --state-dir.",
  );
}

const errorTexts = new Map([
  ["EEXIST", "it is not a folder"],
  ["EACCES", "permission denied; run the command with sudo"],
]);

/** Turns a failed system call on the state directory into advice. */
export function stateDirError(stateDir: string): (error: NodeJS.ErrnoException) => never {
  return (error) => {
    if (error.errno === undefined) throw error;
    const why = errorTexts.get(error.code ?? "") ?? error.message;
    throw new UsageError(`cannot use ${stateDir} as the state directory: ${why}`);
  };
}

function localNode(): Node {
  const name =
    /[a-z\d]([-a-z\d.]{0,61}[a-z\d])?/.exec(hostname().toLowerCase())?.[0] ?? "localhost";
  const node = withAnnotations(newNode(name), { [annotation.controllerAttaches]: "true" });
  return { ...node, status: { allocatable: machineResources() } };
}

/** Whether nothing in the state is a driver's, or waits for one. */
function hasNoDriverObjects(store: LocalStore): boolean {
  return driverOwnedKinds.every((kind) => store.count(kind) === 0);
}

/** Volumes belong to the driver that made them, so a state keeps its driver. Its socket may move. */
function withDriver(store: LocalStore, node: Node, name: string, endpoint?: string): Node {
  const oldName = annotationOf(node, stateAnnotation.driver) ?? name;
  const oldEndpoint = annotationOf(node, stateAnnotation.endpoint);
  if (oldName !== name || !oldEndpoint !== !endpoint) {
    if (!hasNoDriverObjects(store)) {
      throw new UsageError(
        `this state belongs to ${describeDriver(oldName, oldEndpoint)}, not to ${describeDriver(name, endpoint)}`,
        "Leave out --driver, or choose another --state-dir.",
      );
    }
    for (const kind of [...classKinds, "CSINode"] as const) {
      for (const id of store.ids(kind)) store.unload(kind, id);
    }
  }
  return withAnnotations(node, {
    [stateAnnotation.driver]: name,
    [stateAnnotation.endpoint]: endpoint,
  });
}

/** The state shares the built-in driver's reserve, or one might hold the space that the other needs. */
async function reserveIn(root: string, endpoint: string | undefined): Promise<Reserve> {
  const isBuiltIn =
    (await exists(join(root, DRIVER_DIRECTORY))) ||
    (endpoint === undefined && !(await exists(join(root, STATE_FILE))));
  return new Reserve(
    isBuiltIn ? join(root, DRIVER_DIRECTORY, RESERVE_FILE) : join(root, `${STATE_FILE}.reserve`),
  );
}

/** Runs `work` under the state's lock, and saves what it changed. */
export async function withState<T>(
  options: StateOptions,
  machine: Machine,
  work: (state: OpenState) => Promise<T>,
): Promise<T> {
  const given = options.driver === undefined ? undefined : `unix://${socketPathOf(options.driver)}`;
  const root = await mkdir(options.stateDir, { recursive: true, mode: DIRECTORY_MODE })
    .then(() => realpath(options.stateDir))
    .catch(stateDirError(options.stateDir));
  const store = new LocalStore(machine.clock);
  const reserve = await reserveIn(root, given).catch(stateDirError(options.stateDir));
  const disk = await DiskState.open(join(root, STATE_FILE), store, reserve);
  let driver: DriverServices | undefined;
  try {
    if (!store.node && (await hasState(root))) {
      throw new InputError(
        { file: join(root, STATE_FILE) },
        "the state file is damaged (it has no Node)",
      );
    }
    const node = store.node ?? store.insert(localNode());
    const nodeName = node.metadata.name;
    await disk.save();
    const endpoint =
      given ??
      (hasNoDriverObjects(store) ? undefined : annotationOf(node, stateAnnotation.endpoint));
    driver = await (endpoint === undefined
      ? machine.openBuiltIn(join(root, DRIVER_DIRECTORY), nodeName)
      : machine.connect(endpoint));
    const labels = { ...node.metadata.labels, ...options.nodeLabels };
    await store.update(
      withMetadata(withDriver(store, node, driver.controller.info.name, endpoint), { labels }),
    );
    const save = (): Promise<void> => disk.save();
    const result = await work({ machine, root, store, nodeName, driver, endpoint, save });
    await save();
    return result;
  } finally {
    await driver?.close();
    await disk.close();
  }
}

// The five pairs of calls that do something and undo it, in one shape, so that a fault is written once.
import { counted } from "../../model/text.ts";
import {
  nodeOffers,
  nodeService,
  offers,
  type Precondition,
  publishedVolume,
  snapshots,
  volumeWithData,
} from "./check.ts";
import type { Creation } from "./creation.ts";
import type { NodeVolume, NodePath } from "./node-volume.ts";
import { SpecViolation, type DriverCall, type CallSide, type TestCase } from "./test-case.ts";
import { TestSnapshot, TestVolume } from "./volume.ts";

export interface Operation {
  readonly make: DriverCall;
  readonly undo: DriverCall;
  /** Throws unless it was done once, and what was made can be used. */
  requireMade(): Promise<void>;
  requireUndone(): Promise<void>;
}

/** Gives an operation that is not done yet. The one before must have been undone. */
type Operations = () => Promise<Operation>;

export interface CallPair {
  readonly names: Readonly<Record<CallSide, string>>;
  readonly methods: Readonly<Record<CallSide, string>>;
  readonly needs: readonly Precondition[];
  readonly prepare: (test: TestCase) => Promise<Operations>;
}

export interface NodeCallPair extends CallPair {
  /** A volume with data, brought as far as just before these calls. */
  before(test: TestCase): Promise<{ onNode: NodeVolume; nodePath: NodePath; operation: Operation }>;
}

/** Compares a driver's list with the ids that it returned. */
async function listedOperation<T>(
  test: TestCase,
  make: DriverCall,
  creation: Creation<T>,
  list: DriverCall<string[]> | undefined,
): Promise<Operation> {
  const listed = async (): Promise<string[]> => (list ? test.expectOk(list) : []);
  const before = new Set(await listed());
  const undo = creation.remove();
  return {
    make,
    undo,
    async requireMade() {
      creation.requireOneId();
      const extras = (await listed()).filter((id) => !before.has(id) && !creation.ids.has(id));
      if (extras.length === 0) return;
      for (const id of extras) creation.recordUnexpectedId(id);
      throw new SpecViolation(
        `${list?.method} shows ${counted(extras.length, "new id")} that no call returned`,
      );
    },
    async requireUndone() {
      const isGone = (ids: string[]): boolean => !ids.includes(creation.id);
      if (isGone(await test.retryUntil(listed, isGone))) return;
      throw new SpecViolation(`${undo.method} answered OK, but ${list?.method} still shows it`);
    },
  };
}

export const creating: CallPair = {
  names: { make: "create", undo: "delete" },
  methods: { make: "CreateVolume", undo: "DeleteVolume" },
  needs: [],
  prepare: async (test) => async () => {
    const { driver } = test;
    const volume = new TestVolume(test);
    let sizeBytes: bigint | undefined;
    // On a shared back end, others' volumes come and go. Those of another size are not ours.
    const send = async (): Promise<string[]> =>
      (await driver.volumes())
        .filter(({ capacityBytes: bytes }) => !bytes || (sizeBytes ?? bytes) === bytes)
        .map(({ volumeId }) => volumeId);
    const list = driver.offers("LIST_VOLUMES")
      ? { method: "ListVolumes", about: "", send }
      : undefined;
    const operation = await listedOperation(test, volume.create(), volume.creation, list);
    return {
      ...operation,
      requireMade() {
        volume.requireAsAsked();
        sizeBytes = volume.creation.made.capacityBytes || undefined;
        return operation.requireMade();
      },
    };
  },
};

const snapshotting: CallPair = {
  names: { make: "snapshot", undo: "delete-snapshot" },
  methods: { make: "CreateSnapshot", undo: "DeleteSnapshot" },
  needs: [snapshots],
  async prepare(test) {
    const { driver } = test;
    const { volume } = await volumeWithData(test);
    const send = (): Promise<string[]> => driver.snapshotIdsOf(volume.id);
    const list = driver.offers("LIST_SNAPSHOTS")
      ? { method: "ListSnapshots", about: `of ${volume.name}`, send }
      : undefined;
    return async () => {
      const snapshot = new TestSnapshot(volume);
      const operation = await listedOperation(test, snapshot.create, snapshot.creation, list);
      return {
        ...operation,
        requireMade: () => snapshot.ready().then(() => operation.requireMade()),
      };
    };
  },
};

export const attaching: CallPair = {
  names: { make: "attach", undo: "detach" },
  methods: { make: "ControllerPublishVolume", undo: "ControllerUnpublishVolume" },
  needs: [nodeService, offers("PUBLISH_UNPUBLISH_VOLUME")],
  async prepare(test) {
    const onNode = await publishedVolume(test);
    await onNode.tearDown();
    return async () => ({
      make: onNode.volume.attach(),
      undo: onNode.volume.detach(),
      async requireMade() {
        await onNode.mount();
        await onNode.requireContent("once the volume is attached again");
        await onNode.unmount();
      },
      // No call shows an attachment. One that stayed makes a later call fail.
      requireUndone: async () => {},
    });
  },
};

function nodeCallPair(
  pair: Omit<CallPair, "prepare">,
  reach: (onNode: NodeVolume) => Promise<NodePath>,
  use: (onNode: NodeVolume, test: TestCase) => Promise<void>,
): NodeCallPair {
  const before: NodeCallPair["before"] = async (test) => {
    const onNode = await publishedVolume(test);
    const nodePath = await reach(onNode);
    const operation = {
      make: nodePath.make(),
      undo: nodePath.undo,
      requireMade: () => use(onNode, test),
      requireUndone: () => nodePath.requireClear(),
    };
    return { onNode, nodePath, operation };
  };
  const prepare: CallPair["prepare"] = async (test) => {
    const { operation } = await before(test);
    return async () => operation;
  };
  return { ...pair, before, prepare };
}

const staging = nodeCallPair(
  {
    names: { make: "stage", undo: "unstage" },
    methods: { make: "NodeStageVolume", undo: "NodeUnstageVolume" },
    needs: [nodeService, nodeOffers("STAGE_UNSTAGE_VOLUME")],
  },
  (onNode) => onNode.unmount().then(() => onNode.staging),
  async (onNode, test) => {
    await test.expectOk(onNode.target.make(), "after NodeStageVolume answered OK");
    await onNode.requireContent("once the volume is staged again");
    await onNode.undo(onNode.target);
  },
);

const publishing = nodeCallPair(
  {
    names: { make: "publish", undo: "unpublish" },
    methods: { make: "NodePublishVolume", undo: "NodeUnpublishVolume" },
    needs: [nodeService],
  },
  (onNode) => onNode.undo(onNode.target).then(() => onNode.target),
  (onNode) => onNode.requireContent("once the volume is published again"),
);

export const nodeCallPairs: readonly NodeCallPair[] = [staging, publishing];
export const callPairs: readonly CallPair[] = [creating, attaching, ...nodeCallPairs, snapshotting];

export async function make(test: TestCase, operation: Operation, when = ""): Promise<void> {
  await test.expectOk(operation.make, when);
  await operation.requireMade();
}

export async function undo(test: TestCase, operation: Operation, when = ""): Promise<void> {
  await test.expectOk(operation.undo, when);
  await operation.requireUndone();
}

/** Does and undoes a new operation with no fault, which also shows that the data is intact. */
export async function cycle(test: TestCase, next: Operations): Promise<void> {
  const operation = await next();
  await make(test, operation);
  await undo(test, operation);
}

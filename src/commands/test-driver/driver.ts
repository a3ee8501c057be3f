import { UsageError } from "../../model/errors.ts";
import type { CreatedVolume, CsiController, DriverInfo, VolumeCapability } from "../../csi/csi.ts";
import { CsiError } from "../../csi/errors.ts";
import { controllerCalls } from "../../csi/grpc/calls.ts";
import { Channel } from "../../csi/grpc/channel.ts";
import { connectDriver } from "../../csi/grpc/client.ts";
import {
  checkedSnapshot,
  checkedVolume,
  controllerClient,
  nodeClient,
} from "../../csi/grpc/service-clients.ts";
import { socketPathOf } from "../../csi/grpc/endpoint.ts";
import type { CsiNodeService, NodeInfo } from "../../csi/node.ts";
import { redactor } from "./redact.ts";
import type { TestDriverSettings } from "./settings.ts";

async function everyPage<T>(
  page: (startingToken: string) => Promise<{ entries: T[]; nextToken: string }>,
): Promise<T[]> {
  const pages = new Map<string, T[]>();
  for (let token = ""; !pages.has(token); ) {
    const { entries, nextToken } = await page(token);
    pages.set(token, entries);
    token = nextToken;
  }
  return [...pages.values()].flat();
}

async function volumesOn(channel: Channel): Promise<CreatedVolume[]> {
  const entries = await everyPage((startingToken) =>
    channel.call(controllerCalls.listVolumes, { startingToken }),
  );
  return entries.map(checkedVolume);
}

interface NodeDetails extends NodeInfo {
  readonly capabilities: ReadonlySet<string>;
}

/** The driver under test. */
export class DriverUnderTest {
  readonly controller: CsiController;
  readonly node: CsiNodeService;
  readonly settings: TestDriverSettings;
  readonly redact: (text: string) => string;
  /** The ids of the volumes that were there before the run. */
  readonly existingVolumeIds: ReadonlySet<string>;
  /** Undefined if the Node service is not to be called, or is not there. */
  nodeFacts: NodeDetails | undefined;
  /** Set while the driver does not answer, so that no further call waits for it. */
  isUnavailable = false;
  /** These never retry, so that every answer is seen. */
  readonly #control: Channel;
  readonly #local: Channel;

  constructor(
    settings: TestDriverSettings,
    info: DriverInfo,
    existingVolumeIds: ReadonlySet<string>,
  ) {
    this.settings = settings;
    this.existingVolumeIds = existingVolumeIds;
    this.redact = redactor(settings);
    const { endpoint, nodeEndpoint = endpoint } = settings;
    this.#local = new Channel(socketPathOf(nodeEndpoint), { noRetry: true });
    this.#control = new Channel(socketPathOf(endpoint), { noRetry: true });
    this.controller = controllerClient(this.#control, info);
    this.node = nodeClient(this.#local);
  }

  /** Gives the deadline to the call that `start` makes before it first waits. */
  withDeadline<T>(deadlineMs: number | undefined, start: () => Promise<T>): Promise<T> {
    this.#control.timeoutMs = this.#local.timeoutMs = deadlineMs;
    const reply = start();
    this.#control.timeoutMs = this.#local.timeoutMs = undefined;
    return reply;
  }

  offers(capability: string): boolean {
    return this.controller.info.controller.has(capability);
  }

  nodeOffers(capability: string): boolean {
    return this.nodeFacts?.capabilities.has(capability) ?? false;
  }

  volumes(): Promise<CreatedVolume[]> {
    return volumesOn(this.#control);
  }

  async snapshotIdsOf(volumeId: string): Promise<string[]> {
    const secrets = this.settings.secrets.snapshotter;
    const entries = await everyPage((startingToken) =>
      this.#control.call(controllerCalls.listSnapshots, { startingToken, volumeId, secrets }),
    );
    const snapshots = entries.map(checkedSnapshot).filter((each) => each.volumeId === volumeId);
    return snapshots.map(({ snapshotId }) => snapshotId);
  }

  async confirms(volumeId: string, capability: VolumeCapability): Promise<boolean> {
    const request = { volumeId, capabilities: [capability] };
    const reply = await this.#control.call(controllerCalls.validate, request);
    return reply.confirmed !== undefined;
  }

  close(): void {
    this.#control.close();
    this.#local.close();
  }
}

/** Waits until every endpoint is ready. */
export async function waitForDriver(
  settings: TestDriverSettings,
  waitMs: number,
): Promise<DriverInfo> {
  const infoAt = async (endpoint: string): Promise<DriverInfo> => {
    const driver = await connectDriver(endpoint, { waitMs });
    await driver.close();
    return driver.controller.info;
  };
  const info = await infoAt(settings.endpoint);
  const { name } = settings.nodeEndpoint ? await infoAt(settings.nodeEndpoint) : info;
  if (name === info.name) return info;
  throw new UsageError(`the two endpoints serve different drivers, ${info.name} and ${name}`);
}

/** For the calls before the checks, which do retry while the driver is busy. */
async function withChannel<T>(endpoint: string, use: (channel: Channel) => Promise<T>): Promise<T> {
  const channel = new Channel(socketPathOf(endpoint));
  return use(channel).finally(() => channel.close());
}

/** A list that fails is reported by the first check. */
async function volumeIdsOn(channel: Channel): Promise<string[]> {
  try {
    return (await volumesOn(channel)).map(({ volumeId }) => volumeId);
  } catch (error) {
    if (error instanceof CsiError) return [];
    throw error;
  }
}

async function nodeFactsOn(channel: Channel): Promise<NodeDetails | undefined> {
  const node = nodeClient(channel);
  try {
    return { ...(await node.info()), capabilities: await node.capabilities() };
  } catch (error) {
    if (error instanceof CsiError && error.code === "UNIMPLEMENTED") return undefined;
    throw error;
  }
}

const START_WAIT_MS = 10_000;

export async function connectToDriver(settings: TestDriverSettings): Promise<DriverUnderTest> {
  const { endpoint, nodeEndpoint = endpoint, callsNode } = settings;
  try {
    const info = await waitForDriver(settings, Math.min(START_WAIT_MS, settings.timeoutMs));
    if (!info.controller.has("CREATE_DELETE_VOLUME")) {
      throw new UsageError(
        `${info.name} does not offer CREATE_DELETE_VOLUME, and only volumes that the test made are touched`,
        "If its Controller service has a socket of its own, give that one, and this one as --node-endpoint.",
      );
    }
    const nodeFacts = callsNode ? await withChannel(nodeEndpoint, nodeFactsOn) : undefined;
    const existingVolumeIds = info.controller.has("LIST_VOLUMES")
      ? await withChannel(endpoint, volumeIdsOn)
      : [];
    const driver = new DriverUnderTest(settings, info, new Set(existingVolumeIds));
    driver.nodeFacts = nodeFacts;
    return driver;
  } catch (error) {
    throw error instanceof CsiError ? new UsageError(redactor(settings)(error.message)) : error;
  }
}

import { NodeVolume } from "./node-volume.ts";
import type { DriverUnderTest } from "./driver.ts";
import type { TestCase } from "./test-case.ts";
import { TestVolume } from "./volume.ts";

/** Says what is lacking for a check to run, if anything. */
export type Precondition = (driver: DriverUnderTest) => string | undefined;

export interface DriverCheck {
  readonly name: string;
  /** What a correct driver does. */
  readonly title: string;
  readonly needs: readonly Precondition[];
  /** Throws `SpecViolation` or `Inconclusive`. */
  run(test: TestCase): Promise<void>;
}

export const nodeService: Precondition = ({ nodeFacts, settings }) => {
  if (nodeFacts) return undefined;
  return settings.callsNode
    ? "there is no Node service; see --node-endpoint"
    : "--no-node was given";
};

export function offers(capability: string): Precondition {
  return (driver) =>
    driver.offers(capability) ? undefined : `the driver does not offer ${capability}`;
}

export function nodeOffers(capability: string): Precondition {
  return (driver) =>
    driver.nodeOffers(capability) ? undefined : `the node does not offer ${capability}`;
}

export const snapshots: Precondition = offers("CREATE_DELETE_SNAPSHOT");

/** A new volume that is published and holds data. */
export async function publishedVolume(test: TestCase): Promise<NodeVolume> {
  return new NodeVolume(await new TestVolume(test).provision()).setUp();
}

interface VolumeWithData {
  readonly volume: TestVolume;
  /** Undefined with no Node service, because only that can write data. */
  readonly content?: Buffer;
}

/** A new volume that holds data and is not in use. */
export async function volumeWithData(test: TestCase): Promise<VolumeWithData> {
  if (!test.driver.nodeFacts) return { volume: await new TestVolume(test).provision() };
  const onNode = await publishedVolume(test);
  await onNode.tearDown();
  return onNode;
}

/** Mounts a volume that is not in use, to see that it holds the data. */
export async function requireData(
  { volume, content }: VolumeWithData,
  when: string,
): Promise<void> {
  if (!content) return;
  const onNode = await new NodeVolume(volume, content).setUp();
  await onNode.requireContent(when);
  await onNode.tearDown();
}

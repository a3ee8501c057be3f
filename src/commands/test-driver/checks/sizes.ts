import {
  type DriverCheck,
  nodeService,
  offers,
  type Precondition,
  publishedVolume,
  snapshots,
  volumeWithData,
} from "../check.ts";
import { fileSystemBytes, ownFileSystemBytes, hasAtLeast } from "../content.ts";
import { NodeVolume } from "../node-volume.ts";
import { SpecViolation, type DriverCall } from "../test-case.ts";
import { TestSnapshot, TestVolume } from "../volume.ts";

/** Says whether a published volume has grown to a size, as a pod would see it. */
type GrowthCheck = (grown: NodeVolume, sizeBytes: bigint) => Promise<boolean>;

async function growthCheckOf({ target, volume }: NodeVolume): Promise<GrowthCheck> {
  if (target.isBlock) return (grown, sizeBytes) => hasAtLeast(grown.target.path, sizeBytes);
  const oldBytes = await ownFileSystemBytes(target.path, volume.sizeBytes);
  if (oldBytes === undefined) return async () => true;
  // A file system keeps some of the growth for itself, but not half.
  return async (grown, sizeBytes) =>
    2n * ((await fileSystemBytes(grown.target.path)) - oldBytes) >= sizeBytes - volume.sizeBytes;
}

function nodeExpansion(onNode: NodeVolume, requiredBytes: bigint): DriverCall<bigint> {
  const { capability, volume } = onNode;
  const { driver } = volume.test;
  const secrets = driver.settings.secrets["node-expand"];
  return {
    method: "NodeExpandVolume",
    about: `${volume.name} to ${requiredBytes} bytes`,
    send: () => driver.node.expand({ ...onNode.published(), requiredBytes, capability, secrets }),
  };
}

/** FAILED_PRECONDITION asks for the volume to be out of use first. Resolves to whether the node has a part. */
async function expandInController(onNode: NodeVolume, sizeBytes: bigint): Promise<boolean> {
  const { test } = onNode.volume;
  const call = onNode.volume.expand(sizeBytes);
  const isOnline = !test.driver.controller.info.plugin.has("OFFLINE");
  const answer = isOnline
    ? await test.expectCodes(call, ["OK", "FAILED_PRECONDITION"], "for a volume in use")
    : undefined;
  const offline = async (): ReturnType<typeof call.send> => {
    await onNode.tearDown();
    const reply = await test.expectOk(call);
    await onNode.setUp();
    return reply;
  };
  const reply = answer?.code === "OK" ? answer.value : await offline();
  if (reply.capacityBytes >= sizeBytes) return reply.needsNodeExpansion;
  throw new SpecViolation(
    `${call.method} gave ${reply.capacityBytes} bytes when ${sizeBytes} were required`,
  );
}

async function expandOnNode(onNode: NodeVolume, sizeBytes: bigint): Promise<void> {
  const { test } = onNode.volume;
  const call = nodeExpansion(onNode, sizeBytes);
  const { code } = await test.expectCodes(
    call,
    ["OK", "FAILED_PRECONDITION"],
    "for a volume in use",
  );
  if (code === "OK") return;
  await onNode.unmount();
  await onNode.mount();
  await test.expectOk(call, "after the volume was mounted again");
}

const expands: Precondition = (driver) =>
  driver.nodeOffers("EXPAND_VOLUME") ? undefined : offers("EXPAND_VOLUME")(driver);

const expand: DriverCheck = {
  name: "expand",
  title: "a volume grows and keeps its data",
  needs: [nodeService, expands],
  async run(test) {
    const { driver } = test;
    const onNode = await publishedVolume(test);
    const hasGrown = await growthCheckOf(onNode);
    const sizeBytes = 2n * onNode.volume.sizeBytes;
    const needsNode =
      !driver.offers("EXPAND_VOLUME") || (await expandInController(onNode, sizeBytes));
    if (needsNode && driver.nodeOffers("EXPAND_VOLUME")) await expandOnNode(onNode, sizeBytes);
    await onNode.requireContent("after the expansion");
    if (await hasGrown(onNode, sizeBytes)) return;
    throw new SpecViolation("the expansion answered OK, but a pod would not see the new size");
  },
};

const expandReached: DriverCheck = {
  name: "expand-reached",
  title: "expansion to a size already reached is OK",
  needs: [expands],
  async run(test) {
    const { driver } = test;
    const { volume, content } = await volumeWithData(test);
    const when = "for a size that the volume already has";
    const sizes = driver.offers("EXPAND_VOLUME") ? [volume.sizeBytes, volume.sizeBytes / 2n] : [];
    for (const sizeBytes of sizes) {
      const { capacityBytes } = await test.expectOk(volume.expand(sizeBytes), when, "SHOULD");
      if (capacityBytes >= volume.sizeBytes) continue;
      throw new SpecViolation(
        `ControllerExpandVolume says that the volume shrank to ${capacityBytes} bytes`,
        "SHOULD",
      );
    }
    if (!content) return;
    const onNode = await new NodeVolume(volume, content).setUp();
    if (driver.nodeOffers("EXPAND_VOLUME")) {
      await test.expectOk(nodeExpansion(onNode, volume.sizeBytes), when, "SHOULD");
    }
    await onNode.requireContent("after an expansion that had nothing to do");
  },
};

const restoreLarger: DriverCheck = {
  name: "restore-larger",
  title: "a snapshot restored into a larger volume has the data and the full size",
  needs: [nodeService, snapshots],
  async run(test) {
    const original = await publishedVolume(test);
    const hasGrown = await growthCheckOf(original);
    await original.tearDown();
    const requiredBytes = 2n * original.volume.sizeBytes;
    const source = await new TestSnapshot(original.volume).ready();
    const volume = new TestVolume(test, { source, requiredBytes });
    const when = "for a volume larger than its snapshot";
    const { code } = await test.expectCodes(
      volume.create({}, "twice the size"),
      ["OK", "OUT_OF_RANGE"],
      when,
    );
    if (code !== "OK") return;
    volume.requireAsAsked();
    const restored = await new NodeVolume(volume, original.content).setUp();
    await restored.requireContent("in the larger volume");
    if (await hasGrown(restored, requiredBytes)) return;
    throw new SpecViolation("a pod would not see the full size of the larger volume");
  },
};

export const sizes: readonly DriverCheck[] = [expand, expandReached, restoreLarger];

// Node calls that fail, or were never made, and what the kubelet does next.
import { open, rmdir } from "node:fs/promises";
import { type DriverCheck, nodeService, volumeWithData } from "../check.ts";
import { dataFile } from "../content.ts";
import { NodeVolume, type NodePath } from "../node-volume.ts";
import { make, type NodeCallPair, nodeCallPairs, undo } from "../call-pairs.ts";
import { type DriverCall, Inconclusive, type TestCase } from "../test-case.ts";
import { TestVolume } from "../volume.ts";

function neverMade({ names, methods, needs }: NodeCallPair): DriverCheck {
  return {
    name: `undo-unmade-${names.make}`,
    title: `${methods.undo} is OK although ${methods.make} was never called`,
    needs,
    async run(test) {
      const onNode = new NodeVolume(await new TestVolume(test).provision());
      await onNode.attach();
      if (names.make === "publish") await onNode.stage();
      const nodePath = names.make === "publish" ? onNode.target : onNode.staging;
      await test.expectOk(nodePath.undo, `for a path that ${methods.make} never had`);
      await nodePath.requireClear();
    },
  };
}

/** Ways to make the call fail that harm nothing. A driver may accept any of them. */
async function* failingCalls(
  onNode: NodeVolume,
  nodePath: NodePath,
): AsyncIterable<[NodePath, DriverCall]> {
  const { capability } = onNode;
  if (capability.mount) {
    const mount = { ...capability.mount, mountFlags: ["stowage-no-such-option"] };
    yield [
      nodePath,
      nodePath.make({ capability: { ...capability, mount } }, "an unknown mount option"),
    ];
  }
  const lost = nodePath === onNode.staging ? nodePath : onNode.targetAt("missing/target");
  if (lost === nodePath) await rmdir(nodePath.path).catch(() => {});
  yield [lost, lost.make({}, "in a folder that is missing")];
}

function failedThenUndone(pair: NodeCallPair): DriverCheck {
  const { names, methods, needs } = pair;
  return {
    name: `undo-failed-${names.make}`,
    title: `${methods.make} fails, then is undone`,
    needs,
    async run(test) {
      const { onNode, nodePath, operation } = await pair.before(test);
      let hasFailed = false;
      for await (const [at, call] of failingCalls(onNode, nodePath)) {
        hasFailed = (await test.send(call)).code !== "OK" || hasFailed;
        await test.expectOk(at.undo, `after ${methods.make} failed`);
        await at.requireClear();
      }
      await onNode.attach();
      await make(test, operation, "after one that failed was undone");
      if (!hasFailed) throw new Inconclusive(`${methods.make} could not be made to fail`);
    },
  };
}

/** Makes the call while the path is open, as by a process that outlived its container. */
async function failsWhileBusy(
  test: TestCase,
  onNode: NodeVolume,
  nodePath: NodePath,
): Promise<boolean> {
  const handle = await open(nodePath === onNode.staging ? nodePath.path : dataFile(nodePath));
  try {
    return (await test.send(nodePath.undo)).code !== "OK";
  } finally {
    await handle.close();
  }
}

function busy(pair: NodeCallPair): DriverCheck {
  const { names, methods, needs } = pair;
  return {
    name: `busy-${names.undo}`,
    title: `${methods.undo} fails on a busy mount, then is repeated or the volume is wanted again`,
    needs,
    async run(test) {
      const { onNode, nodePath, operation } = await pair.before(test);
      const when = `after ${methods.undo} met a busy mount`;
      await make(test, operation);
      const hasFailed = await failsWhileBusy(test, onNode, nodePath);
      await undo(test, operation, when);
      await make(test, operation);
      await failsWhileBusy(test, onNode, nodePath);
      await test.expectOk(operation.make, when, "SHOULD");
      await operation.requireMade();
      await undo(test, operation);
      if (!hasFailed)
        throw new Inconclusive(`${methods.undo} does not fail while the path is open`);
    },
  };
}

const deletedVolume: DriverCheck = {
  name: "undo-deleted-volume",
  title: "a volume that has been deleted can still be unpublished and unstaged",
  needs: [nodeService],
  async run(test) {
    const onNode = new NodeVolume((await volumeWithData(test)).volume);
    await test.expectOk(onNode.volume.creation.remove());
    for (const nodePath of onNode.stages ? [onNode.target, onNode.staging] : [onNode.target]) {
      await test.expectCodes(nodePath.undo, ["OK", "NOT_FOUND"], "for a volume that is gone");
    }
  },
};

export const failures: readonly DriverCheck[] = [
  ...nodeCallPairs.map(neverMade),
  ...nodeCallPairs.map(failedThenUndone),
  deletedVolume,
  ...nodeCallPairs.map(busy),
];

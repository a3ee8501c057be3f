// Calls that meet a volume which is already in some other use.
import {
  type DriverCheck,
  nodeOffers,
  nodeService,
  type Precondition,
  publishedVolume,
  requireData,
  snapshots,
  volumeWithData,
} from "../check.ts";
import type { NodeVolume, NodePath } from "../node-volume.ts";
import { attaching } from "../call-pairs.ts";
import { SpecViolation, Inconclusive } from "../test-case.ts";
import { otherAccessType, TestSnapshot, TestVolume } from "../volume.ts";

function otherCapability(
  name: string,
  needs: Precondition[],
  pathOf: (onNode: NodeVolume) => NodePath,
): DriverCheck {
  return {
    name: `same-${name}-capability`,
    title: `the same ${name} path with an incompatible capability is refused`,
    needs: [nodeService, ...needs],
    async run(test) {
      const onNode = await publishedVolume(test);
      const capability = otherAccessType(onNode.capability);
      const call = pathOf(onNode).make({ capability }, "the other access type");
      // The volume was not created for that use either, which is a reason of its own to refuse.
      const codes = ["ALREADY_EXISTS", "FAILED_PRECONDITION", "INVALID_ARGUMENT"] as const;
      await test.expectCodes(call, codes, "for a path that is in use with the other access type");
      await onNode.requireContent("after a call that was refused");
    },
  };
}

const otherReadOnly: DriverCheck = {
  name: "same-target-read-only",
  title: "the same target path with another readonly is ALREADY_EXISTS",
  needs: [nodeService],
  async run(test) {
    const onNode = await publishedVolume(test);
    const call = onNode.target.make({ readOnly: true }, "read-only");
    await test.expectCodes(
      call,
      ["ALREADY_EXISTS"],
      "for read-only at a path that is published writable",
    );
    await onNode.requireContent("after a call that was refused");
  },
};

const secondTarget: DriverCheck = {
  name: "second-target",
  title: "two pods on one node share a volume",
  needs: [
    nodeService,
    ({ settings }) =>
      settings.accessMode === "ReadWriteOncePod" ? "the volume is for one pod" : undefined,
  ],
  async run(test) {
    const onNode = await publishedVolume(test);
    const second = onNode.targetAt("second-target");
    const mayRefuse = onNode.capability.accessMode === "SINGLE_NODE_WRITER";
    const codes = mayRefuse ? (["OK", "FAILED_PRECONDITION"] as const) : (["OK"] as const);
    const { code } = await test.expectCodes(
      second.make(),
      codes,
      "for a second target path",
      "SHOULD",
    );
    if (code !== "OK") return;
    await onNode.undo(onNode.target);
    await onNode.requireContent("at the second target once the first is unpublished", second);
  },
};

const singleNode: Precondition = ({ settings }) =>
  settings.accessMode === "ReadWriteMany" ? "the volume is for many nodes" : undefined;

const secondNode: DriverCheck = {
  name: "second-node",
  title: "a single-node volume is not attached to a second node",
  needs: [...attaching.needs, singleNode],
  async run(test) {
    const { secondNodeId } = test.driver.settings;
    const volume = await new TestVolume(test).provision();
    await test.expectOk(volume.attach());
    const call = volume.attach(secondNodeId ?? test.suite.newName());
    const { code } = await test.sendUntilFinal(call);
    if (code === "FAILED_PRECONDITION") return;
    if (code !== "OK" && !secondNodeId) {
      throw new Inconclusive(`a made-up node gets ${code}; name a real one with --second-node-id`);
    }
    const when = "for a single-node volume that another node has";
    throw new SpecViolation(`${call.method} answered ${code}, not FAILED_PRECONDITION, ${when}`);
  },
};

const missingNode: DriverCheck = {
  name: "detach-vanished-node",
  title: "detaching from a node that is gone is OK",
  needs: attaching.needs,
  async run(test) {
    const volume = await new TestVolume(test).provision();
    await test.expectOk(
      volume.detach(test.suite.newName()),
      "for a node that does not exist",
      "SHOULD",
    );
  },
};

const deletedVolume: DriverCheck = {
  name: "detach-vanished-volume",
  title: "detaching a volume that is gone is OK",
  needs: attaching.needs,
  async run(test) {
    const volume = await new TestVolume(test).provision();
    await test.expectOk(volume.creation.remove());
    await test.expectOk(volume.detach(), "for a volume that has been deleted", "SHOULD");
  },
};

const withSnapshots: DriverCheck = {
  name: "delete-with-snapshot",
  title: "deleting a volume leaves its snapshot usable, or is refused and leaves the volume",
  needs: [snapshots],
  async run(test) {
    const { volume, content } = await volumeWithData(test);
    const source = await new TestSnapshot(volume).ready();
    const codes = ["OK", "FAILED_PRECONDITION"] as const;
    const { code } = await test.expectCodes(
      volume.creation.remove(),
      codes,
      "for a volume with a snapshot",
    );
    if (code !== "OK") return requireData({ volume, content }, "after DeleteVolume was refused");
    const restored = new TestVolume(test, { source, requiredBytes: volume.sizeBytes });
    await test.expectOk(restored.create(), "for a snapshot whose volume was deleted");
    return requireData({ volume: restored, content }, "in a snapshot whose volume was deleted");
  },
};

export const conflicts: readonly DriverCheck[] = [
  otherCapability("staging", [nodeOffers("STAGE_UNSTAGE_VOLUME")], ({ staging }) => staging),
  otherCapability("target", [], ({ target }) => target),
  otherReadOnly,
  secondTarget,
  secondNode,
  missingNode,
  deletedVolume,
  withSnapshots,
];

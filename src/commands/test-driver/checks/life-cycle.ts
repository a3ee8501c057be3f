// The life cycle with no faults, as far as the driver's capabilities go.
import { randomBytes } from "node:crypto";
import type { ContentSource } from "../../../csi/csi.ts";
import {
  type DriverCheck,
  nodeOffers,
  nodeService,
  offers,
  type Precondition,
  publishedVolume,
  requireData,
  snapshots,
  volumeWithData,
} from "../check.ts";
import { CONTENT_BYTES, writeContent } from "../content.ts";
import { creating, cycle } from "../call-pairs.ts";
import { SpecViolation } from "../test-case.ts";
import { TestSnapshot, TestVolume } from "../volume.ts";

/** If this fails, so would every other check. */
export const provision: DriverCheck = {
  name: "provision",
  title: "a volume is created and deleted",
  needs: [],
  run: async (test) => cycle(test, await creating.prepare(test)),
};

/** If this fails, so would every check that mounts. */
export const mount: DriverCheck = {
  name: "mount",
  title: "data outlives unpublishing, unstaging and detaching",
  needs: [nodeService],
  run: async (test) => requireData(await volumeWithData(test), "once the volume is mounted again"),
};

const readOnly: DriverCheck = {
  name: "read-only",
  title: "a volume that is published read-only cannot be changed",
  needs: [nodeService],
  async run(test) {
    const onNode = await publishedVolume(test);
    await onNode.undo(onNode.target);
    await test.expectOk(onNode.target.make({ readOnly: true }, "read-only"));
    await onNode.requireContent("in a read-only mount");
    await writeContent(onNode.target, randomBytes(CONTENT_BYTES)).catch(() => {});
    await onNode.undo(onNode.target);
    await test.expectOk(onNode.target.make());
    await onNode.requireContent("after a write through a read-only mount");
  },
};

const stats: DriverCheck = {
  name: "stats",
  title: "a published volume reports its size",
  needs: [nodeService, nodeOffers("GET_VOLUME_STATS")],
  async run(test) {
    const onNode = await publishedVolume(test);
    const { bytes } = await test.expectOk({
      method: "NodeGetVolumeStats",
      about: onNode.volume.name,
      send: () => test.driver.node.stats(onNode.published()),
    });
    if (bytes && bytes.total > 0n && bytes.used >= 0n && bytes.available >= 0n) return;
    throw new SpecViolation(
      "NodeGetVolumeStats gave no size in bytes, or a negative amount",
      "SHOULD",
    );
  },
};

function copying(
  name: string,
  need: Precondition,
  sourceOf: (volume: TestVolume) => Promise<ContentSource>,
): DriverCheck {
  return {
    name,
    title: `a volume made from a ${name} holds the data`,
    needs: [need],
    async run(test) {
      const { volume, content } = await volumeWithData(test);
      const fields = { source: await sourceOf(volume), requiredBytes: volume.sizeBytes };
      const copy = await new TestVolume(test, fields).provision();
      await requireData({ volume: copy, content }, `in a volume made from a ${name}`);
    },
  };
}

const modify: DriverCheck = {
  name: "modify",
  title: "a volume takes the parameters of a VolumeAttributesClass",
  needs: [
    offers("MODIFY_VOLUME"),
    ({ settings }) =>
      settings.mutableParameters ? undefined : "no VolumeAttributesClass was given",
  ],
  async run(test) {
    const { controller, settings } = test.driver;
    const { mutableParameters = {}, secrets } = settings;
    const original = await volumeWithData(test);
    const { id: volumeId, name: about } = original.volume;
    const request = { volumeId, mutableParameters, secrets: secrets["controller-modify"] };
    const call = {
      method: "ControllerModifyVolume",
      about,
      send: () => controller.modify(request),
    };
    await test.expectOk(call);
    await test.expectOk(call, "when it is repeated");
    await requireData(original, "after ControllerModifyVolume");
  },
};

export const lifeCycle: readonly DriverCheck[] = [
  readOnly,
  stats,
  copying("snapshot", snapshots, (volume) => new TestSnapshot(volume).ready()),
  {
    ...copying("clone", offers("CLONE_VOLUME"), async ({ id }) => ({ volumeId: id })),
    title: "a clone holds the data",
  },
  modify,
];

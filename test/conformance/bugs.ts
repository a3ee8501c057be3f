// For each check, drivers that have just the bug that it is there to find.
import { truncateSync } from "node:fs";
import { faultBugs } from "./fault-bugs.ts";
import {
  type Row,
  failsIf,
  ignoresDifference,
  lenient,
  losesData,
  rawBlock,
  renamed,
} from "./flaws.ts";

export const bugs: Row[] = [
  [
    "provision",
    "makes too small a volume",
    "failed",
    /made 1024 bytes when/,
    () => ({ CreateVolume: ({ sound }) => sound({ range: { requiredBytes: 1024n } }) }),
  ],
  [
    "provision",
    "does not delete",
    "failed",
    /DeleteVolume answered OK, but ListVolumes still shows it/,
    () => ({ DeleteVolume() {} }),
  ],
  [
    "mount",
    "formats at every stage",
    "failed",
    /data is gone once the volume is mounted again/,
    () => losesData("NodeStageVolume"),
  ],
  [
    "mount",
    "leaves the target path",
    "failed",
    /target path still exists/,
    () => ({ NodeUnpublishVolume() {} }),
  ],
  [
    "mount",
    "publishes nothing",
    "failed",
    /cannot write to the target path/,
    () => ({ NodePublishVolume() {} }),
  ],
  [
    "read-only",
    "ignores readonly",
    "failed",
    /differs after a write through a read-only/,
    () => ({ NodePublishVolume: ({ sound }) => sound({ readOnly: false }) }),
  ],
  ["stats", "reports nothing", "warned", /no size/, () => ({ NodeGetVolumeStats() {} })],
  [
    "snapshot",
    "restores an empty volume",
    "failed",
    /data is gone in a volume made from a snapshot/,
    () => losesData("CreateVolume", ({ request }) => request.source),
  ],
  [
    "clone",
    "clones an empty volume",
    "failed",
    /data is gone in a volume made from a clone/,
    () => losesData("CreateVolume", ({ request }) => request.source),
  ],
  [
    "clone",
    "leaves the source out of its reply",
    "failed",
    /content_source/,
    () => ({
      CreateVolume: async ({ sound }) => ({ ...(await sound()), source: undefined }),
    }),
  ],
  [
    "modify",
    "loses the data",
    "failed",
    /data is gone after ControllerModifyVolume/,
    () => losesData("ControllerModifyVolume"),
  ],
  [
    "expand",
    "does not grow",
    "failed",
    /bytes when \d+ were required/,
    () => ({ ControllerExpandVolume: ({ sound }) => sound({ range: { requiredBytes: 1n } }) }),
  ],
  [
    "expand",
    "makes a new file system",
    "failed",
    /data is gone after the expansion/,
    () => losesData("NodeExpandVolume"),
  ],
  [
    "expand",
    "does not tell the device of its new size",
    "failed",
    /a pod would not see the new size/,
    () => ({ NodeExpandVolume() {} }),
    rawBlock,
  ],
  [
    "expand",
    "does not ask for the node's part",
    "failed",
    /a pod would not see the new size/,
    () => ({
      ControllerExpandVolume: async ({ sound }) => ({
        ...(await sound()),
        needsNodeExpansion: false,
      }),
    }),
    rawBlock,
  ],
  [
    "restore-larger",
    "claims the new size for a device of the old",
    "failed",
    /a pod would not see the full size/,
    () => ({
      async CreateVolume({ sound, toy }) {
        const volume = await sound();
        truncateSync(toy.disk(volume.volumeId), Number(rawBlock.sizeBytes));
        return volume;
      },
    }),
    rawBlock,
  ],
  [
    "restore-larger",
    "makes an empty volume",
    "failed",
    /data is gone in the larger volume/,
    () => losesData("CreateVolume", ({ request }) => request.source),
  ],
  [
    "expand-reached",
    "shrinks",
    "warned",
    /says that the volume shrank/,
    () => ({
      ControllerExpandVolume: ({ request }) => ({ capacityBytes: request.range.requiredBytes }),
    }),
  ],
  [
    "expand-reached",
    "refuses on the node",
    "warned",
    /NodeExpandVolume answered OUT_OF_RANGE, not OK/,
    () => failsIf("NodeExpandVolume", "OUT_OF_RANGE", () => true),
  ],
  [
    "expand-reached",
    "refuses",
    "warned",
    /OUT_OF_RANGE, not OK/,
    () =>
      failsIf(
        "ControllerExpandVolume",
        "OUT_OF_RANGE",
        ({ toy, request }) =>
          request.range.requiredBytes <= toy.volume(request.volumeId).capacityBytes,
      ),
  ],
  [
    "restore-larger",
    "keeps the snapshot's size",
    "failed",
    /made 1073741824 bytes when 2147483648/,
    () => ({ CreateVolume: ({ sound }) => sound({ range: { requiredBytes: 2n ** 30n } }) }),
  ],
  ...["larger", "parameters", "source", "topology"].map(
    (what): Row => [
      `same-name-${what}`,
      "looks at the name alone",
      "failed",
      /answered OK, not ALREADY_EXISTS/,
      ignoresDifference,
    ],
  ),
  [
    "same-name-capabilities",
    "looks at the name alone",
    "failed",
    /capability that the volume does not have/,
    ignoresDifference,
  ],
  [
    "same-name-capabilities",
    "makes a second volume",
    "failed",
    /given 2 volume ids/,
    () => lenient("CreateVolume", renamed),
  ],
  [
    "same-name-parameters",
    "makes a second volume for a made-up parameter",
    "failed",
    /given 2 volume ids/,
    () => lenient("CreateVolume", renamed),
    { conflictingParameters: undefined },
  ],
  [
    "same-name-fitting",
    "wants the very same size",
    "failed",
    /ALREADY_EXISTS, not OK/,
    () => failsIf("CreateVolume", "ALREADY_EXISTS", ({ request }) => request.range.limitBytes > 0n),
  ],
  [
    "same-staging-capability",
    "looks at the path alone",
    "failed",
    /NodeStageVolume answered OK/,
    () => lenient("NodeStageVolume"),
  ],
  [
    "same-target-capability",
    "looks at the path alone",
    "failed",
    /NodePublishVolume answered OK/,
    () => lenient("NodePublishVolume"),
  ],
  [
    "same-target-read-only",
    "looks at the path alone",
    "failed",
    /OK, not ALREADY_EXISTS/,
    () => lenient("NodePublishVolume"),
  ],
  [
    "second-target",
    "serves one pod",
    "warned",
    /FAILED_PRECONDITION, not OK/,
    () => failsIf("NodePublishVolume", "FAILED_PRECONDITION", ({ toy }) => toy.uses.size > 1),
  ],
  [
    "second-node",
    "attaches anywhere",
    "failed",
    /OK, not FAILED_PRECONDITION/,
    () => lenient("ControllerPublishVolume"),
  ],
  [
    "detach-vanished-node",
    "needs the node",
    "warned",
    /NOT_FOUND, not OK/,
    () =>
      failsIf(
        "ControllerUnpublishVolume",
        "NOT_FOUND",
        ({ request }) => request.nodeId !== "node-1",
      ),
  ],
  [
    "detach-vanished-volume",
    "needs the volume",
    "warned",
    /NOT_FOUND, not OK/,
    () =>
      failsIf(
        "ControllerUnpublishVolume",
        "NOT_FOUND",
        ({ toy, request }) => !toy.volumes.has(request.volumeId),
      ),
  ],
  [
    "delete-with-snapshot",
    "deletes the snapshots too",
    "failed",
    /NOT_FOUND, not OK, for a snapshot whose/,
    () => ({ DeleteVolume: ({ toy, sound }) => (toy.snapshots.clear(), sound()) }),
  ],
  [
    "delete-with-snapshot",
    "refuses after it has wiped the volume",
    "failed",
    /data is gone after DeleteVolume was refused/,
    () =>
      failsIf(
        "DeleteVolume",
        "FAILED_PRECONDITION",
        ({ toy, request }) => toy.snapshots.size > 0 && !toy.wipe(request.volumeId),
      ),
  ],
  ...faultBugs,
];

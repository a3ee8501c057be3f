// Bugs that show only when calls repeat, overlap, fail, are cut off or meet a restart.
import * as fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import {
  type Row,
  SLOW_MS,
  endsLate,
  failsIf,
  forgetful,
  forgetsName,
  internal,
  pathOf,
  racy,
  refusesAfter,
  refusesRepeat,
  renamed,
  whenCut,
} from "./flaws.ts";
import { isOpen, refuse } from "./toy-driver.ts";

const pairs = [
  ["create", "CreateVolume", "delete", "DeleteVolume"],
  ["attach", "ControllerPublishVolume", "detach", "ControllerUnpublishVolume"],
  ["stage", "NodeStageVolume", "unstage", "NodeUnstageVolume"],
  ["publish", "NodePublishVolume", "unpublish", "NodeUnpublishVolume"],
  ["snapshot", "CreateSnapshot", "delete-snapshot", "DeleteSnapshot"],
];
const calls = pairs.flatMap(([make, makes, undo, undoes]) => [
  [make, makes],
  [undo, undoes],
]);
const nodePairs = pairs.slice(2, 4);

export const faultBugs: Row[] = [
  ...pairs.flatMap(([make, makes, , undoes]) =>
    [makes, undoes].map(
      (method): Row => [
        `repeat-${make}`,
        `refuses a second ${method}`,
        "failed",
        new RegExp(`${method} answered INTERNAL`),
        () => refusesRepeat(method),
      ],
    ),
  ),
  [
    "repeat-create",
    "makes a volume for each call",
    "failed",
    /given 2 volume ids/,
    () => forgetsName("CreateVolume", () => true),
  ],

  ...calls.map(
    ([name, method]): Row => [
      `overlap-${name}`,
      "fails the second of two",
      "warned",
      /INTERNAL, not OK or ABORTED/,
      () => racy(method, internal),
    ],
  ),
  [
    "overlap-create",
    "drops out when two overlap",
    "warned",
    /UNAVAILABLE, not OK or ABORTED/,
    () => racy("CreateVolume", () => refuse("UNAVAILABLE")),
  ],
  [
    "overlap-stage",
    "keeps the lock of a call that it aborted",
    "failed",
    /ABORTED, not OK, after two had overlapped/,
    () => {
      let isLocked = false;
      const abort = () => ((isLocked = true), refuse("ABORTED"));
      const { NodeStageVolume } = racy("NodeStageVolume", abort);
      return { NodeStageVolume: (call) => (isLocked ? abort() : NodeStageVolume(call)) };
    },
  ],
  [
    "overlap-create",
    "makes one for each",
    "failed",
    /given 2 volume ids/,
    () => racy("CreateVolume", renamed),
  ],
  [
    "overlap-snapshot",
    "makes one for each",
    "failed",
    /given 2 snapshot ids/,
    () => racy("CreateSnapshot", renamed),
  ],

  ...nodePairs.flatMap(([make, makes, undo, undoes]): Row[] => [
    [
      `undo-unmade-${make}`,
      "wants to know the path",
      "failed",
      /NOT_FOUND, not OK/,
      () => failsIf(undoes, "NOT_FOUND", ({ toy, request }) => !toy.uses.has(pathOf(request))),
    ],
    [
      `undo-failed-${make}`,
      "leaves its half-done work",
      "failed",
      /answered OK, but the/,
      () => ({
        [makes]: ({ sound, request }) =>
          sound().catch((error) => {
            fs.mkdirSync(`${pathOf(request)}/half-done`, { recursive: true });
            throw error;
          }),
      }),
    ],
    [
      `busy-${undo}`,
      "clears the folder although it could not unmount it",
      "failed",
      /data is gone/,
      () => ({
        [undoes]: ({ toy, request, sound }) => (
          isOpen(pathOf(request)) && toy.wipe(request.volumeId), sound()
        ),
      }),
    ],
    [
      `busy-${undo}`,
      "forgets the mount before it has gone",
      "failed",
      /answered OK, but the/,
      () => ({
        [undoes]: ({ toy, request, sound }) => (
          isOpen(pathOf(request)) && toy.uses.delete(pathOf(request)), sound()
        ),
      }),
    ],
    [
      `busy-${undo}`,
      "will not mount what it failed to unmount",
      "warned",
      new RegExp(`${makes} answered FAILED_PRECONDITION, not OK, after ${undoes} met a busy`),
      () => refusesAfter(undoes, makes, ({ request }) => isOpen(pathOf(request))),
    ],
    [
      `redo-cut-${undo}`,
      "will not mount what it began to unmount",
      "warned",
      new RegExp(`${makes} answered FAILED_PRECONDITION, not OK, after a call that was cut off`),
      () => refusesAfter(undoes, makes, ({ signal }) => sleep(SLOW_MS).then(() => signal.aborted)),
    ],
    [`undo-cut-${make}`, "takes no lock", "failed", /answered OK, but the/, () => endsLate(makes)],
    [
      `redo-cut-${undo}`,
      "takes no lock",
      "failed",
      /data is gone|FAILED_PRECONDITION/,
      () => endsLate(undoes),
    ],
    [
      `restart-${make}`,
      "keeps its mounts in memory",
      "failed",
      /answered OK, but the/,
      () => forgetful(makes, undoes, () => {}),
    ],
  ]),
  [
    "undo-deleted-volume",
    "trips over the missing volume",
    "failed",
    /INTERNAL, not OK or NOT_FOUND/,
    () =>
      failsIf(
        "NodeUnpublishVolume",
        "INTERNAL",
        ({ toy, request }) => !toy.volumes.has(request.volumeId),
      ),
  ],

  ...calls.map(
    ([name, method]): Row => [
      `cut-${name}`,
      "trips over its own half-done work",
      "failed",
      /INTERNAL, not OK, after a call that was cut off/,
      () => whenCut(method, internal),
    ],
  ),
  [
    "cut-create",
    "loses track of the first volume",
    "failed",
    /ListVolumes shows 1 new id/,
    () => whenCut("CreateVolume", (call) => renamed(call).then(() => call.sound())),
  ],
  [
    "cut-snapshot",
    "loses track of the first snapshot",
    "failed",
    /ListSnapshots shows \d new id/,
    () => whenCut("CreateSnapshot", (call) => renamed(call).then(() => call.sound())),
  ],
  [
    "undo-cut-attach",
    "trips over the attachment in progress",
    "failed",
    /INTERNAL, not OK, after a call that was cut off/,
    () => {
      let running = 0;
      const attach = ({ sound }) => (
        running++,
        sleep(SLOW_MS)
          .then(() => sound())
          .finally(() => running--)
      );
      return {
        ControllerPublishVolume: attach,
        ...failsIf("ControllerUnpublishVolume", "INTERNAL", () => running > 0),
      };
    },
  ],

  [
    "restart-create",
    "keeps its names in memory",
    "failed",
    /given 2 volume ids/,
    () => forgetful("CreateVolume", "CreateVolume", renamed),
  ],
  [
    "restart-snapshot",
    "keeps its names in memory",
    "failed",
    /given 2 snapshot ids/,
    () => forgetful("CreateSnapshot", "CreateSnapshot", renamed),
  ],
  [
    "restart-attach",
    "keeps its attachments in memory",
    "warned",
    /INTERNAL, not OK, after the driver restarted/,
    () => forgetful("ControllerPublishVolume", "ControllerUnpublishVolume", internal),
  ],
];

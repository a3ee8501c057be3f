import { mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { bugs } from "../../../test/conformance/bugs.ts";
import { failsIf, racy, rawBlock } from "../../../test/conformance/flaws.ts";
import { refuse, serveToy } from "../../../test/conformance/toy-driver.ts";
import { checks } from "./catalogue.ts";
import { checkText, finalReports } from "./render.ts";
import { testDriver } from "./run.ts";

async function tested(bug, changes = {}, { prepare = (_toy) => {}, signal, work } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "stowage-"));
  const workDir = join(folder, "work");
  mkdirSync(workDir);
  const { toy, endpoint, stop } = await serveToy(folder, bug, work);
  prepare(toy);
  try {
    const settings = {
      endpoint,
      workDir,
      callsNode: true,
      sizeBytes: 2n ** 30n,
      accessMode: "ReadWriteOnce",
      usage: {},
      parameters: {},
      snapshotParameters: {},
      mutableParameters: { iops: "3000" },
      conflictingParameters: { tier: "cold" },
      secrets: {},
      timeoutMs: 1500,
      restart: async () => {
        toy.restarts++;
      },
      only: [],
      skip: [],
    };
    const report = await testDriver({ ...settings, ...changes }, { signal });
    return { report, toy, files: readdirSync(workDir) };
  } finally {
    await stop();
    rmSync(folder, { recursive: true });
  }
}

const notPassed = ({ checks: results }) =>
  results.filter(({ status }) => status !== "passed").map(({ name, message }) => [name, message]);

describe.concurrent("a sound driver", () => {
  // Only the call that is to be cut off is slow.
  test.each(checks)("passes $name, and is left empty", async ({ name, title }) => {
    const work = async (method) => {
      if (title.startsWith(`${method} is cut`)) await sleep(60);
    };
    const { report, toy, files } = await tested({}, { only: [name] }, { work });
    expect(report.checks).toMatchObject([{ name, status: "passed" }]);
    expect([report.leftovers, files]).toEqual([[], []]);
    expect(toy.volumes.size + toy.snapshots.size + toy.uses.size).toBe(0);
  });

  test("may answer ABORTED to the second of two", async () => {
    let isBusy = false;
    const CreateVolume = async ({ sound }) => {
      if (isBusy) refuse("ABORTED");
      isBusy = true;
      await sleep(30);
      return sound().finally(() => (isBusy = false));
    };
    const { report } = await tested({ CreateVolume }, { only: ["overlap-create"] });
    expect(notPassed(report)).toEqual([]);
    const creations = report.checks[0].calls.filter(({ method }) => method === "CreateVolume");
    const round = creations.slice(0, 3).map(({ code }) => code);
    expect(round.toSorted()).toEqual(["ABORTED", "OK", "OK"]);
  });

  test("may be busy at first, and the report has each answer", async () => {
    const codes = ["UNAVAILABLE", "ABORTED"];
    const DeleteVolume = ({ sound }) => (codes.length > 0 ? refuse(codes.shift()) : sound());
    const { report } = await tested({ DeleteVolume }, { only: ["provision"] });
    expect(notPassed(report)).toEqual([]);
    expect(report.checks[0].calls.filter(({ method }) => method === "DeleteVolume")).toMatchObject([
      { code: "UNAVAILABLE" },
      { code: "ABORTED" },
      { code: "OK" },
    ]);
  });

  test("grows its raw block volumes", async () => {
    const { report } = await tested({}, { only: ["expand", "restore-larger"], ...rawBlock });
    expect(report.summary).toEqual({ passed: 2, failed: 0, warned: 0, skipped: 0 });
  });

  test("is not held to the size of the file system that its folders lie in", async () => {
    const { report } = await tested({}, { only: ["expand"], sizeBytes: 2n ** 50n });
    expect(report.checks).toMatchObject([{ status: "passed" }]);
  });

  test.each([
    ["restore-larger", "CreateVolume", "OUT_OF_RANGE", ({ request }) => request.source],
    [
      "delete-with-snapshot",
      "DeleteVolume",
      "FAILED_PRECONDITION",
      ({ toy }) => toy.snapshots.size > 0,
    ],
    ["second-target", "NodePublishVolume", "FAILED_PRECONDITION", ({ toy }) => toy.uses.size > 1],
  ])("passes %s if %s answers %s", async (name, method, code, applies) => {
    const prepare = (toy) => (toy.features.node = ["STAGE_UNSTAGE_VOLUME"]);
    const { report } = await tested(failsIf(method, code, applies), { only: [name] }, { prepare });
    expect([notPassed(report), report.leftovers]).toEqual([[], []]);
    expect(report.checks[0].calls).toContainEqual(expect.objectContaining({ method, code }));
  });

  test("is not asked for what it does not offer, and the report says so", async () => {
    const prepare = (toy) =>
      Object.assign(toy.features, { controller: ["CREATE_DELETE_VOLUME"], node: [] });
    const only = ["mount", "clone", "repeat"];
    const { report, toy } = await tested({}, { only }, { prepare });
    expect(notPassed(report)).toEqual([
      ["clone", "the driver does not offer CLONE_VOLUME"],
      ["repeat-attach", "the driver does not offer PUBLISH_UNPUBLISH_VOLUME"],
      ["repeat-stage", "the node does not offer STAGE_UNSTAGE_VOLUME"],
      ["repeat-snapshot", "the driver does not offer CREATE_DELETE_SNAPSHOT"],
    ]);
    expect(toy.requests.filter(([method]) => /List|Stage|ControllerPub/.test(method))).toEqual([]);
  });
});

describe.concurrent("a driver with one bug", () => {
  test("there is one for every check", () => {
    expect(new Set(bugs.map(([name]) => name))).toEqual(new Set(checks.map(({ name }) => name)));
  });

  test.each(bugs)("%s finds one that %s", async (name, _what, status, message, bug, settings) => {
    const { report, files } = await tested(bug(), { only: [name], ...settings });
    const level = status === "failed" ? "MUST" : "SHOULD";
    expect(report.checks).toMatchObject([
      { name, status, level, message: expect.stringMatching(message) },
    ]);
    expect(report.checks[0].calls).not.toEqual([]);
    expect(files).toEqual([]);
  });

  test("that cannot mount fails once, and its controller is still tested", async () => {
    const only = ["mount", "read-only", "repeat-snapshot"];
    const { report } = await tested({ NodeStageVolume: () => refuse("INTERNAL") }, { only });
    expect(notPassed(report)).toEqual([
      ["mount", "NodeStageVolume answered INTERNAL, not OK"],
      ["read-only", "no volume can be mounted"],
    ]);
  });
});

describe.concurrent("the text of a fault", () => {
  test("has the wrong answer, however long before the end it came", async () => {
    let clashes = 0;
    const bug = racy("ControllerPublishVolume", ({ sound }) =>
      clashes++ ? sound() : refuse("INTERNAL"),
    );
    const { report } = await tested(bug, { only: ["overlap-attach"] });
    expect(checkText(report.checks[0])).toMatch(
      /\(\d+ calls: OK\)\n.*ControllerPublishVolume.*: INTERNAL refused\n +\(\d+ calls?: OK\)\n/,
    );
  });

  test("counts the repeats of a call that stays in progress", async () => {
    const { report } = await tested(
      { NodeStageVolume: () => refuse("ABORTED") },
      { only: ["mount"] },
    );
    expect(checkText(report.checks[0])).toMatch(
      /: OK\n.*NodeStageVolume.*: ABORTED refused\n +\(\d+ more times?\)\n.*: ABORTED refused\n$/,
    );
  });
});

describe.concurrent("cleaning up", () => {
  test("lists a volume that the driver will not delete", async () => {
    const { report } = await tested(
      { DeleteVolume: () => refuse("INTERNAL") },
      { only: ["mount"] },
    );
    expect(report.leftovers).toEqual([
      {
        kind: "volume",
        name: `${report.prefix}-1`,
        reason: "DeleteVolume of vol-1 answered INTERNAL",
      },
    ]);
  });

  test("does not delete a volume that is still attached", async () => {
    const bug = { ControllerUnpublishVolume: () => refuse("INTERNAL") };
    const { report, toy } = await tested(bug, { only: ["mount"] });
    expect(report.leftovers.map(({ kind }) => kind)).toEqual(["attachment", "volume"]);
    expect(toy.requests.map(([method]) => method)).not.toContain("DeleteVolume");
  });

  test("lists a volume whose id it was never given, and leaves it alone", async () => {
    const CreateVolume = ({ sound }) => sound({ name: "stray" }).then(() => sound());
    const { report, toy } = await tested({ CreateVolume }, { only: ["provision"] });
    expect(report.leftovers).toMatchObject([{ kind: "volume", name: "vol-1" }]);
    expect([...toy.volumes.keys()]).toEqual(["vol-1"]);
  });

  test("never uses a volume that was there before, even if the driver returns it", async () => {
    const volume = { volumeId: "database", capacityBytes: 2n ** 30n };
    const prepare = (toy) => toy.volumes.set("database", volume);
    let lists = 0;
    const busyAtFirst = failsIf("ListVolumes", "UNAVAILABLE", () => lists++ === 0);
    const bug = { ...busyAtFirst, CreateVolume: () => ({ volume }) };
    const { report, toy } = await tested(bug, {}, { prepare });
    expect(report.summary).toEqual({ passed: 0, failed: 1, warned: 0, skipped: checks.length - 1 });
    expect(toy.requests.filter(([, request]) => request.volumeId)).toEqual([]);
  });

  test("follows an interruption", async () => {
    const stop = new AbortController();
    const NodePublishVolume = ({ sound }) => (stop.abort(), sound());
    const { report, toy } = await tested({ NodePublishVolume }, {}, { signal: stop.signal });
    expect(report).toMatchObject({
      interrupted: true,
      summary: { passed: 1, failed: 0 },
      leftovers: [],
    });
    expect(toy.volumes.size + toy.uses.size).toBe(0);
  });
});

test("no report holds a secret or a parameter that the driver echoes", async () => {
  const given = {
    parameters: { pool: "tank/blue", replicas: "77x" },
    secrets: { provisioner: { key: "line one\nline two" }, "node-stage": { key: "hunter2" } },
    usage: { mountOptions: ["password=swordfish"] },
  };
  const bug = {
    CreateVolume: async ({ sound, toy }) => {
      const volume = await sound();
      toy.volumes.set("host#tank/blue#1", volume);
      return { ...volume, volumeId: "host#tank/blue#1" };
    },
    ControllerPublishVolume: () =>
      refuse("INTERNAL", "tank/blue 77x hunter2 swordfish line one\nline two"),
    DeleteVolume: () => refuse("INTERNAL", Buffer.from("hunter2").toString("base64")),
  };
  const { report } = await tested(bug, { ...given, only: ["mount"] });
  const all = [
    checkText(report.checks[0]),
    ...Object.values(finalReports).map((each) => each(report)),
  ];
  for (const text of all) expect(text).toContain("[redacted]");
  expect(all.join()).not.toMatch(/tank|77x|hunter2|aHVudGVy|swordfish|line one|line two/);
});

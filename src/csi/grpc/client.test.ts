import { once } from "node:events";
import { readFileSync } from "node:fs";
import { inspect } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { folderWith } from "../../../test/cli/run.ts";
import { CsiError, isFinal } from "../errors.ts";
import { connectDriver } from "./client.ts";
import { controllerCalls, identityCalls, nodeCalls } from "./calls.ts";
import { listen, route } from "./server.ts";

const methods = [identityCalls, controllerCalls, nodeCalls].flatMap(Object.values);
const methodNamed = (name) => methods.find((each) => each.name === name);
const identity = {
  Probe: async () => ({}),
  GetPluginInfo: async () => ({ name: "a.example", version: "1" }),
  GetPluginCapabilities: async () => [],
};

/** A handler is a function, or an `answer` that works on bytes. */
async function serve(path, handlers) {
  const routes = Object.entries({ ...identity, ...handlers }).map(([name, handle]) =>
    handle.answer ? { ...methodNamed(name), ...handle } : route(methodNamed(name), handle),
  );
  const listener = await listen(path, routes, () => {});
  onTestFinished(() => listener.stop());
  return listener;
}

async function connect(path, options?) {
  const driver = await connectDriver(`unix://${path}`, options);
  onTestFinished(() => driver.close());
  return driver;
}

async function driverWith(handlers, options?) {
  const path = `${folderWith()}/a b#%41.sock`;
  await serve(path, handlers);
  return connect(path, options);
}

const failing =
  (code, message = "no") =>
  () =>
    Promise.reject(new CsiError(code, message));
const errorOf = (call) =>
  call.then(
    () => expect.unreachable(),
    (error) => error,
  );
const hanging = (_request, signal) => once(signal, "abort").then(() => ({}));

test("learns what a driver offers, and passes over what it does not know", async () => {
  /** Each is a field's number, and the number of the capability in it. */
  const offering = (...entries) => ({
    answer: async () => Buffer.concat(entries.map(([at, type]) => field(1, field(at, [8, type])))),
  });
  const { controller, node } = await driverWith({
    GetPluginCapabilities: offering([1, 1], [2, 2], [1, 99]),
    ControllerGetCapabilities: offering([1, 13], [7, 1]),
    NodeGetCapabilities: offering([1, 6]),
  });
  expect(controller.info).toEqual({
    name: "a.example",
    version: "1",
    plugin: new Set(["CONTROLLER_SERVICE", "OFFLINE"]),
    controller: new Set(["SINGLE_NODE_MULTI_WRITER"]),
  });
  expect(await node.capabilities()).toEqual(new Set(["VOLUME_MOUNT_GROUP"]));
});

/** A length-delimited field, numbered as the specification numbers it. */
function field(number, ...parts) {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([Buffer.of(number * 8 + 2, body.length), body]);
}
const pair = (number, key, value) => field(number, field(1, key), field(2, value));

test("CreateVolume is on the wire as the specification has it", async () => {
  let sent: Uint8Array | undefined;
  const answer = async (request) => {
    sent = request;
    return field(
      1,
      [8, 5],
      field(2, "id"),
      pair(3, "c", "d"),
      field(4, field(1, field(1, "s"))),
      field(5, pair(1, "z", "a")),
    );
  };
  const { controller } = await driverWith({ CreateVolume: { answer } });
  const volume = await controller.createVolume({
    name: "n",
    requiredBytes: 5n,
    capabilities: [
      {
        accessMode: "MULTI_NODE_MULTI_WRITER",
        mount: { fsType: "xfs", mountFlags: ["ro"], mountGroup: "7" },
      },
      { accessMode: "SINGLE_NODE_WRITER" },
    ],
    parameters: { p: "1" },
    secrets: { s: "2" },
    source: { snapshotId: "s" },
    topology: { requisite: [{ z: "a" }], preferred: [{ z: "b" }] },
    mutableParameters: { m: "3" },
  });
  expect(sent).toEqual(
    Buffer.concat([
      field(1, "n"),
      field(2, [8, 5]),
      field(3, field(2, field(1, "xfs"), field(2, "ro"), field(3, "7")), field(3, [8, 5])),
      field(3, field(1), field(3, [8, 1])),
      pair(4, "p", "1"),
      pair(5, "s", "2"),
      field(6, field(1, field(1, "s"))),
      field(7, field(1, pair(1, "z", "a")), field(2, pair(1, "z", "b"))),
      pair(8, "m", "3"),
    ]),
  );
  expect(volume).toEqual({
    volumeId: "id",
    capacityBytes: 5n,
    context: { c: "d" },
    source: { snapshotId: "s" },
    topology: [{ z: "a" }],
  });
});

test("waits for a driver that starts late and is not ready at first", async () => {
  const path = `${folderWith()}/s`;
  const connecting = connect(path);
  const answers = [false, true];
  await new Promise((resolve) => setTimeout(resolve, 100));
  await serve(path, { Probe: async () => ({ ready: answers.shift() }) });
  expect((await connecting).controller.info.name).toBe("a.example");
  expect(answers).toEqual([]);
});

test.each([
  ["absent", "it does not exist"],
  ["file", "it is not a socket"],
])("says why it cannot connect to %s", async (name, why) => {
  const path = `${folderWith({ file: "" })}/${name}`;
  expect(await errorOf(connect(path, { waitMs: 1 }))).toMatchObject({
    code: "UNAVAILABLE",
    message: `cannot use the CSI driver at unix://${path}: ${why}`,
  });
});

test.each([
  [{ Probe: async () => ({ ready: false }) }, /says that it is not ready/],
  [{ Probe: failing("FAILED_PRECONDITION", "no backend") }, /no backend/],
  [{ GetPluginInfo: async () => ({ name: "../x" }) }, /not a valid name/],
])("refuses an invalid driver (%#)", async (handlers, message) => {
  await expect(driverWith(handlers, { waitMs: 2000 })).rejects.toThrow(message);
});

test("tries a busy driver again, but not one that refused", async () => {
  const answers = [
    failing("ABORTED"),
    failing("UNAVAILABLE"),
    failing("INTERNAL"),
    failing("ABORTED"),
  ];
  const { controller } = await driverWith({ DeleteVolume: () => answers.shift()() });
  const error = await errorOf(controller.deleteVolume({ volumeId: "v" }));
  expect([error.code, isFinal(error), answers.length]).toEqual(["INTERNAL", true, 1]);
});

test("a call outlives a restart of the driver", async () => {
  const path = `${folderWith()}/s`;
  const first = await serve(path, {});
  const { node } = await connect(path);
  await first.stop();
  const info = node.info();
  await serve(path, { NodeGetInfo: async () => ({ nodeId: "n", maxVolumes: 3 }) });
  expect(await info).toEqual({ nodeId: "n", maxVolumes: 3, topology: {} });
});

test("a call that runs out of time or is cancelled may still be in progress", async () => {
  const { controller } = await driverWith({ DeleteVolume: hanging }, { timeoutMs: 1500 });
  const errors = await Promise.all(
    [undefined, AbortSignal.timeout(20), AbortSignal.abort()].map((signal) =>
      errorOf(controller.deleteVolume({ volumeId: "v" }, signal)),
    ),
  );
  expect(errors.map(({ code }) => code)).toEqual(["DEADLINE_EXCEEDED", "CANCELLED", "CANCELLED"]);
  expect(errors.filter((error) => isFinal(error))).toEqual([]);
});

test("an error holds no secret that the driver echoed, and no control character", async () => {
  const { controller } = await driverWith({
    DeleteVolume: ({ secrets }) => failing("UNAUTHENTICATED", `bad ${secrets.key}\u001b[2J`)(),
  });
  const error = await errorOf(
    controller.deleteVolume({ volumeId: "v", secrets: { key: "hunter2" } }),
  );
  expect(error).toMatchObject({ code: "UNAUTHENTICATED", message: "bad [redacted]\\u001b[2J" });
  expect(inspect(error, { showHidden: true, depth: 9 })).not.toContain("hunter2");
});

test.each([
  ["an empty list", async () => ({})],
  ["NOT_FOUND", failing("NOT_FOUND")],
  ["another snapshot", async () => ({ entries: [{ snapshotId: "other" }] })],
])("%s means that there is no such snapshot", async (_name, ListSnapshots) => {
  const { controller } = await driverWith({ ListSnapshots });
  expect(await controller.findSnapshot({ snapshotId: "s" })).toBeUndefined();
});

test("an empty reply and a missing method are errors", async () => {
  const { controller } = await driverWith({ CreateSnapshot: async () => ({}) });
  const request = { name: "s", volumeId: "v", parameters: {} };
  expect(await errorOf(controller.createSnapshot(request))).toMatchObject({ code: "INTERNAL" });
  expect(await errorOf(controller.deleteVolume(request))).toMatchObject({ code: "UNIMPLEMENTED" });
});

test("a server leaves a file in its socket's place alone", async () => {
  const path = `${folderWith({ file: "kept" })}/file`;
  await expect(serve(path, {})).rejects.toThrow(/is not a socket/);
  expect(readFileSync(path, "utf8")).toBe("kept");
});

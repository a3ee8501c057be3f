import * as fs from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { folderWith } from "../../../test/cli/run.ts";
import { Channel } from "../grpc/channel.ts";
import { controllerCalls } from "../grpc/calls.ts";
import { routesOf } from "../grpc/routes.ts";
import { listen } from "../grpc/server.ts";
import { openDriver } from "./driver.ts";

const capability = { accessMode: "SINGLE_NODE_WRITER", mount: { fsType: "", mountFlags: [] } };
const request = { name: "v", requiredBytes: 100n, capabilities: [capability], parameters: {} };
const id = (digit) => `vol-${digit.repeat(32)}`;
const stored = (fields) =>
  JSON.stringify({
    formatVersion: 1,
    volumes: [],
    snapshots: [],
    unwanted: [],
    frozen: [],
    ...fields,
  });

async function open(stateDir = folderWith(), nodeId = "node") {
  const driver = await openDriver({ stateDir, nodeId, backing: "directory" });
  onTestFinished(() => driver.close());
  const data = (...names) => [stateDir, "data", ...names].join("/");
  const create = async (fields?) =>
    (await driver.controller.createVolume({ ...request, ...fields })).volumeId;
  return { ...driver, stateDir, data, create };
}

test("overlapping and repeated calls make one volume, also across a restart", async () => {
  const first = await open();
  const ids = await Promise.all([first.create(), first.create(), first.create()]);
  await first.close();
  const second = await open(first.stateDir);
  ids.push(await second.create({ requiredBytes: 50n, parameters: { type: "gp3" } }));
  expect([...new Set(ids)]).toEqual(fs.readdirSync(second.data()));
  expect(second.volumes()).toMatchObject([{ volumeId: ids[0], capacityBytes: 100n }]);
  await expect(first.create({ name: "late" })).rejects.toMatchObject({ code: "UNAVAILABLE" });
});

test.each([
  ["more space", { requiredBytes: 101n }, "ALREADY_EXISTS"],
  ["a lower limit", { requiredBytes: 1n, limitBytes: 99n }, "ALREADY_EXISTS"],
  ["raw access", { capabilities: [{ accessMode: "SINGLE_NODE_WRITER" }] }, "ALREADY_EXISTS"],
  ["a source", { source: { volumeId: "other" } }, "ALREADY_EXISTS"],
  ["another backing", { parameters: { "stowage.dev/backing": "image" } }, "ALREADY_EXISTS"],
  ["a misspelt backing", { parameters: { "stowage.dev/backing": "img" } }, "INVALID_ARGUMENT"],
  ["an empty range", { limitBytes: 99n }, "INVALID_ARGUMENT"],
  ["no name", { name: "" }, "INVALID_ARGUMENT"],
  ["a new name and a missing source", { name: "w", source: { snapshotId: "s" } }, "NOT_FOUND"],
])("a second request with %s is refused", async (_name, fields, code) => {
  const driver = await open();
  const volumeId = await driver.create();
  await expect(driver.create(fields)).rejects.toMatchObject({ name: "CsiError", code });
  expect(fs.readdirSync(driver.data())).toEqual([volumeId]);
});

test("a snapshot keeps files, links and modes, and outlives its volume", async () => {
  const { controller, create, data } = await open();
  const volumeId = await create({ name: "__proto__" });
  fs.writeFileSync(data(volumeId, "file"), "then", { mode: 0o400 });
  fs.symlinkSync("/nowhere", data(volumeId, "link"));
  const cut = { name: "s", volumeId, parameters: {} };
  const [snapshot, twin] = await Promise.all(
    [cut, cut].map((each) => controller.createSnapshot(each)),
  );
  await controller.deleteVolume({ volumeId });
  expect([twin, await controller.createSnapshot(cut)]).toEqual([snapshot, snapshot]);
  await expect(controller.createSnapshot({ ...cut, volumeId: "other" })).rejects.toMatchObject({
    code: "ALREADY_EXISTS",
  });
  const source = { snapshotId: snapshot.snapshotId };
  await expect(create({ source, requiredBytes: 99n })).rejects.toMatchObject({
    code: "OUT_OF_RANGE",
  });
  const restored = await create({ source });
  await controller.deleteSnapshot(source);
  expect(await controller.findSnapshot(source)).toBeUndefined();
  expect(await create({ source })).toBe(restored);
  expect(fs.readFileSync(data(restored, "file"), "utf8")).toBe("then");
  expect(fs.statSync(data(restored, "file")).mode & 0o777).toBe(0o400);
  expect(fs.readlinkSync(data(restored, "link"))).toBe("/nowhere");
});

test("a snapshot's id deletes no volume, nor the reverse", async () => {
  const { controller, create, data } = await open();
  const volumeId = await create();
  const { snapshotId } = await controller.createSnapshot({ name: "s", volumeId, parameters: {} });
  await controller.deleteSnapshot({ snapshotId: volumeId });
  for (const wrong of [snapshotId, "..", "."]) await controller.deleteVolume({ volumeId: wrong });
  expect(fs.readdirSync(data()).sort()).toEqual([snapshotId, volumeId]);
});

test("expansion never shrinks", async () => {
  const { controller, create } = await open();
  const volumeId = await create();
  for (const requiredBytes of [200n, 150n]) {
    expect(await controller.expand({ volumeId, requiredBytes })).toEqual({
      capacityBytes: 200n,
      needsNodeExpansion: false,
    });
  }
});

test("a volume is attached to one node", async () => {
  const { controller, create } = await open();
  const attachment = { volumeId: await create(), capability, readOnly: false, context: {} };
  const attach = (nodeId) => controller.publish({ ...attachment, nodeId });
  await attach("node");
  await controller.unpublish({ ...attachment, nodeId: "vanished" });
  await expect(attach("second")).rejects.toMatchObject({ code: "FAILED_PRECONDITION" });
  await controller.unpublish({ ...attachment, nodeId: "node" });
  await expect(attach("second")).rejects.toMatchObject({ code: "NOT_FOUND" });
});

test("a call that was given up while it waited does nothing", async () => {
  const { controller, create, data } = await open();
  const volumeId = await create();
  await expect(controller.deleteVolume({ volumeId }, AbortSignal.abort())).rejects.toMatchObject({
    code: "CANCELLED",
  });
  expect(fs.readdirSync(data())).toEqual([volumeId]);
});

test("a start removes the data that is marked as unwanted, and no other", async () => {
  const { data } = await open(
    folderWith({
      "driver.json": stored({ unwanted: [id("a")] }),
      [`data/${id("a")}/file`]: "",
      [`data/${id("b")}/file`]: "",
    }),
  );
  expect(fs.readdirSync(data())).toEqual([id("b")]);
});

const volume = { id: id("a"), name: "v", kind: "ext4", sizeBytes: 1, formattedBytes: 1, uses: [] };

test.each([
  ["cut short", stored({}).slice(0, 20), /damaged: it is not JSON/],
  ["empty", "", /damaged: it is not JSON/],
  ["newer", stored({ formatVersion: 2 }), /has format 2, and this Stowage reads 1/],
  ["pointing elsewhere", stored({ unwanted: ["../.."] }), /damaged: unwanted\.0/],
  ["at odds with itself", stored({ volumes: [volume], unwanted: [id("a")] }), /appears twice/],
  ["missing", undefined, /damaged: it is missing/],
])("state that is %s is reported and left as it is", async (_name, text, message) => {
  const files = { [`data/${id("a")}`]: "", ...(text !== undefined && { "driver.json": text }) };
  const stateDir = folderWith(files);
  await expect(open(stateDir)).rejects.toThrow(message);
  expect(fs.readdirSync(stateDir, { recursive: true, encoding: "utf8" }).sort()).toEqual([
    "data",
    ...Object.keys(files),
  ]);
  if (text) expect(fs.readFileSync(`${stateDir}/driver.json`, "utf8")).toBe(text);
});

test("a state folder that cannot be made is a usage error", async () => {
  await expect(open(`${folderWith({ file: "" })}/file/state`)).rejects.toMatchObject({
    name: "UsageError",
    message: expect.stringMatching(/cannot use .*: not a directory/),
  });
});

test("a page of volumes goes on where the last ended, though its first has gone", async () => {
  const driver = await open();
  const ids = (await Promise.all([..."abcd"].map((name) => driver.create({ name })))).sort();
  const listener = await listen(`${driver.stateDir}/s`, routesOf(driver), () => {});
  const channel = new Channel(`${driver.stateDir}/s`);
  onTestFinished(() => (channel.close(), listener.stop()));
  const list = (startingToken) =>
    channel.call(controllerCalls.listVolumes, { maxEntries: 2, startingToken });
  const first = await list("");
  await driver.controller.deleteVolume({ volumeId: ids[2] });
  const second = await list(first.nextToken);
  const listed = [...first.entries, ...second.entries].map((entry) => entry.volumeId);
  expect([listed, second.nextToken]).toEqual([ids.toSpliced(2, 1), ""]);
});

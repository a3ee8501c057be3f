import { readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith } from "../../../test/cli/run.ts";
import { Cache } from "./cache.ts";
import sourceDigest from "./source-digest.ts";

const content = Buffer.from("password: correct-horse");

function filled() {
  const folder = folderWith();
  new Cache(folder).set("input", content);
  return { folder, entry: join(folder, "v1", readdirSync(join(folder, "v1"))[0]) };
}

test("an entry is read only by its input, and holds no plain text", () => {
  const { folder, entry } = filled();
  expect(new Cache(folder).get("input")).toEqual(content);
  expect(new Cache(folder).get("other")).toBeUndefined();
  expect(readFileSync(entry).includes("horse")).toBe(false);
});

test("an entry that is cut short or changed anywhere is a miss", () => {
  const { folder, entry } = filled();
  const whole = readFileSync(entry);
  for (let at = 0; at < whole.length; at++) {
    for (const damaged of [whole.subarray(0, at), whole.with(at, whole[at] ^ 1)]) {
      writeFileSync(entry, damaged);
      expect(new Cache(folder).get("input")).toBeUndefined();
    }
  }
});

test("a folder that cannot be written keeps nothing", async () => {
  const cache = new Cache(join(folderWith({ file: "" }), "file"));
  expect(await cache.through("input", async () => ["a"])).toEqual(["a"]);
  cache.set("input", content);
  expect(cache.get("input")).toBeUndefined();
});

test("entries that have long been unused are removed", () => {
  const { folder, entry } = filled();
  utimesSync(entry, 0, 0);
  new Cache(folder).set("newer", content);
  expect(readdirSync(join(folder, "v1"))).toHaveLength(1);
  expect(new Cache(folder).get("newer")).toEqual(content);
});

test("a value is kept for this build alone, whatever its version", async () => {
  const cache = new Cache(folderWith());
  await cache.through("input", async () => "old");
  expect(await cache.through("input", async () => "new")).toBe("old");
  expect(cache.get(`${sourceDigest} input`)?.toString()).toBe('"old"');
});

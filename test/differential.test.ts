import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { plan } from "../src/index.ts";
import { claim, node, pod, volume } from "../src/testing/builders.ts";
import { unannouncedClaims } from "./differential/announcements.ts";
import { compare } from "./differential/compare.ts";
import { shrink } from "./differential/shrink.ts";

/** What a control plane might have done with three volumes, of which the last is larger. */
function binding(chosen) {
  const apply = [volume("a"), volume("b"), volume("c", { size: "20Gi" }), claim("data")];
  const volumes = ["a", "b", "c"].map((name) => [
    `persistentvolume/${name}`,
    name === chosen ? { phase: "Bound", claim: "default/data" } : { phase: "Available" },
  ]);
  const outcome = {
    ...Object.fromEntries(volumes),
    "persistentvolumeclaim/default/data": { phase: "Bound", request: "5Gi", volumeName: chosen },
  };
  return {
    version: "1.34",
    featureGates: {},
    state: [],
    delete: [],
    apply,
    rejected: {},
    warnings: {},
    outcome,
  };
}

test.each([
  ["a", "same"],
  ["b", "choice"],
  ["c", "different"],
])("a claim that Kubernetes bound to %s is judged %s", async (chosen, kind) => {
  expect((await compare(binding(chosen))).kind).toBe(kind);
});

const stepsIn = (file) =>
  readFileSync(new URL(`./data/control-plane/steered/${file}.jsonl`, import.meta.url), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

test.each(
  ["choice", "timing", "not-compared"].flatMap((kind) =>
    stepsIn(kind).map((step) => ({ kind, step })),
  ),
)(
  "the recorded step $step.name is judged $kind, with no unannounced choice",
  { timeout: 60_000 },
  async ({ kind, step }) => {
    expect(await compare(step)).toMatchObject({ kind, unannounced: [] });
  },
);

test("an announcement about one claim does not cover another", async () => {
  const ofClass = (className) => [
    volume(`${className}-1`, { className }),
    volume(`${className}-2`, { className, size: className === "equal" ? "10Gi" : "20Gi" }),
    claim(className, { className }),
  ];
  const apply = [...ofClass("equal"), ...ofClass("unequal")];
  const report = await plan({ apply, wholeCluster: true, objects: true });
  const real = {
    "persistentvolumeclaim/default/equal": { volumeName: "equal-2" },
    "persistentvolumeclaim/default/unequal": { volumeName: "unequal-2" },
  };
  expect(unannouncedClaims(report, real)).toEqual(["persistentvolumeclaim/default/unequal"]);
});

test("a failed deletion that needs no cloud is not put down to timing", async () => {
  const claimRef = { namespace: "default", name: "gone", uid: "earlier" };
  const source = { hostPath: { path: "/tmp/v" } };
  const apply = [volume("v", { policy: "Delete", source, spec: { claimRef } })];
  const endingAs = (phase) => ({
    ...binding("a"),
    apply,
    outcome: { "persistentvolume/v": { phase, claim: "default/gone" } },
  });
  expect((await compare(endingAs("Released"))).kind).toBe("same");
  expect((await compare(endingAs("Failed"))).kind).toBe("different");
});

test("shrinking leaves only what the difference needs", async () => {
  const [v, c] = [volume("v"), claim("c")];
  const scenario = {
    name: "",
    setup: [node("n"), v, volume("w")],
    delete: ["pod/default/p"],
    apply: [c, pod("p")],
  };
  const differ = async (candidates) =>
    candidates.map(({ setup, apply }) => setup.includes(v) && apply.includes(c));
  expect(await shrink(scenario, differ)).toEqual({ name: "", setup: [v], delete: [], apply: [c] });
});

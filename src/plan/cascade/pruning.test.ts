import { describe, expect, test } from "vitest";
import {
  ABANDONED,
  alarms,
  application,
  applicationSet,
  chart,
  crd,
  data,
  DELETED,
  FINALIZER,
  kustomization,
  NONE,
  ofApplication,
  ofKustomization,
  ofRelease,
  release,
  run,
} from "../../../test/apps.ts";
import { isAppOrCrd } from "../../ecosystem/apps/index.ts";
import { claim, deployment, statefulSet } from "../../testing/builders.ts";

const held = (marks, name = "data") => claim(name, { namespace: "shop", ...marks });
const user = (marks, name = "wiki") =>
  deployment(name, {
    namespace: "shop",
    claims: ["data"],
    workload: { strategy: { type: "Recreate" } },
    ...marks,
  });
const set = (marks, name = "wiki-db", workload = {}) =>
  statefulSet(name, { namespace: "shop", ...marks, templates: [claim("data")], workload });
const syncing = (syncPolicy) => application("wiki", {}, { syncPolicy });
const automatic = { automated: { prune: true } };
const [inWiki, inDocs] = [ofKustomization("wiki"), ofKustomization("docs")];
const [wiki, docs] = [kustomization("wiki"), kustomization("docs", { path: "./docs" })];
const noPrune = { "kustomize.toolkit.fluxcd.io/prune": "disabled" };
const keep = { "helm.sh/resource-policy": "keep" };
const vaults = (marks) => crd("vaults", "Vault", "example.test", marks);
const relabelled = (marks, app) =>
  set(marks, "wiki-db", {
    selector: { matchLabels: { app } },
    template: { ...set({}).spec.template, metadata: { labels: { app } } },
  });

/** Both sides hold the contents of every app, and each object names its own. */
const rendered = (previous, apply, state) => [
  previous,
  apply,
  state,
  { deployer: undefined, rendered: [...previous, ...apply].filter(isAppOrCrd) },
];

describe.each([
  ["with no state", () => undefined],
  // A state with none of the deployers' marks.
  [
    "with a state",
    (previous) =>
      previous
        .filter(({ kind }) => kind === "PersistentVolumeClaim")
        .flatMap(({ metadata: { name, annotations } }) =>
          data({ annotations: pick(annotations) }, name),
        ),
  ],
])("rendered contents, %s", (_mode, stateOf) => {
  test.each([
    ["an empty HelmRelease goes", [release("wiki")], [], NONE],
    ["an empty Application goes", [application("wiki")], [], NONE],
    [
      "a HelmRelease goes",
      [release("wiki"), held(ofRelease("wiki")), user(ofRelease("wiki"))],
      [],
      DELETED,
    ],
    ["one that keeps its claim", [release("wiki"), held(ofRelease("wiki", keep))], [], NONE],
    ["a suspended one", [release("wiki", { suspend: true }), held(ofRelease("wiki"))], [], NONE],
    [
      "one that is not pruned",
      [release("wiki", {}, ofKustomization("wiki", noPrune)), held(ofRelease("wiki")), wiki],
      [wiki],
      NONE,
    ],
    [
      "one whose Kustomization does not prune",
      [
        release("wiki", {}, inWiki),
        held(ofRelease("wiki")),
        kustomization("wiki", { prune: false }),
      ],
      [],
      NONE,
    ],
    [
      "one whose Kustomization goes",
      [wiki, release("wiki", {}, inWiki), held(ofRelease("wiki"))],
      [],
      DELETED,
    ],
    [
      "one whose chart has an operator's label",
      [
        release("wiki"),
        held({
          ...ofRelease("wiki"),
          labels: { ...ofRelease("wiki").labels, "app.kubernetes.io/managed-by": "db-operator" },
        }),
      ],
      [],
      DELETED,
    ],
    ["an Application goes", [application("wiki"), held(ofApplication("wiki"))], [], DELETED],
    [
      "one with no finalizer",
      [application("wiki", { finalizers: [] }), held(ofApplication("wiki"))],
      [],
      NONE,
    ],
    [
      "one in another namespace",
      [application("wiki", { namespace: "gitops", finalizers: [] }), held(ofApplication("wiki"))],
      [],
      NONE,
    ],
    [
      "an ApplicationSet goes",
      [applicationSet(["wiki"]), held(ofApplication("wiki"))],
      [],
      DELETED,
    ],
    ["a claim leaves a Kustomization", [wiki, held(inWiki)], [wiki], DELETED],
    [
      "one that does not prune",
      [kustomization("wiki", { prune: false }), held(inWiki)],
      [kustomization("wiki", { prune: false })],
      NONE,
    ],
    [
      "one that stops pruning only now",
      [wiki, held(inWiki)],
      [kustomization("wiki", { prune: false })],
      DELETED,
    ],
    [
      "a suspended one",
      [kustomization("wiki", { suspend: true }), held(inWiki)],
      [kustomization("wiki", { suspend: true })],
      NONE,
    ],
    [
      "a claim leaves an Application",
      [syncing(automatic), held(ofApplication("wiki"))],
      [syncing(automatic)],
      DELETED,
    ],
    [
      "one with Prune=false",
      [syncing({ syncOptions: ["Prune=false"] }), held(ofApplication("wiki"))],
      [syncing({ syncOptions: ["Prune=false"] })],
      NONE,
    ],
    [
      "a CRD leaves crds/",
      [release("wiki"), vaults({ labels: ofRelease("wiki").labels })],
      [release("wiki")],
      NONE,
    ],
    [
      "a claim moves between Kustomizations",
      [wiki, docs, held(inWiki), user(inWiki)],
      [wiki, docs, held(inDocs), user(inDocs)],
      DELETED,
    ],
    [
      "marked only now",
      [wiki, docs, held(inWiki)],
      [wiki, docs, held(ofKustomization("docs", noPrune))],
      DELETED,
    ],
    [
      "marked before",
      [wiki, docs, held(ofKustomization("wiki", noPrune))],
      [wiki, docs, held(inDocs)],
      NONE,
    ],
    [
      "to one that the first waits for",
      [kustomization("wiki", { dependsOn: [{ name: "docs" }] }), docs, held(inWiki)],
      [wiki, docs, held(inDocs)],
      NONE,
    ],
    [
      "only its workload moves",
      [wiki, docs, held(inWiki), user(inWiki)],
      [wiki, docs, held(inWiki), user(inDocs)],
      NONE,
    ],
    [
      "a HelmRelease moves",
      [wiki, docs, release("wiki", {}, inWiki), held(ofRelease("wiki"))],
      [wiki, docs, release("wiki", {}, inDocs), held(ofRelease("wiki"))],
      DELETED,
    ],
    [
      "one with only a StatefulSet",
      [wiki, docs, release("wiki", {}, inWiki), set(ofRelease("wiki"))],
      [wiki, docs, release("wiki", {}, inDocs), set(ofRelease("wiki"))],
      NONE,
    ],
    [
      "a claim moves out of a chart",
      [wiki, release("wiki"), held(ofRelease("wiki"))],
      [wiki, release("wiki"), held(inWiki)],
      DELETED,
    ],
    [
      "out of one that keeps it",
      [wiki, release("wiki"), held(ofRelease("wiki", keep))],
      [wiki, release("wiki"), held(inWiki)],
      NONE,
    ],
    [
      "out of an Application that is pruned by hand",
      [syncing({}), held(ofApplication("wiki"))],
      [syncing({}), application("docs"), held(ofApplication("docs"))],
      NONE,
    ],
    [
      "a Kustomization is renamed",
      [wiki, held(inWiki), user(inWiki)],
      [kustomization("docs"), held(inDocs), user(inDocs)],
      DELETED,
    ],
    [
      "one that does not prune",
      [kustomization("wiki", { prune: false }), held(inWiki)],
      [kustomization("docs"), held(inDocs)],
      NONE,
    ],
    [
      "one with only a StatefulSet",
      [wiki, set(inWiki)],
      [kustomization("docs"), set(inDocs)],
      NONE,
    ],
    [
      "a release gets another chart",
      [release("wiki"), held(ofRelease("wiki"))],
      [release("wiki", chart("docs")), held(ofRelease("wiki"))],
      DELETED,
    ],
    [
      "whose StatefulSet has another selector",
      [release("wiki"), set(ofRelease("wiki"))],
      [release("wiki", chart("docs")), relabelled(ofRelease("wiki"), "docs")],
      NONE,
    ],
    [
      "that selector in an upgrade",
      [release("wiki"), set(ofRelease("wiki"))],
      [release("wiki"), relabelled(ofRelease("wiki"), "docs")],
      "rejected",
    ],
  ])("%s", async (_name, previous, apply, expected) => {
    expect(await alarms(...rendered(previous, apply, stateOf(previous)))).toBe(expected);
  });
});

function pick(annotations = {}) {
  const isKeepMark = ([name]) => name in keep || name in noPrune;
  return Object.fromEntries(Object.entries(annotations).filter(isKeepMark));
}

test("a release under a new name leaves its StatefulSet's claims", async () => {
  const renamed = { ...ofRelease("wiki"), annotations: ofRelease("docs").annotations };
  const previous = [release("wiki"), set(ofRelease("wiki"))];
  const apply = [release("wiki", { releaseName: "docs" }), set(renamed, "docs-db")];
  expect(await alarms(...rendered(previous, apply))).toBe(ABANDONED);
});

test("a prune by hand is said to be one", async () => {
  const { findings } = await run(
    ...rendered([syncing({}), held(ofApplication("wiki"))], [syncing({})]),
  );
  expect(findings[0].cause).toContain("once someone syncs application argocd/wiki with pruning");
});

test("a suspended app says what resuming it deletes", async () => {
  const paused = kustomization("wiki", { suspend: true });
  const { assumptions } = await run(...rendered([paused, held(inWiki)], [paused]));
  expect(assumptions.map(({ message }) => message)).toContain(
    "kustomization flux-system/wiki stays suspended: once it is resumed, Flux deletes claim shop/data",
  );
});

test("the state's Kustomization decides whether a dropped claim is pruned", async () => {
  const state = (prune) => [kustomization("wiki", { prune }), ...data(inWiki)];
  expect(await alarms([held({})], [], state(true))).toBe(DELETED);
  expect(await alarms([held({})], [], state(false))).toBe(NONE);
});

describe("a rendered ApplicationSet", () => {
  const git = (spec, metadata) =>
    applicationSet([], { generators: [{ git: {} }], ...spec }, metadata);
  const contentsOf = ({ apiVersion, kind, metadata: { name } }) => [
    application("wiki", { ownerReferences: [{ apiVersion, kind, name }] }),
    held(ofApplication("wiki")),
  ];
  const careful = { syncPolicy: { applicationsSync: "create-update" } };
  const renamed = git({}, { name: "other" });
  test.each([
    ["stays as it is", git(), [git(), ...contentsOf(git())], NONE],
    ["drops an Application", git(), [git()], DELETED],
    ["may not delete it", git(careful), [git(careful)], NONE],
    ["goes", git(), [], DELETED],
    ["goes, and disowns it", git(careful, { finalizers: [FINALIZER] }), [], NONE],
    ["is renamed", git(), [renamed, ...contentsOf(renamed)], DELETED],
  ])("%s", async (_name, before, apply, expected) => {
    expect(await alarms(...rendered([before, ...contentsOf(before)], apply))).toBe(expected);
  });
});

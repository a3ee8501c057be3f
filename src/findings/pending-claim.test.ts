import { expect, test } from "vitest";
import {
  bound,
  EBS,
  podOn,
  restoring,
  snapshot,
  verdicts,
  withStatus,
} from "../../test/findings/check.ts";
import {
  app,
  cloning,
  data,
  gp3,
  inTree,
  manual,
  nodes,
  rbd,
  standard,
  wave,
  WAVE,
  web,
} from "../../test/findings/fixtures.ts";
import {
  claim,
  csiNode,
  node,
  pod,
  statefulSet,
  storageClass,
  volume,
} from "../testing/builders.ts";

const inTreeWithoutDriver = [
  ...nodes,
  csiNode("a"),
  csiNode("b"),
  { ...gp3, provisioner: "kubernetes.io/aws-ebs" },
];

test.each([
  // Refused
  [
    "a refused claim, and not its pod as well",
    { apply: [claim("data", { size: "0" }), app()], state: nodes, wholeCluster: true },
    ["error rejected"],
  ],
  [
    "a refused class, and not its claim as well",
    { apply: [{ ...gp3, reclaimPolicy: "Never" }, data], wholeCluster: true },
    ["error rejected"],
  ],
  [
    "forty claims refused from one template",
    {
      apply: [statefulSet("db", { replicas: 40, templates: [claim("data", { modes: [] })] })],
      kubernetesVersion: "1.29",
    },
    ["error rejected"],
  ],

  // Classes and volumes
  [
    "a deleted class whose provisioned volumes remain",
    {
      state: [
        standard,
        ...bound("other", { annotations: { "pv.kubernetes.io/provisioned-by": EBS } }),
      ],
      apply: [data],
    },
    ["error class-not-found"],
  ],
  [
    "a class that only hand-made volumes name",
    { state: [standard, ...bound("other")], apply: [data] },
    ["error no-matching-volume"],
  ],
  [
    "two claims of one missing class",
    { state: [standard], apply: [data, claim("logs", { className: "gp3" })] },
    ["error class-not-found"],
  ],
  [
    "two missing classes",
    { state: [standard], apply: [data, claim("logs", { className: "io2" })] },
    ["error class-not-found", "error class-not-found"],
  ],
  [
    "no default, but a classless volume to compare",
    { state: [gp3, volume("v", { size: "1Gi" })], apply: [claim("data")] },
    ["error no-matching-volume"],
  ],
  [
    "a stored Pending claim with no class, alone",
    { state: [withStatus(claim("data"), { phase: "Pending" })] },
    ["error no-default-class"],
  ],
  [
    "a named volume that is missing",
    { state: [volume("v")], apply: [claim("data", { className: "", spec: { volumeName: "w" } })] },
    ["error no-matching-volume"],
  ],
  [
    "a selector, which is never provisioned",
    {
      state: [gp3, volume("v")],
      apply: [claim("data", { className: "gp3", spec: { selector: { matchLabels: { a: "b" } } } })],
    },
    ["error no-matching-volume"],
  ],
  [
    "a default class that hides a volume",
    { state: [standard], apply: [volume("v"), claim("data")] },
    ["warning default-class-hides-volume"],
  ],
  [
    "the same, where the claim names the volume",
    { state: [standard], apply: [volume("v"), claim("data", { spec: { volumeName: "v" } })] },
    ["error default-class-hides-volume"],
  ],
  [
    "the same, where the default provisions nothing",
    {
      state: [{ ...standard, provisioner: manual.provisioner }],
      wholeCluster: true,
      apply: [volume("v"), claim("data")],
    },
    ["error default-class-hides-volume"],
  ],
  [
    "a volume reserved for the claim, which no default hides",
    {
      state: [standard],
      apply: [
        volume("v", { spec: { claimRef: { namespace: "default", name: "data" } } }),
        claim("data"),
      ],
    },
    [],
  ],
  [
    "two defaults on a release that refuses claims",
    { state: [standard, storageClass("other", { isDefault: true })], kubernetesVersion: "1.25" },
    ["error several-default-classes"],
  ],

  [
    "an exported volume that holds an earlier claim's uid",
    {
      apply: [
        volume("v", { spec: { claimRef: { namespace: "default", name: "data", uid: "1" } } }),
        claim("data", { className: "" }),
      ],
    },
    ["error volume-released"],
  ],

  // Drivers and plugins
  [
    "a provisioner that may not be CSI",
    {
      state: [...nodes, csiNode("a"), storageClass("gp3", { provisioner: "nfs.example.com" })],
      apply: [data],
    },
    [],
  ],
  ["a driver with no CSINodes known", { state: [...nodes, gp3], apply: [data, app()] }, []],
  [
    "a driver that only migration needs",
    {
      state: inTreeWithoutDriver,
      apply: [data, app()],
    },
    ["error driver-not-installed", "note in-tree-volume"],
  ],
  [
    "the same class before migration",
    {
      state: inTreeWithoutDriver,
      apply: [data, app()],
      kubernetesVersion: "1.21",
    },
    [],
  ],
  [
    "a driver that is not on the pod's node",
    {
      state: [...nodes, csiNode("a", { drivers: [EBS] }), csiNode("b"), ...bound("data")],
      apply: [app({ nodeName: "b" })],
    },
    ["error driver-not-installed"],
  ],
  [
    "one missing driver behind a class and a volume",
    {
      state: [
        ...nodes,
        csiNode("a"),
        csiNode("b"),
        gp3,
        ...bound("logs"),
        podOn("logger", "a", ["logs"], "Pending"),
      ],
      apply: [data],
    },
    ["error driver-not-installed"],
  ],
  [
    "EFS on Fargate",
    {
      state: [
        node("a", { labels: { "eks.amazonaws.com/compute-type": "fargate" } }),
        csiNode("a"),
        ...bound("data", { driver: "efs.csi.aws.com" }),
      ],
      apply: [app()],
    },
    [],
  ],
  [
    "a stored volume of a removed plugin",
    { state: bound("data", { source: rbd }) },
    ["error plugin-removed"],
  ],
  [
    "the same under a running pod",
    { state: [...bound("data", { source: rbd }), podOn("app", "a", ["data"])] },
    ["note plugin-removed"],
  ],
  [
    "the same before an upgrade that removes it",
    {
      state: [...bound("data", { source: rbd }), podOn("app", "a", ["data"])],
      kubernetesVersion: "1.30",
      upgradeTo: "1.31",
    },
    ["error plugin-removed"],
  ],
  [
    "a left-over class of a removed plugin",
    { state: [storageClass("ceph", { provisioner: "kubernetes.io/rbd" })] },
    ["note plugin-removed"],
  ],
  [
    "an inline volume of a removed plugin",
    { apply: [pod("app", { spec: { volumes: [{ name: "v", ...rbd }] } })] },
    ["error plugin-removed"],
  ],
  [
    "gates that unregister a plugin without migration",
    {
      apply: [volume("v", { source: inTree })],
      kubernetesVersion: "1.21",
      featureGates: { InTreePluginAWSUnregister: true },
    },
    ["error plugin-removed"],
  ],
  [
    "a raw block device for many nodes",
    {
      state: [gp3],
      apply: [
        claim("data", {
          className: "gp3",
          modes: ["ReadWriteMany"],
          spec: { volumeMode: "Block" },
        }),
      ],
    },
    [],
  ],

  // Sources
  [
    "a Bound claim's expired snapshot and old node",
    {
      state: [
        ...nodes,
        gp3,
        ...bound("data", { claim: wave("volume.kubernetes.io/selected-node", "gone") }).map(
          (each, at) => (at ? { ...each, spec: { ...each.spec, ...restoring("expired") } } : each),
        ),
        podOn("app", "a", ["data"]),
      ],
      wholeCluster: true,
    },
    [],
  ],
  [
    "a snapshot that is not ready",
    {
      state: [gp3, snapshot("s", "old", { readyToUse: false })],
      apply: [claim("data", { className: "gp3", spec: restoring("s") })],
    },
    ["error data-source-not-found"],
  ],
  [
    "a new clone of a new claim, which no pod uses yet",
    { apply: [gp3, data, claim("copy", { className: "gp3", spec: cloning })] },
    [],
  ],
  [
    "the same once a pod waits for the clone",
    { apply: [gp3, data, claim("copy", { className: "gp3", spec: cloning }), app({}, ["copy"])] },
    ["error data-source-not-found"],
  ],
  [
    "a snapshot that is still being taken",
    { state: [...bound("data"), snapshot("s", "data", { readyToUse: false })] },
    [],
  ],
  [
    "a snapshot that has failed",
    {
      state: [
        ...bound("data"),
        snapshot("s", "data", { readyToUse: false, error: { message: "denied" } }),
      ],
    },
    ["warning stuck-unexplained"],
  ],
  [
    "a snapshot of an in-tree volume",
    { state: bound("data", { source: inTree }), apply: [snapshot("s", "data")] },
    ["error in-tree-volume"],
  ],
  [
    "a clone of an in-tree volume",
    {
      state: [gp3, ...bound("data", { source: inTree })],
      apply: [
        claim("copy", {
          className: "gp3",
          size: "10Gi",
          spec: { dataSource: { kind: "PersistentVolumeClaim", name: "data" } },
        }),
      ],
    },
    ["error in-tree-volume"],
  ],

  // Argo CD
  [
    "a claim in an earlier wave",
    {
      apply: [gp3, data, web({ ...wave(WAVE, "1"), workload: { strategy: { type: "Recreate" } } })],
    },
    ["error sync-wave-deadlock"],
  ],
  [
    "the same with one user in its wave",
    { apply: [gp3, data, pod("late", { claims: ["data"], ...wave(WAVE, "1") }), app()] },
    [],
  ],
  [
    "the same with a volume reserved for it",
    {
      apply: [
        gp3,
        volume("v", { spec: { claimRef: { namespace: "default", name: "data" } } }),
        data,
        pod("late", { claims: ["data"], ...wave(WAVE, "1") }),
      ],
    },
    [],
  ],
  [
    "a claim that is a hook, under Helm",
    {
      apply: [
        gp3,
        claim("data", { className: "gp3", ...wave("helm.sh/hook", "pre-install") }),
        app(),
      ],
    },
    [],
  ],
  [
    "the same under Argo CD",
    {
      apply: [
        gp3,
        claim("data", { className: "gp3", ...wave("helm.sh/hook", "pre-install") }),
        app(),
      ],
      deployer: "argocd",
    },
    ["error sync-wave-deadlock"],
  ],
])("%s", async (_name, options, expected) => {
  expect(await verdicts(options)).toEqual(expected);
});

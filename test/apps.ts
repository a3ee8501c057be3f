// Builds deployers' resources and what they hold, and plans changes of them.
import { keyOf } from "../src/model/keys.ts";
import { argumentsOf } from "../src/plan/plan.ts";
import { runPlan } from "../src/plan/run.ts";
import { claim, statefulSet, volume } from "../src/testing/builders.ts";

export const FINALIZER = "resources-finalizer.argocd.argoproj.io";
export const OPTIONS = "argocd.argoproj.io/sync-options";

export const resource = (apiVersion, kind, namespace) => (name, spec, metadata, status) => ({
  apiVersion,
  kind,
  metadata: { name, namespace, ...metadata },
  spec,
  status,
});
export const chart = (name) => ({ chart: { spec: { chart: name } } });
export const release = (name, spec, ...rest) =>
  resource("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop")(
    name,
    { ...chart("wiki"), ...spec },
    ...rest,
  );
export const kustomization = (name, spec, ...rest) =>
  resource("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "flux-system")(
    name,
    { prune: true, path: "./wiki", ...spec },
    ...rest,
  );
export const application = (name, metadata, spec) =>
  resource("argoproj.io/v1alpha1", "Application", "argocd")(
    name,
    { source: { path: "wiki" }, ...spec },
    { finalizers: [FINALIZER], ...metadata },
  );
export const applicationSet = (names, spec, metadata) =>
  resource("argoproj.io/v1alpha1", "ApplicationSet", "argocd")(
    "all",
    {
      generators: [{ list: { elements: names.map((name) => ({ name, token: "hunter2" })) } }],
      template: { metadata: { name: "{{name}}" }, spec: { destination: { namespace: "shop" } } },
      ...spec,
    },
    metadata,
  );
export const crd = (plural, kind, group, metadata) =>
  resource("apiextensions.k8s.io/v1", "CustomResourceDefinition")(
    `${plural}.${group}`,
    { group, names: { kind, plural } },
    metadata,
  );
export const namespace = (name, metadata) => resource("v1", "Namespace")(name, undefined, metadata);
export const vault = (metadata) => resource("example.test/v1", "Vault", "shop")("db", {}, metadata);

const fluxLabels = (tool, name, where) => ({
  [`${tool}.toolkit.fluxcd.io/name`]: name,
  [`${tool}.toolkit.fluxcd.io/namespace`]: where,
});
export const ofRelease = (name, annotations) => ({
  labels: fluxLabels("helm", name, "shop"),
  annotations: {
    "meta.helm.sh/release-name": name,
    "meta.helm.sh/release-namespace": "shop",
    ...annotations,
  },
});
export const ofKustomization = (name, annotations) => ({
  labels: fluxLabels("kustomize", name, "flux-system"),
  annotations,
});
export const ofApplication = (name, annotations) => ({
  annotations: {
    "argocd.argoproj.io/tracking-id": `${name}:/PersistentVolumeClaim:shop/data`,
    ...annotations,
  },
});
export const ownedBy = ({ apiVersion, kind, metadata: { name } }) => ({
  ownerReferences: [{ apiVersion, kind, name, uid: "o", controller: true }],
});
export const inventory = (...ids) => ({ inventory: { entries: ids.map((id) => ({ id })) } });

/** A bound claim in `shop`, and its volume. */
export function data(metadata, name = "data") {
  const made = claim(name, { namespace: "shop", spec: { volumeName: name } });
  const spec = { claimRef: { namespace: "shop", name } };
  return [
    { ...made, metadata: { ...made.metadata, ...metadata }, status: { phase: "Bound" } },
    {
      ...volume(name, { driver: "ebs.csi.aws.com", policy: "Delete", spec }),
      status: { phase: "Bound" },
    },
  ];
}

export function database(marks, whenDeleted = "Retain", claimMarks = {}) {
  const workload = { persistentVolumeClaimRetentionPolicy: { whenDeleted } };
  const set = statefulSet("wiki-db", {
    namespace: "shop",
    ...marks,
    templates: [claim("data")],
    workload,
  });
  return [set, ...data(claimMarks, "data-wiki-db-0")];
}

/** `rendered` lists the apps whose contents are all in the manifests. */
export async function run(previous, apply, state, { rendered = [], ...more } = {}) {
  const [input, settings] = argumentsOf({ previous, apply, state, deployer: "flux", ...more });
  return (await runPlan({ ...input, rendered: rendered.map(keyOf) }, settings)).report;
}

/** The codes that would stop a change, each once. An app that is merely new or changed is left out. */
export async function alarms(...input) {
  const { findings } = await run(...input);
  const stopping = findings.filter(
    ({ severity, message }) =>
      severity !== "note" && !/ is applied| changes, and what it/.test(message),
  );
  return [...new Set(stopping.map(({ code }) => code))].join();
}

export const [DELETED, UNCHECKED, ABANDONED, NONE] = [
  "data-deleted",
  "not-checked",
  "data-abandoned",
  "",
];

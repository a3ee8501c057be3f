/**
 * A deleted Kustomization deletes the objects of its inventory that still have its labels.
 *
 * Source: finalizerShouldDeleteResources, prune, deleteObjects and checkDependencies in
 * fluxcd/kustomize-controller@186fb3b internal/controller/kustomization_controller.go
 */
import { keyOf } from "../../model/keys.ts";
import { flux } from "../deployers/flux.ts";
import { hasCopiedLabels, inventoryFields, labelledApp, labelMarks, objectsIn } from "./flux.ts";
import {
  deleted,
  fieldsIn,
  type AppRules,
  kept,
  named,
  NOT_SHOWN,
  unknown,
  type WithFields,
} from "./app.ts";

const resource = {
  group: "kustomize.toolkit.fluxcd.io",
  kind: "Kustomization",
  versions: ["v1", "v1beta2"],
};

const fields = {
  spec: {
    suspend: "flag",
    prune: "flag",
    force: "flag",
    deletionPolicy: "text",
    path: "text",
    targetNamespace: "text",
    dependsOn: [{ name: "text", namespace: "text" }],
    kubeConfig: {},
  },
  status: { inventory: inventoryFields },
} as const;

const disablePruning = (name: string): string =>
  `annotate ${name} with ${resource.group}/prune: disabled in its manifest`;

export const kustomization: AppRules<WithFields<typeof fields>> = {
  resource,
  effect: "Flux deletes all that it has applied",
  fields: (app) => fieldsIn(app, fields),
  forcing: ({ spec, metadata }) =>
    spec?.force ? { force: `spec.force of Kustomization ${metadata.name}` } : {},
  appOf: (object) => labelledApp(object, resource),
  marksOn: (object) => labelMarks(object, resource),
  marksOf: (app) => [keyOf(app)],
  inventory: ({ status }) => objectsIn(status?.inventory),
  target: ({ spec }) => ({
    namespace: spec?.targetNamespace,
    source: spec?.path?.replace(/^\.?\/|\/$/g, ""),
    isRemote: spec?.kubeConfig !== undefined,
  }),

  onDelete({ spec }) {
    if (!spec) return unknown(NOT_SHOWN);
    const { suspend, prune, deletionPolicy: policy = "MirrorPrune" } = spec;
    if (suspend) return kept("is suspended");
    if (policy === "Delete" || policy === "WaitForTermination") return deleted;
    if (policy === "Orphan") return kept("has deletionPolicy: Orphan");
    if (policy !== "MirrorPrune" || prune === undefined) return unknown(NOT_SHOWN);
    return prune ? deleted : kept("has prune: false");
  },

  onDeleteOf(object, app, { view, isListed }) {
    const labelled = labelledApp(object, resource);
    if (labelled && keyOf(labelled) !== keyOf(app)) return undefined;
    if (!isListed && hasCopiedLabels(view, object, resource)) return undefined;
    const because = flux.whyKept(object, object);
    if (because) return kept(because);
    // Flux labels all that it applies, so the labels were cut from the state, or removed by hand.
    return labelled ? deleted : unknown("lacks the labels by which Flux decides");
  },

  pruning({ spec }) {
    if (spec?.prune === false) return { kind: "off", because: "has prune: false" };
    return { kind: spec?.suspend ? "suspended" : "automatic" };
  },
  waitsFor: ({ metadata, spec }, other) =>
    (spec?.dependsOn ?? []).some(
      ({ name = "", namespace = metadata.namespace }) =>
        keyOf(named(resource, namespace, name)) === keyOf(other),
    ),

  keepAll: (name) => `set spec.deletionPolicy to Orphan in ${name}`,
  keepOne: disablePruning,
  keepUnpruned: disablePruning,
};

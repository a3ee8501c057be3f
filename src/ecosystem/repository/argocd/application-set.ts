/**
 * The Applications of an ApplicationSet.
 *
 * Source: GenerateApplications in argoproj/argo-cd@37ee009 applicationset/controllers/template/template.go,
 * and RenderTemplateParams in applicationset/utils/utils.go
 */
import { digestOf } from "../../../model/digest.ts";
import type { Fields } from "../../../model/json.ts";
import { keyOf } from "../../../model/keys.ts";
import type { RawObject } from "../../../model/objects.ts";
import type { Attempt } from "../../../model/renderer.ts";
import type { Manifest } from "../../../model/source.ts";
import { RESOURCES_FINALIZER } from "../../apps/application.ts";
import {
  allOf,
  appName,
  failed,
  fixedRecipe,
  type Gap,
  type Recipe,
  type Revision,
} from "../app.ts";
import { isSet, mapAt, mapDocuments, mapsAt, merged, textAt, textsAt } from "../fields.ts";
import { fixedPart, joined } from "../paths.ts";
import { clusterSecrets } from "../secrets.ts";
import { elementsOf, foldersOf, type GeneratorContext, typeOf } from "./generators.ts";
import { sourcesOf } from "./sources.ts";
import { fillPlain, goFill } from "./templates.ts";

function applicationFrom(template: Fields, set: RawObject): Attempt<RawObject> {
  const name = textAt(template, "metadata.name");
  if (!name || name.includes("{{"))
    return failed("invalid", "its template gives an Application no name");
  const written = textsAt(template, "metadata.finalizers");
  const isPreserved = isSet(set, "spec.syncPolicy.preserveResourcesOnDeletion");
  const finalizers = written.length > 0 || isPreserved ? written : [RESOURCES_FINALIZER];
  const ownerReferences = [
    { apiVersion: set.apiVersion, kind: set.kind, name: set.metadata.name, uid: "" },
  ];
  const metadata = { name, namespace: set.metadata.namespace, finalizers, ownerReferences };
  return {
    value: { apiVersion: set.apiVersion, kind: "Application", metadata, spec: template.spec },
  };
}

async function applicationsOf(
  generator: Fields,
  set: RawObject,
  context: GeneratorContext,
): Promise<Attempt<RawObject[]>> {
  const elements = await elementsOf(generator, context);
  if (elements.failure) return elements;
  // A generator's own template has required fields, which people leave empty.
  const own: Fields = JSON.parse(
    JSON.stringify(mapAt(generator, `${typeOf(generator)}.template`) ?? {}, (_, value) =>
      value === "" || value === null ? undefined : value,
    ),
  );
  const template = merged(mapAt(set, "spec.template") ?? {}, own);
  const filled = await context.fill(
    { template, patch: textAt(set, "spec.templatePatch") ?? "" },
    elements.value,
  );
  if (filled.failure) return filled;
  return allOf(
    filled.value.map((each) => {
      const { value: documents, failure } = context.revision.renderer.parse(
        each.patch,
        "templatePatch",
      );
      if (failure) return failed("invalid", "its templatePatch is not YAML");
      const patches = mapDocuments(documents);
      return applicationFrom(patches.reduce(merged, each.template), set);
    }),
  );
}

function gitFolders(generator: Fields): string[] {
  const nested = mapsAt(generator, `${typeOf(generator)}.generators`).flatMap(gitFolders);
  return [...foldersOf(mapAt(generator, "git")), ...nested];
}

/** The folders from which its Applications may deploy, as far as that shows without generating them. */
export function foldersOfSet(set: RawObject): string[] {
  const searched = mapsAt(set, "spec.generators").flatMap(gitFolders);
  const named = sourcesOf(mapAt(set, "spec.template.spec")).flatMap((source) => {
    const path = textAt(source, "path");
    const files = textsAt(source, "helm.valueFiles").flatMap(
      (file) =>
        /^(?:\$\w+)?\/(.*)/.exec(file)?.[1] ??
        (path && file.startsWith("..") ? joined(path, file) : []),
    );
    return [path ?? [], files].flat().map(fixedPart);
  });
  return [
    ...new Set([...searched, ...named.filter((folder) => folder !== "." || searched.length === 0)]),
  ];
}

/** Generating is cheap, and nothing below the set is known without it, so it is not put off. */
export async function applicationSetRecipe(
  { object: set, source }: Manifest,
  revision: Revision,
): Promise<Recipe> {
  const isGo = isSet(set, "spec.goTemplate");
  const context: GeneratorContext = {
    revision,
    isGo,
    fill: isGo ? goFill(revision.renderer) : fillPlain,
    read: new Set(),
    branches: [],
  };
  const generators = mapsAt(set, "spec.generators");
  const results = await Promise.all(generators.map((each) => applicationsOf(each, set, context)));
  const applications = results.flatMap(({ value }) => value ?? []);
  const part = `the Applications of ${appName(set)}`;
  const template = [mapAt(set, "spec.template"), textAt(set, "spec.templatePatch")];
  const gaps = results.flatMap(({ failure }, index): Gap | [] => {
    if (!failure) return [];
    const usesClusters = /"cluster(s|DecisionResource)":/.test(JSON.stringify(generators[index]));
    const hash = digestOf(generators[index], template, usesClusters && clusterSecrets(revision));
    return { ...failure, part, hash, folders: foldersOfSet(set), isFatal: true };
  });
  const inTemplate = source && {
    locate: (field?: string) => source.locate(`spec.template.${field ?? ""}`),
  };
  const objects = applications.map(
    (object): Manifest => ({ object, source: inTemplate, variables: "none" }),
  );
  const branches = context.branches.map((each) => ({ ...each, object: keyOf(set) }));
  return { ...fixedRecipe({ objects, gaps }, [...context.read].sort()), branches };
}

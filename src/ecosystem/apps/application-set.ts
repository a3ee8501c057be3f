/**
 * An ApplicationSet owns an Application for each element that its generators give, and deletes the
 * Application when the element goes. Whether that deletes more is up to the Application's finalizer.
 *
 * Source: Reconcile in argoproj/argo-cd@37ee009 applicationset/controllers/applicationset_controller.go,
 * RenderTemplateParams in applicationset/utils/utils.go, and applicationset/generators/list.go
 */
import { isDeepStrictEqual } from "node:util";
import { type Fields, isMap, mapsIn, valueAt } from "../../model/json.ts";
import type { KubeObject } from "../../model/objects.ts";
import { selector } from "../operators/fields.ts";
import { application, applicationSpec, RESOURCES_FINALIZER } from "./application.ts";
import { fieldsIn, named, type WithFields } from "./app.ts";

export const applicationSetKind = { ...application.resource, kind: "ApplicationSet" };

const MAX_ELEMENTS = 10_000;

const fields = {
  spec: {
    syncPolicy: { preserveResourcesOnDeletion: "flag", applicationsSync: "text" },
    template: { metadata: { name: "text", finalizers: ["text"] }, spec: applicationSpec },
  },
} as const;

/** What selects the elements of a generator that needs a repository or a cluster. */
const selection = {
  selector,
  clusters: { selector },
  git: {
    directories: [{ path: "text", exclude: "flag" }],
    files: [{ path: "text", exclude: "flag" }],
  },
} as const;

type Element = Readonly<Record<string, string>>;

interface Generator {
  readonly list?: { readonly elements: readonly Element[] };
  readonly matrix?: { readonly generators: readonly Generator[] };
  readonly merge?: { readonly generators: readonly Generator[] };
}

export type ApplicationSet = WithFields<typeof fields> & {
  readonly spec?: { readonly generators?: readonly Generator[] };
};

/** `{{name}}`, or Go's `{{ .name }}`. */
const PARAMETER = /\{\{-?\s*\.?([\w.-]*\w)\s*-?\}\}/g;

/** Elements may hold anything, so only the parameters that the kept fields use are kept. */
function cutElement(element: Fields, parameters: readonly string[]): Element {
  const values = parameters.map((name) => [
    name,
    element[name] ?? valueAt(element, name.split(".")),
  ]);
  const isPlain = ([, value]: unknown[]): boolean => /string|number|boolean/.test(typeof value);
  return Object.fromEntries(values.filter(isPlain).map(([name, value]) => [name, String(value)]));
}

function cutGenerator(generator: Fields, parameters: readonly string[]): Generator {
  const selected = fieldsIn(generator as unknown as KubeObject, selection) as Fields;
  const parts = Object.entries(generator).map(([type, part]): [string, unknown] => {
    if (!isMap(part)) return [type, {}];
    if (type === "matrix" || type === "merge")
      return [
        type,
        { generators: mapsIn(part.generators).map((each) => cutGenerator(each, parameters)) },
      ];
    if (type !== "list") return [type, selected[type] ?? {}];
    const list = { elements: mapsIn(part.elements).map((each) => cutElement(each, parameters)) };
    const isPlain = !part.elementsYaml && !valueAt(part, ["template", "metadata", "name"]);
    return [isPlain ? type : "otherList", list];
  });
  return Object.fromEntries(parts);
}

export function applicationSetFields(set: KubeObject): object {
  const { spec } = fieldsIn(set, fields) as ApplicationSet;
  if (!spec) return {};
  const used = JSON.stringify(spec.template ?? {}).matchAll(/\{\{(.*?)\}\}/g);
  const parameters = [...used].flatMap(([, action = ""]) => action.match(/\w[\w.-]*\w|\w/g) ?? []);
  const generators = mapsIn(valueAt(set, ["spec", "generators"]));
  // A generator's own template, or a patch, may add the finalizer.
  const overrides = JSON.stringify([generators, valueAt(set, ["spec", "templatePatch"])]);
  const metadata = { ...spec.template?.metadata, finalizers: [RESOURCES_FINALIZER] };
  const template = overrides.includes(RESOURCES_FINALIZER) && {
    template: { ...spec.template, metadata },
  };
  return {
    spec: {
      ...spec,
      ...template,
      generators: generators.map((each) => cutGenerator(each, parameters)),
    },
  };
}

/** Undefined for a generator that needs more than the ApplicationSet itself. */
function elementsOf({ list, matrix, ...others }: Generator): readonly Element[] | undefined {
  if (Object.keys(others).length > 0) return undefined;
  if (list) return list.elements;
  const [first, second] = (matrix?.generators ?? []).map(elementsOf);
  if (!first || !second || first.length * second.length > MAX_ELEMENTS) return undefined;
  return first.flatMap((one) => second.map((other) => ({ ...one, ...other })));
}

function applicationFor(
  { metadata, spec }: ApplicationSet,
  element: Element,
): KubeObject | undefined {
  const filled = (_key: string, value: unknown): unknown => {
    if (typeof value !== "string") return value;
    const text = value.replace(PARAMETER, (whole, name: string) =>
      Object.hasOwn(element, name) ? (element[name] as string) : whole,
    );
    return text.includes("{{") ? undefined : text;
  };
  const template: NonNullable<ApplicationSet["spec"]>["template"] = JSON.parse(
    JSON.stringify(spec?.template ?? {}),
    filled,
  );
  const { name, finalizers = [] } = template?.metadata ?? {};
  if (!name) return undefined;
  const isDefault = finalizers.length === 0 && !spec?.syncPolicy?.preserveResourcesOnDeletion;
  return {
    ...named(application.resource, metadata.namespace, name),
    metadata: {
      name,
      namespace: metadata.namespace,
      finalizers: isDefault ? [RESOURCES_FINALIZER] : [...finalizers],
    },
    spec: template?.spec ?? {},
  } as KubeObject;
}

export interface Generated {
  readonly applications: readonly KubeObject[];
  /** The generators whose Applications cannot be named. */
  readonly unknown: readonly Generator[];
}

export function generatedBy(set: ApplicationSet): Generated {
  const results = (set.spec?.generators ?? [{}]).map((generator) => ({
    generator,
    made: elementsOf(generator)?.map((element) => applicationFor(set, element)),
  }));
  return {
    applications: results.flatMap(({ made = [] }) => made.filter((each) => each !== undefined)),
    unknown: results.filter(({ made }) => !made?.every(Boolean)).map(({ generator }) => generator),
  };
}

/** Whether the change may drop or rename Applications that cannot be named. */
export function mayDropUnknown(before: ApplicationSet, after: ApplicationSet): boolean {
  const [was, now] = [before, after].map(({ spec }) => spec?.template?.metadata?.name);
  const stays = (generator: Generator): boolean =>
    was === now &&
    (after.spec?.generators ?? []).some((each) => isDeepStrictEqual(each, generator));
  return !generatedBy(before).unknown.every(stays);
}

/** Whether its policy lets it delete an Application that it no longer generates. */
export function deletesApplications({ spec }: ApplicationSet): boolean {
  const policy = spec?.syncPolicy?.applicationsSync;
  return policy !== "create-only" && policy !== "create-update";
}

/** The controller disowns the Applications only if a finalizer gives it the time. */
export function orphansApplications(set: ApplicationSet): boolean {
  return (
    !deletesApplications(set) && set.metadata.finalizers?.includes(RESOURCES_FINALIZER) === true
  );
}

/** Whether deleting one of its Applications may delete anything else. */
export function mayDeleteResources({ spec }: ApplicationSet): boolean {
  const finalizers = spec?.template?.metadata?.finalizers ?? [];
  return finalizers.length === 0
    ? !spec?.syncPolicy?.preserveResourcesOnDeletion
    : finalizers.some((each) => each.startsWith(RESOURCES_FINALIZER));
}

import { valueAt } from "../../model/json.ts";
import { isCrd } from "../../model/kinds.ts";
import type { KubeObject } from "../../model/objects.ts";
import type { Forcing } from "../deployers/rules.ts";
import { application } from "./application.ts";
import { applicationSetFields, applicationSetKind } from "./application-set.ts";
import { crdFields, crdKind } from "./crd.ts";
import { helmRelease } from "./helm-release.ts";
import { type AppRules, isOfKind } from "./app.ts";
import { kustomization } from "./kustomization.ts";

export const appRules: readonly AppRules[] = [helmRelease, kustomization, application];

/** The kinds that a dump lists, so that a plan can follow their deletion. */
export const appAndCrdKinds = [
  ...appRules.map(({ resource }) => resource),
  applicationSetKind,
  crdKind,
];

export function rulesOfApp(object: KubeObject): AppRules | undefined {
  return appRules.find(({ resource }) => isOfKind(object, resource));
}

/** The app that an object's labels or annotations name, with nothing but its name. */
export function appOf(object: KubeObject): KubeObject | undefined {
  return appRules.map((rules) => rules.appOf(object)).find(Boolean);
}

export function forcingOf(app: KubeObject): Forcing {
  const { apiVersion, kind, metadata } = app;
  const fields = { apiVersion, kind, metadata, ...appFieldsOf(app) };
  return rulesOfApp(app)?.forcing(fields) ?? {};
}

/** Whether the deployer creates the namespace that an app deploys to. */
export function createsNamespace(app: KubeObject): boolean {
  const options = [valueAt(app, ["spec", "syncPolicy", "syncOptions"])].flat();
  return (
    options.includes("CreateNamespace=true") ||
    valueAt(app, ["spec", "install", "createNamespace"]) === true
  );
}

/** An app, an ApplicationSet or a CRD: a plan follows its deletion to what goes with it. */
export function isAppOrCrd(object: KubeObject): boolean {
  return appAndCrdKinds.some((kind) => isOfKind(object, kind));
}

/** The fields, other than metadata, that a plan reads of an app. They include no values. */
export function appFieldsOf(object: KubeObject): object | undefined {
  if (isCrd(object)) return crdFields(object);
  if (isOfKind(object, applicationSetKind)) return applicationSetFields(object);
  return rulesOfApp(object)?.fields(object);
}

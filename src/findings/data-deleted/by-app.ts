// The links of a chain of deletions that passes through a deployer's resource or a CRD.
import { markText } from "../../ecosystem/deployers/rules.ts";
import type { TargetChange } from "../../ecosystem/apps/helm-release.ts";
import type { DeletionResult, AppRules } from "../../ecosystem/apps/app.ts";
import { rulesOfApp } from "../../ecosystem/apps/index.ts";
import { describe } from "../../model/keys.ts";
import type { KubeObject } from "../../model/objects.ts";
import { fieldOf } from "../origin.ts";
import { lines } from "../words.ts";
import type { Removal } from "./removals.ts";

/** An app that deletes what it holds. */
export interface AppDeletion {
  readonly app: KubeObject;
  readonly rules: AppRules;
  /** Why the app is deleted, or why its release is uninstalled. */
  readonly removal: Removal;
  /** The app stays, and installs its release again. */
  readonly isReinstall?: boolean;
  /** The new app that deploys the same. */
  readonly successor?: KubeObject;
}

const orFirst = (order: string): string => lines(`Or, in an earlier change, ${order}.`);

export const appRemovals = {
  held(
    object: KubeObject,
    { ignoredMark }: Extract<DeletionResult, { kind: "deleted" }>,
    { app, rules, removal, isReinstall, successor }: AppDeletion,
  ): Removal {
    const it = describe(app);
    const despite = ignoredMark ? `, despite ${markText(ignoredMark)}` : "";
    const race = successor
      ? `. Its successor, ${describe(successor)}, races with that deletion, and may find nothing left to adopt`
      : "";
    const isFirst = !isReinstall && removal.at.object === fieldOf(app).object;
    return {
      label: isReinstall ? `deleted as ${it} is uninstalled` : `deleted with ${it}`,
      because: isReinstall
        ? `${it} holds it${despite}, and ${removal.because}`
        : `${it} holds it, and when that is deleted ${rules.effect}${despite}. That ${app.kind} is deleted because ${removal.because}${race}`,
      at: removal.at,
      keep: [
        removal.keep,
        ...(isFirst ? [orFirst(`${rules.keepAll(it)}, so that it deletes nothing`)] : []),
        orFirst(rules.keepOne(describe(object))),
      ].join("\n"),
    };
  },

  reinstalled: (app: KubeObject, { field, what, from, to }: TargetChange): Removal => ({
    label: "uninstalled",
    because: `its ${what} changes from ${from} to ${to}, so Flux uninstalls the release before it installs it again`,
    at: fieldOf(app, field),
    keep: lines(
      `leave the ${what} of ${describe(app)} at ${from}.`,
      what === "chart name" &&
        "Or set spec.upgrade.chartNameChangeStrategy to InPlaceUpdate, if your Flux has that field, and the new chart gives its objects the same names.",
    ),
  }),

  moved: (object: KubeObject, from: KubeObject, to: KubeObject): Removal => ({
    label: `pruned by ${describe(from)}`,
    because: `it moves from ${describe(from)} to ${describe(to)}, and the first may prune it before the second has taken it over`,
    at: fieldOf(object),
    keep: lines(
      `leave ${describe(object)} in ${describe(from)}.`,
      `Or, in an earlier change, ${rulesOfApp(from)?.keepUnpruned(describe(object))}.`,
    ),
  }),

  prunedByHand: (app: KubeObject, removal: Removal): Removal => ({
    ...removal,
    label: "pruned by the next sync that prunes",
    because: `${removal.because} once someone syncs ${describe(app)} with pruning, which is not automatic there`,
  }),

  generated: (set: KubeObject, { because, at, keep }: Removal): Removal => ({
    label: `deleted with ${describe(set)}`,
    because: `${describe(set)} owns it. That ApplicationSet is deleted because ${because}`,
    at,
    keep: `${keep}\n${preserve(set)}`,
  }),

  noLongerGenerated: (application: KubeObject, set: KubeObject): Removal => ({
    label: `deleted by ${describe(set)}`,
    because: `${describe(set)} no longer generates it`,
    at: fieldOf(set, "spec.generators"),
    keep: `${lines(`keep the element that generates ${describe(application)}, and its name.`)}\n${preserve(set)}`,
  }),

  defined: (crd: KubeObject, { because, at, keep }: Removal): Removal => ({
    label: "deleted with its CRD",
    because: `every resource of its kind goes with the CRD ${crd.metadata.name}. That CRD is deleted because ${because}`,
    at,
    keep,
  }),
};

function preserve(set: KubeObject): string {
  return orFirst(
    `set spec.syncPolicy.preserveResourcesOnDeletion to true in ${describe(set)}, with no finalizer in its template`,
  );
}

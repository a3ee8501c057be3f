// What the input shows an app to hold, and where it does not show enough.
import type { ArgoSettings } from "../../ecosystem/deployers/argocd-tracking.ts";
import { INSTANCE } from "../../ecosystem/deployers/names.ts";
import {
  application,
  isTrackedByName,
  markFor,
  trackingOf,
} from "../../ecosystem/apps/application.ts";
import { helmRelease } from "../../ecosystem/apps/helm-release.ts";
import { type AppRules, named, type Target } from "../../ecosystem/apps/app.ts";
import { appOf, appRules, isAppOrCrd, rulesOfApp } from "../../ecosystem/apps/index.ts";
import { resourceByLabels } from "../../ecosystem/operators/by-labels.ts";
import { operatorOf } from "../../ecosystem/operators/resources.ts";
import { first } from "../../findings/words.ts";
import { addToGroup } from "../../model/groups.ts";
import { describe, type Id, type Key, keyOf, keyOfOwner } from "../../model/keys.ts";
import { allKinds, groupOf, is, isCrd, isNamespaced, kindOf } from "../../model/kinds.ts";
import { entry, isAssumed, withMetadata } from "../../model/metadata.ts";
import type { Claim, KubeObject, RawObject } from "../../model/objects.ts";
import { claimIdsOf, isFinished } from "../../model/storage.ts";
import { getByKey } from "../../model/view.ts";
import { deletesClaims, withoutOrdinal } from "../../rules/workloads/stateful-set.ts";
import type { SimulatedCluster } from "../cluster.ts";
import { decodeManifest } from "../input/inputs.ts";
import { mayManageStorage } from "../../ecosystem/unknown-kinds.ts";

const ANYWHERE = "";
/** Enough to name a few, whichever of them are ruled out. */
const MAX_SUSPECTS = 8;

export interface HeldObject {
  /** As it was before the change, or nothing but its name if the input lacks it. */
  readonly object: KubeObject;
  readonly isListed: boolean;
  readonly isShown: boolean;
}

interface HeldInput {
  readonly cluster: SimulatedCluster;
  readonly previous: ReadonlyMap<Key, RawObject>;
  readonly rendered: ReadonlySet<Key>;
  readonly argo: ArgoSettings;
  appOf(object: KubeObject): KubeObject | undefined;
  showsClaimsIn(namespace: string | undefined): boolean;
}

/** The cluster before the change, by the marks that tie its objects to apps. */
export class HeldObjects {
  readonly #cluster: SimulatedCluster;
  readonly #input: HeldInput;
  readonly #byMark = new Map<string, KubeObject[]>();
  /** Owners and apps that objects name, and that the input lacks. */
  readonly #unseen = new Map<Key, KubeObject>();
  /** Those of them that have storage under them: by namespace, and then by kind or as `owner`. */
  readonly #suspects = new Map<string, Set<KubeObject>>();
  /** What is not modelled, seen or not, by API group. */
  readonly #byGroup = new Map<string, KubeObject[]>();
  readonly #unseenIn = new Map<string, KubeObject[]>();
  readonly #byReleaseLabel = new Map<string, Claim[]>();
  readonly #byOwner = new Map<string, KubeObject[]>();
  readonly #withUnseenClaims = new Set<string | undefined>();
  #hasCrds = false;

  constructor(input: HeldInput) {
    const { cluster } = input;
    this.#input = input;
    this.#cluster = cluster;
    for (const kind of allKinds.filter((each) => each !== "Event"))
      for (const object of cluster.beforeChange.list(kind))
        if (!isAssumed(object)) this.#add(this.#withMarks(object));
  }

  /** Whether a pod there mounts a claim that the input does not show. */
  lacksClaimsIn(namespace: string): boolean {
    return this.#withUnseenClaims.has(namespace);
  }

  /** The objects that an app's inventory lists, or else those that have its marks. */
  heldBy(app: KubeObject, rules: AppRules): HeldObject[] {
    const { store, beforeChange } = this.#cluster;
    const inventory = new Map(rules.inventory(app)?.map((each) => [keyOf(each), each]));
    const isListed = (object: KubeObject): boolean => inventory.has(keyOf(object));
    const marked = new Set(
      rules.marksOf(app, store).flatMap((mark) => this.#byMark.get(mark) ?? []),
    );
    // Flux deletes by its inventory alone. Argo CD looks for its marks, and only reports in its status.
    const others =
      rules === application
        ? this.#tracked(app, [...marked], isListed)
        : inventory.size > 0
          ? []
          : [...marked];
    return [
      ...[...inventory].map(([key, name]) => {
        const object = getByKey(beforeChange, key);
        const isShown = object !== undefined && !isAssumed(object);
        return { object: isShown ? this.#withMarks(object) : name, isListed: true, isShown };
      }),
      ...others
        .filter((each) => !isListed(each))
        .map((object) => ({ object, isListed: false, isShown: true })),
    ].filter(({ object }) => keyOf(object) !== keyOf(app));
  }

  /** Whether an inventory or the manifests say what an app holds. Otherwise only the state's marks do. */
  isListed(app: KubeObject, rules: AppRules, held: readonly HeldObject[]): boolean {
    return (
      this.#input.rendered.has(keyOf(app)) ||
      rules.inventory(app) !== undefined ||
      held.some(({ object }) => this.#isWrittenAsHeld(object))
    );
  }

  /** Why an app may hold storage that is not among `held`, if it may. */
  whyIncomplete(app: KubeObject, rules: AppRules, held: readonly HeldObject[]): string | undefined {
    if (this.#input.rendered.has(keyOf(app))) return undefined;
    const { store } = this.#cluster;
    const { namespace, isRemote } = rules.target(app);
    if (isRemote && !held.some(({ isShown }) => isShown)) return "it deploys to another cluster";
    if (this.isListed(app, rules, held)) return undefined;
    const isAnywhere = namespace === undefined && held.length === 0;
    if (
      !this.#input.showsClaimsIn(namespace) ||
      (isAnywhere && store.coverage("PersistentVolumeClaim", undefined) !== "complete")
    )
      return "the input does not show what it holds";
    const mixUp = held.length === 0 && this.#whyNothingHeld(app, rules);
    if (mixUp) return mixUp;
    const parents = new Set(appRules.flatMap((each) => each.marksOn(app)));
    const suspects = this.#suspectsFor(app, rules, held.length > 0).filter(
      (each) =>
        keyOf(each) !== keyOf(app) &&
        !rulesOfApp(each)
          ?.marksOf(each, store)
          .some((mark) => parents.has(mark)),
    );
    if (suspects.length > 0)
      return `the input does not show whether it holds ${suspects.slice(0, 2).map(describe).join(" or ")}, which may have storage`;
    // An operator's chart has CRDs, and seldom storage of its own.
    const mayBeOperator =
      this.#cluster.isRedacted || !held.some(({ object }) => this.mayHoldStorage(object));
    const isBlind = mayBeOperator && !this.#hasCrds && rules !== application;
    return isBlind && this.#suspects.has(`${ANYWHERE} custom`)
      ? "the input does not show whether it holds the CRD of a resource that has storage"
      : undefined;
  }

  /** The claims that only a chart's usual labels tie to a release, such as those of its StatefulSets. */
  labelledFor({ namespace, release }: Target): readonly Claim[] {
    return this.#byReleaseLabel.get(`${namespace}/${release}`) ?? [];
  }

  /** The resources of an API group: those of the input, and those that it only names. */
  inGroup(group: string): readonly KubeObject[] {
    return this.#byGroup.get(group) ?? [];
  }

  /** The apps in a namespace that only the marks on other objects show. */
  unseenAppsIn(namespace: string): KubeObject[] {
    return (this.#unseenIn.get(namespace) ?? []).filter(isAppOrCrd);
  }

  /** What had this owner, though the garbage collector may have deleted it since. */
  ownedBy(owner: KubeObject): readonly KubeObject[] {
    return this.#byOwner.get(keyOf(owner)) ?? [];
  }

  /** Whether deleting the object may delete storage. */
  mayHoldStorage(object: KubeObject): boolean {
    if (is("StatefulSet", object))
      return !object.spec || deletesClaims(object, "whenDeleted", this.#cluster.release);
    return (
      ["PersistentVolumeClaim", "Namespace"].includes(kindOf(object)) ||
      isAppOrCrd(object) ||
      operatorOf(object) !== undefined ||
      mayManageStorage({ ...object })
    );
  }

  /** Signs that an app seems to hold nothing only because the state and the manifests do not match. */
  #whyNothingHeld(app: KubeObject, rules: AppRules): string | undefined {
    const isStored = getByKey(this.#cluster.loaded, keyOf(app)) !== undefined;
    const namesake = this.inGroup(rules.resource.group).find(
      (each) =>
        each.kind === app.kind &&
        each.metadata.name === app.metadata.name &&
        !this.#input.previous.has(keyOf(each)) &&
        keyOf(each) !== keyOf(app),
    );
    if (namesake && !isStored)
      return `the state shows only one in namespace ${namesake.metadata.namespace}, which may be the same`;
    const claim = this.labelledFor(rules.target(app)).find(
      ({ metadata }) => rules === helmRelease && !withoutOrdinal(metadata.name),
    );
    return claim && `${describe(claim)} has its release's name, but none of Helm's marks`;
  }

  /** Manifests that name their app are its rendered contents. */
  #isWrittenAsHeld(object: KubeObject): boolean {
    const manifest = this.#input.previous.get(keyOf(object));
    return manifest !== undefined && appOf(decodeManifest(manifest)) !== undefined;
  }

  /** A state may lack the marks that the previous manifest has. */
  #withMarks(object: KubeObject): KubeObject {
    if (appOf(object) || !this.#isWrittenAsHeld(object)) return object;
    const { metadata } = decodeManifest(this.#input.previous.get(keyOf(object)) as RawObject);
    return withMetadata(object, {
      labels: { ...metadata.labels, ...object.metadata.labels },
      annotations: { ...metadata.annotations, ...object.metadata.annotations },
    });
  }

  #add(object: KubeObject): void {
    this.#hasCrds ||= isCrd(object);
    const isUnseen = (id: Id): boolean => {
      const claim = this.#cluster.beforeChange.get("PersistentVolumeClaim", id);
      return !claim || isAssumed(claim);
    };
    if (is("Pod", object) && !isFinished(object) && claimIdsOf(object).some(isUnseen))
      this.#withUnseenClaims.add(object.metadata.namespace);
    if (kindOf(object) === "Other") addToGroup(this.#byGroup, groupOf(object.apiVersion), object);
    for (const rules of appRules) {
      for (const mark of rules.marksOn(object)) addToGroup(this.#byMark, mark, object);
    }
    const instance = !isTrackedByName(object) && this.#input.argo.instanceOf(object);
    if (instance) addToGroup(this.#byMark, markFor(instance), object);
    const app = this.#input.appOf(object);
    if (app) this.#addIfUnseen(app, object, app.kind);
    if (is("PersistentVolumeClaim", object)) this.#addClaim(object, app !== undefined);
    for (const owner of object.metadata.ownerReferences ?? []) {
      if (kindOf(owner) !== "Other" && kindOf(owner) !== "StatefulSet") continue;
      addToGroup(this.#byOwner, keyOfOwner(object, owner), object);
      const namespace = isNamespaced(owner) ? object.metadata.namespace : undefined;
      const name = named(
        { group: groupOf(owner.apiVersion), kind: owner.kind },
        namespace,
        owner.name,
      );
      if (keyOf(name) === keyOfOwner(object, owner)) this.#addIfUnseen(name, object, "owner");
      if (kindOf(owner) === "Other" && is("PersistentVolumeClaim", object))
        this.#suspect(name, "custom");
    }
  }

  #addClaim(claim: Claim, isMarked: boolean): void {
    const resource = resourceByLabels(claim);
    if (resource) this.#addIfUnseen(resource, claim, "owner");
    const { namespace, labels, ownerReferences } = claim.metadata;
    const release = entry(labels, INSTANCE) ?? entry(labels, "release");
    if (release && !isMarked && !ownerReferences?.length)
      addToGroup(this.#byReleaseLabel, `${namespace}/${release}`, claim);
  }

  #addIfUnseen(name: KubeObject, child: KubeObject, role: string): void {
    const key = keyOf(name);
    if (getByKey(this.#cluster.beforeChange, key)) return;
    const unseen = this.#unseen.get(key) ?? name;
    if (unseen === name) {
      this.#unseen.set(key, name);
      addToGroup(this.#byGroup, groupOf(name.apiVersion), name);
      addToGroup(this.#unseenIn, name.metadata.namespace ?? ANYWHERE, name);
    }
    if (this.mayHoldStorage(child)) this.#suspect(unseen, role);
  }

  #suspect(object: KubeObject, role: string): void {
    for (const place of [ANYWHERE, object.metadata.namespace ?? ANYWHERE]) {
      const key = `${place} ${role}`;
      this.#suspects.set(key, (this.#suspects.get(key) ?? new Set()).add(object));
    }
  }

  /**
   * Any app may hold an unseen owner, and a Kustomization a HelmRelease. Only one that seems to
   * hold nothing is suspected of holding others of its own kind, as an app of apps does.
   */
  #suspectsFor(app: KubeObject, rules: AppRules, holdsSome: boolean): KubeObject[] {
    const roles = [
      "owner",
      rules !== helmRelease && rules !== application && helmRelease.resource.kind,
      rules !== helmRelease && !holdsSome && app.kind,
    ];
    const place = rules.target(app).namespace ?? ANYWHERE;
    return roles.flatMap((role) =>
      first(this.#suspects.get(`${place} ${role}`) ?? [], MAX_SUSPECTS),
    );
  }

  /** Argo CD's configuration says whether it tracks by label. Failing that, only the state can show it. */
  #tracked(
    app: KubeObject,
    marked: KubeObject[],
    isListed: (object: KubeObject) => boolean,
  ): KubeObject[] {
    const { argo, cluster } = this.#input;
    const stored = marked.flatMap((each) => getByKey(cluster.loaded, keyOf(each)) ?? []);
    const tracking = argo.method ?? trackingOf(stored, isListed);
    if (tracking === "label") return marked;
    const claim = marked.find(
      (each) => is("PersistentVolumeClaim", each) && !isTrackedByName(each),
    );
    if (claim && tracking === "unknown" && application.onDelete(app).kind === "deleted") {
      const message = `Argo CD tracks by annotation, its default since 3.0: if it tracks by label, it deletes ${describe(claim)} with ${describe(app)}`;
      cluster.assumptions.add("deletion-settings", message, keyOf(claim));
    }
    return marked.filter(isTrackedByName);
  }
}

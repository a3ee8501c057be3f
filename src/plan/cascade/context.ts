import type { ArgoSettings } from "../../ecosystem/deployers/argocd-tracking.ts";
import { application } from "../../ecosystem/apps/application.ts";
import { applicationSetKind } from "../../ecosystem/apps/application-set.ts";
import { isOfKind } from "../../ecosystem/apps/app.ts";
import { appFieldsOf, isAppOrCrd } from "../../ecosystem/apps/index.ts";
import type { StrandedClaim } from "../../findings/data-abandoned/by-release.ts";
import type { Removal } from "../../findings/data-deleted/removals.ts";
import { CHECK_HINT } from "../../engine/simulation/assumptions.ts";
import { describe, idOf, type Key, keyOf, keyOfOwner } from "../../model/keys.ts";
import { isWorkload, kindOf } from "../../model/kinds.ts";
import { hasSpec, isDeleting, withMetadata } from "../../model/metadata.ts";
import type { KubeObject, RawObject } from "../../model/objects.ts";
import { getByKey } from "../../model/view.ts";
import { dependentsOf, referenceToOwner } from "../../rules/workloads/owners.ts";
import type { SimulatedCluster } from "../cluster.ts";
import { decodeManifest, stripUnmodelled } from "../input/inputs.ts";
import type { Remover } from "../remover.ts";
import { HeldObjects } from "./held-objects.ts";
import { AppNames } from "./app-names.ts";
import { AddedApps } from "./added-apps.ts";

export type Manifests = ReadonlyMap<Key, RawObject>;

/** The ApplicationSet that owns an Application. */
export function setKeyOf(manifest: RawObject): Key | undefined {
  if (!isOfKind(manifest, application.resource)) return undefined;
  const owners = decodeManifest(manifest).metadata.ownerReferences ?? [];
  const owner = owners.find((each) => isOfKind(each, applicationSetKind));
  return owner && keyOfOwner(manifest, owner);
}

export interface CascadeInput {
  readonly previous: Manifests;
  readonly next: Manifests;
  /** The apps whose contents are all in the manifests. */
  readonly rendered: ReadonlySet<Key>;
  readonly argo: ArgoSettings;
}

/** What the steps of a cascade share: the two sides of the change, and what they have found. */
export class CascadeContext {
  readonly cluster: SimulatedCluster;
  readonly remover: Remover;
  readonly previous: Manifests;
  readonly argo: ArgoSettings;
  readonly rendered: ReadonlySet<Key>;
  readonly next: Manifests;
  readonly added = new AddedApps();
  /** The apps that the successor of what held them deploys again. */
  readonly redeployed = new Set<Key>();
  /** What an app leaves in the cluster, and why. */
  readonly kept = new Map<Key, string>();
  readonly stranded: StrandedClaim[] = [];
  /** What is deleted though the new manifests hold it, so that it is created again. */
  readonly stillWanted: RawObject[] = [];
  #names: AppNames | undefined;
  #held: HeldObjects | undefined;

  constructor(
    cluster: SimulatedCluster,
    remover: Remover,
    { previous, next, rendered, argo }: CascadeInput,
  ) {
    this.cluster = cluster;
    this.remover = remover;
    this.previous = previous;
    this.next = next;
    this.rendered = rendered;
    this.argo = argo;
  }

  /** The app that an object's labels or annotations name, with at least its name. */
  appOf(object: KubeObject): KubeObject | undefined {
    this.#names ??= new AppNames([
      ...this.cluster.beforeChange.list("Other"),
      ...this.previous.values(),
    ]);
    return this.#names.appOf(object);
  }

  /** Built on first use, since most changes delete no app. */
  get held(): HeldObjects {
    return (this.#held ??= new HeldObjects(this));
  }

  /** An app before the change. A state may show only its metadata, and the previous manifests the rest. */
  before(app: KubeObject): KubeObject | undefined {
    const stored = getByKey(this.cluster.beforeChange, keyOf(app));
    const written = this.previous.get(keyOf(app));
    if (!stored || !written || hasSpec(stored)) return stored;
    return { ...stored, ...appFieldsOf(written) };
  }

  /** An app as the new manifests have it. */
  after(app: KubeObject): KubeObject | undefined {
    const manifest = this.next.get(keyOf(app));
    return (
      manifest && { ...stripUnmodelled(manifest), metadata: decodeManifest(manifest).metadata }
    );
  }

  /** The Applications among the previous manifests that an ApplicationSet has generated. */
  writtenFor(set: KubeObject): KubeObject[] {
    return [...this.previous.values()].filter((each) => setKeyOf(each) === keyOf(set));
  }

  /**
   * Whether the state can be taken to have the claims of a namespace, or of all. One that lacks a
   * claim that its own pods mount cannot, nor can a dump of some namespaces stand for all.
   */
  showsClaimsIn(namespace: string | undefined): boolean {
    const { store, isRedacted } = this.cluster;
    const coverage = store.coverage("PersistentVolumeClaim", namespace);
    if (coverage !== "shown") return coverage === "complete";
    return namespace === undefined ? !isRedacted : !this.held.lacksClaimsIn(namespace);
  }

  /** Deletes an object, of which the input may show only the name. */
  async remove(object: KubeObject, removal: Removal): Promise<void> {
    const { store } = this.cluster;
    const [key, kind] = [keyOf(object), kindOf(object)];
    const presence = store.presence(kind, idOf(object));
    const leadsFurther = (): boolean =>
      isAppOrCrd(object) || kind === "Namespace" || dependentsOf(store, key).length > 0;
    if ((presence === "unknown" || presence === "unlisted") && leadsFurther()) {
      const empty = isWorkload(object) && { spec: { replicas: 0, template: {} } };
      this.cluster.addToState({ ...object, ...empty });
    }
    const current = getByKey(store, key);
    if (!current || isDeleting(current)) return;
    await this.remover.remove(current, removal);
    const wanted = this.next.get(key);
    if (wanted) this.stillWanted.push(wanted);
  }

  async orphanDependents(owner: KubeObject): Promise<void> {
    const { store } = this.cluster;
    for (const dependent of dependentsOf(store, keyOf(owner))) {
      const reference = referenceToOwner(keyOf(owner), dependent);
      const others = dependent.metadata.ownerReferences?.filter((each) => each !== reference);
      const ownerReferences = others?.length ? others : undefined;
      await store.update(withMetadata(dependent, { ownerReferences }));
    }
  }

  assumeSuspended(app: KubeObject, effect: string): void {
    const message = `${describe(app)} stays suspended: once it is resumed, Flux ${effect}`;
    this.cluster.assumptions.add("deletion-settings", message, keyOf(app));
  }

  /** `isInCluster`: the cluster has not been read, and would show what the input lacks. */
  cannotFollow(
    object: KubeObject,
    why: string,
    removal?: Removal,
    { what = "is deleted", isInCluster = !this.cluster.isRedacted } = {},
  ): void {
    const check = isInCluster
      ? `${CHECK_HINT} what becomes of its claims.`
      : "check by hand what is lost, and back it up first.";
    this.cluster.assumptions.notChecked(keyOf(object), `${describe(object)} ${what}, and ${why}`, {
      cause: removal && `It ${what} because ${removal.because}.`,
      fix: removal ? [check, ...`Or ${removal.keep}`.split("\n")] : check,
    });
  }
}

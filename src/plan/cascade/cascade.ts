// Follows each deletion through what the deleted object holds, to any depth.
import { applicationSetKind } from "../../ecosystem/apps/application-set.ts";
import { crdKind } from "../../ecosystem/apps/crd.ts";
import { helmRelease } from "../../ecosystem/apps/helm-release.ts";
import { isOfKind, named } from "../../ecosystem/apps/app.ts";
import { appAndCrdKinds, isAppOrCrd, rulesOfApp } from "../../ecosystem/apps/index.ts";
import { type Removal, removals } from "../../findings/data-deleted/removals.ts";
import type { Key } from "../../model/keys.ts";
import { is, isCrd } from "../../model/kinds.ts";
import type { KubeObject } from "../../model/objects.ts";
import { keyParts, kindsMeantBy } from "../../model/other-keys.ts";
import type { SimulatedCluster } from "../cluster.ts";
import type { Remover } from "../remover.ts";
import { onSetChanged, onSetDeleted } from "./application-sets.ts";
import { CascadeContext, type CascadeInput } from "./context.ts";
import { onCrdDeleted, resourcesOf } from "./crds.ts";
import { onAppDeleted, onReleaseChanged } from "./apps.ts";

/** The garbage collector deletes what the input shows in it. */
async function onNamespaceDeleted(
  namespace: KubeObject,
  removal: Removal,
  context: CascadeContext,
): Promise<void> {
  const { name } = namespace.metadata;
  if (!context.showsClaimsIn(name))
    context.cannotFollow(namespace, "the input does not show which claims are in it", removal);
  for (const app of context.held.unseenAppsIn(name))
    await context.remove(app, removals.withNamespace(removal));
}

/** Plays Flux, Argo CD and the API server when an app, a CRD or a namespace is deleted. */
export class Cascade {
  readonly context: CascadeContext;
  /** Deleted, and not yet followed. An object is deleted only once, which ends every loop. */
  readonly #pending: KubeObject[] = [];

  constructor(cluster: SimulatedCluster, remover: Remover, input: CascadeInput) {
    this.context = new CascadeContext(cluster, remover, input);
    cluster.store.watch(({ kind, before, after }) => {
      if (before && !after && (kind === "Other" || kind === "Namespace"))
        this.#pending.push(before);
    });
  }

  /** Acts on the apps that the new manifests add or change. */
  async followChanges(): Promise<void> {
    const { context } = this;
    for (const manifest of [...context.next.values()].filter(isAppOrCrd)) {
      const app = context.after(manifest) as KubeObject;
      const before = context.before(app);
      if (!before) context.added.add(app);
      else if (isOfKind(app, helmRelease.resource)) await onReleaseChanged(before, app, context);
      else if (isOfKind(app, applicationSetKind)) await onSetChanged(before, app, context);
    }
  }

  /** Follows what has been deleted so far, and then what that deletes. */
  async follow(): Promise<void> {
    while (this.#pending.length > 0) {
      for (const object of this.#pending.splice(0)) await this.#onDeleted(object);
      await this.context.cluster.runControllers();
    }
  }

  /** Lets the cluster settle, and follows what its controllers delete on the way. */
  async settle(): Promise<void> {
    do {
      await this.follow();
      await this.context.cluster.settle();
    } while (this.#pending.length > 0);
  }

  /** Adds an app or a CRD that `--delete` names, and that only other objects show. */
  infer(key: Key): KubeObject | undefined {
    const { context } = this;
    const { kind, group, id } = keyParts(key);
    const type = appAndCrdKinds.find(
      (each) =>
        kindsMeantBy(kind).includes(each.kind.toLowerCase()) && each.group.startsWith(group),
    );
    const [namespace, name = ""] = id.split("/");
    if (!type) return undefined;
    const object = named(type, type === crdKind ? undefined : namespace, name);
    const rules = rulesOfApp(object);
    const shownBy = rules ? context.held.heldBy(object, rules) : resourcesOf(object, context);
    if (shownBy.length === 0) return undefined;
    context.cluster.addToState(object);
    return object;
  }

  async #onDeleted(last: KubeObject): Promise<void> {
    const { context } = this;
    const removal = (isAppOrCrd(last) || is("Namespace", last)) && context.remover.causeOf(last);
    if (!removal) return;
    const [object, rules] = [context.before(last) ?? last, rulesOfApp(last)];
    if (rules) await onAppDeleted(object, rules, removal, context);
    else if (isCrd(object)) await onCrdDeleted(object, removal, context);
    else if (is("Namespace", object)) await onNamespaceDeleted(object, removal, context);
    else await onSetDeleted(object, removal, context);
  }
}

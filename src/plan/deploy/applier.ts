import { isDeepStrictEqual } from "node:util";
import { fingerprintOf } from "../../engine/controllers/workloads/template-changes.ts";
import { failuresOf } from "../../findings/evidence/remaining.ts";
import { dataFieldsOf } from "../../model/data-objects.ts";
import { idOf, type Key, keyOf } from "../../model/keys.ts";
import { is, isWorkload, kindOf } from "../../model/kinds.ts";
import { isAssumed } from "../../model/metadata.ts";
import { ASSUMED_DEFAULT } from "../../model/names.ts";
import type { Claim, KubeObject, RawObject } from "../../model/objects.ts";
import { redact } from "../../model/redaction/redact.ts";
import { requestBytes } from "../../model/storage.ts";
import { claimsOfClass } from "../../findings/classes.ts";
import { dataSourceDropped } from "../../findings/data-source-dropped/index.ts";
import type { Occurrence } from "../../findings/finding.ts";
import type { RejectedObject } from "../../findings/rejected/index.ts";
import { admit } from "../../rules/admission/admit.ts";
import { hasCompletedBinding } from "../../rules/indexes.ts";
import { operatorOf } from "../../ecosystem/operators/resources.ts";
import { decodeManifest, stripUnmodelled } from "../input/inputs.ts";
import type { SimulatedCluster } from "../cluster.ts";
import { admitResource } from "../operators/admission.ts";
import type { Remark } from "../report.ts";
import { prepareApply, type PreparedApply } from "../../engine/apply.ts";

/** Each write takes this long on the virtual clock, so that creation times differ. */
const WRITE_MS = 1000;

/** The part of an object whose change matters to storage, as plain JSON. */
function storageFields(object: KubeObject): unknown {
  if (kindOf(object) === "Other") return (object as RawObject).spec;
  if (isWorkload(object)) {
    const spec = object.spec as unknown as Readonly<Record<string, unknown>>;
    const { replicas, ordinals, suspend, paused, strategy } = spec;
    const scale = [replicas ?? 1, ordinals, suspend ?? false, paused ?? false];
    const policy = spec.persistentVolumeClaimRetentionPolicy;
    return JSON.parse(JSON.stringify([fingerprintOf(object), scale, strategy, policy]));
  }
  const {
    metadata: { labels = {}, annotations = {} },
    status: _status,
    apiVersion: _version,
    ...fields
  } = object as RawObject;
  const body = is("Pod", object) ? object.spec.containers?.map(({ image }) => image) : fields;
  return JSON.parse(JSON.stringify([labels, annotations, body]));
}

/** Puts manifests through admission into the store, and records what the server said. */
export class Applier {
  readonly #cluster: SimulatedCluster;
  readonly rejected: RejectedObject[] = [];
  readonly warnings: Remark[] = [];
  readonly droppedSources: Occurrence[] = [];
  /** What was created, really changed or refused. */
  readonly touched = new Set<Key>();
  /** The stored objects that really changed, as the server accepted them. */
  readonly updated: KubeObject[] = [];
  /** Every object that the server accepted, before any controller acted on it. */
  readonly accepted = new Map<Key, KubeObject>();

  constructor(cluster: SimulatedCluster) {
    this.#cluster = cluster;
  }

  /** The real object that a manifest would change. One that was only assumed is removed. */
  storedFor(manifest: RawObject): KubeObject | undefined {
    const { store } = this.#cluster;
    const stored = manifest.metadata.name ? store.get(kindOf(manifest), idOf(manifest)) : undefined;
    if (stored && isAssumed(stored)) store.unload(kindOf(manifest), idOf(manifest));
    return stored && !isAssumed(stored) ? stored : undefined;
  }

  /** The manifest, without what the stored object hides. */
  comparable(manifest: RawObject): RawObject {
    const { loaded, isRedacted } = this.#cluster;
    const isHidden = isRedacted && loaded.get(kindOf(manifest), idOf(manifest)) !== undefined;
    return isHidden
      ? ({ ...redact(manifest), ...dataFieldsOf(manifest) } as RawObject)
      : stripUnmodelled(manifest);
  }

  /** What the server would say. `previous` is the manifest applied before; `"replace"` does not merge. */
  dryRun(manifest: RawObject, previous?: RawObject | "replace"): PreparedApply {
    const stored = this.storedFor(manifest);
    if (operatorOf(manifest)) return admitResource(this.#cluster, manifest, stored, previous);
    if (!stored) return prepareApply(stripUnmodelled(manifest), this.#cluster);
    const old = is("PersistentVolumeClaim", stored) ? withClassOf(manifest, stored) : stored;
    return prepareApply(this.comparable(manifest), this.#cluster, {
      stored: old,
      previous: typeof previous === "object" ? this.comparable(previous) : previous,
    });
  }

  /** Stores an accepted object, or records the refusal. */
  async commit(manifest: RawObject, verdict: PreparedApply): Promise<void> {
    const { clock, defaultedClaims, simulated } = this.#cluster;
    const stored = this.storedFor(manifest);
    const object = verdict.kind === "accepted" ? verdict.object : manifest;
    const key = keyOf(object);
    clock.advance(WRITE_MS);
    this.warnings.push(...verdict.warnings.map((message) => ({ object: key, message })));
    if (verdict.kind === "refused") {
      this.touched.add(key);
      this.rejected.push({ object: decodeManifest(manifest), stored, verdict });
      return;
    }
    this.droppedSources.push(
      ...verdict.dropped.map((each) => dataSourceDropped.describe(object, each)),
    );
    if (verdict.defaultedClass !== undefined) defaultedClaims.add(key);
    simulated.delete(key);
    this.accepted.set(key, object);
    await verdict.write();
    if (stored && this.#isUnchanged(stored, object)) return;
    this.touched.add(key);
    if (stored) this.updated.push(object);
    await this.#afterChange(object, stored);
  }

  /** The stored object may lack defaults that the server has now filled in, as one written by hand does. */
  #isUnchanged(stored: KubeObject, object: KubeObject): boolean {
    if (isDeepStrictEqual(storageFields(stored), storageFields(object))) return true;
    const same = admit(stored as RawObject, stored, this.#cluster);
    return (
      same.kind === "accepted" &&
      isDeepStrictEqual(storageFields(same.object), storageFields(object))
    );
  }

  async #afterChange(object: KubeObject, stored: KubeObject | undefined): Promise<void> {
    const cluster = this.#cluster;
    if (is("PersistentVolume", object)) cluster.unstick(object);
    if (is("StorageClass", object) && !stored) {
      // A class that the state merely did not show may be the very one that fails.
      const was = cluster.beforeChange.get("StorageClass", object.metadata.name);
      const context = was && isAssumed(was) ? cluster.checkContext() : undefined;
      for (const claim of claimsOfClass(cluster.store, object.metadata.name)) {
        const stillFails = context && failuresOf(claim, context).length > 0;
        if (!hasCompletedBinding(claim) && !stillFails) cluster.unstick(claim);
      }
    }
    if (
      is("PersistentVolumeClaim", object) &&
      stored &&
      requestBytes(object) > requestBytes(stored as Claim)
    )
      cluster.noteExpansion(object);
    if (is("CSIDriver", object) && !stored && cluster.hasDrivers)
      await this.#registerDriver(object.metadata.name);
  }

  /** A new CSIDriver comes with its node plugin, which registers on every node. */
  async #registerDriver(name: string): Promise<void> {
    const { store, assumptions } = this.#cluster;
    for (const csiNode of Array.from(store.list("CSINode"))) {
      const drivers = csiNode.spec.drivers ?? [];
      if (drivers.some((each) => each.name === name)) continue;
      const registered = { name, nodeID: csiNode.metadata.name };
      await store.update({ ...csiNode, spec: { drivers: [...drivers, registered] } });
      const message = `the driver ${name}, which this change installs, starts on every node`;
      assumptions.add("provisioner-works", message, `csidriver/${name}`);
    }
  }
}

/** A claim that was assumed to get the default class may have got the one that its manifest now names. */
function withClassOf(manifest: RawObject, stored: Claim): Claim {
  const { storageClassName } = (manifest.spec ?? {}) as Claim["spec"];
  const mayBeDefault =
    stored.spec.storageClassName === ASSUMED_DEFAULT &&
    typeof storageClassName === "string" &&
    storageClassName !== "";
  return mayBeDefault ? { ...stored, spec: { ...stored.spec, storageClassName } } : stored;
}

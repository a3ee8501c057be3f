// Whether a finding was there before the change, with the same cause and no worse.
import { isDeepStrictEqual } from "node:util";
import { traitsOf } from "../../findings/catalogue.ts";
import { type Finding, worstFirst } from "../../findings/merge.ts";
import { rejected, type RejectedObject } from "../../findings/rejected/index.ts";
import { type Key, keyOf, splitKey } from "../../model/keys.ts";
import { is, isWorkload } from "../../model/kinds.ts";
import { isAssumed } from "../../model/metadata.ts";
import type { RawObject } from "../../model/objects.ts";
import type { Release } from "../../model/release/release.ts";
import { getByKey, type View } from "../../model/view.ts";
import { admit } from "../../rules/admission/admit.ts";
import { ownerOf, podsOfOwner } from "../../rules/workloads/owners.ts";
import { replicasOf } from "../../rules/workloads/rollout.ts";
import type { ChangeRecord } from "../change-record.ts";
import type { SimulatedCluster } from "../cluster.ts";
import type { PlanObjects } from "../input/inputs.ts";

interface Scale {
  readonly replicas: number;
  readonly running: number;
}

/** A finding without the names of its pods, which change with every rollout. */
interface Outline {
  readonly severity: Finding["severity"];
  readonly cause: string;
  /** The objects that it names, with each pod's workload in the pod's place. */
  readonly subjects: ReadonlySet<Key>;
}

function outlineOf({ severity, cause, object, related }: Finding, view: View): Outline {
  const subjects = new Set<Key>();
  const podNames = new Set<string>();
  for (const key of [object, ...related]) {
    const found = getByKey(view, key);
    const owner = found && is("Pod", found) ? ownerOf(found) : undefined;
    if (found && owner) podNames.add(found.metadata.name);
    subjects.add(owner ?? key);
  }
  const nameless = cause.replace(/\w[\w.-]*\w/g, (word) => (podNames.has(word) ? "" : word));
  return { severity, cause: nameless, subjects };
}

function scaleOf(key: Key, view: View): Scale {
  const object = getByKey(view, key);
  const pods = podsOfOwner(view, key);
  return {
    replicas:
      object && isWorkload(object)
        ? replicasOf(object as { spec: { replicas?: number } })
        : pods.length,
    running: pods.filter(({ status }) => status?.phase === "Running").length,
  };
}

/** A chart's labels change with every version, and are the cause only if they are what is refused. */
function isSameManifest(
  previous: RawObject | undefined,
  applied: RawObject | undefined,
  fields: readonly (string | undefined)[],
): boolean {
  if (!previous || !applied) return false;
  const compared = (object: RawObject): object =>
    fields.some((field) => field?.startsWith("metadata"))
      ? object
      : { ...object, metadata: { ...object.metadata, labels: {} } };
  return isDeepStrictEqual(compared(previous), compared(applied));
}

/** Reasons that lie in the object alone. A class, a quota or a namespace has a part in the others. */
const ownReasons = new Set(["invalid", "immutable", "wrong-type", "unknown-field", "api-version"]);

/** What can break an object whose own manifest is unchanged. */
function isSurrounding(key: Key): boolean {
  return /^(PersistentVolume|StorageClass|Volume|CSI|ResourceQuota|LimitRange|Node|Namespace)/.test(
    splitKey(key).kind,
  );
}

/** What was wrong before the change. It must be made before the change is. */
export class Baseline {
  readonly #outlines = new Map<string, Outline>();
  readonly #scales = new Map<Key, Scale>();
  readonly #previous: ReadonlyMap<Key, RawObject>;
  readonly #applied: ReadonlyMap<Key, RawObject>;
  /** The previous manifests that the cluster does not hold, with the server's refusal if there is one. */
  readonly #absent = new Map<Key, string | undefined>();
  readonly #release: Release;

  constructor(findings: readonly Finding[], cluster: SimulatedCluster, objects: PlanObjects) {
    const { store } = cluster;
    for (const finding of findings) {
      const outline = outlineOf(finding, store);
      this.#outlines.set(finding.identity, outline);
      for (const key of outline.subjects)
        if (!this.#scales.has(key)) this.#scales.set(key, scaleOf(key, store));
    }
    this.#previous = objects.byKey.previous;
    this.#applied = objects.byKey.apply;
    this.#release = cluster.release;
    for (const [key, object] of this.#previous) {
      const stored = getByKey(store, key);
      if (!this.#applied.has(key) || (stored && !isAssumed(stored))) continue;
      const verdict = admit(object, undefined, cluster);
      this.#absent.set(key, verdict.kind === "refused" ? verdict.message : undefined);
    }
  }

  /** Tells the findings after the change that are `existing`. */
  comparedWith({ cluster, applier, remover }: ChangeRecord): (finding: Finding) => boolean {
    const isTouched = (key: Key): boolean =>
      applier.touched.has(key) || remover.removalOf(key) !== undefined;
    const isEdited = (key: Key): boolean => isTouched(key) && !this.#isSame(key);
    const refusals = new Map(applier.rejected.map((each) => [keyOf(each.object), each]));
    const hasSameSurroundings =
      cluster.release === this.#release &&
      ![...applier.touched, ...Array.from(cluster.beforeChange.entries, ({ key }) => key)].some(
        (key) => isSurrounding(key) && isEdited(key),
      ) &&
      ![...this.#previous.keys()].some((key) => isSurrounding(key) && !this.#applied.has(key));
    return (finding) => {
      const { identity, code, object, field, related } = finding;
      const [was, now] = [this.#outlines.get(identity), outlineOf(finding, cluster.store)];
      const subjects = [...now.subjects];
      const refusal = code === rejected.code && refusals.get(object);
      if (refusal) {
        return (
          cluster.release === this.#release &&
          subjects.every((key) => this.#previous.has(key) || !isTouched(key)) &&
          this.#wasRefused(refusal, hasSameSurroundings)
        );
      }
      const isUntouched = ![object, ...related].some(isTouched);
      const { existsIfUnchanged, risksData } = traitsOf(code);
      if (existsIfUnchanged) return isUntouched || this.#isSame(object, [field]);
      // A state that is older than the previous manifests does not show what was wrong with them.
      if (!was && !risksData && this.#absent.has(object))
        return hasSameSurroundings && !subjects.some(isEdited);
      return (
        was !== undefined &&
        worstFirst(now, was) >= 0 &&
        (isUntouched || now.cause === was.cause) &&
        subjects.every((key) => was.subjects.has(key) && !this.#isWorse(key, cluster.store))
      );
    };
  }

  #isSame(key: Key, fields: readonly (string | undefined)[] = []): boolean {
    return isSameManifest(this.#previous.get(key), this.#applied.get(key), fields);
  }

  #wasRefused({ object, verdict }: RejectedObject, hasSameSurroundings: boolean): boolean {
    const key = keyOf(object);
    const { message, problems } = verdict;
    if (this.#absent.get(key) === message) return true;
    const fields = problems.map(({ field }) => field);
    return (
      this.#isSame(key, fields) &&
      (hasSameSurroundings || problems.every(({ reason }) => ownReasons.has(reason)))
    );
  }

  /** It wants more replicas, or pods that ran no longer do. */
  #isWorse(key: Key, view: View): boolean {
    const [was, now] = [this.#scales.get(key), scaleOf(key, view)];
    return !was || now.replicas > was.replicas || now.running < Math.min(was.running, now.replicas);
  }
}

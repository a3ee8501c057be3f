import { describe, keyOf } from "../../model/keys.ts";
import { is, isWorkload, podSpecPathOf } from "../../model/kinds.ts";
import { withMetadata } from "../../model/metadata.ts";
import type { KubeObject, PodSpec, PodVolume, Volume } from "../../model/objects.ts";
import type { Manifest } from "../../model/source.ts";
import { type Fields, valueAt } from "../../model/json.ts";
import type { ConversionFacts } from "../../csi/conversion/facts.ts";
import {
  convertInline,
  diskIdentity,
  type InlineDisk,
  inlineDiskFor,
  type InlineUse,
  isInlineDisk,
  withClaim,
} from "../../csi/conversion/inline.ts";
import { sourceFieldOf } from "../../model/release/plugins.ts";
import { groupBy } from "../../model/groups.ts";
import { type ConversionRecord, type ConvertedObject, withUnknownFields } from "./records.ts";

function podSpecPath(object: KubeObject): readonly string[] | undefined {
  return is("Pod", object) || isWorkload(object) ? podSpecPathOf(object) : undefined;
}

function withValueAt(value: unknown, [key, ...rest]: readonly string[], leaf: unknown): unknown {
  if (key === undefined) return leaf;
  return { ...(value as Fields), [key]: withValueAt((value as Fields)[key], rest, leaf) };
}

/** The disks that the input's pods and templates name themselves. Each gets one volume and claim. */
export class InlineDisks {
  readonly #namespace: string | undefined;
  readonly #volumes = new Map<string, InlineDisk>();
  /** The keys of the objects that the output has so far. */
  readonly #present: Set<string>;

  constructor(objects: readonly KubeObject[], namespace: string | undefined) {
    this.#namespace = namespace;
    this.#present = new Set(objects.map(keyOf));
    const byDisk = groupBy(
      objects.flatMap((object) => this.#usesIn(object)),
      diskIdentity,
    );
    for (const [identity, uses] of byDisk) this.#volumes.set(identity, inlineDiskFor(uses));
  }

  /** As in-tree volumes. */
  get volumes(): Iterable<Volume> {
    return this.#volumes.values();
  }

  #usesIn(object: KubeObject): InlineUse[] {
    const path = podSpecPath(object);
    const pod = path && (valueAt(object, path) as PodSpec | undefined);
    const namespace = object.metadata.namespace || this.#namespace || "default";
    return pod?.volumes?.filter(isInlineDisk).map((volume) => ({ volume, pod, namespace })) ?? [];
  }

  #isNew(object: KubeObject): boolean {
    return this.#present.size < this.#present.add(keyOf(object)).size;
  }

  /** Undefined for an object with no inline disk. */
  convert(
    manifest: Manifest,
    decoded: KubeObject,
    facts: ConversionFacts,
  ): ConvertedObject | undefined {
    const uses = this.#usesIn(decoded);
    if (!uses[0]) return undefined;
    const path = [...(podSpecPath(decoded) ?? []), "volumes"];
    const volumes: PodVolume[] = [...(uses[0].pod.volumes ?? [])];
    const added: KubeObject[] = [];
    const records = uses.map((use): ConversionRecord => {
      const at = volumes.indexOf(use.volume);
      const field = `${path.join(".")}[${at}]`;
      const inTree = this.#volumes.get(diskIdentity(use)) as InlineDisk;
      const { name } = inTree.metadata;
      const record = (result: ConversionRecord["result"]): ConversionRecord => ({
        subject: `${describe(decoded)}, volume ${use.volume.name}`,
        name,
        location: manifest.source?.locate(field),
        result: withUnknownFields(result, manifest, `${field}.${sourceFieldOf(use.volume)}`),
      });
      const result = convertInline(inTree, facts);
      if (result.kind === "refused") return record(result);
      volumes[at] = withClaim(use.volume, name);
      const { namespace } = decoded.metadata;
      const claim = namespace ? withMetadata(result.claim, { namespace }) : result.claim;
      const newObjects = [result.volume, claim].filter((object) => this.#isNew(object));
      added.push(...newObjects);
      const assumed = `the volume is reserved for a claim in the namespace default; give -n if it is applied elsewhere`;
      const notes = [...result.notes, ...(namespace || this.#namespace ? [] : [assumed])];
      const into = `the claim and volume ${name} of ${result.volume.spec.csi?.driver}`;
      return record({ kind: "converted", into, notes: newObjects.length > 0 ? notes : [] });
    });
    const isChanged = records.some(({ result }) => result.kind === "converted");
    const changed = isChanged ? (withValueAt(decoded, path, volumes) as KubeObject) : decoded;
    return { decoded, changed, added, records };
  }
}

import { sha256 } from "../../model/digest.ts";
import { sortedEntries } from "../../model/json.ts";
import { label } from "../../model/names.ts";
import type { Claim, PodSpec, PodVolume, Volume, VolumeSpec } from "../../model/objects.ts";
import { labelsAsTerm } from "../../model/selectors.ts";
import { pluginOf, sourceFieldOf } from "../../model/release/plugins.ts";
import { requiredTermsOf } from "../../rules/scheduling/placement.ts";
import { adapterOfPlugin, removedPluginRefusal } from "./adapters.ts";
import type { ConversionFacts } from "./facts.ts";
import { namePrefixOf } from "./handles.ts";
import type { Converted, RefusedConversion } from "./job.ts";
import { flagFor, settingFor } from "./settings.ts";
import { zonesIn } from "./topology.ts";
import { userOf, type VolumeUser } from "./users.ts";
import { convertVolume } from "./volume.ts";

/** One entry of a pod's `volumes` that names a disk of a plugin that is deprecated or removed. */
export interface InlineUse {
  readonly volume: PodVolume;
  readonly pod: PodSpec;
  /** The namespace of the claim that will replace it. */
  readonly namespace: string;
}

/** An inline disk as an in-tree volume. */
export type InlineDisk = Volume & { readonly users: readonly VolumeUser[] };

type SourceFields = Readonly<Record<string, unknown>>;

/** A claim and a volume made by hand only have to agree on a size. */
const NOMINAL_SIZE = "1Gi";

/** Of these, the first that a source has names its disk. */
const namingFields = ["volumeID", "pdName", "diskName", "shareName", "volumePath", "image", "path"];
const shared = ["azureFile", "cephfs"];
const sharedWhenReadOnly = ["gcePersistentDisk", "rbd", "portworxVolume"];

export function isInlineDisk(volume: Partial<PodVolume>): boolean {
  const plugin = pluginOf(volume as PodVolume);
  return Boolean(adapterOfPlugin(plugin) ?? removedPluginRefusal(plugin));
}

function sourceOf({ volume }: InlineUse): [field: string, source: SourceFields] {
  const field = sourceFieldOf(volume) as keyof PodVolume;
  return [field, volume[field] as SourceFields];
}

/** A GCE disk's name is unique only in its zone, and a pod that mounts it must run there. */
function zoneOf({ volume, pod }: InlineUse): string | undefined {
  if (!volume.gcePersistentDisk) return undefined;
  const keys = [label.zone, label.betaZone];
  const selected = zonesIn([labelsAsTerm(pod.nodeSelector ?? {})], keys);
  const zones = selected.length > 0 ? selected : zonesIn(requiredTermsOf(pod) ?? [], keys);
  return zones.length === 1 ? zones[0] : undefined;
}

/** Equal for the uses that can share a claim: those of one disk in one namespace. */
export function diskIdentity(use: InlineUse): string {
  const [field, { readOnly: _readOnly, ...source }] = sourceOf(use);
  const sorted = sortedEntries(source).filter(([, value]) => value);
  return JSON.stringify([use.namespace, field, sorted, zoneOf(use)]);
}

/** A valid name that depends only on the disk, so that every run and every file agree on it. */
function nameFor(use: InlineUse, readOnly: boolean): string {
  const [field, source] = sourceOf(use);
  const named = namingFields.map((key) => source[key]).find((value) => typeof value === "string");
  const prefix = namePrefixOf(named?.split("/").at(-1) ?? "") || field.toLowerCase();
  return `${prefix}-${sha256(`${diskIdentity(use)}${readOnly}`).slice(0, 8)}`;
}

/** The in-tree volume that stands for all the uses of one disk. It is read-only if they all are. */
export function inlineDiskFor(uses: readonly [InlineUse, ...InlineUse[]]): InlineDisk {
  const [use] = uses;
  const [field, source] = sourceOf(use);
  const readOnly = uses.every((each) => sourceOf(each)[1].readOnly === true);
  const name = nameFor(use, readOnly);
  const isReadByMany = readOnly && [...shared, ...sharedWhenReadOnly].includes(field);
  const writableMode = shared.includes(field) ? "ReadWriteMany" : "ReadWriteOnce";
  const zone = zoneOf(use);
  const spec: VolumeSpec = {
    accessModes: [isReadByMany ? "ReadOnlyMany" : writableMode],
    persistentVolumeReclaimPolicy: "Retain",
    storageClassName: "",
    // Reserved, so that no other claim can take the disk. It also gives the secret's namespace.
    claimRef: { namespace: use.namespace, name },
    [field]: { ...source, readOnly },
    ...(zone && {
      nodeAffinity: { required: { nodeSelectorTerms: [labelsAsTerm({ [label.zone]: zone })] } },
    }),
  };
  const all = uses.map(({ pod, volume }) => userOf(pod, volume));
  const users = [...new Map(all.map((user) => [JSON.stringify(user), user])).values()];
  return { apiVersion: "v1", kind: "PersistentVolume", metadata: { name }, spec, users };
}

/** The CSI volume and the claim, which has no namespace yet, for the result of `volumeFor`. */
export function convertInline(
  { users, ...inTree }: InlineDisk,
  facts: ConversionFacts,
): Converted<{ readonly volume: Volume; readonly claim: Claim }> | RefusedConversion {
  const { name } = inTree.metadata;
  const size = settingFor(facts.settings, "size", name);
  const amount = { storage: size ?? NOMINAL_SIZE };
  const result = convertVolume({ ...inTree, spec: { capacity: amount, ...inTree.spec } }, facts, {
    users,
    isInline: true,
  });
  if (!result) throw new Error(`${name} is not an inline disk`);
  if (result.kind === "refused") return result;
  const { accessModes } = inTree.spec;
  const claim = {
    apiVersion: "v1",
    kind: "PersistentVolumeClaim",
    metadata: { name },
    spec: { accessModes, storageClassName: "", volumeName: name, resources: { requests: amount } },
  };
  const unsized = `a pod does not say how large its disk is, so the size is a nominal ${NOMINAL_SIZE}, which limits nothing; to record the real one, give ${flagFor("size", name)}`;
  return { ...result, claim, notes: size ? result.notes : [...result.notes, unsized] };
}

/** The pod's volume with a claim in place of its disk. */
export function withClaim(volume: PodVolume, claimName: string): PodVolume {
  const field = sourceFieldOf(volume);
  const entries = Object.entries(volume).map(([key, value]) =>
    key === field
      ? [
          "persistentVolumeClaim",
          { claimName, ...((value as SourceFields).readOnly === true && { readOnly: true }) },
        ]
      : [key, value],
  );
  return Object.fromEntries(entries);
}

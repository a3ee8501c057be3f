import type { KubeObject, RawObject, Volume } from "../../model/objects.ts";
import { pluginOf, pluginStatus } from "../../model/release/plugins.ts";
import type { View } from "../../model/view.ts";
import { ignoreStatus } from "../../io/api/errors.ts";
import type { Reader } from "../../io/api/reader.ts";
import { resourceOf } from "../../io/api/resources.ts";
import { factRecords, gatherFacts } from "../../csi/conversion/facts.ts";
import {
  type HandleIndex,
  indexHandles,
  sharedHandleRefusal,
} from "../../csi/conversion/handles.ts";
import type { RefusedConversion } from "../../csi/conversion/job.ts";
import { parseSettings } from "../../csi/conversion/settings.ts";
import { convertVolume } from "../../csi/conversion/volume.ts";
import { type Blocker, blocker } from "../journalled/blocker.ts";
import { type ListCache, viewOf } from "../journalled/list-cache.ts";
import { asCreatable } from "./volumes.ts";
import { configMaps } from "../journalled/journal.ts";
import type { MigrateSession } from "./session.ts";
import type { Context } from "../../rules/context.ts";
import { translationOf } from "../../rules/csi-volume.ts";
import { isMarkedDefault } from "../../rules/default-class.ts";
import { claimOf } from "../../rules/indexes.ts";
import { csiNodesWith } from "../../rules/nodes.ts";
import { moveCommand } from "../../findings/move-command.ts";

export type Converter = (
  volume: Volume,
) => { readonly converted: Volume; readonly notes: readonly string[] } | Blocker;

/** Whether `--all` selects the volume. That does not depend on facts about the cluster. */
export function isInTree(volume: Volume): boolean {
  return convertVolume(volume, noFacts) !== undefined;
}

const noFacts = gatherFacts(viewOf([]));
const factKinds = ["Node", "CSINode", "CSIDriver", "StorageClass", "PersistentVolume"] as const;

/** The objects of the lists that the user is allowed to read. */
async function allowedOf(lists: readonly Promise<KubeObject[]>[]): Promise<KubeObject[]> {
  const results = await Promise.all(lists.map((list) => ignoreStatus([403], list)));
  return results.flatMap((objects) => objects ?? []);
}

/** The drivers' own records, fetched only for volumes that may need them. */
function recordsFor(reader: Reader, volumes: readonly Volume[]): Promise<KubeObject[]> {
  const { vsphere, ceph } = factRecords;
  const lists: Promise<KubeObject[]>[] = [];
  if (volumes.some(({ spec }) => spec.vsphereVolume)) {
    const resource = reader.discover(vsphere.apiVersion, vsphere.kind);
    lists.push(resource.then((found) => (found ? reader.list(found) : [])));
  }
  if (volumes.some(({ spec }) => spec.rbd || spec.cephfs)) {
    for (const name of ceph.names)
      lists.push(reader.list(configMaps, { fieldSelector: `metadata.name=${name}` }));
  }
  return allowedOf(lists);
}

/** The default class if a CSI driver serves it, else the first that one does. */
function copyAdvice(volume: Volume, { view, release }: Context): string {
  const isRemoved = pluginStatus(pluginOf(volume.spec) ?? "", release)?.servedBy === "nothing";
  if (isRemoved || translationOf(volume, release).untranslatable)
    return `copy its data to a new volume by hand: no pod can mount it on Kubernetes ${release.version}, so stowage move cannot read it`;
  const [storageClass] = [...view.list("StorageClass")]
    .filter(({ provisioner }) => csiNodesWith.count(view, provisioner) > 0)
    .toSorted((a, b) => Number(isMarkedDefault(b)) - Number(isMarkedDefault(a)));
  const claim = claimOf(view, volume);
  if (claim?.spec.volumeName !== volume.metadata.name) return "copy its data to a new volume";
  const command = moveCommand([claim], ["--class", storageClass?.metadata.name ?? "CLASS"]);
  return `${storageClass ? "" : "create a CLASS for a CSI driver, and "}copy its data to a new volume: ${command}`;
}

function cannotConvert(
  { reason, needs }: Omit<RefusedConversion, "kind">,
  orElse = "copy its data to a new volume",
): Blocker {
  const fix = needs.length > 0 ? `add ${needs.join(" ")}` : `leave it as it is, or ${orElse}`;
  return blocker("cannot-convert", reason, fix);
}

const indexes = new WeakMap<View, HandleIndex>();

/** Another volume may have taken the handle since the plan, or since the journal was written. */
export async function handleBlockers(
  lists: ListCache,
  { metadata, spec: { csi } }: Volume,
  set: readonly string[] = [],
): Promise<Blocker[]> {
  if (!csi) return [];
  const view = await lists(["PersistentVolume"]);
  const index =
    indexes.get(view) ?? indexHandles(view.list("PersistentVolume"), ({ spec }) => spec.csi);
  indexes.set(view, index);
  const refusal = sharedHandleRefusal(csi, metadata.name, index, parseSettings(set));
  return refusal ? [cannotConvert(refusal)] : [];
}

/** A converter with the cluster's facts. The user gives with `--set` those that cannot be read. */
export async function converterFor(
  { reader, options, release }: MigrateSession,
  volumes: readonly Volume[],
  claims: readonly KubeObject[],
): Promise<Converter> {
  const objects = await allowedOf(factKinds.map((kind) => reader.list(resourceOf(kind))));
  const records = (await recordsFor(reader, volumes)) as RawObject[];
  const view = viewOf([...objects, ...claims]);
  const facts = gatherFacts(view, options.set, records);
  return (volume) => {
    const result = convertVolume(asCreatable(volume), facts);
    if (result?.kind === "converted") return { converted: result.volume, notes: result.notes };
    return cannotConvert(
      result?.kind === "refused" ? result : { reason: "it is not in-tree", needs: [] },
      copyAdvice(volume, { view, release }),
    );
  };
}

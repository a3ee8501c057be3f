import { describe, idOf, type Key } from "../api/keys.ts";
import { isDeleting } from "../api/metadata.ts";
import type { KubeObject, Pod, PodVolume, StorageClass, Volume } from "../api/objects.ts";
import { claimIdOf } from "../api/storage.ts";
import { counted, listed } from "../api/text.ts";
import type { View } from "../api/view.ts";
import { migratedDriver, pluginOf, pluginStatus, sourceFieldOf } from "../release/plugins.ts";
import { isReleased } from "../rules/binding/fit.ts";
import { translationOf, type Untranslatable } from "../rules/csi-volume.ts";
import { usersOf } from "../rules/indexes.ts";
import { csiNodesWith, isOnNoNode, lacksDriver } from "../rules/nodes.ts";
import type { Finding, Origin } from "./finding.ts";
import { isSeenRunning, isSimulated } from "./invented.ts";
import { fieldOf, podOrigin } from "./origin.ts";
import { memo, type Scene } from "./scene.ts";
import { nearestName } from "./words.ts";

const EBS = "ebs.csi.aws.com";
const AUTO_MODE_EBS = "ebs.csi.eks.amazonaws.com";

/** Who needs a driver or plugin, in words and as a place to edit. */
export interface Need {
  readonly at: Origin;
  readonly subject: string;
  readonly stuck?: readonly KubeObject[];
  readonly related?: readonly Key[];
}

export function volumeNeed(volume: Volume): Need {
  const claimId = isReleased(volume) ? undefined : claimIdOf(volume);
  const related = claimId ? [`persistentvolumeclaim/${claimId}`] : [];
  return {
    at: fieldOf(volume, `spec.${sourceFieldOf(volume.spec)}`),
    subject: describe(volume),
    related,
  };
}

export function inlineNeed(pod: Pod, { name }: PodVolume, view: View): Need {
  return { at: podOrigin(view, pod, name), subject: `the volume "${name}" of ${describe(pod)}` };
}

export function classNeed(storageClass: StorageClass): Need {
  return { at: fieldOf(storageClass, "provisioner"), subject: describe(storageClass) };
}

function installedDrivers(view: View): string[] {
  const [first] = view.list("CSINode");
  const names = [
    ...(first?.spec.drivers ?? []).map(({ name }) => name),
    ...[...view.list("CSIDriver")].map(({ metadata }) => metadata.name),
  ];
  return [...new Set(names)].filter((name) => csiNodesWith.count(view, name) > 0);
}

function installFix(driver: string, view: View): string {
  if (driver === EBS && csiNodesWith.count(view, AUTO_MODE_EBS) > 0) {
    return `use a class with the provisioner ${AUTO_MODE_EBS}, which is the name of EKS Auto Mode's driver, or install ${EBS} on nodes of your own`;
  }
  const meant = nearestName(driver, installedDrivers(view));
  return meant
    ? `name the driver ${meant}, or install ${driver}`
    : `install the CSI driver ${driver}`;
}

/** `nodeNames` are the nodes that lack it, where others have it. `plugin` is the one that it replaces. */
export function driverNotInstalled(
  need: Need,
  driver: string,
  where: { readonly plugin?: string; readonly nodeNames?: readonly string[] },
  scene: Scene,
): Finding {
  const { view, release, upgradedFrom } = scene;
  const { plugin, nodeNames = [] } = where;
  const isNowhere = isOnNoNode(view, driver);
  const count = isNowhere ? view.count("CSINode") : nodeNames.length;
  const nodes = (): string => listed(isNowhere ? [...view.ids("CSINode")] : nodeNames, 5);
  const before = upgradedFrom ? `before the upgrade to ${release.version}, ` : "";
  return {
    code: "driver-not-installed",
    at: { ...need.at, group: `${driver} ${isNowhere}` },
    stuck: need.stuck,
    related: need.related,
    message: `${need.subject} needs the CSI driver ${driver}, which is ${isNowhere ? "on no node" : `not on ${listed(nodeNames)}`}`,
    cause: () => [
      plugin &&
        `Kubernetes ${release.version} serves the in-tree plugin ${plugin} only through that driver.`,
      `The driver has not registered on ${counted(count, "node")}: ${nodes()}.`,
    ],
    fix: () =>
      before +
      (isNowhere
        ? installFix(driver, view)
        : `run the node plugin of ${driver} on ${listed(nodeNames)} (check its DaemonSet's tolerations and node selector), or keep the pods on nodes that have it`),
  };
}

export function pluginRemoved(
  need: Need,
  plugin: string,
  { release, upgradedFrom }: Scene,
): Finding {
  const status = pluginStatus(plugin, release);
  const isGone =
    status?.removedIn !== undefined && !release.isBefore(release.upgradedTo(status.removedIn));
  const canAdopt = status?.driver !== undefined || /\/(rbd|cephfs)$/.test(plugin);
  const move = canAdopt
    ? "install its CSI driver, then convert manifests with `stowage translate` and stored volumes with `stowage migrate`"
    : "move the data to a volume that a CSI driver serves; it must be copied";
  return {
    code: "plugin-removed",
    at: { ...need.at, group: `${need.at.object.split("/")[0]} ${plugin}` },
    stuck: need.stuck,
    related: need.related,
    message: `${need.subject} ${upgradedFrom ? "stops working on" : "does not work on"} Kubernetes ${release.version}`,
    cause: isGone
      ? `The in-tree plugin ${plugin} was removed in ${status.removedIn}, and CSI migration does not cover it. The API server still accepts it, but nothing can provision or mount it.`
      : `The feature gates switch the in-tree plugin ${plugin} off without migrating it to CSI, so nothing can provision or mount it.`,
    fix: `${upgradedFrom ? "before the upgrade, " : ""}${isGone ? move : `turn its CSI migration gate on, or leave the plugin registered; or ${move}`}`,
  };
}

export function untranslatableVolume(
  need: Need,
  { plugin, because }: Untranslatable,
  { release, upgradedFrom }: Scene,
): Finding {
  const isNew = upgradedFrom !== undefined && !migratedDriver(plugin, upgradedFrom);
  return {
    code: "untranslatable-volume",
    at: need.at,
    stuck: need.stuck,
    related: need.related,
    message: `${need.subject} ${isNew ? "stops working on" : "does not work on"} Kubernetes ${release.version}`,
    cause: `This release serves the in-tree plugin ${plugin} through the CSI driver ${migratedDriver(plugin, release)}, and cannot translate the volume for it: ${because}. No new pod can start with it.`,
    fix: `${isNew ? "before the upgrade, " : ""}correct that field or label, or else copy the data to a CSI volume. A stored volume's source cannot be edited: set its reclaim policy to Retain before you delete and create it again.`,
  };
}

export function inTreeNote(need: Need, plugin: string, driver: string): Finding {
  const isVolume = need.at.object.startsWith("persistentvolume/");
  return {
    code: "in-tree-volume",
    at: { ...need.at, group: `${need.at.object.split("/")[0]} ${plugin}` },
    yieldsTo: ["in-tree-volume", need.at.object],
    message: `${need.subject} uses the in-tree plugin ${plugin}`,
    cause: `CSI migration serves it through ${driver}. That works, but an in-tree volume cannot be snapshotted or cloned.`,
    fix: `convert manifests with \`stowage translate\`${isVolume ? ", and volumes in a cluster with `stowage migrate`" : ""}`,
  };
}

/** `isHarmless`: it is a stored class, which hurts only the claims that wait for it, or a volume seen at work. */
function* pluginFindings(
  need: Need,
  plugin: string,
  { isNew, isHarmless }: { readonly isNew: boolean; readonly isHarmless: () => boolean },
  scene: Scene,
): Iterable<Finding> {
  const { view, release, upgradedFrom } = scene;
  if (pluginStatus(plugin, release)?.servedBy === "nothing") {
    const isLeftOver = !upgradedFrom && isHarmless();
    yield { ...pluginRemoved(need, plugin, scene), severity: isLeftOver ? "note" : "error" };
  }
  const driver = migratedDriver(plugin, release);
  if (!driver) return;
  const isNewlyMigrated = upgradedFrom !== undefined && !migratedDriver(plugin, upgradedFrom);
  const isMissing = (isNew || isNewlyMigrated) && isOnNoNode(view, driver);
  const nodeNames = isNewlyMigrated && !isMissing ? nodesLacking(driver, scene) : [];
  if (isMissing || nodeNames.length > 0) {
    const finding = driverNotInstalled(need, driver, { plugin, nodeNames }, scene);
    yield { ...finding, severity: isMissing ? "error" : "warning" };
  }
  yield inTreeNote(need, plugin, driver);
}

function nodesLacking(driver: string, scene: Scene): string[] {
  const { view } = scene;
  return memo(scene, `lacking ${driver}`, () =>
    [...view.ids("CSINode")].filter((name) => lacksDriver(view, driver, name)),
  );
}

function* volumeFindings(volume: Volume, scene: Scene): Iterable<Finding> {
  if (isSimulated(volume, scene) || isReleased(volume) || isDeleting(volume)) return;
  const driver = volume.spec.csi?.driver;
  const isNew = !scene.stored("PersistentVolume", idOf(volume));
  const isHarmless = (): boolean =>
    usersOf(scene.view, claimIdOf(volume) ?? "").some((pod) => isSeenRunning(pod, scene));
  const plugin = pluginOf(volume.spec) ?? "";
  // Binding may yet supply what a free volume lacks, such as the namespace of its Secret.
  const { untranslatable } = volume.spec.claimRef ? translationOf(volume, scene.release) : {};
  if (untranslatable) {
    const severity = !scene.upgradedFrom && isHarmless() ? "note" : "error";
    yield { ...untranslatableVolume(volumeNeed(volume), untranslatable, scene), severity };
  } else if (!driver)
    yield* pluginFindings(volumeNeed(volume), plugin, { isNew, isHarmless }, scene);
  else if (isNew) yield driverNotInstalled(volumeNeed(volume), driver, {}, scene);
}

/** What the release makes of each volume and class, whether or not anything waits for it yet. */
export function* servedSources(scene: Scene): Iterable<Finding> {
  const { view } = scene;
  for (const storageClass of view.list("StorageClass")) {
    const isHarmless = (): boolean =>
      scene.stored("StorageClass", idOf(storageClass)) !== undefined;
    const facts = { isNew: false, isHarmless };
    yield* pluginFindings(classNeed(storageClass), storageClass.provisioner, facts, scene);
  }
  for (const volume of view.list("PersistentVolume")) {
    const driver = volume.spec.csi?.driver;
    if (driver === undefined || isOnNoNode(view, driver)) yield* volumeFindings(volume, scene);
  }
}

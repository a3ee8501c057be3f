import { UsageError } from "../../../model/errors.ts";
import type { ModelledKind } from "../../../model/kinds.ts";
import { printable } from "../../../model/text.ts";
import { attachController } from "../../../engine/controllers/attach.ts";
import { attacher, attacherFinalizerRemover } from "../../../engine/controllers/attacher.ts";
import { claimBinder } from "../../../engine/controllers/claim-binder.ts";
import type { Controller } from "../../../engine/controllers/controller.ts";
import { deleter } from "../../../engine/controllers/deleter.ts";
import { ephemeralClaims } from "../../../engine/controllers/ephemeral.ts";
import { modifier } from "../../../engine/controllers/modifier.ts";
import { nodeAttachments } from "../../../engine/controllers/node-attachments.ts";
import type { Ports } from "../../../engine/controllers/ports.ts";
import {
  attributesProtection,
  claimProtection,
  volumeProtection,
} from "../../../engine/controllers/protection.ts";
import { provisioner } from "../../../engine/controllers/provisioner.ts";
import { expander, resizeFinisher, resizer } from "../../../engine/controllers/resizer.ts";
import { simulatedProvisioners } from "../../../engine/simulation/provisioners.ts";
import { snapshotController } from "../../../engine/controllers/snapshot-controller.ts";
import { snapshotter } from "../../../engine/controllers/snapshotter.ts";
import {
  snapshotSourceProtection,
  sourceProtections,
} from "../../../engine/controllers/source-protection.ts";
import { volumeBinder } from "../../../engine/controllers/volume-binder.ts";
import type { WatchScope } from "../../../engine/store/api-server.ts";

/** What one name in `--controllers` stands for. */
export interface ControllerGroup {
  readonly name: string;
  readonly needsDriver?: true;
  /** What it reads besides claims and volumes. */
  readonly kinds: readonly ModelledKind[];
  readonly factories: readonly ((ports: Ports) => Controller | Controller[])[];
}

const snapshotKinds = ["VolumeSnapshot", "VolumeSnapshotContent", "VolumeSnapshotClass"] as const;
const nodeKinds = ["Node", "CSINode", "CSIDriver", "VolumeAttachment"] as const;

/** Provisioners that are not CSI are simulated too. */
function otherProvisioners(ports: Ports): Controller[] {
  return ports.live?.simulatesDrivers ? simulatedProvisioners(ports) : [];
}

const groups: readonly ControllerGroup[] = [
  { name: "binder", kinds: ["StorageClass"], factories: [volumeBinder, claimBinder] },
  {
    name: "protection",
    kinds: ["Pod", "VolumeAttributesClass"],
    factories: [volumeProtection, claimProtection, attributesProtection],
  },
  {
    name: "ephemeral",
    kinds: ["Pod"],
    factories: [(ports) => ({ ...ephemeralClaims(ports), failureReason: "FailedBinding" })],
  },
  {
    name: "attach-detach",
    kinds: ["Pod", ...nodeKinds],
    factories: [nodeAttachments, attachController],
  },
  { name: "expansion", kinds: [], factories: [expander, resizeFinisher] },
  {
    name: "provisioner",
    needsDriver: true,
    kinds: ["StorageClass", "VolumeAttributesClass", ...nodeKinds, ...snapshotKinds],
    factories: [provisioner, deleter, sourceProtections, otherProvisioners],
  },
  {
    name: "attacher",
    needsDriver: true,
    kinds: nodeKinds,
    factories: [attacher, attacherFinalizerRemover],
  },
  {
    name: "resizer",
    needsDriver: true,
    kinds: ["VolumeAttributesClass"],
    factories: [resizer, resizeFinisher, modifier],
  },
  { name: "snapshotter", needsDriver: true, kinds: snapshotKinds, factories: [snapshotter] },
  {
    name: "snapshot-controller",
    needsDriver: true,
    kinds: snapshotKinds,
    factories: [snapshotController, snapshotSourceProtection],
  },
];

/** Reads `--controllers`: names, `*` for all that can run, and `-name` to leave one out. */
export function chooseGroups(list: string, hasDriver: boolean): ControllerGroup[] {
  const words = list.split(",").map((word) => word.trim());
  for (const word of words.filter((each) => each !== "*")) {
    const group = groups.find(({ name }) => word === name || word === `-${name}`);
    if (!group) {
      throw new UsageError(
        `--controllers: there is no controller "${printable(word)}"`,
        `Choose from ${groups.map(({ name }) => name).join(", ")}.`,
      );
    }
    if (word === group.name && group.needsDriver && !hasDriver) {
      const message = `--controllers: ${word} needs a driver`;
      throw new UsageError(message, "Add --driver or --simulate-drivers.");
    }
  }
  const isAll = words.includes("*") || words.every((word) => word.startsWith("-"));
  const chosen = groups.filter(
    ({ name, needsDriver }) =>
      !words.includes(`-${name}`) &&
      (words.includes(name) || (isAll && (hasDriver || !needsDriver))),
  );
  if (chosen.length === 0) throw new UsageError("--controllers leaves nothing to run");
  return chosen;
}

export function scopesOf(chosen: readonly ControllerGroup[]): WatchScope[] {
  const kinds = new Set<ModelledKind>([
    "PersistentVolume",
    "PersistentVolumeClaim",
    ...chosen.flatMap((group) => group.kinds),
  ]);
  return [...kinds].map((kind) => ({ kind }));
}

export function controllersOf(chosen: readonly ControllerGroup[], ports: Ports): Controller[] {
  return [...new Set(chosen.flatMap(({ factories }) => factories))].flatMap((make) => make(ports));
}

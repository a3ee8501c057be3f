import { knownDriver, refusedModes } from "../../model/drivers.ts";
import type { Volume } from "../../model/objects.ts";
import { volumeModeOf } from "../../model/storage.ts";
import { shellWord } from "../../model/text.ts";
import { gcePd } from "../../model/in-tree/gce-pd.ts";
import { rbd } from "../../model/in-tree/rbd.ts";
import { vsphere } from "../../model/in-tree/vsphere.ts";
import { controllingMode } from "../../rules/volume-setup.ts";
import { type ConversionJob, ConversionError } from "./job.ts";

/** Kubernetes narrows their modes on every use, so a volume that works would stop working. */
const narrowedInMemory = [gcePd.driver, rbd.driver];

function accessModeProblem(volume: Volume, driver: string): string | undefined {
  if (!knownDriver(driver)?.attachRequired) return undefined;
  const { accessModes: modes = [] } = volume.spec;
  // vSphere's driver offers the modes for several nodes only on file shares.
  const [mode] =
    driver === vsphere.driver
      ? modes.filter((each) => each.endsWith("Many"))
      : refusedModes(driver, modes, volumeModeOf(volume) === "Block");
  if (mode) return `${driver} does not attach such a disk ${mode}`;
  return modes.length > 1 && !controllingMode(modes)
    ? "CSI cannot attach a volume that is both ReadWriteOnce and ReadOnlyMany"
    : undefined;
}

/** Access modes are never changed, since a claim may depend on each. The user must choose. */
export function checkModesForDriver(volume: Volume, job: ConversionJob): void {
  const problem = accessModeProblem(volume, job.adapter.driver);
  if (!problem) return;
  const isStored = Boolean(volume.metadata.uid ?? volume.spec.claimRef?.uid);
  if (isStored && narrowedInMemory.includes(job.adapter.driver)) {
    const patch = `'{"spec":{"accessModes":["ReadWriteOnce"]}}'`;
    throw new ConversionError(
      `${problem}; first keep only the mode that its pods use, as in: kubectl patch pv ${shellWord(job.name)} -p ${patch}`,
    );
  }
  job.note(
    `its access modes are kept, but ${problem}: leave only one that works, here and in its claim`,
  );
}

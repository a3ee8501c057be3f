import { linuxMounter } from "../../io/mount/linux.ts";
import { MountError } from "../../io/mount/mounter.ts";
import { unmountWithin } from "../../io/mount/mountinfo.ts";
import { removeTree } from "../../io/mount/remove.ts";
import type { TestCase, TestSuite } from "./test-case.ts";

const mounter = linuxMounter();

/** Why an unmount or a removal failed. */
function reasonOf(error: unknown): string {
  if (error instanceof MountError) return error.message;
  throw error;
}

/** Undoes what a check did, newest first, and lists what could not be removed. */
export async function cleanUp(test: TestCase): Promise<void> {
  test.isCleaning = true;
  const stillInUse = new Set<string | undefined>();
  for (const cleanup of [...test.cleanups.values()].reverse()) {
    const { kind, name, volumeName } = cleanup;
    const isInUse = stillInUse.has(name) || (kind === "attachment" && stillInUse.has(volumeName));
    let reason: string | void = isInUse
      ? "the volume is still in use, so it was left alone"
      : await cleanup.cleanUp();
    // The path is the run's own, so a mount that the driver left there can be undone without it.
    if (reason && kind === "mount") reason = await unmountWithin(name, mounter).catch(reasonOf);
    if (!reason) continue;
    test.suite.leftovers.push({ kind, name, reason });
    if (volumeName) stillInUse.add(volumeName);
  }
}

export async function removeSuiteFolder({ folder, leftovers }: TestSuite): Promise<void> {
  const reason = await removeTree(folder, mounter).catch(reasonOf);
  if (reason) leftovers.push({ kind: "folder", name: folder, reason });
}

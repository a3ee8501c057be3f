import { access, constants } from "node:fs/promises";
import { runOrThrow } from "./exec.ts";
import type { Exec } from "./mounter.ts";
import { hasCapability, isInUserNamespace } from "./privilege.ts";

export interface LoopDevice {
  readonly path: string;
  readonly readOnly: boolean;
  /** It is detached when its last user closes it: `mount` made it, or it was detached while open. */
  readonly isTransient: boolean;
}

/** Whether this process can attach a file to a loop device and mount it. */
export async function loopsAvailable(exec: Exec): Promise<boolean> {
  if (!(await hasCapability("CAP_SYS_ADMIN")) || (await isInUserNamespace())) return false;
  const free = await exec.run("losetup", ["--find"]);
  if (free.status !== 0) return false;
  // A container can be told of a device whose node it does not have.
  return access(free.stdout.trim(), constants.W_OK).then(
    () => true,
    () => false,
  );
}

/** The devices that are backed by `file`, whichever process or mount namespace attached them. */
export async function loopDevicesOf(file: string, exec: Exec): Promise<LoopDevice[]> {
  const columns = ["--list", "--noheadings", "--raw", "--output", "NAME,RO,AUTOCLEAR"];
  const purpose = `list the loop devices of ${file}`;
  const table = await runOrThrow(purpose, exec, ["losetup", ...columns, "--associated", file]);
  return [...table.matchAll(/^(\S+) ([01]) ([01])$/gm)].map(([, path = "", ro, autoclear]) => ({
    path,
    readOnly: ro === "1",
    isTransient: autoclear === "1",
  }));
}

/** Resolves to the new device's path. */
export async function attachLoop(file: string, readOnly: boolean, exec: Exec): Promise<string> {
  const flags = ["--find", "--show", ...(readOnly ? ["--read-only"] : [])];
  return (
    await runOrThrow(`attach ${file} to a loop device`, exec, ["losetup", ...flags, file])
  ).trim();
}

export async function detachLoop({ path }: LoopDevice, exec: Exec): Promise<void> {
  await runOrThrow(`detach ${path}`, exec, ["losetup", "--detach", path]);
}

/** Updates the size of the devices of a file that has grown. */
export async function refreshLoops(file: string, exec: Exec): Promise<void> {
  for (const { path } of await loopDevicesOf(file, exec)) {
    await runOrThrow(`resize ${path}`, exec, ["losetup", "--set-capacity", path]);
  }
}

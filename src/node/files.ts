// File operations that plugins share: directories, mount points and links to raw block devices.
import { lstat, mkdir, readdir, rm, rmdir, symlink, writeFile } from "node:fs/promises";
import { containsPath } from "../io/mount/paths.ts";
import { DIRECTORY_MODE } from "./directories.ts";
import type { KubeletHost, Place } from "./plugin.ts";
import { dirname, relative } from "node:path";
import { VolumeError } from "./errors.ts";
import { ifPresent, ignoreErrors } from "../io/files/errors.ts";

export async function makeDirectory(path: string): Promise<void> {
  await mkdir(path, { recursive: true, mode: DIRECTORY_MODE });
}

/** The names in a directory, sorted. None if there is no such directory. */
export async function namesIn(path: string): Promise<string[]> {
  return ((await ignoreErrors(["ENOENT", "ENOTDIR"], readdir(path))) ?? []).sort();
}

export async function exists(path: string): Promise<boolean> {
  return (await ifPresent(lstat(path))) !== undefined;
}

/** Never recursive: whatever is in a directory that should be empty may be somebody's data. */
export async function removeEmptyDirectory(path: string): Promise<void> {
  await ifPresent(rmdir(path));
}

/** Unmounts a directory, and removes it if that leaves it empty. Fails if it does not. */
export async function removeMountPoint(host: KubeletHost, path: string): Promise<void> {
  await host.mounter.unmount(path);
  await removeEmptyDirectory(path);
}

/** The other paths at which the file system at `path` is mounted. */
export async function mountRefs(host: KubeletHost, path: string): Promise<string[]> {
  const table = await host.mounter.list();
  const own = table.findLast(({ target }) => target === path);
  // A root that is itself bound elsewhere shows each of its mounts twice.
  const withinRoot = `/${relative(host.dirs.root, path)}`;
  return table
    .filter(({ device, root }) => device === own?.device && root === own.root)
    .map(({ target }) => target)
    .filter((target) => !target.endsWith(withinRoot));
}

/** A staged file system must not be unstaged while it is mounted in a pod's directory. */
export async function requireNoPodMounts(host: KubeletHost, path: string): Promise<void> {
  const others = await mountRefs(host, path);
  const user = others.find((target) => containsPath(host.dirs.pods, target));
  if (user) throw new VolumeError(`it is still mounted at ${user}`);
}

/** The link is made first, even if it dangles, so that the volume is found after a crash. */
export async function linkDevice(place: Place, device: string): Promise<void> {
  await makeDirectory(dirname(place.dir));
  await ignoreErrors(["EEXIST"], symlink(device, place.dir));
}

/** Binds the device at a file, which shows to the whole node that a pod holds it. */
export async function holdDevice(host: KubeletHost, device: string, file: string): Promise<void> {
  await makeDirectory(dirname(file));
  await ignoreErrors(["EEXIST"], writeFile(file, "", { flag: "wx", mode: 0o640 }));
  await host.mounter.bind({ source: device, target: file });
}

export async function releaseDevice(host: KubeletHost, file: string): Promise<void> {
  await host.mounter.unmount(file);
  await rm(file, { force: true });
}

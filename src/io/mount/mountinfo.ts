import { type MountEntry, MountError, type Mounter } from "./mounter.ts";
import { containsPath, mountTablePath } from "./paths.ts";

/** The kernel writes space, tab, newline and backslash as three octal digits. */
function unescaped(field: string): string {
  return field.replace(/\\([0-7]{3})/g, (_, octal: string) =>
    String.fromCharCode(Number.parseInt(octal, 8)),
  );
}

function parseLine(line: string): MountEntry {
  const fields = line.split(" ");
  const [, , device, root, target, options] = fields;
  const separator = fields.indexOf("-", 6);
  const [fsType, source] = fields.slice(separator + 1);
  if (separator < 0 || !device || !root || !target || !options || !fsType || source === undefined) {
    throw new MountError(`cannot read this line of the mount table: ${line}`);
  }
  return {
    target: unescaped(target),
    source: unescaped(source),
    fsType,
    device,
    root: unescaped(root),
    options: options.split(","),
  };
}

/** Reads the format of /proc/self/mountinfo. */
export function parseMountinfo(text: string): MountEntry[] {
  return text.split("\n").filter(Boolean).map(parseLine);
}

/** The targets of the mounts at or below `path`, newest first. */
export async function mountsWithin(path: string, mounter: Mounter): Promise<string[]> {
  const directory = await mountTablePath(path);
  const targets = (await mounter.list()).map((entry) => entry.target);
  return targets.filter((target) => containsPath(directory, target)).reverse();
}

export async function unmountWithin(path: string, mounter: Mounter): Promise<void> {
  for (const target of await mountsWithin(path, mounter)) await mounter.unmount(target);
}

import { realpath } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { getSystemErrorMap } from "node:util";
import { MountError } from "./mounter.ts";
import { ignoreErrors } from "../files/errors.ts";

/** A failed system call as a `MountError`, without the descriptor path that Node would name. */
export function asMountError(purpose: string, error: unknown): MountError {
  if (error instanceof MountError) return error;
  const cause = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1];
  if (cause === undefined) throw error;
  return new MountError(`cannot ${purpose}: ${cause}`, { cause: error });
}

export function containsPath(directory: string, path: string): boolean {
  return path === directory || path.startsWith(directory === "/" ? "/" : `${directory}/`);
}

/**
 * The path as the mount table would spell it. Its last element is never touched: that may be a
 * mount whose server has stopped answering.
 */
export async function mountTablePath(path: string): Promise<string> {
  const parent = dirname(resolve(path));
  const resolved = await ignoreErrors(["ENOENT", "ENOTDIR"], realpath(parent));
  return join(resolved ?? parent, basename(resolve(path)));
}

import { mkdir, writeFile } from "node:fs/promises";
import { dirname, isAbsolute } from "node:path";
import { mountReasons } from "../../findings/reasons/mounting.ts";
import { pathFailure, type PathNeed, pathNeedOf, type PathType } from "../../rules/node-paths.ts";
import { VolumeError } from "../errors.ts";
import type { KubeletHost, VolumePlugin } from "../plugin.ts";
import { mountOptionsOfSpec, volumeSourcesOf } from "../spec.ts";

export function checkHostPath(path: string): void {
  if (!isAbsolute(path)) throw new VolumeError(`path "${path}" must be absolute`);
  if (path.split("/").includes("..")) throw new VolumeError(`path "${path}" must not contain '..'`);
}

/** What is at the path, if that meets the need. `subject` names it in the error. */
export async function requirePath(
  host: KubeletHost,
  need: PathNeed,
  subject: string,
): Promise<PathType | undefined> {
  const found = await host.paths.typeOf(need.path);
  const failure = pathFailure(need, found, await host.paths.typeOf(dirname(need.path)));
  if (!failure) return found;
  const problems = {
    missing: "does not exist",
    "no-directory": "cannot be made: its directory does not exist",
    "wrong-type": `is a ${found}, not a ${need.types.join(" or ")}`,
  };
  throw new VolumeError(`${subject} ${need.path} ${problems[failure]}`);
}

/** The path is used where it is, so there is nothing to tear down. */
export const hostPathPlugin: VolumePlugin = {
  name: "kubernetes.io/host-path",
  supports: (spec) => volumeSourcesOf(spec).hostPath !== undefined,

  async setUp(host, { spec }) {
    const { path = "", type } = volumeSourcesOf(spec).hostPath ?? {};
    checkHostPath(path);
    if (mountOptionsOfSpec(spec).length > 0)
      throw new VolumeError(mountReasons.noMountOptions(hostPathPlugin.name));
    const need = pathNeedOf({ hostPath: { path, type } });
    if (need && !(await requirePath(host, need, "hostPath"))) {
      if (need.types.includes("File")) await writeFile(path, "", { mode: 0o644, flag: "a" });
      else await mkdir(path, { recursive: true, mode: 0o755 });
    }
    return { path, readOnly: spec.readOnly };
  },

  async tearDown() {},
};

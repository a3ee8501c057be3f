import { rm, rmdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { containsPath } from "../../io/mount/paths.ts";
import { type PathNeed, pathNeedOf } from "../../rules/node-paths.ts";
import {
  holdDevice,
  linkDevice,
  makeDirectory,
  mountRefs,
  namesIn,
  releaseDevice,
  removeMountPoint,
  requireNoPodMounts,
} from "../files.ts";
import { escapeName } from "../directories.ts";
import type { Device, KubeletHost, Place, VolumePlugin } from "../plugin.ts";
import { giveToFsGroup, withFirstUse } from "../ownership.ts";
import { isBlock, mountOptionsOfSpec, type Spec } from "../spec.ts";
import { checkHostPath, requirePath } from "./host-path.ts";
import { ignoreErrors } from "../../io/files/errors.ts";

const NAME = "kubernetes.io/local-volume";

async function sourceOf(host: KubeletHost, spec: Spec): Promise<{ path: string; isDisk: boolean }> {
  const need = pathNeedOf(spec.persistent?.spec ?? {}) as PathNeed;
  checkHostPath(need.path);
  return {
    path: need.path,
    isDisk: (await requirePath(host, need, "local path")) === "BlockDevice",
  };
}

function mountsDirectory(host: KubeletHost): string {
  return join(host.dirs.plugin(NAME), "mounts");
}

function deviceNamed(host: KubeletHost, name: string): Device {
  return { name: `${NAME}/${name}`, dir: join(mountsDirectory(host), escapeName(name)) };
}

function holderOf(host: KubeletHost, { name, podUid }: Place): string {
  return join(host.dirs.pluginDevices(NAME), escapeName(name), escapeName(podUid));
}

export const localPlugin: VolumePlugin = {
  name: NAME,
  supports: (spec) => spec.persistent?.spec.local !== undefined,

  async setUp(host, mount) {
    const { spec, dir } = mount;
    const { path, isDisk } = await sourceOf(host, spec);
    await withFirstUse(host, NAME, mount, {
      wasPresent: (await host.mounter.mountAt(dir)) !== undefined,
      async provide() {
        await makeDirectory(dir);
        const source = isDisk ? deviceNamed(host, spec.name).dir : path;
        const options = mountOptionsOfSpec(spec);
        await host.mounter.bind({ source, target: dir, readOnly: spec.readOnly, options });
      },
      async prepare() {
        const others = await mountRefs(host, dir);
        const isShared = others.some((target) => containsPath(host.dirs.pods, target));
        if (!spec.readOnly && !isShared) await giveToFsGroup(host, mount, dir);
      },
    });
    return { path: dir, readOnly: spec.readOnly };
  },

  tearDown: (host, { dir }) => removeMountPoint(host, dir),

  devices: {
    of: (host, spec) => (isBlock(spec) ? undefined : deviceNamed(host, spec.name)),
    async stage(host, { dir }, { spec }) {
      const { path, isDisk } = await sourceOf(host, spec);
      if (!isDisk || (await host.mounter.mountAt(dir))) return;
      await makeDirectory(dir);
      await host.mounter.formatAndMount({
        source: path,
        target: dir,
        fsType: spec.persistent?.spec.local?.fsType ?? "",
        options: [...mountOptionsOfSpec(spec), ...(spec.readOnly ? ["ro"] : [])],
      });
    },
    async unstage(host, { dir }) {
      await requireNoPodMounts(host, dir);
      await removeMountPoint(host, dir);
    },
    list: async (host) =>
      (await namesIn(mountsDirectory(host))).map((name) => deviceNamed(host, name)),
    behind: async (host, place) => deviceNamed(host, place.name),
  },

  block: {
    async setUp(host, mount) {
      const { path } = await sourceOf(host, mount.spec);
      await linkDevice(mount, path);
      await holdDevice(host, path, holderOf(host, mount));
      return { path: mount.dir, readOnly: mount.spec.readOnly };
    },
    async tearDown(host, place) {
      await releaseDevice(host, holderOf(host, place));
      await ignoreErrors(["ENOENT", "ENOTEMPTY"], rmdir(dirname(holderOf(host, place))));
      await rm(place.dir, { force: true });
    },
  },
};

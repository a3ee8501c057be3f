import { isIPv6 } from "node:net";
import { makeDirectory, removeMountPoint } from "../files.ts";
import type { VolumePlugin } from "../plugin.ts";
import { mountOptionsOfSpec, volumeSourcesOf } from "../spec.ts";

export const nfsPlugin: VolumePlugin = {
  name: "kubernetes.io/nfs",
  supports: (spec) => volumeSourcesOf(spec).nfs !== undefined,

  async setUp(host, { spec, dir }) {
    const { server = "", path } = volumeSourcesOf(spec).nfs ?? {};
    const readOnly = spec.inline?.nfs?.readOnly ?? spec.readOnly;
    if (!(await host.mounter.mountAt(dir))) {
      await makeDirectory(dir);
      await host.mounter.mount({
        source: `${isIPv6(server) ? `[${server}]` : server}:${path}`,
        target: dir,
        fsType: "nfs",
        options: [...mountOptionsOfSpec(spec), ...(readOnly ? ["ro"] : [])],
      });
    }
    return { path: dir, readOnly };
  },

  tearDown: (host, { dir }) => removeMountPoint(host, dir),
};

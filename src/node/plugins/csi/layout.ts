import { basename, dirname, join } from "node:path";
import { sha256 } from "../../../model/digest.ts";
import type { CsiSource } from "../../../model/objects.ts";
import { escapeName } from "../../directories.ts";
import { namesIn } from "../../files.ts";
import type { KubeletHost, Place } from "../../plugin.ts";
import { RECORD_FILE } from "./record.ts";

export const CSI_PLUGIN = "kubernetes.io/csi";

/** A volume's own directories on the node. */
export interface DeviceLayout {
  readonly dir: string;
  readonly recordDir: string;
  readonly stagingPath: string;
  /** Directories that are empty once no pod has the volume. */
  readonly perPod: readonly string[];
}

export function mountDeviceDir(
  host: KubeletHost,
  { driver, volumeHandle }: Pick<CsiSource, "driver" | "volumeHandle">,
): string {
  return join(host.dirs.plugin(CSI_PLUGIN), escapeName(driver), sha256(volumeHandle));
}

export function blockDeviceDir(host: KubeletHost, name: string): string {
  return join(host.dirs.pluginDevices(CSI_PLUGIN), escapeName(name));
}

export function layoutOf(host: KubeletHost, dir: string): DeviceLayout {
  const blocks = host.dirs.pluginDevices(CSI_PLUGIN);
  if (dirname(dir) !== blocks) {
    return { dir, recordDir: dir, stagingPath: join(dir, "globalmount"), perPod: [] };
  }
  return {
    dir,
    recordDir: join(dir, "data"),
    stagingPath: join(blocks, "staging", basename(dir)),
    perPod: [join(dir, "dev"), join(blocks, "publish", basename(dir))],
  };
}

/** The file that the driver makes for a pod's raw block volume, and the host's bind mount of it. */
export function blockPaths(host: KubeletHost, place: Place): { target: string; holder: string } {
  const [name, uid] = [escapeName(place.name), escapeName(place.podUid)];
  const blocks = host.dirs.pluginDevices(CSI_PLUGIN);
  return { target: join(blocks, "publish", name, uid), holder: join(blocks, name, "dev", uid) };
}

/** Every directory on the disk that is a volume's own. */
export async function deviceDirs(host: KubeletHost): Promise<string[]> {
  const top = host.dirs.plugin(CSI_PLUGIN);
  const shared = ["staging", "publish"].map((name) => blockDeviceDir(host, name));
  const dirs: string[] = [];
  for (const group of await namesIn(top)) {
    for (const name of await namesIn(join(top, group))) dirs.push(join(top, group, name));
  }
  const isDevice = async (dir: string): Promise<boolean> =>
    !shared.includes(dir) || (await namesIn(join(dir, "data"))).includes(RECORD_FILE);
  const flags = await Promise.all(dirs.map(isDevice));
  return dirs.filter((_, at) => flags[at]);
}

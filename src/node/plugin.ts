// The contract between volume plugins and their host. Each side refers to the other.
import type { Attachment, CsiDriver, CsiNode, Labels, Pod, PodVolume } from "../model/objects.ts";
import { type Spec, volumeSourcesOf } from "./spec.ts";
import type { Exec, Mounter } from "../io/mount/mounter.ts";
import type { SubPathRequest } from "../io/mount/subpath.ts";
import type { Release } from "../model/release/release.ts";
import type { Directories } from "./directories.ts";
import { VolumeError } from "./errors.ts";
import type { DataSource, EventRecorder, HostPaths, TokenSource } from "./ports.ts";
import type { DriverRegistry } from "./registry.ts";
import { listed } from "../model/text.ts";

/** Where one pod has one volume. It is all that is known of a volume that is found after a crash. */
export interface Place {
  readonly podUid: string;
  readonly name: string;
  /** The volume's directory, or for a raw block volume its symlink. The plugin makes it. */
  readonly dir: string;
}

export interface Mount extends Place {
  readonly spec: Spec;
  readonly pod: Pod;
}

/** What a container runtime needs to know. */
export interface Mounted {
  readonly path: string;
  readonly readOnly: boolean;
}

/**
 * Any call may be killed, and is then repeated or undone. So `setUp` completes whatever it finds,
 * and `tearDown` succeeds on whatever it finds. A volume is remembered only while `dir` exists.
 */
export interface PodSteps {
  setUp(host: KubeletHost, mount: Mount): Promise<Mounted>;
  tearDown(host: KubeletHost, place: Place): Promise<void>;
}

/** What all the pods of a node that use one volume share. */
export interface Device {
  /** The name by which a node's `volumesAttached` and `volumesInUse` would list it. */
  readonly name: string;
  /** Where the plugin keeps it. Devices with the same directory are the same. */
  readonly dir: string;
}

/** The steps that are taken once for a node: before the first pod's, and after the last. */
export interface DeviceSteps {
  /** Undefined for a volume that needs none of these steps. */
  of(host: KubeletHost, spec: Spec): Device | undefined;
  /** `mount` is that of the first pod to want the device. */
  stage(host: KubeletHost, device: Device, mount: Mount): Promise<void>;
  unstage(host: KubeletHost, device: Device): Promise<void>;
  /** Every device of which `stage` has left something on the disk. */
  list(host: KubeletHost): Promise<Device[]>;
  /** The device behind a pod's volume that was found on the disk. */
  behind(host: KubeletHost, place: Place): Promise<Device | undefined>;
}

/** A plugin holds no state. It does its I/O through the host that each call is given. */
export interface VolumePlugin extends PodSteps {
  /** With a domain and one slash, such as `example.com/scratch`. */
  readonly name: string;
  supports(spec: Spec): boolean;
  /** Whether `setUp` is repeated at every pass, to bring the content up to date. */
  needsRemount?(host: VolumeHost, spec: Spec): boolean;
  /** Whether the volume must be attached to the node before it is staged. */
  needsAttach?(host: VolumeHost, spec: Spec): boolean;
  readonly devices?: DeviceSteps;
  /** The steps for a volume whose mode is Block. */
  readonly block?: PodSteps;
  /** Grows a volume that is set up, once its controller has grown the disk. */
  expand?(host: KubeletHost, mount: Mount, sizeBytes: bigint): Promise<void>;
}

export interface StorageLookups {
  csiDriver(name: string): CsiDriver | undefined;
  csiNode(name: string): CsiNode | undefined;
  attachment(name: string): Attachment | undefined;
  requiresAttach(driver: string): boolean;
}

/** What both hosts offer. */
export interface VolumeHost {
  readonly flavour: "kubelet" | "attach-detach";
  readonly release: Release;
  readonly plugins: PluginManager;
  readonly storage: StorageLookups;
}

/** It belongs to no node, so it has no directories, mounter, Secrets, tokens or events. */
export interface AttachDetachHost extends VolumeHost {
  readonly flavour: "attach-detach";
}

/** Read from the Node at each call. */
export interface NodeFacts {
  readonly name: string;
  labels(): Labels;
  allocatable(): Labels;
  /** The device path of each attached volume, by its unique name. */
  attachedVolumes(): ReadonlyMap<string, string>;
}

export interface SubPaths {
  bind(request: SubPathRequest): Promise<void>;
  /** `path` is a target, or a directory of them. */
  unbind(path: string): Promise<void>;
}

/** A pod volume's source without its name, such as `{ emptyDir: {} }`. */
export type WrappedSource = Omit<PodVolume, "name">;

/** Lets one plugin build on another: the plugin for `source` acts on the caller's directory. */
export interface Wrapper {
  setUp(source: WrappedSource, mount: Mount): Promise<Mounted>;
  tearDown(source: WrappedSource, place: Place): Promise<void>;
}

export interface KubeletPorts {
  readonly mounter: Mounter;
  readonly exec: Exec;
  readonly paths: HostPaths;
  readonly data: DataSource;
  readonly tokens: TokenSource;
  readonly events: EventRecorder;
}

export interface KubeletHost extends VolumeHost, KubeletPorts {
  readonly flavour: "kubelet";
  readonly dirs: Directories;
  readonly node: NodeFacts;
  readonly subPaths: SubPaths;
  readonly wrapper: Wrapper;
  readonly drivers: DriverRegistry;
}

const pluginName = /^[a-z\d]([-a-z\d.]*[a-z\d])?\/[A-Za-z\d]([-\w.]*[A-Za-z\d])?$/;
const notSources: ReadonlySet<string> = new Set([
  "accessModes",
  "capacity",
  "claimRef",
  "mountOptions",
  "nodeAffinity",
]);

function sourceFields(spec: Spec): string[] {
  return Object.entries(volumeSourcesOf(spec))
    .filter(([field, value]) => typeof value === "object" && !notSources.has(field))
    .map(([field]) => field);
}

export class PluginManager implements Iterable<VolumePlugin> {
  readonly #plugins = new Map<string, VolumePlugin>();

  constructor(plugins: Iterable<VolumePlugin>) {
    for (const plugin of plugins) {
      const { name } = plugin;
      if (!pluginName.test(name)) {
        throw new VolumeError(`"${name}" is not a volume plugin name such as example.com/scratch`);
      }
      if (this.#plugins.has(name)) throw new VolumeError(`two volume plugins are named ${name}`);
      this.#plugins.set(name, plugin);
    }
  }

  [Symbol.iterator](): Iterator<VolumePlugin> {
    return this.#plugins.values();
  }

  byName(name: string): VolumePlugin {
    const plugin = this.#plugins.get(name);
    if (plugin) return plugin;
    const known = [...this.#plugins.keys()].join(", ") || "none";
    throw new VolumeError(`no volume plugin is named ${name} (registered: ${known})`);
  }

  bySpec(spec: Spec): VolumePlugin {
    const matches = [...this].filter((plugin) => plugin.supports(spec));
    const [plugin, second] = matches;
    if (plugin && !second) return plugin;
    const volume = `volume "${spec.name}" (${listed(sourceFields(spec)) || "no source"})`;
    if (!plugin) throw new VolumeError(`no volume plugin supports ${volume}`);
    const names = matches.map(({ name }) => name).join(", ");
    throw new VolumeError(`more than one volume plugin supports ${volume}: ${names}`);
  }
}

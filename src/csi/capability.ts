import type { AccessMode, VolumeCapability } from "./csi.ts";

/** `capabilities` are those of the service that is being called. */
export function accessModeFor(mode: string, capabilities: ReadonlySet<string>): AccessMode {
  if (mode === "ReadWriteMany") return "MULTI_NODE_MULTI_WRITER";
  if (mode === "ReadOnlyMany") return "MULTI_NODE_READER_ONLY";
  if (!capabilities.has("SINGLE_NODE_MULTI_WRITER")) return "SINGLE_NODE_WRITER";
  return mode === "ReadWriteOncePod" ? "SINGLE_NODE_SINGLE_WRITER" : "SINGLE_NODE_MULTI_WRITER";
}

export interface MountSettings {
  readonly volumeMode?: string;
  readonly fsType?: string;
  readonly mountOptions?: readonly string[];
}

export function capabilityFor(accessMode: AccessMode, usage: MountSettings): VolumeCapability {
  if (usage.volumeMode === "Block") return { accessMode };
  return {
    accessMode,
    mount: { fsType: usage.fsType ?? "", mountFlags: usage.mountOptions ?? [] },
  };
}

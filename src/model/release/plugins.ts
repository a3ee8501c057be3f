import type { PodVolume, VolumeSpec } from "../objects.ts";
import { driverOfPlugin } from "../in-tree/index.ts";
import type { MinorRange } from "./behaviours.ts";
import { existsIn } from "./gates.ts";
import { type MigrationGates, type PluginRow, pluginRows } from "./plugin-table.ts";
import { isInMinorRange, type Release } from "./release.ts";
import { parseMinor } from "./version.ts";

/** What one release, with its gates, does with an in-tree plugin. */
export interface PluginStatus {
  /** Such as `kubernetes.io/aws-ebs`. */
  readonly name: string;
  /** Its field in a volume's spec or a pod's volume. */
  readonly field: string;
  /** The release has its code, and no gate switches it off. */
  readonly registered: boolean;
  /** It is in the controller manager's list for attaching and detaching. */
  readonly attachable: boolean;
  /** It is in the controller manager's list for resizing. */
  readonly expandable: boolean;
  /** It is in the controller manager's "all" list, which the volume controller loads. */
  readonly inVolumeController: boolean;
  readonly servedBy: "in-tree" | "csi" | "nothing";
  /** The CSI driver that migration uses, whether or not this release migrates the plugin. */
  readonly driver: string | undefined;
  /** What the in-tree code can do where it serves. */
  readonly canProvision: boolean;
  readonly canDelete: boolean;
  readonly canRecycle: boolean;
  /** The first release without its code, past or to come. */
  readonly removedIn: string | undefined;
}

interface PluginMigration {
  readonly isMigrated: boolean;
  readonly isUnregistered: boolean;
  readonly warning?: string;
}

interface PluginTable {
  readonly plugins: ReadonlyMap<string, PluginStatus>;
  readonly warnings: readonly string[];
}

const nameOf = (row: PluginRow): string => `kubernetes.io/${row.name}`;
const pluginsByField = new Map(pluginRows.map((row) => [row.field, nameOf(row)]));

/** In 1.20 a `…Complete` gate unregisters its plugin even with CSIMigration off. */
const completeIgnoresMainGate: MinorRange = { until: 21 };

function migrationOf(gates: MigrationGates, release: Release): PluginMigration {
  const wanted = gates.migrate.find((gate) => release.enabled(gate));
  const isComplete = gates.complete !== undefined && release.enabled(gates.complete);
  const isMigrated = wanted !== undefined && release.enabled("CSIMigration");
  const completes = isInMinorRange(parseMinor(release.version), completeIgnoresMainGate)
    ? wanted !== undefined
    : isMigrated;
  const isUnregistered = release.enabled(gates.unregister) || (isComplete && completes);
  let warning: string | undefined;
  if (wanted && !isMigrated) warning = `enabling "${wanted}" requires CSIMigration to be enabled`;
  else if (isComplete && !wanted) {
    warning = `enabling "${gates.complete}" requires "${gates.migrate[0]}" to be enabled`;
  }
  return { isMigrated, isUnregistered, warning };
}

function statusOf(row: PluginRow, release: Release, migration?: PluginMigration): PluginStatus {
  const minor = parseMinor(release.version);
  const { needsGate, built = {}, can = [] } = row;
  const isGatedOff = needsGate && existsIn(needsGate, minor) && !release.enabled(needsGate);
  const registered = isInMinorRange(minor, built) && !migration?.isUnregistered && !isGatedOff;
  const isListed = (span?: MinorRange): boolean =>
    registered && span !== undefined && isInMinorRange(minor, span);
  const ownCode = registered ? "in-tree" : "nothing";
  return {
    name: nameOf(row),
    field: row.field,
    registered,
    attachable: isListed(row.attachable),
    expandable: isListed(row.expandable),
    inVolumeController: isListed(row.all),
    servedBy: migration?.isMigrated ? "csi" : ownCode,
    driver: driverOfPlugin(nameOf(row)),
    canProvision: can.includes("provision"),
    canDelete: can.includes("delete"),
    canRecycle: can.includes("recycle"),
    removedIn: built.until === undefined ? undefined : `1.${built.until}`,
  };
}

const registries = new WeakMap<Release, PluginTable>();

function registryOf(release: Release): PluginTable {
  const known = registries.get(release);
  if (known) return known;
  const registry = { plugins: new Map<string, PluginStatus>(), warnings: [] as string[] };
  for (const row of pluginRows) {
    const migration = row.gates && migrationOf(row.gates, release);
    registry.plugins.set(nameOf(row), statusOf(row, release, migration));
    if (migration?.warning) registry.warnings.push(migration.warning);
  }
  registries.set(release, registry);
  return registry;
}

/** The field that holds a volume's source, such as `nfs`. A reference to a claim is no source. */
export function sourceFieldOf(source: VolumeSpec | PodVolume): string | undefined {
  for (const field in source) {
    if (pluginsByField.has(field) && source[field as keyof typeof source]) return field;
  }
  return undefined;
}

/** The plugin that owns a source: `kubernetes.io/aws-ebs`, `kubernetes.io/csi`. */
export function pluginOf(source: VolumeSpec | PodVolume): string | undefined {
  return pluginsByField.get(sourceFieldOf(source) ?? "");
}

/** Undefined for a name that never was an in-tree plugin. */
export function pluginStatus(name: string, release: Release): PluginStatus | undefined {
  return registryOf(release).plugins.get(name);
}

/** Every plugin that any release has had. */
export function pluginStatuses(release: Release): PluginStatus[] {
  return [...registryOf(release).plugins.values()];
}

/** The CSI driver that serves a plugin's volumes, if this release migrates it. */
export function migratedDriver(name: string, release: Release): string | undefined {
  const status = pluginStatus(name, release);
  return status?.servedBy === "csi" ? status.driver : undefined;
}

/** Whether the control plane uses CSI for the plugin whatever a node's kubelet says. */
export function isMigrationComplete(name: string, release: Release): boolean {
  const status = pluginStatus(name, release);
  if (status?.servedBy !== "csi" || status.registered) return false;
  const gates = pluginRows.find((row) => row.field === status.field)?.gates as MigrationGates;
  // The gate outlives the plugin's code, and decides for as long as it exists.
  if (!existsIn(gates.unregister, parseMinor(release.version))) return true;
  return [gates.unregister, gates.complete].some((gate) => gate && release.enabled(gate));
}

/** What the controller manager logs about contradictory migration gates, in its own words. */
export function gateWarnings(release: Release): readonly string[] {
  return registryOf(release).warnings;
}

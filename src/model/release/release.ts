import { type Behaviour, behaviours, type MinorRange } from "./behaviours.ts";
import { type Gates, isEnabled, gateError } from "./gates.ts";
import { parseMinor } from "./version.ts";

export { type Gates, parseGates } from "./gates.ts";
export { defaultVersion, nearestVersion } from "./version.ts";

/** A Kubernetes version with its feature gates. */
export interface Release {
  /** Such as `1.29`. */
  readonly version: string;
  /** Whether a storage feature gate is on. A removed gate that had become GA is on. */
  enabled(gate: string): boolean;
  has(behaviour: Behaviour): boolean;
  isBefore(other: Release): boolean;
  /** Another version, with those of the given gates that it still accepts. */
  upgradedTo(version: string): Release;
}

export function isInMinorRange(
  minor: number,
  { since = 0, until = Infinity }: MinorRange,
): boolean {
  return minor >= since && minor < until;
}

/** Throws a `UsageError` for an unknown version, or a gate that the release would refuse. */
export function release(version: string, gates: Gates = {}): Release {
  const minor = parseMinor(version);
  const settings = Object.entries(gates);
  for (const [name, value] of settings) {
    const error = gateError(name, value, minor);
    if (error) throw error;
  }
  const given = Object.fromEntries(settings);
  const known = new Map<string, boolean>();
  return {
    version: `1.${minor}`,
    enabled(gate) {
      let isOn = known.get(gate);
      if (isOn === undefined) known.set(gate, (isOn = isEnabled(gate, minor, given)));
      return isOn;
    },
    has: (behaviour) => isInMinorRange(minor, behaviours[behaviour]),
    isBefore: (other) => minor < parseMinor(other.version),
    upgradedTo(next) {
      const accepted = settings.filter(
        ([name, value]) => !gateError(name, value, parseMinor(next)),
      );
      return release(next, Object.fromEntries(accepted));
    },
  };
}

import { UsageError } from "../errors.ts";
import { memoised } from "../memoised.ts";
import { printable } from "../text.ts";

export const OLDEST_MINOR = 20;
export const NEWEST_MINOR = 37;

/** The newest release that was checked against a real control plane. */
export const defaultVersion = "1.34";

/** `1.29`, `v1.29.4`, `1.29.4-eks-036c24b`, `v1.29.4+k3s1`, `1.29+`, `1.29.x`. */
const syntax = /^[vV]?1\.(\d{1,3})(?:\.(?:\d+|[xX]))?(?:[-+][\w.+-]*)?$/;

function minorIn(text: string): number | undefined {
  const minor = syntax.exec(text.trim())?.[1];
  return minor === undefined ? undefined : Number(minor);
}

const minors = new Map<string, number | undefined>();

/** The minor of a version as people and clusters write it. Throws unless it is a known release. */
export function parseMinor(text: string): number {
  const minor = memoised(minors, text, () => minorIn(text));
  if (minor !== undefined && minor >= OLDEST_MINOR && minor <= NEWEST_MINOR) return minor;
  throw new UsageError(
    minor === undefined
      ? `"${printable(text)}" is not a Kubernetes version`
      : `Kubernetes 1.${minor} is too ${minor < OLDEST_MINOR ? "old" : "new"}`,
    `give a release from 1.${OLDEST_MINOR} to 1.${NEWEST_MINOR}, such as ${defaultVersion}`,
  );
}

/** The known release nearest to what a cluster or kubelet reports; undefined if that is no version. */
export function nearestVersion(text: string): string | undefined {
  const minor = minorIn(text);
  if (minor === undefined) return undefined;
  return `1.${Math.min(Math.max(minor, OLDEST_MINOR), NEWEST_MINOR)}`;
}

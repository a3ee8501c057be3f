// Which links of a pod's chains the findings cross out or flag.
import { addToGroup } from "../../model/groups.ts";
import { isClaimOrVolume, type Key, keyOf } from "../../model/keys.ts";
import { is } from "../../model/kinds.ts";
import { isDeleting } from "../../model/metadata.ts";
import type { Claim, Pod, PodVolume, Volume } from "../../model/objects.ts";
import { isBound } from "../../model/storage.ts";
import { traitsOf } from "../../findings/catalogue.ts";
import type { Occurrence } from "../../findings/finding.ts";
import type { Finding } from "../../findings/merge.ts";
import { keysOf } from "../../findings/origin.ts";
import { isPending } from "../../rules/indexes.ts";
import type { Chain, ChainPart, Flag } from "../report.ts";

/** A claim that a pod names and its volume, as far as they exist; or a volume with no claim. */
export interface ChainObjects {
  readonly claimKey?: Key;
  readonly claim?: Claim;
  readonly volume?: Volume;
  readonly inline?: { readonly source: PodVolume; readonly key: Key };
}

/** An inline volume is no object. It goes by its name, and the workload or pod in which it is written. */
export function inlineKey(writtenIn: Key, name: string): Key {
  return `inline/${writtenIn}/${name}`;
}

function isStorageKey(key: Key): boolean {
  return isClaimOrVolume(key) || key.startsWith("inline/");
}

function breaksLink({ code, severity, stuck = [] }: Occurrence): boolean {
  const { breaks = stuck.length > 0 ? "volume" : "nothing", breaksAtAnySeverity } = traitsOf(code);
  return breaks !== "nothing" && (severity === "error" || breaksAtAnySeverity === true);
}

function keysNamedBy({ at, stuck = [], related = [] }: Occurrence): Key[] {
  const inline = at.inlineVolume ? [inlineKey(at.object, at.inlineVolume)] : [];
  return [at.object, ...inline, ...keysOf(...stuck), ...related];
}

function stuckPodsOf({ stuck = [] }: Occurrence): Key[] {
  return stuck.filter((each) => is("Pod", each)).map(keyOf);
}

function storageKeysOf({ claimKey, volume, inline }: ChainObjects): Key[] {
  return [claimKey ?? inline?.key ?? [], keysOf(volume)].flat();
}

function partBrokenBy(
  code: string,
  { claimKey, claim, inline }: ChainObjects,
  pod?: Pod,
): ChainPart {
  if (inline) return "volume";
  const { breaks } = traitsOf(code);
  if (claimKey && (!claim || isDeleting(claim) || breaks === "claim")) return "claim";
  const isPastVolume = breaks === "volume-or-node" && pod && claim && isBound(claim);
  return breaks === "node" || isPastVolume ? "node" : "volume";
}

function setOnce<T>(map: Map<string, T>, key: string, value: T): void {
  if (!map.has(key)) map.set(key, value);
}

/** The marks of one side of a change. Where findings compete for a link, the first has it. */
export class Marks {
  /** Codes by the key of a claim or a volume, after that of a pod if only that pod is held back. */
  readonly #storageBreaks = new Map<string, string>();
  /** The codes that hold a pod back, and name none of its claims or volumes. */
  readonly #podBreaks = new Map<Key, string[]>();
  /** Findings that break a link, by all that they affect, which includes what only waits. */
  readonly #waiters = new Map<Key, Finding>();
  readonly #flags = new Map<Key, Map<string, Flag>>();

  constructor(crossing: readonly Finding[], flagging: readonly Finding[]) {
    for (const finding of crossing) {
      const breaking = finding.occurrences.filter(breaksLink);
      for (const each of breaking) this.#cross(each);
      for (const key of breaking.length > 0 ? finding.related : [])
        setOnce(this.#waiters, key, finding);
    }
    // A volume that one pod cannot have may be serving another well.
    for (const each of flagging.flatMap(({ occurrences }) => occurrences))
      if (!breaksLink(each) || stuckPodsOf(each).length === 0) this.#flag(each);
  }

  #cross(occurrence: Occurrence): void {
    const { code, stuck = [] } = occurrence;
    const named = keysNamedBy(occurrence).filter(isStorageKey);
    for (const key of stuck.length > 0 ? keysOf(...stuck).filter(isStorageKey) : named)
      setOnce(this.#storageBreaks, key, code);
    for (const pod of stuckPodsOf(occurrence)) {
      for (const key of named) setOnce(this.#storageBreaks, `${pod} ${key}`, code);
      if (named.length === 0) addToGroup(this.#podBreaks, pod, code);
    }
  }

  /** Flags the claims and volumes that an error or a warning names, or else its pods. */
  #flag(occurrence: Occurrence): void {
    const { code, severity } = occurrence;
    if (severity === "note") return;
    const named = keysNamedBy(occurrence);
    for (const key of named.some(isStorageKey) ? named.filter(isStorageKey) : named) {
      const flags = this.#flags.get(key) ?? new Map<string, Flag>();
      setOnce(flags, code, { code, severity });
      this.#flags.set(key, flags);
    }
  }

  flagsOf(key: Key): Flag[] | undefined {
    const flags = this.#flags.get(key);
    return flags && [...flags.values()];
  }

  /** Whether the inline volume has a cross or a flag in this pod. */
  hasMark(key: Key, pod: Pod): boolean {
    return (
      this.#flags.has(key) ||
      [key, `${keyOf(pod)} ${key}`].some((each) => this.#storageBreaks.has(each))
    );
  }

  /** Where each of a pod's chains is broken. A claim that only waits for the pod is not. */
  breaksOf(chains: readonly ChainObjects[], pod?: Pod): Chain["broken"][] {
    const podCodes = (pod && this.#podBreaks.get(keyOf(pod))) ?? [];
    const breaks = chains.map((chain) => {
      const keys = storageKeysOf(chain).flatMap((key) =>
        pod ? [key, `${keyOf(pod)} ${key}`] : key,
      );
      const isMissing = chain.claimKey && !chain.claim;
      const [code] = [
        ...keys.flatMap((key) => this.#storageBreaks.get(key) ?? []),
        ...podCodes.filter((each) => isMissing && traitsOf(each).breaks === "claim"),
      ];
      return code ? { at: partBrokenBy(code, chain, pod), code } : undefined;
    });
    if (breaks.some(Boolean)) return breaks;
    return podCodes[0] ? [{ at: "pod", code: podCodes[0] }] : this.#waitsOf(chains, pod);
  }

  /** For what waits for a stuck object outside its chains, such as a snapshot or an attachment. */
  #waitsOf(chains: readonly ChainObjects[], pod?: Pod): Chain["broken"][] {
    const unbound = chains.filter(({ claim }) => claim && !isBound(claim));
    const waiter = pod ? isPending(pod) && keyOf(pod) : unbound[0]?.claimKey;
    const finding = waiter ? this.#waiters.get(waiter) : undefined;
    if (!finding) return [];
    const { code, related } = finding;
    const culprit = [...unbound, ...chains].find(({ claimKey = "" }) => related.has(claimKey));
    if (!culprit) return [{ at: "pod", code }];
    return chains.map((chain) =>
      chain === culprit ? { at: partBrokenBy(code, chain, pod), code } : undefined,
    );
  }
}

import type { Definition, Traits } from "./finding.ts";
import { worstFirst } from "./merge.ts";
import * as findings from "./index.ts";

export type Code = (typeof findings)[keyof typeof findings]["code"];

/** `stowage explain` has always listed these in this order, and programs may rely on it. */
const listedFirst = [
  findings.rejected,
  findings.dataSourceDropped,
  findings.noDefaultClass,
  findings.classNotFound,
  findings.noMatchingVolume,
  findings.volumeReleased,
  findings.driverNotInstalled,
  findings.pluginRemoved,
  findings.untranslatableVolume,
  findings.accessModeUnsupported,
  findings.classParametersInvalid,
  findings.nodeNameSkipsBinding,
  findings.selectedNodeGone,
  findings.syncWaveDeadlock,
  findings.dataSourceNotFound,
  findings.restoreTooSmall,
  findings.restoreMismatch,
  findings.claimNotFound,
  findings.noNodeForVolume,
  findings.attachLimit,
  findings.multiAttach,
  findings.attachmentOnDeadNode,
  findings.rolloutDeadlock,
  findings.claimListedTwice,
  findings.duplicateVolumeHandle,
  findings.claimLost,
  findings.stuckTerminating,
  findings.resizeStalled,
  findings.stuckUnexplained,
  findings.dataDeleted,
  findings.dataAbandoned,
  findings.leaksDisk,
  findings.defaultClassHidesVolume,
  findings.severalDefaultClasses,
  findings.immediateBindingAcrossZones,
  findings.fsGroupIgnored,
  findings.betaTopologyLabels,
  findings.unusedClaim,
  findings.inTreeVolume,
  findings.waiting,
];

/** Every finding's definition by its code. Those that are not named above follow, errors first. */
export const catalogue = Object.fromEntries(
  [
    ...listedFirst,
    ...Object.values(findings).sort((a, b) => worstFirst(a, b) || (a.code < b.code ? -1 : 1)),
  ].map((each): [Code, Definition] => [each.code, each]),
) as Readonly<Record<Code, Definition>>;

/** Not `catalogue`: the built program sorts that on first use, and most plans only look codes up. */
const byCode = new Map<string, Definition>(
  Object.values(findings).map((each) => [each.code, each]),
);

export function isCode(text: string): text is Code {
  return byCode.has(text);
}

export function traitsOf(code: string): Traits {
  return byCode.get(code) ?? {};
}

import type { Target } from "../../ecosystem/apps/app.ts";
import { describe, keyOf } from "../../model/keys.ts";
import type { Claim, KubeObject } from "../../model/objects.ts";
import type { FieldRef, Occurrence } from "../finding.ts";
import { dataAbandoned } from "./index.ts";
import { withMetadata } from "../../model/metadata.ts";
import { moveCommand, renameFlags } from "../move-command.ts";

/** A claim that outlives its release, which is then installed under another name or in another namespace. */
export interface StrandedClaim {
  readonly claim: Claim;
  readonly size: string;
  /** What installs the release again. */
  readonly successor: KubeObject;
  readonly from: Target;
  readonly to: Target;
  readonly at: FieldRef;
}

/** Undefined if the release's name is in the claim's twice, as in redis-data-redis-master-0: one may be the chart's. */
function nameInRelease({ metadata: { name } }: Claim, from = "", to = ""): string | undefined {
  const padded = `-${name}-`;
  const at = padded.indexOf(`-${from}-`);
  if (from === to || at === -1) return name;
  if (at !== padded.lastIndexOf(`-${from}-`)) return undefined;
  return `${name.slice(0, at)}${to}${name.slice(at + from.length)}`;
}

export function strandedByRelease({
  claim,
  size,
  successor,
  from,
  to,
  at,
}: StrandedClaim): Occurrence {
  const isMoved = from.namespace !== to.namespace;
  const name = nameInRelease(claim, from.release, to.release);
  const renamed = withMetadata(claim, { namespace: to.namespace, name: name ?? "NEW-NAME" });
  return dataAbandoned.raise({
    at: { object: keyOf(successor), field: at.object === keyOf(successor) ? at.field : undefined },
    related: [keyOf(claim)],
    message: `${describe(successor)} starts on an empty volume, and leaves ${size} of data in ${describe(claim)}`,
    cause: isMoved
      ? `The claim outlives its release. But that is installed again in namespace ${to.namespace}, and a pod can use only the claims of its own namespace.`
      : `The claim outlives its release. But its name has the release's in it, ${from.release}, and the release is installed again as ${to.release}, so the chart asks for another claim.`,
    fix: isMoved
      ? `keep deploying to namespace ${from.namespace}, or move the data before the change:`
      : `set releaseName to ${from.release}, or give the chart a fullnameOverride that keeps the claim's name. Or, if the new release's name only takes the place of the old one in the claim's, hand the volume over before the change:`,
    forEach: [
      `  ${moveCommand([claim], renameFlags(claim, renamed))}`,
      !name && "  # helm template, with the new release's name, shows NEW-NAME",
    ],
  });
}

// What `apply` would do with a claim or a StatefulSet that has no journal yet.
import { UsageError } from "../../model/errors.ts";
import { describe, describeKey } from "../../model/keys.ts";
import { isDeleting } from "../../model/metadata.ts";
import type { Claim, StatefulSet, Volume } from "../../model/objects.ts";
import { volumeOf } from "../../rules/indexes.ts";
import { claimPrefix, ordinalOf } from "../../rules/workloads/stateful-set.ts";
import { type Blocker, blocker, terminating } from "../journalled/blocker.ts";
import { bindingBlockers } from "../journalled/checks.ts";
import { distinct, nameOf, type Scalable, scaleDownBlocker } from "../journalled/workloads.ts";
import { claimBlockers, reconcilerBlockers, usersToStop } from "./checks.ts";
import {
  type Choice,
  chooseWay,
  chosenTemplate,
  claimsOfTemplate,
  templateChange,
} from "./choose.ts";
import type { ClusterContext } from "./copy/nodes.ts";
import { switchRefusals } from "./dry-run.ts";
import { type ClaimForm, type ClaimMove, type Draft, isReplaced } from "./journal.ts";
import { notesFor, notesOnUnchanged } from "./notes.ts";
import { claimAt, readSet } from "./observe.ts";
import { type MoveProposal, proposalFor } from "./proposal.ts";
import {
  asksForChange,
  destinationOf,
  type MoveRequest,
  type MoveSession,
  type MoveTarget,
  TARGET_HINT,
  targetKey,
} from "./request.ts";

interface Wanted {
  readonly claim: Claim;
  readonly request: MoveRequest;
  readonly to: Omit<ClaimForm, "spec">;
}

export function notFound(target: MoveTarget): UsageError {
  return new UsageError(`there is no ${describeKey(targetKey(target))}`, TARGET_HINT);
}

function wantedOfSet(choice: Choice, set: StatefulSet): Wanted[] {
  const { request } = choice.options;
  const { namespace, name } = destinationOf(choice.target, request);
  const chosen = chosenTemplate(set, request);
  const renamed = { ...set, metadata: { ...set.metadata, name } };
  return (set.spec.volumeClaimTemplates ?? []).flatMap((template) =>
    claimsOfTemplate(choice, set, template).map((claim) => ({
      claim,
      request: template === chosen ? request : {},
      to: { namespace, name: `${claimPrefix(renamed, template)}-${ordinalOf(claim)}` },
    })),
  );
}

function wantedOfClaim({ view, target, options: { request } }: Choice): Wanted[] {
  const claim = claimAt(view, target);
  if (!claim) throw notFound(target);
  return [{ claim, request, to: destinationOf(target, request) }];
}

/** A set is stopped as a whole, even if no pod happens to use a claim: it would create a missing one, empty. */
function setToStop(
  { options }: MoveSession,
  set: StatefulSet,
  users: readonly (Scalable | Blocker)[],
): (Scalable | Blocker)[] {
  if (set.spec.replicas === 0) return [set];
  const unsafe = scaleDownBlocker(set);
  if (unsafe || options.stopWorkloads) return [unsafe ?? set];
  const running = blocker(
    "in-use",
    `${describe(set)} is running`,
    "scale it to 0, or add --stop-workloads",
  );
  return users.length > 0 ? [] : [running];
}

export function distinctBlockers(blockers: readonly Blocker[]): Blocker[] {
  return [...new Map(blockers.map((each) => [each.message, each])).values()];
}

export async function assessNew(
  session: MoveSession,
  cluster: ClusterContext,
  target: MoveTarget,
): Promise<MoveProposal> {
  const { reader, options } = session;
  const { view } = cluster;
  const { request } = options;
  if (!asksForChange(request))
    throw new UsageError(
      "say what is to change",
      "add --size, --class, --access-mode, --zone or --to",
    );
  const set = await readSet(reader, target);
  if (target.kind === "StatefulSet" && !set) throw notFound(target);
  const choice = { ...cluster, options, target, set };
  const blockers = set && isDeleting(set) ? [terminating(set)] : [];
  const moves: ClaimMove[] = [];
  const changed: (Claim | Volume)[] = [];
  const users: (Scalable | Blocker)[] = [];
  for (const { claim, request: own, to } of set
    ? wantedOfSet(choice, set)
    : wantedOfClaim(choice)) {
    const volume = volumeOf(view, claim);
    const fix =
      "wait until it is Bound; one that has never had a volume holds nothing, and can be deleted";
    const unbound = volume
      ? bindingBlockers(volume, claim, fix)
      : [blocker("unbound", `${describe(claim)} has no volume`, fix)];
    const isConcerned = asksForChange(own) || request.to !== undefined;
    if (!volume || unbound.length > 0) {
      if (isConcerned) blockers.push(...unbound);
      continue;
    }
    const move = chooseWay(choice, [claim, volume], own, to);
    moves.push(move);
    blockers.push(...claimBlockers(choice, [claim, volume], move));
    if (move.way !== "keep") changed.push(claim);
    if (!isReplaced(move)) continue;
    changed.push(volume);
    users.push(...(await usersToStop(session, view, claim)));
  }
  if (set && moves.some(isReplaced)) users.push(...setToStop(session, set, users));
  const template = templateChange(
    choice,
    set && !request.to ? chosenTemplate(set, request) : undefined,
  );
  if (changed.length === 0 && !template) {
    const notes = blockers.length > 0 ? [] : notesOnUnchanged(choice, moves);
    return proposalFor(target, { blockers, notes });
  }
  const stopped = users.filter((each) => "kind" in each);
  const workloads = distinct(stopped.map(nameOf));
  const claims = moves.filter(({ way, owner }) => way !== "keep" || (owner && template));
  const draft: Draft = { target, request, state: "preparing", claims, workloads, template };
  blockers.push(
    ...users.filter((each) => "code" in each),
    ...(await reconcilerBlockers(session, [
      ...changed,
      ...stopped.filter((each) => each !== set),
      ...(set ? [set] : []),
    ])),
    ...(await switchRefusals(session, { journal: draft, view, set, workloads: stopped }, "after")),
  );
  return {
    target,
    draft,
    blockers: distinctBlockers(blockers),
    notes: notesFor(choice, draft),
    workloads,
    volumes: new Map(
      claims.map(({ volume }) => [volume, view.get("PersistentVolume", volume) as Volume]),
    ),
  };
}

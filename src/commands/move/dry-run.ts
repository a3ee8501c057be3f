// Asks the API server whether it would accept a command's writes, so that no admission policy stops a move halfway.
import { describe, keyOf } from "../../model/keys.ts";
import { withMetadata } from "../../model/metadata.ts";
import { ignoreStatus } from "../../io/api/errors.ts";
import { mapLimited, PARALLEL_REQUESTS } from "../../io/api/parallel.ts";
import { type Blocker, blocker } from "../journalled/blocker.ts";
import { refusalOf } from "../journalled/checks.ts";
import { type Scalable, stopPatch } from "../journalled/workloads.ts";
import { reserve, type BeforeOrAfter } from "./binding.ts";
import { sourceClaim, targetClaim, userClaim } from "./claims.ts";
import { copyPod } from "./copy/pod.ts";
import { type ClaimMove, type Draft, isReplaced, needsRetain } from "./journal.ts";
import { claimAt, newVolumeOf, type ObservedMove, oldVolumeOf } from "./observe.ts";
import type { MoveSession } from "./request.ts";
import { create, patch, remove, type Steps, send, type Write } from "./steps.ts";
import { letGo, mark, retain } from "./volumes.ts";
import { savedForm, withTemplate } from "./workloads.ts";

/** A move as it stands before the command, with the workloads that are to be stopped. */
interface Pending extends Pick<ObservedMove, "view" | "set"> {
  readonly journal: Draft;
  readonly workloads: readonly Scalable[];
}

function refusal({ kind, object }: Write, error: string): Blocker {
  const said = error.replace(/^[A-Z]+ \S+ gave \d+: /, "");
  if (kind === "create" && said.includes("violates PodSecurity")) {
    const message = `the copy pod runs as root, to keep the files' owners: ${said}`;
    const fix =
      "for as long as the copy takes, label the namespace pod-security.kubernetes.io/enforce=baseline";
    return blocker("pod-security", message, fix);
  }
  if (said.includes(" quota")) {
    const why = kind === "create" ? ": during a copy, the old and the new volume both count" : "";
    return blocker("quota", said, `raise the quota${why}`);
  }
  const fix = /^namespaces .* not found/.test(said)
    ? "create the namespace first"
    : "fix the request, or the policy that refuses it";
  const message = `the API server would refuse to ${kind} ${describe(object)}: ${said}`;
  return blocker("rejected", message, fix);
}

/**
 * `serve webhook --deny data-deleted` refuses a dry run's deletion, since the volume's policy is still
 * Delete. The real deletion passes, because the move sets Retain first.
 */
function passesOnceRetained({ kind }: Write, error: string): boolean {
  return kind === "delete" && error.includes("denied the request: [data-deleted] ");
}

/** The first refusal of each code. A version that is out of date would hide one behind a conflict. */
async function refusals({ dryRun }: MoveSession, steps: Steps): Promise<Blocker[]> {
  const writes = steps.filter((step) => "object" in step);
  const results = await mapLimited(writes, PARALLEL_REQUESTS, async (write) => {
    const object = withMetadata(write.object, { uid: undefined, resourceVersion: undefined });
    const sent = send(dryRun, { ...write, object });
    const error = await refusalOf(write.kind === "create" ? sent : ignoreStatus([404], sent));
    return error && !passesOnceRetained(write, error) ? [refusal(write, error)] : [];
  });
  const all = results.flat();
  return all.filter((each) => each === all.find(({ code }) => code === each.code));
}

/** What a move does to one claim and its old volume, which a rollback repeats in the other direction. */
function changesTo(pending: Pending, move: ClaimMove, side: BeforeOrAfter): Steps {
  const { journal, view } = pending;
  const claim = claimAt(view, side === "after" ? move.before : move.after);
  const volume = oldVolumeOf(pending, move);
  if (!claim || !volume) return [];
  const retained = needsRetain(move) ? retain(volume, journal) : [];
  if (isReplaced(move)) {
    const { namespace, name } = move[side];
    const reserved = reserve(volume, { namespace, name });
    return [...retained, ...reserved, ...mark(claim, journal), ...remove(claim)];
  }
  const grows = move.way === "grow" && side === "after";
  const { resources } = move.after.spec;
  return [...retained, ...(grows ? patch(claim, { spec: { resources } }) : [])];
}

/** For the way to one side of the move. A policy treats a set's new claims alike, so one stands for all. */
export async function switchRefusals(
  session: MoveSession,
  pending: Pending,
  side: BeforeOrAfter,
): Promise<Blocker[]> {
  const { journal, set } = pending;
  // A workload is listed once for each claim that it uses.
  const workloads = [...new Map(pending.workloads.map((each) => [keyOf(each), each])).values()];
  const move = journal.claims.find(({ copy }) => copy) ?? journal.claims.find(isReplaced);
  const copy = side === "after" && move?.copy;
  const template = journal.template?.[side];
  const claim = move ? create(userClaim(journal, move, side)) : [];
  const changesNamespace = move?.before.namespace !== move?.after.namespace;
  const temporary =
    move && copy
      ? [
          targetClaim(journal, move, copy),
          sourceClaim(journal, move, copy),
          copyPod(journal, move, copy, "copy"),
        ]
      : [];
  const [ofChanges, ofReplacements] = await Promise.all([
    refusals(session, [
      ...temporary.flatMap((object) => create(object)),
      ...(changesNamespace ? claim : []),
      ...journal.claims.flatMap((each) => changesTo(pending, each, side)),
      ...workloads.flatMap((workload) => patch(workload, stopPatch(workload))),
    ]),
    refusals(session, [
      ...(changesNamespace ? [] : claim),
      ...(set && template
        ? [...remove(set), ...create(withTemplate(savedForm(set), template))]
        : []),
    ]),
  ]);
  // What replaces an object also takes over its share of a quota.
  const others = ofReplacements.filter(
    ({ code }) => code !== "quota" && !ofChanges.some((each) => each.code === code),
  );
  return [...ofChanges, ...others];
}

/** A commit that has begun cannot be rolled back, so it must not begin if it cannot end. */
export function commitRefusals(session: MoveSession, observed: ObservedMove): Promise<Blocker[]> {
  const { journal } = observed;
  const steps = journal.claims
    .flatMap((move) => [oldVolumeOf(observed, move), newVolumeOf(observed, move)])
    .flatMap((volume) => letGo(volume, journal, "restored"));
  return refusals(session, steps);
}

// What each command will do, in words.
import { describeKey } from "../../model/keys.ts";
import type { ClaimSpec, Volume } from "../../model/objects.ts";
import { capacityOf, sizeIn } from "../../model/storage.ts";
import { counted, listed } from "../../model/text.ts";
import type { Goal } from "../journalled/session.ts";
import { describeWorkloadName } from "../journalled/workloads.ts";
import { mayBeUsed } from "./binding.ts";
import { growsInPlace, idOfForm } from "./claims.ts";
import { type ClaimMove, type Draft, isRenamed, isReplaced, needsRetain } from "./journal.ts";
import type { MoveProposal } from "./proposal.ts";
import { targetKey } from "./request.ts";
import { ownPolicyOf } from "./volumes.ts";

type Line = string | false | undefined;

function linesOf(...lines: (Line | readonly Line[])[]): string[] {
  return lines.flat().filter((line) => typeof line === "string");
}

function workloadsIn({ workloads }: MoveProposal): string | undefined {
  return workloads.length > 0 ? listed(workloads.map(describeWorkloadName), 10) : undefined;
}

function describeVolume(volume: Volume): string {
  return `volume ${volume.metadata.name} (${capacityOf(volume)})`;
}

function describeStorage(spec: ClaimSpec, zone: string | undefined): string {
  const parts = [
    sizeIn(spec),
    spec.storageClassName && `class ${spec.storageClassName}`,
    spec.accessModes?.join("+"),
    zone && `zone ${zone}`,
  ];
  return parts.filter(Boolean).join(", ");
}

function switchLine(move: ClaimMove): Line {
  const [before, after] = [idOfForm(move.before), idOfForm(move.after)];
  if (!isReplaced(move)) return undefined;
  const volume = move.copy ? "the new volume" : `volume ${move.volume}, with nothing copied`;
  return `delete claim ${before}, and create ${isRenamed(move) ? `claim ${after}` : "it again"} on ${volume}`;
}

export function applySteps(draft: Draft, proposal: MoveProposal): string[] {
  const { claims, template, target, request, state } = draft;
  if (state === "moved") return [];
  if (state === "reverting") return ["finish the rollback"];
  if (state === "committing") return commitSteps(draft, proposal);
  const workloads = workloadsIn(proposal);
  const retained = claims.filter(needsRetain);
  return linesOf(
    retained.length > 0 && `set ${counted(retained.length, "volume")} to Retain`,
    workloads && `stop ${workloads}`,
    claims.map(
      ({ copy, before, after }) =>
        copy &&
        `copy claim ${idOfForm(before)} to a new volume (${describeStorage(after.spec, request.zone)}), and verify the copy${copy.isRelayed ? "; no node reaches both volumes, so the data passes through this machine" : ""}`,
    ),
    claims.map(switchLine),
    claims
      .filter(growsInPlace)
      .map(
        ({ before, after }) =>
          `grow claim ${idOfForm(after)} in place, from ${sizeIn(before.spec)} to ${sizeIn(after.spec)}`,
      ),
    template &&
      `delete ${describeKey(targetKey(target))}, leaving its pods and claims, and create it with the new template`,
    workloads && !claims.some(isRenamed) && `start ${workloads}`,
  );
}

export function rollbackSteps(draft: Draft, proposal: MoveProposal): string[] {
  const { claims, template, target, state } = draft;
  const workloads = workloadsIn(proposal);
  return linesOf(
    workloads && `stop ${workloads}`,
    claims
      .filter(isReplaced)
      .map(({ before, volume }) => `put claim ${idOfForm(before)} back on volume ${volume}`),
    template &&
      state !== "preparing" &&
      `create ${describeKey(targetKey(target))} again, with the old template`,
    "start the workloads, and restore the reclaim policies",
    claims.map((move) => {
      const name = move.copy?.newVolume;
      if (!name) return undefined;
      return mayBeUsed(draft, move, proposal.volumes.get(name))
        ? `keep the new volume ${name}`
        : `give up the new volume ${name}, which no pod has used`;
    }),
  );
}

/** What the user must know before saying yes. */
export function warningsFor({ draft, volumes }: MoveProposal, goal: Goal): string[] {
  if (!draft || goal === "commit") return [];
  const { claims, state, request } = draft;
  const grows = claims.some(growsInPlace);
  if (goal === "rollback")
    return linesOf(
      grows && state !== "preparing" && "what has grown in place stays so",
      claims.some((move) => mayBeUsed(draft, move, volumes.get(move.copy?.newVolume ?? ""))) &&
        "what was written since the move stays behind, on the new volume",
    );
  return linesOf(
    grows && "growth in place cannot be rolled back",
    claims.some(isRenamed) &&
      "workloads stay stopped until they name the new claim: then run apply again, or commit",
    request.zone !== undefined &&
      claims.some(({ copy }) => copy) &&
      `its pods must be allowed to run in zone ${request.zone}`,
  );
}

export function commitSteps({ claims }: Draft, { volumes }: MoveProposal): string[] {
  const lines = claims.flatMap((move) => {
    const [old, current] = [move.copy && move.volume, move.copy?.newVolume ?? move.volume].map(
      (name) => volumes.get(name ?? ""),
    );
    const policy = old && ownPolicyOf(old);
    const fate = policy === "Retain" ? "keep" : policy === "Recycle" ? "ERASE" : "DELETE";
    return linesOf(
      old &&
        `${fate} the old ${describeVolume(old)}${policy === "Retain" ? ", Released" : " and all its data"}: its reclaim policy is ${policy}`,
      current &&
        `give ${describeVolume(current)} of claim ${idOfForm(move.after)} its own reclaim policy, ${ownPolicyOf(current)}`,
    );
  });
  return linesOf(lines, !lines.some((line) => /^[A-Z]/.test(line)) && "delete nothing");
}

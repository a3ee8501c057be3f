import { describe, describeKey, type Key, keyFor, keyOf } from "../../model/keys.ts";
import { listed } from "../../model/text.ts";
import { type CheckContext, defineFinding, type Details, type Occurrence } from "../finding.ts";
import { fieldOf } from "../origin.ts";
import { type AbandonedPath, severityOf } from "./reasons.ts";
import { wordings } from "./wordings.ts";

const MAX_NAMED = 8;

export const dataAbandoned = defineFinding({
  code: "data-abandoned",
  severity: "warning",
  otherSeverity: "note if it may well be meant",
  title: "A container no longer finds its data at the same path",
  risksData: true,
});

/** Who is left without the data. An unclear successor is never guessed. */
function subjectOf(
  { oldUser, user, candidates, isDoubtful, isSplit, oldContainer }: AbandonedPath,
  outcome: string,
): { readonly message: string; readonly preface?: string; readonly named: Key[] } {
  const named = candidates.slice(0, MAX_NAMED).map((each) => keyOf(each.user));
  const old = `${isSplit ? `container ${oldContainer.container.name} of ` : ""}${describe(oldUser)}`;
  if (candidates.length === 1) {
    const isRenamed = keyOf(oldUser) !== keyOf(user) && !oldUser.metadata.ownerReferences;
    const preface = `It ${isDoubtful ? "may take" : "takes"} the place of ${old}, which is no longer deployed.`;
    return {
      message: `${describe(user)} ${outcome}`,
      preface: isRenamed ? preface : undefined,
      named,
    };
  }
  const others = candidates.length - named.length;
  const choices = [...named.map(describeKey), ...(others > 0 ? [`${others} more`] : [])];
  return {
    message: `the successor of ${old}, ${choices.join(" or ")}, ${outcome}`,
    preface: `The input does not show which of them should have the data. In ${describe(user)}, for example:`,
    named,
  };
}

function nameOf({ setting, was }: AbandonedPath): string {
  return setting?.was.label ?? was.path;
}

/** What the paths of one finding have gathered: their names, and the commands for them. */
interface SimilarPaths {
  readonly others: Set<string>;
  readonly moves: Set<string>;
}

function detailsOf(
  path: AbandonedPath,
  group: string,
  { others, moves }: SimilarPaths,
  context: CheckContext,
): Details {
  const { was, now, movedTo, reason, oldUser, user, candidates, container } = path;
  const { outcome, cause, fix, move } = wordings[reason](path, context);
  if (move) moves.add(`  ${move}`);
  const { message, preface, named } = subjectOf(path, outcome);
  const mount = (movedTo ?? now)?.mount;
  const within = path.setting ? path.setting.now.field : mount?.field;
  const field = within ? `${container.field}.${within}` : container.field;
  const at =
    candidates.length > 1
      ? fieldOf(oldUser)
      : (path.setting?.now.inDataObject ??
        fieldOf(user, reason === "new-claim" ? undefined : field));
  const claims = [was, now].flatMap((place) => place?.mount.source.claimId ?? []);
  const inline = [was, now].find((place) => place && !place.mount.source.claimId);
  return {
    severity: severityOf(path),
    at: { ...at, group, inlineVolume: inline?.mount.volume.name },
    related: [...named, ...claims.map((id) => keyFor("PersistentVolumeClaim", id))],
    message,
    cause: () => {
      const rest = [...others].filter((each) => each !== nameOf(path));
      const recreation = keyOf(oldUser) === keyOf(user) ? "deleted and created again, or " : "";
      const refusal =
        path.isRefused && `This follows if the refused ${user.kind} is ${recreation}corrected.`;
      return [
        refusal,
        preface,
        cause,
        rest.length > 0 && `The same goes for ${listed(rest, MAX_NAMED)}.`,
      ];
    },
    fix: () => [fix, moves.size > 0 && ["Or, before the change, move the data:", ...moves]],
  };
}

/** The paths of one workload that lose their data in the same way are one finding. */
export function abandonedData(
  paths: readonly AbandonedPath[],
  context: CheckContext,
): Occurrence[] {
  const groups = new Map<string, SimilarPaths>();
  return paths.map((path) => {
    const subject = path.candidates.length > 1 ? path.oldUser : path.user;
    const group = `${keyOf(subject)} ${path.reason} ${severityOf(path)}`;
    const alike = groups.get(group) ?? { others: new Set<string>(), moves: new Set<string>() };
    groups.set(group, alike);
    alike.others.add(nameOf(path));
    return dataAbandoned.raise(detailsOf(path, group, alike, context));
  });
}

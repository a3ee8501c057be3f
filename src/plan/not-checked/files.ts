import { basename } from "node:path";
import {
  mentionsApps,
  mentionsNamespaceOrCrd,
  mentionsStorage,
  mentionsVolumes,
} from "../../ecosystem/mentions.ts";
import { groupBy } from "../../model/groups.ts";
import { fileKey } from "../../model/keys.ts";
import { kindInfo } from "../../model/kinds.ts";
import type { UnreadFile } from "../../model/source.ts";
import { listed } from "../../model/text.ts";
import type { UnreadInput } from "../options.ts";

/** The files that gave no object, on each side of a change. */
export type UnreadFiles = Partial<Record<"apply" | "previous" | "state", readonly UnreadFile[]>>;

function judge(
  files: readonly UnreadFile[],
  others: readonly UnreadFile[],
  isPrevious: boolean,
): UnreadInput[] {
  const contentOf = ({ text, digest }: UnreadFile): string => digest ?? text ?? "";
  const [here, there] = [files, others].map((side) => groupBy(side, contentOf));
  // A file may move, but one of two equal templates may not go.
  const isUnchanged = (each: UnreadFile): boolean =>
    here?.get(contentOf(each))?.length === there?.get(contentOf(each))?.length;
  // What is only new can delete nothing.
  const mayDelete = (text: string, digest?: string): boolean =>
    isPrevious && (digest !== undefined || mentionsNamespaceOrCrd(text) || mentionsApps(text));
  return files.map((each) => {
    const { file, why, text, digest } = each;
    const hasStorage = mentionsStorage(text ?? "") || mentionsVolumes(text ?? "");
    return {
      object: fileKey(file),
      location: { file, line: 1 },
      message: `${file} ${why}, and was skipped`,
      cause: hasStorage
        ? "It mentions storage, but no object was read from it."
        : "It may hold claims, but nothing in it was read.",
      fix: "if it is deployed, name it on the command line, rendered if need be. If not, move it out of the folder.",
      isTouched:
        text === undefined || (!isUnchanged(each) && (hasStorage || mayDelete(text, digest))),
    };
  });
}

/** Their absence hides no claim, volume or pod, and no reason for one to be stuck. */
const minorKinds: ReadonlySet<string> = new Set([
  "CronJob",
  "Job",
  "DaemonSet",
  "ReplicaSet",
  "LimitRange",
  "Namespace",
]);

function judgeState({ file, why, text, error, kinds = [], isPartlyRead }: UnreadFile): UnreadInput {
  const major = kinds.filter((kind) => !minorKinds.has(kind)).map((kind) => kindInfo[kind].plural);
  const risk =
    major.length > 0
      ? `Some ${listed(major)} may be missing, so none is taken to be absent.`
      : "It may hold storage that the plan has not seen.";
  return {
    object: fileKey(file),
    location: { file, line: error?.line ?? 1 },
    message: `${file} ${why}${isPartlyRead ? "" : ", and was skipped"}`,
    cause: error
      ? `${risk} The reader stopped at ${error.message.replace(file, file.replace(/.*[\\/]/, ""))}.`
      : risk,
    fix: `${error ? "repair the file, or " : ""}ask for the output of stowage dump, which leaves secrets out by itself.`,
    isTouched: major.length > 0 || text === undefined || mentionsStorage(text),
    kinds,
  };
}

/**
 * kubectl and Argo CD take only `.yaml`, `.yml` and `.json` from a folder, in lower case. What a
 * file held before it was renamed to `.YAML` is then pruned, though the plan still reads it.
 */
function judgeNames(files: readonly UnreadFile[], previous: readonly UnreadFile[]): UnreadInput[] {
  const known = new Set(previous.flatMap(({ file, isRead }) => (isRead ? basename(file) : [])));
  return files
    .filter(({ file, isRead }) => isRead && !known.has(basename(file)))
    .filter(({ text = "" }) =>
      [mentionsStorage, mentionsVolumes, mentionsNamespaceOrCrd, mentionsApps].some((mentions) =>
        mentions(text),
      ),
    )
    .map(({ file, why }) => ({
      object: fileKey(file),
      location: { file, line: 1 },
      message: `${file} ${why}, so a deployer may pass over it`,
      cause:
        "The plan takes its objects to be applied. kubectl and Argo CD do not read it from a folder, and prune any that were deployed.",
      fix: "write the extension in lower case.",
      isTouched: true,
    }));
}

/** A file matters if it may speak of storage, unless it is the same on both sides of the change. */
export function unreadFiles({ apply = [], previous, state = [] }: UnreadFiles): UnreadInput[] {
  const [after = [], before = [], stored = []] = [apply, previous, state].map((side) =>
    side?.filter(({ isRead }) => !isRead),
  );
  return [
    ...judge(after, before, false),
    ...judge(before, after, true),
    ...(previous ? judgeNames(apply, previous) : []),
    ...stored.map(judgeState),
  ];
}

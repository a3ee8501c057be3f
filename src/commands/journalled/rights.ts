import type { ModelledKind } from "../../model/kinds.ts";
import type { Permission } from "../../io/api/client.ts";
import { hasStatus, ignoreStatus } from "../../io/api/errors.ts";
import { type Resource, resourceOf } from "../../io/api/resources.ts";
import { type Blocker, blocker, type CommandName } from "./blocker.ts";
import { configMaps } from "./journal.ts";
import type { Session } from "./session.ts";

export function rights(
  verbs: string,
  kind: ModelledKind | Resource,
  namespace?: string,
): Permission[] {
  const resource = typeof kind === "string" ? resourceOf(kind) : kind;
  return verbs.split(" ").map((verb) => ({ verb, resource, namespace }));
}

function describeRight({ verb, resource, namespace }: Permission): string {
  return `${verb} ${resource.plural}${namespace ? ` in ${namespace}` : ""}`;
}

function missingRights(missing: readonly string[], command: CommandName): Blocker {
  const fix = `ask for the roles in Stowage's deploy/${command}.yaml`;
  return blocker("missing-rights", `you may not ${missing.join(", ")}`, fix);
}

/** For a read that was forbidden. Any other error is thrown again. */
export function cannotRead(error: unknown, command: CommandName): Blocker {
  if (!hasStatus(error, 403)) throw error;
  return missingRights([`read all that the checks need (${error.message})`], command);
}

/** Without a right, its read or dry run is refused too, which would only repeat that it is missing. */
export function withMissingRights(
  missing: readonly Blocker[],
  others: readonly Blocker[],
): readonly Blocker[] {
  if (missing.length === 0) return others;
  return [
    ...missing,
    ...others.filter(({ code }) => code !== "rejected" && code !== "missing-rights"),
  ];
}

export async function rightsToCreateJournals({ reader, options }: Session): Promise<Permission[]> {
  const name = options.journalNamespace;
  const lookup = reader.get(resourceOf("Namespace"), { name });
  const namespaceExists = await ignoreStatus([403], lookup.then(Boolean));
  return [
    ...rights("create", configMaps, name),
    ...(namespaceExists === false ? rights("create", "Namespace") : []),
  ];
}

/** Gives a check of rights that asks the server about each right only once. */
export function accessCheck(
  { accessReview }: Session,
  command: CommandName,
): (needed: readonly Permission[]) => Promise<Blocker[]> {
  const answers = new Map<string, Promise<boolean>>();
  const lacks = async (right: Permission): Promise<string[]> => {
    const text = describeRight(right);
    const answer = answers.get(text) ?? accessReview.isAllowed(right);
    answers.set(text, answer);
    return (await answer) ? [] : [text];
  };
  return async (needed) => {
    const missing = [...new Set((await Promise.all(needed.map(lacks))).flat())];
    return missing.length > 0 ? [missingRights(missing, command)] : [];
  };
}

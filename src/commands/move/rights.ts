import type { Permission } from "../../io/api/client.ts";
import { resourceOf } from "../../io/api/resources.ts";
import { configMaps } from "../journalled/journal.ts";
import { rights, rightsToCreateJournals } from "../journalled/rights.ts";
import type { Goal } from "../journalled/session.ts";
import { type Draft, isReplaced, namespacesOfMove } from "./journal.ts";
import { journalOf, type MoveProposal } from "./proposal.ts";
import type { MoveSession } from "./request.ts";

const podExec = { ...resourceOf("Pod"), plural: "pods/exec" };

/** Checked before anything is touched, so that no run is refused between a deletion and a creation. */
export async function neededRights(
  session: MoveSession,
  goal: Goal,
  proposal: MoveProposal,
): Promise<Permission[]> {
  const draft = proposal.draft as Draft;
  const { claims, workloads, template, target } = draft;
  const { namespace } = target;
  const copies = claims.flatMap(({ copy }) => copy ?? []);
  const onClaims =
    goal === "commit"
      ? "list"
      : claims.some(isReplaced)
        ? "list patch create delete"
        : "list patch";
  const isCopying = goal === "apply" && copies.length > 0;
  return [
    ...rights("get patch delete", configMaps, session.options.journalNamespace),
    ...(journalOf(proposal) ? [] : await rightsToCreateJournals(session)),
    ...rights("get patch", "PersistentVolume"),
    ...namespacesOfMove(draft).flatMap((each) => [
      ...rights(onClaims, "PersistentVolumeClaim", each),
      ...rights("list", "Pod", each),
    ]),
    ...[...workloads, ...proposal.workloads].flatMap((each) =>
      rights("get patch", each.kind, each.namespace),
    ),
    ...(template && goal !== "commit"
      ? rights("get patch create delete", "StatefulSet", namespace)
      : []),
    ...(copies.length > 0 && goal !== "commit" ? rights("delete", "Pod", namespace) : []),
    ...(isCopying
      ? [...rights("create", "Pod", namespace), ...rights("list", "VolumeAttachment")]
      : []),
    ...(isCopying && copies.some(({ isRelayed }) => isRelayed)
      ? rights("get", podExec, namespace)
      : []),
  ];
}

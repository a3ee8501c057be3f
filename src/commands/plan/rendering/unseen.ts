// What could not be seen of a chart, a kustomization or a file that no app deploys.
import { hiddenUpgrades } from "../../../ecosystem/repository/stand-ins.ts";
import { childOf } from "../../../io/render/tree.ts";
import { fileKey } from "../../../model/keys.ts";
import type { UnreadInput } from "../../../plan/options.ts";
import type { Part } from "./parts.ts";
import type { Pair } from "./sides.ts";

const isRendered = ({ kind }: Part): boolean => kind === "chart" || kind === "kustomization";

function describePart(part: Part): string {
  return `${isRendered(part) ? `the ${part.kind} ` : ""}${part.tree.nameOf(part.path)}`;
}

function about({ kind, tree, path }: Part): Pick<UnreadInput, "object" | "location"> {
  const file =
    kind === "chart" && tree.kindOf(path) === "folder" ? childOf(path, "Chart.yaml") : path;
  return { object: fileKey(tree.nameOf(path)), location: { file: tree.nameOf(file), line: 1 } };
}

export function renderFailure({ head, base }: Pair, hasPrevious: boolean): UnreadInput[] {
  const part = head?.content.failure ? head : base;
  if (!part?.content.failure) return [];
  const { reason, fix, location } = part.content.failure;
  const what = `${part === head ? "" : "the previous version of "}${describePart(part)}`;
  const message = `${what} could not be ${isRendered(part) ? "rendered" : "read"}: ${reason}`;
  const isTouched = !hasPrevious || head?.inputs.hash !== base?.inputs.hash;
  return [{ ...about(part), ...(location && { location }), message, fix, isTouched }];
}

export function upgradesOf({ head, base }: Pair): UnreadInput[] {
  if (!head) return [];
  const [was, now] = [base, head].map((part) => {
    const { manifests: objects = [], standIns } = part?.content.value ?? {};
    return { objects, standIns };
  });
  return hiddenUpgrades(describePart(head), was, now).map((each) => ({
    ...each,
    ...about(head),
    isTouched: true,
  }));
}

// A fix must outlast the next deployment. Every finding's fix passes through here, so a finding
// writes its commands as for an object that nobody deploys.
//
// Source: fluxcd/kustomize-controller@186fb3b internal/controller/kustomization_controller.go, which
// removes every field whose manager's name starts with kubectl
import { type Deployer, deployerName, keepMarkFor } from "../ecosystem/deployers/deployers.ts";
import type { ObjectDeployers } from "../ecosystem/deployers/object-deployers.ts";
import { valueAt } from "../model/json.ts";
import { describe, type Key, keyOf, parseKey } from "../model/keys.ts";
import { is } from "../model/kinds.ts";
import { isDeleting } from "../model/metadata.ts";
import type { KubeObject } from "../model/objects.ts";
import { listed } from "../model/text.ts";
import type { Finding } from "./merge.ts";
import { kubectl, lines } from "./words.ts";

const FLUX_MANAGER = "--field-manager=flux-client-side-apply";

/** Gives a live object its deployer's keep mark, if the deployer has one. */
export function keepCommand(object: KubeObject, deployer: Deployer): string | undefined {
  const mark = keepMarkFor(deployer, object);
  return mark && kubectl("annotate", object, `${mark.annotation}=${mark.value}`, "--overwrite");
}

interface FixContext {
  readonly deployers: ObjectDeployers;
  /** The object after the change, or before it if it is gone. */
  readonly objectOf: (key: Key) => KubeObject | undefined;
  /** Whether the new manifests hold the object. */
  readonly isApplied: (key: Key) => boolean;
}

/** A command that writes, as `kubectl` in words.ts prints it. */
const writeCommand =
  /^ {2}kubectl (patch|annotate|delete) ([\w.-]+) (\w[\w.:-]*)(?: -n (\S+))?(.*)$/;

/** The field that a patch or an annotation sets or removes, to two levels. */
function fieldWritten(rest: string): string[] {
  const patched = /-p '\{"(\w+)":\{"(\w+)"/.exec(rest);
  if (patched) return patched.slice(1);
  return ["metadata", "annotations", /^ '?([^=]*?)(?:=|-$)/.exec(rest)?.[1] ?? ""];
}

/** A deployer sets again each field that its manifest has, and leaves the others. */
function isReverted(object: KubeObject, rest: string, { deployers }: FixContext): boolean {
  const path = fieldWritten(rest);
  const manifests = deployers.manifestsOf(object);
  if (manifests.length > 0) return manifests.some((each) => valueAt(each, path) !== undefined);
  // With no manifest to read: finalizers, and the annotations that a fix removes, are controllers'.
  const isControllers = path[1] === "finalizers" || rest.endsWith("-");
  return !isControllers && valueAt(object, path) !== undefined;
}

const advice = {
  write: (who: string, what: string) =>
    `Make the same change in the manifest of ${what}, and deploy that first: ${who} sets again what the manifest says.`,
  delete: (who: string, what: string) =>
    `Take ${what} out of the manifests too, or ${who} creates it again.`,
  orphan: (who: string, what: string) =>
    `Commit the new manifest of ${what} before you delete it, or ${who} may create the old one again.`,
  edit: (who: string, what: string) =>
    `Edit ${what} where ${who} deploys it from: a change made with kubectl does not last.`,
};

type AdviceKind = keyof typeof advice;

/** One sentence for all the objects that need the same advice. */
interface Note {
  readonly kind: AdviceKind;
  readonly who: string;
  readonly names: Set<string>;
  /** The index of the fix's line that it follows. */
  readonly after: number;
}

function adviceFor(
  [, verb, , , , rest = ""]: RegExpExecArray,
  object: KubeObject,
  context: FixContext,
): AdviceKind | undefined {
  if (verb !== "delete") return isReverted(object, rest, context) ? "write" : undefined;
  const { deployers, isApplied } = context;
  if (rest.includes("--cascade=orphan"))
    return ["argocd", "flux"].includes(deployers.of(object)) ? "orphan" : undefined;
  const isDropped = deployers.manifestsOf(object).length > 0 && !isApplied(keyOf(object));
  // A pod is deleted so that it starts again.
  return isDropped || isDeleting(object) || is("Pod", object) ? undefined : "delete";
}

/** The finding, with a fix that the deployers of its objects do not undo. */
export function withLastingFix(finding: Finding, context: FixContext): Finding {
  const { deployers } = context;
  const deployed = (key: Key): KubeObject | undefined => {
    const object = context.objectOf(key);
    return object && deployers.isDeployed(object) ? object : undefined;
  };
  const notes = new Map<string, Note>();
  const written = finding.fix.split("\n");
  const note = (kind: AdviceKind, object: KubeObject, at: number): void => {
    const { deployer, isAssumed } = deployers.choiceFor(object);
    const who = isAssumed ? "its deployer" : deployerName(deployer);
    const after = written.findIndex(
      (_, index) => index >= at && !written[index + 1]?.startsWith("  "),
    );
    const id = `${kind} ${who} ${after}`;
    const names = notes.get(id)?.names ?? new Set<string>();
    notes.set(id, { kind, who, after, names: names.add(describe(object)) });
  };

  const fix = written.map((line, at) => {
    const command = writeCommand.exec(line);
    const [, verb, kind, name, namespace = ""] = command ?? [];
    // parseKey would give a namespace to a custom kind that has none, such as a CRD.
    const object = command && deployed(parseKey(`${kind}/${name}`, namespace).replace("//", "/"));
    if (!command || !object) return line;
    const needed = adviceFor(command, object, context);
    if (needed) note(needed, object, at);
    const isStripped = verb !== "delete" && deployers.of(object) === "flux";
    return isStripped && !line.includes(FLUX_MANAGER) ? `${line} ${FLUX_MANAGER}` : line;
  });

  // A finding about a manifest points at its line. One about a live object invites kubectl edit.
  const edited = finding.field !== undefined && notes.size === 0 && deployed(finding.object);
  if (edited && deployers.manifestsOf(edited).length === 0 && finding.severity !== "note")
    note("edit", edited, written.length - 1);
  const notesAfter = (at: number): string[] =>
    [...notes.values()]
      .filter(({ after }) => after === at)
      .map(({ kind, who, names }) => lines(advice[kind](who, listed([...names]))));
  return { ...finding, fix: fix.flatMap((line, at) => [line, ...notesAfter(at)]).join("\n") };
}

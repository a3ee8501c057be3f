// What the three findings of a failing stage have in common: the error, its field, and where to look.
import { withoutVariableParts } from "../../model/events.ts";
import { describe, keyOf } from "../../model/keys.ts";
import type { Pod } from "../../model/objects.ts";
import { counted, shellWord } from "../../model/text.ts";
import { excerpt } from "../events.ts";
import {
  type CauseAndFix,
  type CheckContext,
  type Details,
  type FieldRef,
  memo,
} from "../finding.ts";
import { keysOf } from "../origin.ts";
import { kubectl, type Prose, sentence } from "../words.ts";
import { causeField } from "./cause-field.ts";
import { type DriverPod, driverPods } from "./driver-pods.ts";
import { fragmentsOf, type ClassifiedError, rankedErrors } from "./known-errors.ts";
import { isSeparateFault } from "./remaining.ts";
import type { DriverTask, DriverWork, StageFailure } from "./stage-failure.ts";

const MAX_QUOTES = 6;
const MAX_DRIVER_PODS = 3;

/** The last run's log is the one that says why a container keeps ending. */
export function logsCommand(pod: Pod, container?: string): string {
  const { name, namespace = "default" } = pod.metadata;
  const isCrashed = pod.status?.containerStatuses?.some(
    (each) => each.name === container && each.state?.waiting?.reason === "CrashLoopBackOff",
  );
  const words = [
    name.startsWith("-") ? `pod/${name}` : name,
    "-n",
    namespace,
    ...(container ? ["-c", container] : []),
    ...(isCrashed ? ["--previous"] : []),
  ];
  return `  kubectl logs ${words.map(shellWord).join(" ")}`;
}

function health({ pod, problem }: DriverPod): string {
  const restarts = Math.max(
    0,
    ...(pod.status?.containerStatuses ?? []).map((each) => each.restartCount ?? 0),
  );
  const fine = `is running${restarts > 0 ? `, and has had ${counted(restarts, "restart")}` : ""}`;
  return `${describe(pod)} ${problem ?? fine}`;
}

/** Who does the stage's work, how it is, and how to read its log. `fix` starts with a verb. */
export function whereToLook(
  { stage, driver, nodeName, use }: DriverWork,
  context: CheckContext,
): { readonly cause: Prose; readonly step: string; readonly commands: Prose } {
  if (!driver || driver.startsWith("kubernetes.io/")) {
    if (stage === "mount") {
      const step = `read the kubelet's log on ${nodeName} (journalctl -u kubelet)${!driver && use?.claimId && !use.volume ? ", and that of the volume's driver there, if it has one" : ""}.`;
      return { cause: undefined, step, commands: undefined };
    }
    const who = driver ? "kube-controller-manager" : "the controller of the volume's driver";
    return { cause: undefined, step: `read the log of ${who}.`, commands: undefined };
  }
  const pods = memo(context, `pods of ${driver} ${stage} ${nodeName}`, () =>
    driverPods(context.view, driver, stage, nodeName).slice(0, MAX_DRIVER_PODS),
  );
  const part =
    stage === "mount" ? `node plugin of ${driver} on ${nodeName}` : `controller of ${driver}`;
  if (pods.length === 0) {
    const where = stage === "mount" ? ["--field-selector", `spec.nodeName=${nodeName}`] : [];
    const sidecar = {
      provision: "csi-provisioner",
      attach: "csi-attacher",
      resize: "csi-resizer",
      mount: undefined,
    }[stage];
    const container =
      sidecar && !driver.includes("/") ? `, in the pod that has a ${sidecar} container` : "";
    return {
      cause: `No pod in the input looks like the ${part}${stage === "mount" ? "" : ", which a managed cluster may run out of sight"}.`,
      step: `find the ${part}, and read its log with kubectl logs${container}:`,
      commands: `  kubectl get pods ${["-A", "-o", "wide", ...where].map(shellWord).join(" ")}`,
    };
  }
  return {
    cause: [`The ${part}:`, pods.map((each) => `  ${health(each)}`)],
    step: "read the driver's log:",
    commands: pods.map(({ pod, containers, problem }) => [
      problem && kubectl("describe", pod),
      pod.spec.nodeName && containers.map((container) => logsCommand(pod, container)),
    ]),
  };
}

/** Each distinct error once. An attachment's error comes again at the end of its pod's event. */
export function quotes(errors: readonly ClassifiedError[]): Prose {
  const distinct = new Map<string, string>();
  for (const { reason, message, known } of errors) {
    const text = withoutVariableParts(message);
    if (!message || [...distinct.keys()].some((seen) => text.endsWith(seen) || seen.endsWith(text)))
      continue;
    const cause = known && fragmentsOf(known).at(-1);
    distinct.set(text, `  ${shellWord(reason)}: ${excerpt(message, cause)}`);
    if (distinct.size === MAX_QUOTES) break;
  }
  return distinct.size > 0 && ["The cluster says:", ...distinct.values()];
}

/** What a stage's finding knows of its own. */
export interface StageWords {
  readonly message: string;
  readonly at: FieldRef;
  /** Failures with the same scope and the same error are one finding. */
  readonly scope: string | undefined;
  /** What `failure.sign` means. An error that names a cause comes before it. */
  readonly ofSign: CauseAndFix<Prose> | undefined;
  /** The cause, if the error is not in the table. */
  readonly unknown: string;
}

const taskNames: Readonly<Record<DriverTask, string>> = {
  provision: "provisioning",
  attach: "attaching",
  mount: "mounting",
  resize: "expanding",
};

export function driverDown(task: DriverTask): CauseAndFix {
  return {
    cause: `The pod that does the ${taskNames[task]} is not working.`,
    fix: "get that pod running, and Kubernetes tries again by itself.",
  };
}

/** One sentence for `explain`. The finding has the rest. */
export function failureSummary(failure: StageFailure): string {
  const [lead] = rankedErrors(failure);
  const what =
    failure.pod && failure.use ? `the volume "${failure.use.source.name}"` : "the volume";
  const meaning = lead && !lead.isSymptom && lead.known ? `: ${lead.known.meaning}` : "";
  return `The cluster shows that ${taskNames[failure.stage]} ${what} fails${meaning}.`;
}

export function describeFailure(
  failure: StageFailure,
  words: StageWords,
  context: CheckContext,
): Details {
  const { object, pod, sign, use, attachment } = failure;
  const errors = rankedErrors(failure);
  const [first] = errors;
  const ofSign = sign?.kind === "driver-down" ? driverDown(failure.stage) : words.ofSign;
  const lead = first && !(first.isSymptom && ofSign) ? first : undefined;
  const field = lead && causeField(failure, lead, context.view);
  const known = lead?.known;
  const ofError = known && { cause: sentence(known.meaning), fix: `${known.fix}.` };
  // A driver that is down also gives errors, which then tell less than that it is down.
  const isSignFirst = sign?.kind === "driver-down" && (known?.mayPass ?? known?.tells);
  const explanations = (isSignFirst ? [ofSign, ofError] : [ofError, ofSign]).filter(
    (each) => each !== undefined,
  );
  const error = lead
    ? (known?.meaning ?? withoutVariableParts(lead.message).slice(-100))
    : sign?.kind;
  return {
    at: { ...(field?.at ?? words.at), group: `${words.scope ?? keyOf(object)} ${error}` },
    stuck: pod && pod !== object ? [pod, object] : [object],
    related: keysOf(use?.claim, use?.volume, attachment),
    isFallback: !isSeparateFault(failure, context),
    message: words.message,
    cause: () => [
      explanations.length > 0 ? explanations.map(({ cause }) => cause) : words.unknown,
      field && `See ${field.text}: ${field.value}`,
      quotes(errors),
      whereToLook(failure, context).cause,
    ],
    fix() {
      const { step, commands } = whereToLook(failure, context);
      const [fix] = explanations.map((each) => each.fix);
      const check = field && `check ${field.text}.`;
      const lastStep = (fix ?? check) ? `To see more, ${step}` : step;
      return [fix ?? check, field?.howToChange, lastStep, commands];
    },
  };
}

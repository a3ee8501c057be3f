/**
 * A workload's template gets the checks of a pod, so that a mistake is refused now and not when the
 * controller creates pods. Its selector must match the template, or the controller would not find
 * the pods that it creates.
 *
 * Upstream: ValidatePodTemplateSpec in pkg/apis/core/validation/validation.go
 */
import { templatePathOf, type Workload, podSpecPathOf } from "../../model/kinds.ts";
import type { LabelSelector, PodSpec, PodTemplate } from "../../model/objects.ts";
import { selects } from "../../model/selectors.ts";
import { valueAt } from "../../model/json.ts";
import { podSpecField } from "../workloads/template.ts";
import { isSame, mapFieldAt } from "./fields.ts";
import { checkAnnotations, checkLabels } from "./metadata.ts";
import {
  checkPodSpec,
  defaultPodSpec,
  droppedFromPodSpec,
  type PodSpecOwner,
  preparePodSpec,
} from "./pod-spec.ts";
import { hostnameWarnings, podSpecWarnings } from "./pod-warnings.ts";
import type { Checks } from "./problem.ts";
import { checkSelector } from "./selectors.ts";
import type { Strategy } from "./strategy.ts";

function mapPodSpec<T extends Workload>(workload: T, change: (spec: PodSpec) => PodSpec): T {
  return mapFieldAt(workload, podSpecPathOf(workload), change);
}

function specOf(workload: Workload | undefined): PodSpec | undefined {
  return workload && (valueAt(workload, podSpecPathOf(workload)) as PodSpec | undefined);
}

export function defaultTemplate<T extends Workload>(workload: T): T {
  return mapPodSpec(workload, defaultPodSpec);
}

export function checkTemplateMetadata(check: Checks, path: string, template?: PodTemplate): void {
  checkLabels(check, `${path}.labels`, template?.metadata?.labels, `${path}.metadata.labels`);
  checkAnnotations(check, `${path}.metadata.annotations`, template?.metadata?.annotations);
}

/** `owner.path` is the template's. */
export function checkTemplate(
  check: Checks,
  template: PodTemplate | undefined,
  owner: PodSpecOwner,
): void {
  checkTemplateMetadata(check, owner.path, template);
  checkPodSpec(check, template?.spec ?? { containers: [] }, {
    ...owner,
    path: `${owner.path}.spec`,
  });
}

export function checkSelectsTemplate(
  check: Checks,
  { selector = {}, template }: { selector?: LabelSelector; template?: PodTemplate },
): void {
  const { matchLabels = {}, matchExpressions = [] } = selector;
  const labels = template?.metadata?.labels;
  checkSelector(check, "spec.selector", selector);
  if (Object.keys(matchLabels).length + matchExpressions.length === 0) {
    check.required("spec.selector", "", {
      fix: "set selector.matchLabels to the template's labels",
    });
  } else if (!selects(selector, labels)) {
    const detail = "`selector` does not match template `labels`";
    const fix = "give the template every label that the selector asks for";
    check.invalid("spec.template.metadata.labels", labels, detail, { fix });
  }
}

export function checkAlwaysRestarts(check: Checks, template: PodTemplate | undefined): void {
  check.oneOf("spec.template.spec.restartPolicy", template?.spec?.restartPolicy, ["Always"]);
}

/** The members of a strategy that follow from having a pod template. */
export function templateStrategy<T extends Workload>(): Required<
  Pick<Strategy<T>, "defaults" | "dropped" | "prepare" | "warnings">
> {
  return {
    defaults: defaultTemplate,
    dropped: (workload, _old, release) =>
      droppedFromPodSpec(podSpecField(workload), specOf(workload), release),
    prepare: (workload, old, release) =>
      mapPodSpec(workload, (spec) => preparePodSpec(spec, specOf(old), release)),
    *warnings(workload, old, release) {
      const { kind, metadata } = workload;
      if (!old && kind !== "DaemonSet" && kind !== "StatefulSet") {
        yield* hostnameWarnings(metadata.name, "Pod names and hostnames", release);
      }
      // An update that leaves the spec around the template alone brings no warnings about it.
      const around = templatePathOf(workload).slice(0, -1);
      if (old && isSame(valueAt(workload, around), valueAt(old, around))) return;
      yield* podSpecWarnings(podSpecField(workload), specOf(workload), release);
    },
  };
}

// Whether a change gives a stuck object another chance. While what is tried stays the same, so does the failure.
import { dataKey } from "../../model/data-objects.ts";
import { eventsOf } from "../../model/events.ts";
import { sortedEntries } from "../../model/json.ts";
import { is } from "../../model/kinds.ts";
import { isAssumed } from "../../model/metadata.ts";
import type { Claim, KubeObject } from "../../model/objects.ts";
import { mountOptionsOf } from "../../model/storage.ts";
import type { View } from "../../model/view.ts";
import { nextClaimStep } from "../../rules/binding/claim-step.ts";
import type { Context } from "../../rules/context.ts";
import { classOf } from "../../rules/indexes.ts";
import { usesOf } from "../../rules/pod-volumes.ts";
import { lacksClass } from "./claim-failures.ts";

/** Each part is undefined where the input does not show it. */
type Attempt = readonly (string | undefined)[];

function classSettings(claim: Claim, view: View): string | undefined {
  const storageClass = classOf(view, claim);
  if (!storageClass || isAssumed(storageClass))
    return eventsOf(view, claim).some(lacksClass) ? "missing" : undefined;
  const { provisioner, parameters = {}, mountOptions = [] } = storageClass;
  return JSON.stringify([provisioner, sortedEntries(parameters), mountOptions]);
}

/** Whether each Secret or ConfigMap that the object's events say is missing is there. */
function missingData(object: KubeObject, view: View): Attempt {
  return eventsOf(view, object).flatMap(({ message = "" }) => {
    const [, kind, name] = /\b(secret|configmap)s? "([^"]+)" not found/.exec(message) ?? [];
    if (!name) return [];
    const namespace = /\bin (?:the )?namespace "?([a-z\d-]+)/.exec(message)?.[1];
    const key = dataKey(
      kind === "secret" ? "Secret" : "ConfigMap",
      namespace ?? object.metadata.namespace,
      name,
    );
    return view.get("Other", key) ? "present" : "missing";
  });
}

/** What would be tried next for a stuck object, as far as a change can alter it. */
export function nextAttempt(object: KubeObject, context: Context): Attempt {
  const data = missingData(object, context.view);
  if (is("PersistentVolumeClaim", object))
    return [nextClaimStep(object, context).kind, classSettings(object, context.view), ...data];
  const options = (is("Pod", object) ? usesOf(object, context) : []).map(({ volume }) =>
    volume && !isAssumed(volume) ? mountOptionsOf(volume).join() : undefined,
  );
  return [...options, ...data];
}

export function differs(before: Attempt | undefined, after: Attempt): boolean {
  return after.some((part, at) => part !== undefined && (before?.[at] ?? part) !== part);
}

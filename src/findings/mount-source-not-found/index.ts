import { describeData, isDataObject, keysIn } from "../../model/data-objects.ts";
import { describe, type Key, keyOf } from "../../model/keys.ts";
import { is, type Workload } from "../../model/kinds.ts";
import { nearestName } from "../../model/nearest-name.ts";
import type { Pod } from "../../model/objects.ts";
import { listed } from "../../model/text.ts";
import { index, type View } from "../../model/view.ts";
import { classOf } from "../../rules/indexes.ts";
import type { ProvisionRequest } from "../../rules/provisioning/request.ts";
import type { SetupFailure } from "../../rules/volume-setup.ts";
import {
  type CauseAndFix,
  type CheckContext,
  defineFinding,
  type Details,
  type FieldRef,
  type Occurrence,
} from "../finding.ts";
import { fieldOf, podOrigin, staysPending } from "../origin.ts";
import { mountReason } from "../reasons/mounting.ts";
import { rejected } from "../rejected/index.ts";
import { isSimulated } from "../simulated.ts";
import { first } from "../words.ts";

type Failure = Extract<SetupFailure, { reference: unknown }>;

const MAX_COMPARED = 200;

const dataIn = index("Other", (object) =>
  isDataObject(object) ? [`${object.kind.toLowerCase()}/${object.metadata.namespace}`] : [],
);

function missingObject(key: Key, view: View): CauseAndFix {
  const [kind, namespace, name = ""] = key.split("/");
  if (view.presence("Other", key) === "absent")
    return {
      cause: `The change deletes ${describeData(key)}.`,
      fix: `keep ${describeData(key)}, or stop naming it`,
    };
  const place = `${kind}/${namespace}`;
  const others = first(dataIn.ids(view, place), MAX_COMPARED).map((id) =>
    id.slice(place.length + 1),
  );
  const meant = nearestName(name, others);
  return {
    cause: `The input shows what the namespace ${namespace} holds, and "${name}" is not among it.`,
    fix: `${meant ? `name "${meant}", or ` : ""}create ${describeData(key)}`,
  };
}

function missingKey(object: Key, key: string, view: View): CauseAndFix {
  const found = view.get("Other", object);
  const keys = (found && keysIn(found)) ?? [];
  const meant = nearestName(key, keys);
  return {
    cause: `The volume's items name that key. It has only ${listed(keys, 5)}.`,
    fix: `${meant ? `name the key "${meant}", or ` : ""}add the key "${key}" to ${describeData(object)}; or set optional: true if the program can do without it`,
  };
}

function referenceField(
  user: Pod | Workload,
  { use, reference }: Failure,
  context: CheckContext,
): FieldRef {
  const { view } = context;
  const { volume, claim, source } = use;
  if (!volume || !claim) return podOrigin(view, user, source.name, reference.field);
  const storageClass = isSimulated(volume, context) ? classOf(view, claim) : undefined;
  return storageClass
    ? fieldOf(storageClass, "parameters")
    : fieldOf(volume, `spec.${reference.field}`);
}

export const mountSourceNotFound = defineFinding({
  code: "mount-source-not-found",
  severity: "error",
  otherSeverity: "warning while the pods that have it go on running",
  title: "A volume needs a Secret, a ConfigMap or a key that does not exist",
  breaks: "node",
  isProvisional: true,
  describe(user: Pod | Workload, failure: Failure, context: CheckContext): Details {
    const { view } = context;
    const { object } = failure.reference;
    const key = failure.kind === "key-missing" ? failure.key : undefined;
    const isPod = is("Pod", user);
    return {
      ...(key === undefined ? missingObject(object, view) : missingKey(object, key, view)),
      severity: isPod ? "error" : "warning",
      at: { ...referenceField(user, failure, context), group: `${object} ${key ?? ""}` },
      stuck: isPod ? [user] : [],
      related: [object],
      // A workload whose update is refused keeps its old template, and that refusal is the cause.
      yieldsTo: isPod ? undefined : [rejected.code, keyOf(user)],
      message: `${isPod ? "" : "the next pod of "}${describe(user)} cannot start: ${mountReason(failure, view)}`,
    };
  },
});

export function missingProvisionerSecret(
  { claim, storageClass }: ProvisionRequest,
  secret: Key,
  { view }: CheckContext,
): Occurrence {
  return mountSourceNotFound.raise({
    ...missingObject(secret, view),
    at: { ...fieldOf(storageClass, "parameters"), group: `${secret} ` },
    stuck: [claim],
    message: `${staysPending(claim)}: its provisioner needs ${describeData(secret)}`,
  });
}

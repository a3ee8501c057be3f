// Ties an error to the field that caused it: a class's parameter, a mount option, a Secret.
import { describe } from "../../model/keys.ts";
import { is } from "../../model/kinds.ts";
import { isAssumed } from "../../model/metadata.ts";
import type { Claim, KubeObject, Labels, Pod } from "../../model/objects.ts";
import { isSwitch } from "../../model/redaction/harmless.ts";
import { addressWithoutSecrets } from "../../model/redaction/secrets.ts";
import { shownMountOptions, shownSetting } from "../../model/redaction/settings.ts";
import { mountOptionsOf, requestOf } from "../../model/storage.ts";
import type { View } from "../../model/view.ts";
import { classOf, volumeOfAttachment } from "../../rules/indexes.ts";
import type { FieldRef } from "../finding.ts";
import { claimOrigin, fieldOf, podOrigin } from "../origin.ts";
import type { ClassifiedError } from "./known-errors.ts";
import type { StageFailure } from "./stage-failure.ts";

/** A field that the failing call was made from. */
export interface CauseField {
  /** As a row of the table names it. */
  readonly name: string;
  /** What a message would quote, with no secret in it. */
  readonly value: string;
  readonly at: FieldRef;
  /** `the parameter pool of class fast`. */
  readonly text: string;
  /** What else it takes to change it. */
  readonly howToChange?: string;
}

const REPLACE_CLASS =
  "Parameters cannot be edited: to change one, delete the class and create it again. Its volumes are not affected.";
const REPLACE_VOLUME =
  "A volume's source cannot be edited: to change it, retain the volume, and create it and its claim again.";

function optionFields(object: KubeObject, options: readonly string[], field: string): CauseField[] {
  const whole = options.map((each, i) => shownMountOptions(each, options[i - 1])).join(",");
  const howToChange = is("PersistentVolume", object)
    ? "Edit the volume's mountOptions: a change to its class reaches only new volumes."
    : undefined;
  const at = fieldOf(object, field);
  const of = (name: string, value: string, what: string): CauseField => ({
    name,
    value,
    at,
    text: `${what} of ${describe(object)}`,
    howToChange,
  });
  if (options.length === 0) return [];
  return [
    ...whole.split(",").map((option) => of("mountOption", option.trim(), "a mount option")),
    of("mountOptions", whole, "the mountOptions"),
  ];
}

function claimFields(claim: Claim, view: View): CauseField[] {
  const at = claimOrigin(view, claim, "spec.resources.requests.storage");
  const size = { name: "size", value: requestOf(claim), at, text: "the claim's request" };
  const storageClass = classOf(view, claim);
  if (!storageClass || isAssumed(storageClass)) return [size];
  const parameters = Object.entries(storageClass.parameters ?? {}).map(
    ([key, value]): CauseField => ({
      name: /^(?:.*provisioner-secret-name|(?:admin)?secretName)$/i.test(key)
        ? "secret"
        : key.replace("csi.storage.k8s.io/", ""),
      value: shownSetting(key, value),
      at: fieldOf(storageClass, `parameters[${key}]`),
      text: `the parameter ${key} of ${describe(storageClass)}`,
      howToChange: REPLACE_CLASS,
    }),
  );
  const options = optionFields(storageClass, storageClass.mountOptions ?? [], "mountOptions");
  return [...parameters, ...options, size];
}

/** The fields of a volume's source, in a PersistentVolume or a pod, each with its path below that. */
function sourceFields(spec: object, isAttaching: boolean): [string, string, string][] {
  const fields: [name: string, path: string, value: string][] = [];
  for (const [type, source] of Object.entries(spec)) {
    if (typeof source !== "object" || /^(claimRef|capacity|persistentVolumeClaim)$/.test(type))
      continue;
    for (const [key, value] of Object.entries(Array.isArray(source) ? {} : (source ?? {}))) {
      const path = `${type}.${key}`;
      const isSecret = /secret(?:Ref|Name)$/i.test(key);
      if (isSecret && (key.includes("Expand") || key.startsWith("controller") !== isAttaching))
        continue;
      if (typeof value === "string")
        fields.push([isSecret ? "secret" : key, path, addressWithoutSecrets(value)]);
      else if (isSecret) {
        const { namespace, name } = (value ?? {}) as Partial<Labels>;
        fields.push(["secret", path, [namespace, name].filter(Boolean).join("/")]);
      } else if (key === "volumeAttributes") {
        for (const [name, each] of Object.entries((value ?? {}) as Labels)) {
          const known = /^secretName$/i.test(name) ? "secret" : name;
          fields.push([known, `${path}[${name}]`, shownSetting(name, each)]);
        }
      }
    }
  }
  return fields;
}

function volumeFields({ stage, object, use, attachment }: StageFailure, view: View): CauseField[] {
  const volume = use?.volume ?? (attachment && volumeOfAttachment(view, attachment));
  const isAttaching = stage === "attach";
  if (volume) {
    const fields = sourceFields(volume.spec, isAttaching).map(([name, path, value]) => ({
      name,
      value,
      at: fieldOf(volume, `spec.${path}`),
      text: `${path} of ${describe(volume)}`,
      howToChange: REPLACE_VOLUME,
    }));
    return [...fields, ...optionFields(volume, mountOptionsOf(volume), "spec.mountOptions")];
  }
  return sourceFields(use?.source ?? {}, isAttaching).map(([name, path, value]) => ({
    name,
    value,
    at: podOrigin(view, object as Pod, use?.source.name, path),
    text: `${path} of the pod's volume "${use?.source.name}"`,
  }));
}

/** Whether the part of a message that says what went wrong names the field, or quotes its value. */
function isNamedIn(message: string, { name, value }: CauseField): boolean {
  // Before this, a message repeats the class's name and the whole mount command.
  const text = message.replace(/^.*(?:with StorageClass "[^"]*"|Output:)/s, "").toLowerCase();
  const words = text.split(/[^\w./=-]+/).map((word) => word.replace(/\.$/, ""));
  const said = value.toLowerCase();
  if (name === "secret")
    return text.includes("secret") && words.includes(said.split("/").at(-1) ?? "");
  if (name === "mountOption") {
    const [option = ""] = said.split("=");
    return (
      text.includes("option") &&
      option.length > 2 &&
      (words.includes(said) || words.includes(option))
    );
  }
  if (/^(driver|volumeHandle|size|mountOptions)$/.test(name)) return false;
  const isQuoted = [`"${said}"`, `'${said}'`, `(${said})`].some((each) => text.includes(each));
  const isBlamed = /invalid|unknown|unsupported|not supported|parameter/.test(text);
  return (
    (!isSwitch(said) && (isQuoted || (said.length > 7 && words.includes(said)))) ||
    (isBlamed && words.includes(name.toLowerCase()))
  );
}

/** The field that the error's row points at, or else one that its message names. */
export function causeField(
  failure: StageFailure,
  { message, known, isSymptom }: ClassifiedError,
  view: View,
): CauseField | undefined {
  const { object } = failure;
  const fields = is("PersistentVolumeClaim", object)
    ? claimFields(object, view)
    : volumeFields(failure, view);
  const named = isSymptom ? [] : fields.filter((field) => isNamedIn(message, field));
  const wanted = (known?.fields ?? []).map((name) => name.toLowerCase());
  const pointedAt = wanted.flatMap((name) =>
    fields.filter((each) => each.name.toLowerCase() === name),
  );
  const option =
    wanted.includes("mountoptions") && named.find(({ name }) => name === "mountOption");
  const isOpen = !known || known.tells === "kind" || wanted.includes("parameters");
  return (
    option ||
    (pointedAt.find((each) => named.includes(each)) ??
      pointedAt[0] ??
      (isOpen ? named[0] : undefined))
  );
}

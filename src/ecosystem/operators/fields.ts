// An operator's file lists the fields that it reads. Only those reach a plan or a dump.
import { isMap } from "../../model/json.ts";
import { HIDDEN } from "../../model/redaction/harmless.ts";
import { parseQuantity } from "../../model/quantity.ts";

interface Values {
  text: string;
  count: number;
  integer: number;
  flag: boolean;
  size: string;
  labels: Readonly<Record<string, string>>;
}

/** A value's type, a list of one type, or an object. */
export type FieldTypes =
  keyof Values | readonly [FieldTypes] | { readonly [name: string]: FieldTypes };

/** What `readFields` gives for these fields. */
export type Read<F> = F extends keyof Values
  ? Values[F]
  : F extends readonly [infer Item]
    ? readonly Read<Item>[]
    : { readonly [Name in keyof F]?: Read<F[Name]> };

const isText = (value: unknown): value is string => typeof value === "string";

const tests: Readonly<Record<keyof Values, (value: unknown) => boolean>> = {
  text: isText,
  count: (value) => Number.isInteger(value) && (value as number) >= 0,
  integer: Number.isInteger,
  flag: (value) => typeof value === "boolean",
  size: (value) => (isText(value) || typeof value === "number") && !!parseQuantity(String(value)),
  labels: (value) => isMap(value) && Object.values(value).every(isText),
};

/** Copies the listed fields. One of the wrong type loses its value but stays wrong, and `wrong` gets its path. */
export function readFields(
  value: unknown,
  fields: FieldTypes,
  path: string,
  wrong: string[],
): unknown {
  if (value === undefined || value === null || (value === "" && fields === "size"))
    return undefined;
  if (typeof fields === "string") {
    if (tests[fields](value)) return fields === "size" ? `${value as string}` : value;
  } else if (Array.isArray(fields)) {
    if (Array.isArray(value))
      return value.flatMap(
        (item, at) => readFields(item, fields[0], `${path}[${at}]`, wrong) ?? [],
      );
  } else if (isMap(value)) {
    const entries = Object.entries(fields).map(([name, field]) => [
      name,
      readFields(value[name], field, path ? `${path}.${name}` : name, wrong),
    ]);
    return Object.fromEntries(entries.filter(([, read]) => read !== undefined));
  }
  wrong.push(path);
  return fields === "text" ? false : HIDDEN;
}

const reference = { apiGroup: "text", kind: "text", name: "text" } as const;

export const selector = {
  matchLabels: "labels",
  matchExpressions: [{ key: "text", operator: "text", values: ["text"] }],
} as const;

export const claimSpec = {
  accessModes: ["text"],
  resources: { requests: { storage: "size" }, limits: { storage: "size" } },
  storageClassName: "text",
  volumeMode: "text",
  volumeName: "text",
  selector,
  dataSource: reference,
  dataSourceRef: reference,
} as const;

export const claimTemplate = {
  metadata: { name: "text", labels: "labels" },
  spec: claimSpec,
} as const;

export const claimSource = { persistentVolumeClaim: { claimName: "text" } } as const;
export const podVolumes = [{ name: "text", ...claimSource }] as const;

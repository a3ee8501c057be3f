/** The types from which the field tables are built. */
import { parseQuantity } from "../quantity.ts";

interface Scalar {
  /** Completes "it must be …". */
  readonly wanted: string;
  /** What a null in a list or map stands for. */
  readonly zero: unknown;
  /** The value as Stowage holds it, or undefined if the API server would not take it. */
  readonly read: (value: unknown) => unknown;
}

const MAX_REMEMBERED = 10_000;
const goodQuantities = new Set<string>();

function readQuantity(value: unknown): string | undefined {
  if (goodQuantities.has(value as string)) return value as string;
  if (typeof value !== "string" && typeof value !== "number") return undefined;
  const text = String(value).trim();
  if (!parseQuantity(text)) return undefined;
  if (goodQuantities.size < MAX_REMEMBERED) goodQuantities.add(text);
  return text;
}

const rfc3339 =
  /^\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d+)?(?:Z|[+-](?:[01]\d|2[0-3]):[0-5]\d)$/;

function isInt32(value: unknown): boolean {
  return typeof value === "number" && (value | 0) === value;
}

export const scalars = {
  string: {
    wanted: "a string",
    zero: "",
    read: (value) => (typeof value === "string" ? value : undefined),
  },
  boolean: {
    wanted: "true or false",
    zero: false,
    read: (value) => (typeof value === "boolean" ? value : undefined),
  },
  int32: {
    wanted: "a 32-bit integer",
    zero: 0,
    read: (value) => (isInt32(value) ? value : undefined),
  },
  int64: {
    wanted: "an integer",
    zero: 0,
    read: (value) =>
      Number.isInteger(value) && Math.abs(value as number) <= 2 ** 63 ? value : undefined,
  },
  intOrString: {
    wanted: "an integer or a percentage",
    zero: 0,
    read: (value) => (typeof value === "string" || isInt32(value) ? value : undefined),
  },
  quantity: { wanted: "a quantity such as 10Gi, 500M or 1.5", zero: "0", read: readQuantity },
  time: {
    wanted: "a time such as 2025-01-31T12:00:00Z",
    zero: "0001-01-01T00:00:00Z",
    read: (value) => (typeof value === "string" && rfc3339.test(value) ? value : undefined),
  },
} satisfies Record<string, Scalar>;

type ScalarType = keyof typeof scalars;

export interface Struct {
  readonly type: "struct";
  readonly isRequired: boolean;
  readonly fields: ReadonlyMap<string, Shape>;
  readonly requiredCount: number;
  /** Whether `fields` lists all there are, so that any other is a mistake. */
  readonly isClosed: boolean;
}

export interface Collection {
  readonly type: "list" | "map";
  readonly isRequired: boolean;
  readonly item: Shape;
}

export type Shape =
  { readonly type: ScalarType; readonly isRequired: boolean } | Struct | Collection;
export type FieldTable = Readonly<Record<string, Shape>>;

function scalar(type: ScalarType): Shape {
  return { type, isRequired: false };
}

export const string = scalar("string");
export const boolean = scalar("boolean");
export const int32 = scalar("int32");
export const int64 = scalar("int64");
export const intOrString = scalar("intOrString");
export const quantity = scalar("quantity");
export const time = scalar("time");

export function list(item: Shape): Shape {
  return { type: "list", isRequired: false, item };
}

export function map(item: Shape): Shape {
  return { type: "map", isRequired: false, item };
}

function struct(fields: FieldTable, isClosed: boolean): Struct {
  const byName = new Map<string, Shape>();
  let requiredCount = 0;
  for (const name in fields) {
    const field = fields[name] as Shape;
    byName.set(name, field);
    if (field.isRequired) requiredCount++;
  }
  return { type: "struct", isRequired: false, fields: byName, requiredCount, isClosed };
}

/** An object with these fields and no others, in any supported release. */
export function closed(fields: FieldTable): Struct {
  return struct(fields, true);
}

/** An object of which only these fields are checked. */
export function open(fields: FieldTable): Struct {
  return struct(fields, false);
}

/**
 * A field that the object types do not mark optional. When absent it gets its zero value, as in
 * the API server; whether that value will do is for validation to say.
 */
export function required(shape: Shape): Shape {
  return { ...shape, isRequired: true };
}

export const requiredString = required(string);
export const strings = list(string);
export const stringMap = map(string);
export const quantities = map(quantity);

// Declares protobuf messages in TypeScript, so that one table gives their types and their encoding.
import { create, createFileRegistry, fromBinary, toBinary } from "@bufbuild/protobuf";
import {
  FieldDescriptorProto_Label as Label,
  FieldDescriptorProto_Type as Type,
  FileDescriptorProtoSchema,
} from "@bufbuild/protobuf/wkt";

/** The type of a field or message. It is received as `Read`, and sent as `Written`. */
export interface WireType<Read = unknown, Written = Read> {
  readonly type: Type;
  readonly label?: Label;
  readonly fields?: Fields;
  /** From the library's value. What was not sent reads as its default, as in Go. */
  readonly read: (value: unknown) => Read;
  readonly write: (value: Written) => unknown;
}

type Fields = Readonly<
  Record<string, readonly [number: number, wireType: WireType<unknown, never>]>
>;

function scalar<T>(type: Type, zero: T): WireType<T> {
  return { type, read: (value = zero) => value as T, write: (value) => value };
}

export const string = scalar(Type.STRING, "");
export const bool = scalar(Type.BOOL, false);
export const int32 = scalar(Type.INT32, 0);
export const int64 = scalar(Type.INT64, 0n);

/** A field that is left out of a written message is not sent. */
export function message<F extends Fields>(
  fields: F,
): WireType<
  { [Name in keyof F]: ReturnType<F[Name][1]["read"]> },
  { readonly [Name in keyof F]?: Parameters<F[Name][1]["write"]>[0] }
> {
  const mapFields = (from: unknown, map: (wireType: WireType, value: unknown) => unknown) =>
    Object.fromEntries(
      Object.entries(fields).map(([name, [, wireType]]) => [
        name,
        map(wireType as WireType, (from as Record<string, unknown> | undefined)?.[name]),
      ]),
    ) as never;
  return {
    type: Type.MESSAGE,
    fields,
    read: (from) => mapFields(from, ({ read }, value) => read(value)),
    write: (from) =>
      mapFields(from, ({ write }, value) => (value === undefined ? value : write(value))),
  };
}

export function repeated<R, W>(item: WireType<R, W>): WireType<R[], readonly W[]> {
  return {
    ...item,
    label: Label.REPEATED,
    read: (values = []) => (values as unknown[]).map(item.read),
    write: (values) => values.map(item.write),
  };
}

/** For a message whose absence means something. */
export function optional<R, W>(wireType: WireType<R, W>): WireType<R | undefined, W> {
  return { ...wireType, read: (value) => (value === undefined ? value : wireType.read(value)) };
}

/** The same on the wire, and another type in TypeScript. */
export function converted<R, W, Read, Written = Read>(
  wireType: WireType<R, W>,
  read: (value: R) => Read,
  write: (value: Written) => W,
): WireType<Read, Written> {
  return {
    ...wireType,
    read: (value) => read(wireType.read(value)),
    write: (value) => wireType.write(write(value)),
  };
}

/** A message that only holds a field number 1, as the value of that field. */
export function wrapped<R, W>(wireType: WireType<R, W>): WireType<R, W> {
  return converted(
    message({ value: [1, wireType] }),
    ({ value }) => value,
    (value: W) => ({ value }),
  );
}

/** An enum, by name. A newer peer may send other numbers, which read as undefined. */
export function enumeration<Name extends string>(
  numbers: Readonly<Record<Name, number>>,
): WireType<Name | undefined, string> {
  return converted(
    int32,
    (number) => (Object.keys(numbers) as Name[]).find((name) => numbers[name] === number),
    (name: string) => numbers[name as Name] ?? 0,
  );
}

/** On the wire, `map<string, string>` is a list of pairs. */
export const stringMap: WireType<Readonly<Record<string, string>>> = converted(
  repeated(message({ key: [1, string], value: [2, string] })),
  (pairs) => Object.fromEntries(pairs.map(({ key, value }) => [key, value])),
  (map) => Object.entries(map).map(([key, value]) => ({ key, value })),
);

export const empty: WireType<void> = converted(
  message({}),
  () => {},
  () => ({}),
);

interface Codec<Read, Written> {
  readonly decode: (bytes: Uint8Array) => Read;
  readonly encode: (value: Written) => Uint8Array;
}

/** A message and those in it, as a .proto file would declare them. */
function declarationsOf(message: string, fields: Fields = {}): { name: string }[] {
  const inner: { name: string }[] = [];
  const field = Object.entries(fields).map(([name, [number, wireType]]) => {
    const typeName = wireType.fields && `${message}_${name}`;
    if (typeName) inner.push(...declarationsOf(typeName, wireType.fields));
    return { name, number, type: wireType.type, label: wireType.label, typeName };
  });
  const own = { name: message, field };
  return [own, ...inner];
}

function codecOf<R, W>(name: string, { fields, read, write }: WireType<R, W>): Codec<R, W> {
  const messageType = declarationsOf(name, fields);
  const file = create(FileDescriptorProtoSchema, { syntax: "proto3", messageType });
  const schema = createFileRegistry(file, () => undefined).getMessage(name);
  if (!schema) throw new TypeError(`${name} is not a message`);
  return {
    decode: (bytes) => read(fromBinary(schema, bytes)),
    encode: (value) => toBinary(schema, create(schema, write(value) as never)),
  };
}

/** A gRPC call. A message is sent as one type and received as another, which has the defaults. */
export interface Method<SentRequest, Request, SentReply, Reply> {
  readonly service: string;
  readonly name: string;
  readonly path: string;
  readonly request: Codec<Request, SentRequest>;
  readonly reply: Codec<Reply, SentReply>;
}

/** Gives the function that declares the calls of a service, such as `csi.v1.Node`. */
export function service(fullName: string) {
  return <SentRequest, Request, SentReply, Reply>(
    name: string,
    request: WireType<Request, SentRequest>,
    reply: WireType<Reply, SentReply>,
  ): Method<SentRequest, Request, SentReply, Reply> => ({
    service: fullName,
    name,
    path: `/${fullName}/${name}`,
    request: codecOf(`${name}Request`, request),
    reply: codecOf(`${name}Response`, reply),
  });
}

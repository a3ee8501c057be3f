import { isDeepStrictEqual } from "node:util";
import * as v from "valibot";
import { UsageError } from "../../model/errors.ts";
import { entry } from "../../model/metadata.ts";
import type { KubeObject, Labels } from "../../model/objects.ts";
import { shellWord } from "../../model/text.ts";
import type { Client } from "../../io/api/client.ts";
import { ignoreStatus } from "../../io/api/errors.ts";
import type { Reader } from "../../io/api/reader.ts";
import { type Resource, resourceOf } from "../../io/api/resources.ts";
import { withRetries } from "./retry.ts";

const DATA_KEY = "journal.json";

interface ConfigMap extends KubeObject {
  readonly data?: Labels;
}

/** A journal, with the ConfigMap that it was read from. */
export type Stored<Data> = Data & { readonly stored: ConfigMap };

export const configMaps: Resource<ConfigMap> = {
  apiVersion: "v1",
  kind: "ConfigMap",
  plural: "configmaps",
};

export function removalCommand({ stored: { metadata } }: Stored<unknown>): string {
  return `kubectl delete configmap -n ${shellWord(metadata.namespace ?? "")} ${shellWord(metadata.name)}`;
}

interface FormatOptions<Data> {
  readonly version: number;
  readonly shape: v.GenericSchema<unknown, Data>;
  /** Each command has a key of its own, since release 2781ee2 reads every ConfigMap that has its key. */
  readonly label: readonly [key: string, value: string];
  /** What one journal is about. */
  readonly noun: string;
  /** Each of these must be the ConfigMap's name. */
  readonly namesIn: (data: Omit<Data, "formatVersion">) => readonly [string, ...string[]];
}

/** Reads and writes one command's journals. They are in the cluster, so any machine can go on from them. */
export class JournalFormat<Data extends { readonly formatVersion: number }> {
  readonly #options: FormatOptions<Data>;

  constructor(options: FormatOptions<Data>) {
    this.#options = options;
  }

  async read(reader: Reader, namespace: string, name: string): Promise<Stored<Data> | undefined> {
    const stored = await reader.get(configMaps, { namespace, name });
    return stored && this.#decode(stored);
  }

  async list(reader: Reader, namespace: string): Promise<Stored<Data>[]> {
    const [labelSelector] = this.#options.label;
    const all = await reader.list(configMaps, { namespace, labelSelector });
    return all.map((stored) => this.#decode(stored));
  }

  /** Creates the journal, unless another run has done so first: then it gives that one. */
  open(
    writer: Client,
    namespace: string,
    data: Omit<Data, "formatVersion">,
  ): Promise<Stored<Data>> {
    const [name] = this.#options.namesIn(data);
    return withRetries(
      async () =>
        (await this.read(writer, namespace, name)) ?? this.#create(writer, namespace, data),
    );
  }

  async #create(
    writer: Client,
    namespace: string,
    data: Omit<Data, "formatVersion">,
  ): Promise<Stored<Data>> {
    const { label, namesIn } = this.#options;
    const metadata = { namespace, name: namesIn(data)[0], labels: { [label[0]]: label[1] } };
    const configMap = { apiVersion: "v1", kind: "ConfigMap", metadata, data: this.#encode(data) };
    const stored = await ignoreStatus([404], writer.create(configMaps, configMap));
    if (stored) return this.#decode(stored);
    const newNamespace = { apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } };
    await ignoreStatus([409], writer.create(resourceOf("Namespace"), newNamespace));
    return this.#decode(await writer.create(configMaps, configMap));
  }

  /** Fails with 409 if the journal has changed since it was read. */
  async update(
    writer: Client,
    { stored, ...data }: Stored<Data>,
    changes: Partial<Data>,
  ): Promise<Stored<Data>> {
    const patch = { data: this.#encode({ ...data, ...changes }) };
    return this.#decode(await writer.patch(configMaps, stored, patch));
  }

  #encode(data: object): Labels {
    return { [DATA_KEY]: JSON.stringify({ formatVersion: this.#options.version, ...data }) };
  }

  #decode(stored: ConfigMap): Stored<Data> {
    const { version, shape, noun, namesIn } = this.#options;
    const { namespace, name } = stored.metadata;
    const json = v.safeParse(
      v.pipe(v.string(), v.parseJson()),
      entry(stored.data, DATA_KEY),
    ).output;
    const { success, output } = v.safeParse(shape, json);
    if (success && namesIn(output).every((each) => each === name)) return { ...output, stored };
    const later = v.object({ formatVersion: v.pipe(v.number(), v.gtValue(version)) });
    const what = `ConfigMap ${namespace}/${name}`;
    throw v.is(later, json)
      ? new UsageError(`${what} is a journal of a later format`, "upgrade Stowage")
      : new UsageError(
          `${what} is not a valid journal of ${noun} ${name}`,
          `repair it, or name the other ${noun}s one by one`,
        );
  }
}

/** Whether two values are the same once a journal has stored them. */
export function isSameJson(a: unknown, b: unknown): boolean {
  return isDeepStrictEqual(JSON.parse(JSON.stringify([a])), JSON.parse(JSON.stringify([b])));
}

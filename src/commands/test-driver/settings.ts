// Turns test-driver's flags and files into its settings. No message here quotes a value.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { tmpdir } from "node:os";
import { decodeStored } from "../../model/decode/decode.ts";
import { InputError, UsageError } from "../../model/errors.ts";
import { is, type Kinds, type ModelledKind } from "../../model/kinds.ts";
import { type SecretUse, secretUses } from "../../model/names.ts";
import type { KubeObject, Labels } from "../../model/objects.ts";
import { bytesOf } from "../../model/quantity.ts";
import type { Manifest } from "../../model/source.ts";
import type { MountSettings } from "../../csi/capability.ts";
import { dataSourceFrom } from "../up/data.ts";
import { readPaths } from "../../io/manifests/read.ts";
import { secretValues } from "../../node/ports.ts";
import {
  driverParameters,
  fsTypeOf,
  secretReference,
} from "../../rules/provisioning/parameters.ts";

export interface TestDriverFlags {
  readonly nodeEndpoint?: string;
  readonly node: boolean;
  readonly filename?: readonly string[];
  readonly parameter?: readonly string[];
  readonly secret?: readonly string[];
  readonly conflictingParameter?: readonly string[];
  readonly size: string;
  readonly volumeMode: string;
  readonly accessMode: string;
  readonly secondNodeId?: string;
  readonly restartCommand?: string;
  readonly workDir?: string;
  readonly timeout?: number;
  readonly only?: readonly string[];
  readonly skip?: readonly string[];
  readonly list?: boolean;
  readonly failOn: "error" | "warning";
  readonly output: "text" | "json" | "junit";
}

export interface TestDriverSettings {
  readonly endpoint: string;
  /** Where the Node service listens, if another process serves it. */
  readonly nodeEndpoint?: string;
  readonly callsNode: boolean;
  /** The folder in which the run makes its own, for staging and target paths. */
  readonly workDir: string;
  readonly sizeBytes: bigint;
  /** As a claim spells it, such as `ReadWriteOnce`. */
  readonly accessMode: string;
  readonly usage: MountSettings;
  readonly parameters: Labels;
  readonly snapshotParameters: Labels;
  readonly mutableParameters?: Labels;
  /** Parameters that a volume made with `parameters` cannot satisfy. */
  readonly conflictingParameters?: Labels;
  readonly secrets: Readonly<Partial<Record<SecretUse, Labels>>>;
  readonly secondNodeId?: string;
  /** How long to repeat a call that may still be in progress. */
  readonly timeoutMs: number;
  /** Restarts the driver. Resolves to why it could not, if so. */
  readonly restart?: () => Promise<string | undefined>;
  /** Names of checks, or their first words. By default all. */
  readonly only?: readonly string[];
  readonly skip?: readonly string[];
}

const DEFAULT_TIMEOUT_MS = 120_000;
const MIN_BYTES = 2n ** 20n;
/** Twice this is still exact as a file position. */
const MAX_BYTES = 2n ** 50n;

function pairsOf(flag: string, texts: readonly string[] = []): Labels {
  return Object.fromEntries(
    texts.map((text) => {
      const at = text.indexOf("=");
      if (at < 1) throw new UsageError(`${flag} takes key=value`);
      return [text.slice(0, at), text.slice(at + 1)];
    }),
  );
}

/** A parser's message may quote the file, which may hold a secret. */
async function manifestsAt(paths: readonly string[]): Promise<readonly Manifest[]> {
  try {
    return (await readPaths(paths)).manifests;
  } catch (error) {
    if (!(error instanceof InputError) || error.line === undefined) throw error;
    throw new InputError(
      error,
      "this is not a Kubernetes object in valid YAML or JSON",
      "stowage plan on this file says why, and may quote it",
    );
  }
}

async function secretsIn(manifests: readonly Manifest[]): Promise<Map<string, Labels>> {
  const source = dataSourceFrom(manifests, "default");
  const secrets = new Map<string, Labels>();
  for (const { object } of manifests.filter((each) => each.object.kind === "Secret")) {
    const { name, namespace } = object.metadata;
    const data = await source.secret(namespace || "default", name);
    secrets.set(name, secretValues(data ?? new Map()));
  }
  return secrets;
}

function onlyOne<K extends ModelledKind>(
  kind: K,
  objects: readonly KubeObject[],
): Kinds[K] | undefined {
  const [first, second] = objects.filter((object): object is Kinds[K] => is(kind, object));
  if (second) throw new UsageError(`the files hold more than one ${kind}`, "Test one at a time.");
  return first;
}

/** The Secret that the class names for a call; where it names none, or by a template, all of them. */
function secretsOf(
  found: ReadonlyMap<string, Labels>,
  given: Labels,
  parametersFor: (use: string) => Labels | undefined,
): TestDriverSettings["secrets"] {
  return Object.fromEntries(
    secretUses.map((use) => {
      const { name = "" } = secretReference(parametersFor(use), use, new Map()) ?? {};
      const named = found.get(name);
      if (name && found.size + Object.keys(given).length === 0) {
        throw new UsageError(
          `the class names a ${use} secret, and none was given`,
          "Add its Secret with -f.",
        );
      }
      const maps = [...(named ? [named] : found.values()), given];
      return [use, Object.fromEntries(maps.flatMap((each) => Object.entries(each)))];
    }),
  );
}

/** Its output goes nowhere: a driver that it starts would hold a pipe open, and may print secrets. */
async function restartWith(command: string, limitMs: number): Promise<string | undefined> {
  const child = spawn(command, { shell: true, stdio: "ignore", detached: true });
  child.unref();
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(), limitMs);
  try {
    const [status, signal] = await once(child, "exit", { signal: limit.signal });
    return status === 0
      ? undefined
      : `--restart-command ended with ${signal ?? `status ${status}`}`;
  } catch {
    return "--restart-command did not end within --timeout; it has to start the driver in the background";
  } finally {
    clearTimeout(timer);
  }
}

export async function settingsOf(
  endpoint: string,
  flags: TestDriverFlags,
): Promise<TestDriverSettings> {
  const { filename = [], restartCommand, timeout: timeoutMs = DEFAULT_TIMEOUT_MS } = flags;
  const sizeBytes = bytesOf(flags.size);
  if (sizeBytes < MIN_BYTES || sizeBytes > MAX_BYTES) {
    throw new UsageError("--size takes a quantity from 1Mi to 1Pi, such as 10Gi");
  }
  const manifests = await manifestsAt(filename);
  const found = await secretsIn(manifests);
  const objects = manifests.filter(({ object }) => object.kind.endsWith("Class")).map(decodeStored);
  if (filename.length > 0 && found.size + objects.length === 0) {
    throw new UsageError("the files given with -f hold no class and no Secret");
  }
  const storageClass = onlyOne("StorageClass", objects);
  const snapshotParameters = onlyOne("VolumeSnapshotClass", objects)?.parameters;
  const parameters = { ...storageClass?.parameters, ...pairsOf("--parameter", flags.parameter) };
  return {
    only: flags.only,
    skip: flags.skip,
    endpoint,
    nodeEndpoint: flags.nodeEndpoint,
    callsNode: flags.node,
    workDir: flags.workDir ?? tmpdir(),
    sizeBytes,
    accessMode: flags.accessMode,
    usage: {
      volumeMode: flags.volumeMode,
      fsType: fsTypeOf(parameters),
      mountOptions: storageClass?.mountOptions,
    },
    parameters: driverParameters(parameters),
    snapshotParameters: driverParameters(snapshotParameters),
    mutableParameters: onlyOne("VolumeAttributesClass", objects)?.parameters,
    conflictingParameters:
      flags.conflictingParameter && pairsOf("--conflicting-parameter", flags.conflictingParameter),
    secrets: secretsOf(found, pairsOf("--secret", flags.secret), (use) =>
      use === "snapshotter" ? snapshotParameters : parameters,
    ),
    secondNodeId: flags.secondNodeId,
    timeoutMs,
    restart: restartCommand
      ? () => restartWith(restartCommand, timeoutMs || DEFAULT_TIMEOUT_MS)
      : undefined,
  };
}

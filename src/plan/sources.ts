import { customKinds } from "../ecosystem/custom-kinds.ts";
import { InputError, UsageError } from "../model/errors.ts";
import { kindOf } from "../model/kinds.ts";
import { withMetadata } from "../model/metadata.ts";
import { isStored } from "../model/source.ts";
import type { ApiConnectOptions } from "../io/api/connection.ts";
import { readState } from "../io/bundles/read.ts";
import { isBundle } from "../io/bundles/recognise.ts";
import { holdsUnrendered } from "../io/manifests/folders.ts";
import { type ManifestInput, readPaths } from "../io/manifests/read.ts";
import { unreadFiles } from "./not-checked/files.ts";
import type { PlanInput } from "./options.ts";

/** Where a plan's input comes from. */
export interface PlanSources extends ApiConnectOptions {
  readonly paths: readonly string[];
  readonly state: readonly string[];
  readonly previous: readonly string[];
  readonly cluster?: boolean;
  readonly usage?: boolean;
  readonly namespace?: string;
  readonly allowEmpty?: boolean;
}

export interface LoadedSources {
  readonly input: PlanInput;
  /** For objects that name none. */
  readonly namespace: string;
  /** Files in folders that hold no Kubernetes object. */
  readonly skipped: readonly string[];
}

async function readAll(
  paths: readonly string[],
  role: string,
  { allowEmpty }: PlanSources,
  read: (paths: readonly string[]) => Promise<ManifestInput> = readPaths,
): Promise<ManifestInput | undefined> {
  if (paths.length === 0) return undefined;
  const input = await read(paths);
  if (input.documents > 0 || allowEmpty) return input;
  const names = paths.map((path) => (path === "-" ? "standard input" : path)).join(", ");
  const unread = input.unread.find(({ text }) => text);
  if (unread) {
    throw new UsageError(
      `${role}${names}: no object could be read: ${unread.file} ${unread.why}`,
      "if it is a cluster's state, give it with --state; if empty input is meant, add --allow-empty",
    );
  }
  throw new UsageError(
    `${role}${names}: there is no document`,
    "if a command feeds this, it may have failed; if empty input is meant, add --allow-empty",
  );
}

/** Whether a path has a chart or a kustomization to render. One in a support bundle is only a file. */
export async function mustBeRendered(path: string): Promise<boolean> {
  return (await holdsUnrendered(path)) && !isBundle(path);
}

/** Reads the files and pipes that a command names. */
export async function readFiles(sources: PlanSources): Promise<LoadedSources> {
  const paths = [...sources.paths, ...sources.state, ...sources.previous];
  if (paths.filter((path) => path === "-").length > 1) {
    throw new UsageError(
      "standard input (-) can be read only once",
      "give the others as files, or as <(command)",
    );
  }
  // A bundle can only be the state, wherever it is named.
  const bundles = sources.paths.filter(isBundle);
  const applied = await readAll(
    sources.paths.filter((path) => !bundles.includes(path)),
    "",
    sources,
  );
  const previous = await readAll(sources.previous, "--previous ", sources);
  const stored = await readAll([...bundles, ...sources.state], "--state ", sources, readState);
  if (bundles.length > 0 && !stored?.manifests.some(isStored)) {
    throw new InputError(
      { file: bundles.join(", ") },
      "it holds no object from a cluster",
      "if it holds manifests to apply, unpack it, and name their folder",
    );
  }
  const [given, isStateImplied] = [
    applied?.manifests ?? [],
    bundles.length > 0 && sources.state.length === 0,
  ];
  const skipped = [applied, previous, stored].flatMap((each) => each?.skipped ?? []);
  const input = {
    apply: isStateImplied ? given.filter((each) => !isStored(each)) : given,
    previous: previous?.manifests,
    state: stored?.manifests.concat(isStateImplied ? given.filter(isStored) : []),
    dumps: (stored ?? applied)?.dumps ?? [],
    unread: unreadFiles({
      apply: applied?.unread,
      previous: previous?.unread,
      state: stored?.unread,
    }),
  };
  return { input, namespace: sources.namespace ?? "default", skipped };
}

/** Adds what the cluster holds, if the command names one. */
export async function withCluster(
  files: LoadedSources,
  sources: PlanSources,
): Promise<LoadedSources> {
  if (!sources.cluster) return files;
  const { input, skipped } = files;
  const { readCluster } = await import("../io/api/read.ts");
  const written = [...input.apply, ...(input.previous ?? [])].map(({ object }) => object);
  const namespaces = [
    ...new Set([sources.namespace, ...written.map(({ metadata }) => metadata.namespace)]),
  ].filter((each) => typeof each === "string");
  const others = written
    .filter((object) => kindOf(object) === "Other" && object.metadata.name)
    .map((object) =>
      withMetadata(object, { namespace: object.metadata.namespace ?? sources.namespace }),
    );
  const { objects, header, contextNamespace } = await readCluster({
    ...sources,
    namespaces,
    others,
    custom: customKinds,
  });
  const state = [...objects.map((object) => ({ object })), ...(input.state ?? [])];
  return {
    input: { ...input, state, dumps: [header] },
    namespace: sources.namespace ?? contextNamespace ?? "default",
    skipped,
  };
}

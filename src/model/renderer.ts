// What following a repository needs from the outside: its files, and the tools that render them.
import type { Fields } from "./json.ts";
import type { Location, Manifest, Source } from "./source.ts";

/** Why something could not be read, downloaded or rendered. */
export interface RenderFailure {
  readonly kind:
    | "missing-program"
    /** A download that is not allowed, or that failed. */
    | "out-of-reach"
    /** It would run a plugin, read outside the repository or pass a limit. */
    | "refused"
    /** The input is wrong, and the deployer would fail on it too. */
    | "invalid";
  /** A clause that can follow "because". */
  readonly reason: string;
  readonly fix?: string;
  readonly location?: Location;
}

/** An expected failure is a value, so that it never stops the rest. */
export type Attempt<T> =
  | { readonly value: T; readonly failure?: undefined }
  | { readonly value?: undefined; readonly failure: RenderFailure };

/** One YAML or JSON document, which need not be a Kubernetes object. */
export interface ParsedDocument {
  readonly value: unknown;
  readonly source: Source;
}

/**
 * The files of one revision of a repository, or of a download. Paths are relative to its root, with
 * `/` between names, and `.` is the root. Symbolic links are followed while they stay inside.
 */
export interface FileTree {
  /** Undefined if there is nothing at the path, or it leads outside. */
  kindOf(path: string): "file" | "folder" | undefined;
  /** The paths of all files below a folder, sorted, hidden ones included. */
  filesIn(folder: string): readonly string[];
  /** Equal in two trees only if the file, or all below the folder, is. Undefined if there is nothing. */
  hash(path: string): string | undefined;
  text(path: string): Promise<Attempt<string>>;
  documents(path: string): Promise<Attempt<readonly ParsedDocument[]>>;
  /** The objects in a file, with Lists flattened. None if it is some other tool's file. */
  manifests(path: string): Promise<Attempt<readonly Manifest[]>>;
  /** What a location calls the file: its path from the working directory. */
  nameOf(path: string): string;
}

export interface TreePath {
  readonly tree: FileTree;
  readonly path: string;
}

/** Without any of the fields, the default branch or the tag `latest`. */
export interface RemoteRef {
  /** A branch, a tag, a full ref, a commit or an OCI digest. */
  readonly name?: string;
  /** A range, which picks the highest tag in it. */
  readonly semver?: string;
}

export type RemoteSource = { readonly url: string; readonly ref?: RemoteRef } & (
  | { readonly kind: "git" }
  /** An artifact of files, as `flux push artifact` makes. */
  | { readonly kind: "oci" }
);

export type ChartSource =
  /** A folder, or a packaged chart. */
  | ({ readonly kind: "tree" } & TreePath)
  /** `url` is `https://…` or `oci://…`, without the chart's name. `version` may be a range. */
  | {
      readonly kind: "repository";
      readonly url: string;
      readonly name: string;
      readonly version?: string;
    }
  /** `url` ends in the chart's name. */
  | { readonly kind: "oci"; readonly url: string; readonly ref?: RemoteRef }
  | { readonly kind: "git"; readonly url: string; readonly ref?: RemoteRef; readonly path: string };

/** What a chart knows of the cluster, as `.Capabilities`. */
export interface Capabilities {
  readonly kubernetesVersion?: string;
  /** Such as `apps/v1` and `apps/v1/Deployment`, beside those that Helm knows by itself. */
  readonly apiVersions?: readonly string[];
}

/** Called only to render a chart, since it takes a request to the cluster for each API. */
export type CapabilitiesReader = () => Promise<Capabilities>;

/** What is set for one chart wins over what the cluster has. */
export async function withCapabilities(
  request: ChartRequest,
  read: CapabilitiesReader | undefined,
): Promise<ChartRequest> {
  const cluster = await read?.();
  return {
    ...request,
    kubernetesVersion: request.kubernetesVersion ?? cluster?.kubernetesVersion,
    apiVersions: request.apiVersions?.length ? request.apiVersions : cluster?.apiVersions,
  };
}

export interface ChartRequest extends Capabilities {
  readonly chart: ChartSource;
  readonly releaseName: string;
  readonly namespace: string;
  /** Files inside the chart, merged in order over its values.yaml, and under `values`. */
  readonly valuesFiles?: readonly string[];
  /** Leaves out the chart's values.yaml, whose place Flux gives to its values files. */
  readonly skipsDefaultValues?: boolean;
  readonly ignoreMissingValuesFiles?: boolean;
  /** Merged in order, each as one `--values` file. */
  readonly values?: readonly Fields[];
  /** Where each of `values` is written, so that a field which uses one is located there. */
  readonly valuesSources?: readonly Source[];
  /** Each as one `--set`, or `--set-string`, after `values`. */
  readonly set?: readonly {
    readonly name: string;
    readonly value: string;
    readonly isString?: boolean;
  }[];
  readonly skipSchemaValidation?: boolean;
}

export interface KustomizeRequest extends TreePath {
  /**
   * Gives the kustomization to build in the folder, from the one that is there, as Flux and Argo CD
   * edit or generate it. Its paths are relative to the folder.
   */
  readonly edit?: (written: Fields | undefined) => Fields;
  /** For its `helmCharts`. */
  readonly capabilities?: CapabilitiesReader;
}

/** What a render would read, known without running it or downloading anything. */
export interface RenderInputs {
  /** Equal for two requests only if they render the same, also where they would fail. */
  readonly hash: string;
  /** Files and folders of the request's tree, as far as they could be followed. */
  readonly paths: readonly string[];
}

/** A remote chart in whose place a local copy was rendered. */
export interface StandIn {
  readonly name: string;
  /** The one that was asked for. It may be a range, or empty. */
  readonly version: string;
  /** What `--chart` calls the copy: `NAME` or `NAME@VERSION`. */
  readonly copy: string;
}

export type Rendering = Attempt<readonly Manifest[]> & { readonly standIns?: readonly StandIn[] };

export interface Renderer {
  /** Each object's source is the document that it came from, else the kustomization. */
  kustomize(request: KustomizeRequest): Promise<Rendering>;
  kustomizeInputs(request: KustomizeRequest): Promise<RenderInputs>;
  /** Builds a kustomization that names no file over some objects, which keep their sources. */
  patch(
    manifests: readonly Manifest[],
    kustomization: Fields,
  ): Promise<Attempt<readonly Manifest[]>>;
  /** Hooks are included, and tests and `crds/` are not. Objects have a source only if the chart is in the repository. */
  chart(request: ChartRequest): Promise<Rendering>;
  chartInputs(request: ChartRequest): Promise<RenderInputs>;
  /** The text of all the files of a chart and its dependencies, without rendering it. */
  chartText(request: Pick<ChartRequest, "chart">): Promise<Attempt<string>>;
  /** Evaluates each Go template, with Sprig's functions, for each context: `[context][template]`. */
  templates(
    templates: readonly string[],
    contexts: readonly Fields[],
  ): Promise<Attempt<readonly (readonly string[])[]>>;
  download(source: RemoteSource): Promise<Attempt<FileTree>>;
  /** Reads YAML or JSON that is held in a string, such as values in a ConfigMap. */
  parse(text: string, name: string): Attempt<readonly ParsedDocument[]>;
}

/** A Git repository, and the two sides of a change to it. */
export interface Checkout {
  /** The working tree, with uncommitted and untracked files. */
  readonly head: FileTree;
  /** The merge base, under `--base`. */
  readonly base?: FileTree;
  /** The URLs of its remotes, without credentials. There may be none. */
  readonly remotes: readonly string[];
}

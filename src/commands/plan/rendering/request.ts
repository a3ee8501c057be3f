// What a plan of rendered input starts from.
import { defaultVersion, nearestVersion } from "../../../model/release/release.ts";
import type { Capabilities, CapabilitiesReader } from "../../../model/renderer.ts";
import type { PlanSettings } from "../../../plan/options.ts";
import type { LoadedSources, PlanSources } from "../../../plan/sources.ts";
import type { PlanFlags } from "../input-flags.ts";
import type { Workspace } from "./workspace.ts";

/** The kubeconfig's context. */
export interface KubeContext {
  readonly name: string;
  readonly server: string;
  readonly namespace: string | undefined;
}

export interface RenderedRequest {
  readonly workspace: Workspace;
  readonly sources: PlanSources;
  readonly flags: PlanFlags;
  readonly settings: PlanSettings;
  /** The state, and the paths that need no rendering. */
  readonly files: LoadedSources;
  readonly capabilities: CapabilitiesReader;
  /** Under `--cluster`. */
  readonly context?: KubeContext;
}

type Given = Omit<RenderedRequest, "capabilities" | "context">;

async function readContext(sources: PlanSources): Promise<KubeContext> {
  const { loadClientConfig } = await import("../../../io/api/kubeconfig.ts");
  const { context: name, cluster, namespace } = loadClientConfig(sources, process.env);
  return { name, server: cluster.server, namespace };
}

async function capabilitiesFor({ sources, settings, files }: Given): Promise<Capabilities> {
  const live = sources.cluster
    ? await (await import("../../../io/api/read-capabilities.ts")).readCapabilities(sources)
    : undefined;
  const version =
    settings.upgradeTo ??
    settings.kubernetesVersion ??
    live?.kubernetesVersion ??
    files.input.dumps[0]?.serverVersion;
  const kubernetesVersion = nearestVersion(version ?? "") ?? defaultVersion;
  return { kubernetesVersion, apiVersions: live?.apiVersions };
}

/** Adds what rendering needs to know of the cluster. */
export async function renderedRequestOf(given: Given): Promise<RenderedRequest> {
  let capabilities: Promise<Capabilities> | undefined;
  return {
    ...given,
    capabilities: () => (capabilities ??= capabilitiesFor(given)),
    context: given.sources.cluster ? await readContext(given.sources) : undefined,
  };
}

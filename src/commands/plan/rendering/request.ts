// What a plan of rendered input starts from.
import { defaultVersion, nearestVersion } from "../../../model/release/release.ts";
import type { Capabilities } from "../../../model/renderer.ts";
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
  readonly capabilities: Capabilities;
  /** Under `--cluster`. */
  readonly context?: KubeContext;
}

async function askCluster(sources: PlanSources): Promise<Capabilities & { context: KubeContext }> {
  const { loadClientConfig } = await import("../../../io/api/kubeconfig.ts");
  const { readCapabilities } = await import("../../../io/api/read-capabilities.ts");
  const { context: name, cluster, namespace } = loadClientConfig(sources, process.env);
  return {
    ...(await readCapabilities(sources)),
    context: { name, server: cluster.server, namespace },
  };
}

/** Adds what must be known of the cluster before anything is rendered. */
export async function requestOf(
  given: Omit<RenderedRequest, "capabilities" | "context">,
): Promise<RenderedRequest> {
  const { sources, settings, files } = given;
  const live = sources.cluster ? await askCluster(sources) : undefined;
  const version =
    settings.upgradeTo ??
    settings.kubernetesVersion ??
    live?.kubernetesVersion ??
    files.input.dumps[0]?.serverVersion;
  const kubernetesVersion = nearestVersion(version ?? "") ?? defaultVersion;
  const capabilities = { kubernetesVersion, apiVersions: live?.apiVersions };
  return { ...given, capabilities, context: live?.context };
}

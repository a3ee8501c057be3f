import type { KubeconfigOptions } from "../../io/api/kubeconfig.ts";
import { readHelmOutput } from "../../io/manifests/helm-output.ts";
import { UsageError } from "../../model/errors.ts";
import type { Manifest } from "../../model/source.ts";
import { runPlan } from "../../plan/run.ts";
import { withCluster } from "../../plan/sources.ts";
import { type PlanCommandFlags, warn, writeReport } from "../plan/command.ts";
import { readConfig } from "../plan/find-config.ts";
import { planSettingsOf } from "../plan/settings.ts";
import { isTrue, readUpgrade } from "./arguments.ts";
import { deployedManifest, upgradedRelease } from "./release.ts";

/** The cluster that Helm talks to, as the user that it acts as. */
function clusterOf(env: NodeJS.ProcessEnv): KubeconfigOptions {
  const { HELM_KUBECAFILE: authority, HELM_KUBETOKEN: token } = env;
  const isInsecure = isTrue(env.HELM_KUBEINSECURE_SKIP_TLS_VERIFY);
  const cluster = {
    ...(env.HELM_KUBEAPISERVER && { server: env.HELM_KUBEAPISERVER }),
    ...(env.HELM_KUBETLS_SERVER_NAME && { "tls-server-name": env.HELM_KUBETLS_SERVER_NAME }),
    ...((authority || isInsecure) && {
      "certificate-authority": authority,
      "certificate-authority-data": undefined,
      "insecure-skip-tls-verify": isInsecure,
    }),
  };
  const user = {
    ...(token && { token, tokenFile: undefined, exec: undefined }),
    ...(env.HELM_KUBEASUSER && { as: env.HELM_KUBEASUSER }),
    ...(env.HELM_KUBEASGROUPS && { "as-groups": env.HELM_KUBEASGROUPS.split(",") }),
  };
  return { context: env.HELM_KUBECONTEXT, overrides: { cluster, user } };
}

/** A line of Helm's output is in no file of the user's, so the template that it came from is named. */
function manifestsOf(text: string): Manifest[] {
  return readHelmOutput(text).map(({ object, template }) => ({
    object,
    source: { locate: () => ({ file: template, line: 1 }) },
  }));
}

/** Runs `stowage helm upgrade`, and gives its exit status. */
export async function upgradeCommand(
  args: readonly string[],
  flags: PlanCommandFlags,
  version?: string,
): Promise<0 | 1> {
  const upgrade = readUpgrade(args, process.env);
  const { env, switches } = upgrade;
  const settings = planSettingsOf(flags, await readConfig(flags.config));
  const release = await upgradedRelease(upgrade);
  const isInstall = release.info.status === "pending-install";
  const isServerSide = release.apply_method === "ssa";
  const forceReplace = switches.has("force") || switches.has("force-replace");
  // Helm's dry run ends before this check. Source: helm/helm@e9b85e4 pkg/kube/client.go (Update)
  if (forceReplace && isServerSide && !isInstall) {
    throw new UsageError(
      "helm upgrade would fail: it cannot use server-side apply and force replace together",
      "add --server-side=false, or use --force-conflicts",
    );
  }
  const hooks = switches.has("no-hooks") ? [] : release.hooks;
  const written = {
    apply: [
      release.manifest,
      ...hooks.map(({ path, manifest }) => `---\n# Source: ${path}\n${manifest}`),
    ].flatMap(manifestsOf),
    previous: isInstall ? undefined : manifestsOf(await deployedManifest(upgrade)),
    dumps: [],
  };
  const { namespace } = release;
  const sources = { paths: [], state: [], previous: [], cluster: true, usage: flags.usage };
  const { input } = await withCluster(
    { input: written, namespace, skipped: [] },
    { ...sources, ...clusterOf(env), env, namespace },
  );
  const run = await runPlan(input, {
    ...settings,
    namespace,
    deployer: "helm",
    forceReplace,
    // Only the server finds conflicts.
    forceConflicts: switches.has("force-conflicts") || !isServerSide,
    // The dry run has passed Helm's own check of ownership.
    takeOwnership: true,
  });
  warn(run.gateWarnings);
  return writeReport(run, flags, version);
}

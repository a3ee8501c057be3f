/**
 * What Helm and Argo CD tell a chart about the cluster.
 *
 * Source: GetVersionSet in helm/helm@e9b85e4 pkg/action/action.go, and APIResourcesToStrings in
 * argoproj/argo-cd@37ee009 util/argo/argo.go
 */
import type { Capabilities } from "../../model/renderer.ts";
import { type ApiConnectOptions, Connection } from "./connection.ts";
import { ignoreStatus } from "./errors.ts";
import { mapLimited, PARALLEL_READS } from "./parallel.ts";
import { Reader } from "./reader.ts";

export async function readCapabilities(options: ApiConnectOptions): Promise<Capabilities> {
  const connection = new Connection(options);
  try {
    const reader = new Reader(connection);
    const { serverVersion } = await reader.serverInfo();
    const versions = ["v1", ...(await reader.apiGroups()).values()].flat();
    const kinds = await mapLimited(versions, PARALLEL_READS, async (version) => {
      // An aggregated API that is down answers 503.
      const resources = (await ignoreStatus([403, 503], reader.resourcesIn(version))) ?? [];
      return resources.map(({ kind }) => `${version}/${kind}`);
    });
    return { kubernetesVersion: serverVersion, apiVersions: [...versions, ...kinds.flat()].sort() };
  } finally {
    await connection.close();
  }
}

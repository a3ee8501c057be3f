// Small Flux and Argo CD repositories, held in memory.
import { dump } from "js-yaml";
import { memoryTree } from "../src/io/render/memory-tree.ts";
import { createRenderer, type RendererOptions } from "../src/io/render/renderer.ts";
import type { Report } from "../src/plan/report.ts";
import { planRepository, type RepositoryPlan } from "../src/plan/repository.ts";
import { claim, deployment, storageClass } from "../src/testing/builders.ts";

export const URL = "https://git.example.com/team/fleet";

/** By path: text, one object or several. In a change, `null` removes the file. */
export type Files = Readonly<Record<string, string | object | null>>;

export function textsOf(files: Files): Record<string, string> {
  const yaml = (value: object) => dump(JSON.parse(JSON.stringify(value)), { lineWidth: -1 });
  return Object.fromEntries(
    Object.entries(files).flatMap(([path, content]) => {
      if (content === null) return [];
      return [
        [path, typeof content === "string" ? content : [content].flat().map(yaml).join("---\n")],
      ];
    }),
  );
}

export function resource(apiVersion: string, kind: string, id: string, body: object = {}) {
  const [name, namespace] = id.split("/").reverse();
  const { metadata, ...rest } = body as { metadata?: object };
  return { apiVersion, kind, metadata: { name, namespace, ...metadata }, ...rest };
}

export const sourceRef = { kind: "GitRepository", name: "flux-system", namespace: "flux-system" };

export const fluxSource = (kind: string, id: string, spec: object) =>
  resource("source.toolkit.fluxcd.io/v1", kind, id, { spec });

export const kustomization = (name: string, path: string, spec: object = {}) =>
  resource("kustomize.toolkit.fluxcd.io/v1", "Kustomization", `flux-system/${name}`, {
    spec: { interval: "1h", path: `./${path}`, prune: true, sourceRef, ...spec },
  });

export const helmRelease = (id: string, spec: object) =>
  resource("helm.toolkit.fluxcd.io/v2", "HelmRelease", id, { spec: { interval: "1h", ...spec } });

/** What `flux bootstrap` leaves in a cluster's folder. */
export const bootstrap = (folder: string): Files => ({
  [`${folder}/flux-system/gotk-sync.yaml`]: [
    fluxSource("GitRepository", "flux-system/flux-system", { url: URL, ref: { branch: "main" } }),
    kustomization("flux-system", folder),
  ],
});

export const automated = { automated: { prune: true } };

export const applicationSpec = (source: object, spec: object = {}) => ({
  destination: { server: "https://kubernetes.default.svc", namespace: "shop" },
  source: { repoURL: URL, targetRevision: "main", ...source },
  syncPolicy: automated,
  ...spec,
});

export const application = (name: string, source: object, spec: object = {}) =>
  resource("argoproj.io/v1alpha1", "Application", `argocd/${name}`, {
    metadata: { finalizers: ["resources-finalizer.argocd.argoproj.io"] },
    spec: applicationSpec(source, spec),
  });

export const applicationSet = (
  generators: object[],
  name: string,
  template: object,
  spec: object = {},
) =>
  resource("argoproj.io/v1alpha1", "ApplicationSet", "argocd/all", {
    spec: { generators, template: { metadata: { name }, spec: template }, ...spec },
  });

export const standard = storageClass("standard", { isDefault: true });

export const data = (name = "data", options = {}) => claim(name, { namespace: "shop", ...options });

export const user = (name = "web", claimName = "data", namespace = "shop") =>
  deployment(name, {
    namespace,
    claims: [claimName],
    workload: { strategy: { type: "Recreate" } },
  });

export interface Options extends Partial<Omit<RepositoryPlan, "renderer">> {
  readonly remotes?: string[];
  readonly renderer?: RendererOptions;
}

/** Without a change, the files are planned with no base revision. */
export async function tryPlan(
  files: Files,
  change?: Files,
  options: Options = {},
): Promise<Report | undefined> {
  const { remotes = [URL], paths = ["."], settings = {} } = options;
  const checkout = {
    head: memoryTree(textsOf({ ...files, ...change })),
    base: change && memoryTree(textsOf(files)),
    remotes,
  };
  const renderer = createRenderer({ offline: true, ...options.renderer });
  try {
    return (await planRepository({ ...options, checkout, renderer, paths, settings }))?.report;
  } finally {
    await renderer.close();
  }
}

export async function planOf(...args: Parameters<typeof tryPlan>): Promise<Report> {
  const report = await tryPlan(...args);
  if (!report) throw new Error("no root was found");
  return report;
}

/** The new errors and warnings, as `code name`. */
export function alarms({ findings }: Report): string[] {
  return findings
    .filter(({ existing, severity }) => !existing && severity !== "note")
    .map(({ code, object, cluster }) =>
      [code, object.split("/").at(-1), cluster ?? []].flat().join(" "),
    );
}

export const assumed = ({ assumptions }: Report): string =>
  assumptions.map(({ message }) => message).join("\n");

/** The file and the text of the line that the first finding points at. */
export function pointedAt({ findings: [first] }: Report, files: Files): string {
  const { file = "", line = 0 } = first?.location ?? {};
  return `${file}: ${textsOf(files)[file]?.split("\n")[line - 1]?.trim()}`;
}

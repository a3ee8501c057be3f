// Pulls from an OCI registry, as the distribution specification describes, with anonymous tokens.
import { type Fields, isMap } from "../../../model/json.ts";
import type { RemoteRef } from "../../../model/renderer.ts";
import { sha256 } from "../../../model/digest.ts";
import { RenderError } from "../failure.ts";
import { bodyOf, type Http, type HttpResponse, shown, urlOf } from "./http.ts";
import { bestVersion, isExactVersion } from "./versions.ts";

const MAX_TAG_PAGES = 100;
const CHART_LAYER = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
const accept =
  "application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json";

function jsonOf(response: HttpResponse): Fields {
  const text = bodyOf(response).toString();
  try {
    return { ...JSON.parse(text) };
  } catch {
    throw new RenderError("out-of-reach", `${shown(response.url)} did not answer with JSON`);
  }
}

/** One repository of a registry. */
export class OciRepository {
  readonly #http: Http;
  readonly #name: string;
  readonly #root: URL;
  #authorization: Readonly<Record<string, string>> = {};

  constructor(address: string, http: Http) {
    this.#http = http;
    const { host, hostname, pathname } = urlOf(address.replace(/^(?:oci:\/\/)?/, "https://"));
    this.#name = `oci://${host}${pathname}`;
    // Like Docker and Flux, a registry on this machine is asked without TLS.
    const scheme = /^(?:localhost|127\.[\d.]+|\[::1\])$/.test(hostname) ? "http" : "https";
    const server = host === "docker.io" ? "registry-1.docker.io" : host;
    this.#root = new URL(`${scheme}://${server}/v2${pathname.replace(/\/*$/, "/")}`);
  }

  async #get(path: string): Promise<HttpResponse> {
    const url = urlOf(path, this.#root);
    if (url.origin !== this.#root.origin)
      throw new RenderError("refused", `${this.#name} links to another host`);
    const response = await this.#http.get(url, { accept, ...this.#authorization });
    const challenge = response.header("www-authenticate") ?? "";
    if (response.status !== 401 || !/^bearer /i.test(challenge)) return response;
    const { realm = "", ...query } = Object.fromEntries(
      Array.from(
        challenge.matchAll(/(realm|service|scope)="([^"]*)"/g),
        ([, name = "", value = ""]) => [name, value],
      ),
    );
    const tokenUrl = urlOf(realm, url);
    for (const [name, value] of Object.entries(query)) tokenUrl.searchParams.set(name, value);
    const { token, access_token } = jsonOf(await this.#http.get(tokenUrl));
    this.#authorization = {
      authorization: `Bearer ${String(token ?? access_token).replace(/[^!-~]/g, "")}`,
    };
    return this.#http.get(url, { accept, ...this.#authorization });
  }

  async #tags(): Promise<string[]> {
    let tags: unknown[] = [];
    let next: string | undefined = "tags/list";
    for (let page = 0; next !== undefined && page < MAX_TAG_PAGES; page++) {
      const response = await this.#get(next);
      tags = tags.concat(jsonOf(response).tags);
      next = /<([^>]+)>;\s*rel="?next/.exec(response.header("link") ?? "")?.[1];
    }
    return tags.filter((tag) => typeof tag === "string");
  }

  /** A tag cannot hold a version's `+`, so Helm writes `_`. */
  async #reference({ name, semver }: RemoteRef): Promise<string> {
    if (semver === undefined) return name ?? "latest";
    if (isExactVersion(semver) && (await this.#manifest(semver)).status !== 404) return semver;
    const best = bestVersion(
      (await this.#tags()).map((tag) => tag.replaceAll("_", "+")),
      semver,
    );
    if (best === undefined)
      throw new RenderError("out-of-reach", `${this.#name} has no version ${semver}`);
    return best;
  }

  #manifest(reference: string): Promise<HttpResponse> {
    if (!/^\w[\w.:+-]*$/.test(reference))
      throw new RenderError("invalid", `"${reference}" is not a tag or a digest`);
    return this.#get(`manifests/${reference.replaceAll("+", "_")}`);
  }

  /** The chart's archive, or else the first layer. */
  async pull(ref: RemoteRef = {}): Promise<Buffer> {
    const reference = await this.#reference(ref);
    const response = await this.#manifest(reference);
    const layers = [jsonOf(response).layers].flat().filter(isMap);
    if (reference.startsWith("sha256:")) this.#verify(response.body, reference);
    const { digest } = layers.find(({ mediaType }) => mediaType === CHART_LAYER) ?? layers[0] ?? {};
    if (typeof digest !== "string" || !/^sha256:[\da-f]{64}$/.test(digest))
      throw new RenderError("invalid", `${this.#name} has no archive at ${reference}`);
    const path = `blobs/${digest}`;
    const archive = await this.#http.content(
      urlOf(path, this.#root),
      digest.slice("sha256:".length),
      () => this.#get(path),
    );
    return this.#verify(archive, digest);
  }

  #verify(content: Buffer, digest: string): Buffer {
    if (digest === `sha256:${sha256(content)}`) return content;
    throw new RenderError("out-of-reach", `what ${this.#name} sent does not match its digest`);
  }
}

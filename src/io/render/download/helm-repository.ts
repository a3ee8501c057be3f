import { FAILSAFE_SCHEMA, load } from "js-yaml";
import { isMap } from "../../../model/json.ts";
import type { Cache } from "../cache.ts";
import { digestOf, sha256 } from "../../../model/digest.ts";
import { memoised } from "../../../model/memoised.ts";
import { RenderError } from "../failure.ts";
import { bodyOf, type Http, shown, urlOf } from "./http.ts";
import { bestVersion } from "./versions.ts";

type IndexEntry = readonly [name: string, version: string, url: string, digest: string];

function parseIndex(text: string, url: URL): IndexEntry[] {
  const notAnIndex = new RenderError(
    "out-of-reach",
    `${shown(url)} is not the index of a Helm repository`,
  );
  let index: unknown;
  try {
    index = load(text, { schema: FAILSAFE_SCHEMA, json: true });
  } catch {
    throw notAnIndex;
  }
  if (!isMap(index) || !isMap(index.entries)) throw notAnIndex;
  // An alias could repeat one list for every name.
  const seen = new Set<unknown>();
  return Object.entries(index.entries).flatMap(([name, versions]) => {
    if (!Array.isArray(versions) || seen.has(versions)) return [];
    seen.add(versions);
    return versions.filter(isMap).flatMap(({ version, urls, digest }) => {
      const first: unknown = Array.isArray(urls) ? urls[0] : undefined;
      if (typeof version !== "string" || typeof first !== "string") return [];
      return [[name, version, first, typeof digest === "string" ? digest : ""] as const];
    });
  });
}

export interface ChartAddress {
  readonly url: URL;
  /** Of the archive, if the index gives it. */
  readonly sha256: string;
}

/** An index is downloaded on every run, since a version may be published again. Only parsing it is cached. */
export class HelmRepositories {
  readonly #http: Http;
  readonly #cache: Cache;
  readonly #indexes = new Map<string, Promise<IndexEntry[]>>();

  constructor(http: Http, cache: Cache) {
    this.#http = http;
    this.#cache = cache;
  }

  async #index(url: URL): Promise<IndexEntry[]> {
    const body = bodyOf(await this.#http.get(url));
    return this.#cache.through(digestOf("index", sha256(body)), async () =>
      parseIndex(body.toString(), url),
    );
  }

  async find(repository: string, chart: string, range: string): Promise<ChartAddress> {
    const url = urlOf(repository);
    url.pathname = url.pathname.replace(/\/*$/, "/index.yaml");
    const index = await memoised(this.#indexes, url.href, () => this.#index(url));
    const entries = index.filter(([name]) => name === chart);
    const best = bestVersion(
      entries.map(([, version]) => version),
      range,
    );
    const [, , address, digest = ""] = entries.find(([, version]) => version === best) ?? [];
    if (address !== undefined)
      return { url: urlOf(address, url), sha256: digest.replace(/^sha256:/, "") };
    const lacks = entries.length > 0 ? `version ${range} of ${chart}` : `chart ${chart}`;
    throw new RenderError("out-of-reach", `${shown(url)} has no ${lacks}`);
  }
}

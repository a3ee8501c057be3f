import pLimit from "p-limit";
import type { RemoteRef } from "../../../model/renderer.ts";
import type { Cache } from "../cache.ts";
import { digestOf } from "../../../model/digest.ts";
import { memoised } from "../../../model/memoised.ts";
import type { Git } from "../git.ts";
import type { Limits } from "../limits.ts";
import type { Scratch } from "../scratch.ts";
import { fileOf, listerOf, Tree } from "../tree.ts";
import { unpack } from "./archive.ts";
import { anonymousUrl, fetchCommit } from "./git-source.ts";
import { HelmRepositories } from "./helm-repository.ts";
import type { Hosts } from "./hosts.ts";
import { bodyOf, Http, shown, urlOf } from "./http.ts";
import { OciRepository } from "./oci.ts";

const MAX_FETCHES = 4;

/** Gives a revision of a Git source if the clone at hand has it. */
export type LocalRevision = (url: string, ref: RemoteRef) => Promise<Tree | undefined>;

export interface DownloadContext {
  readonly localRevision?: LocalRevision;
  readonly hosts: Hosts;
  readonly cache: Cache;
  readonly scratch: Scratch;
  readonly limits: Limits;
  readonly env: NodeJS.ProcessEnv;
}

/** Everything that comes from the network, as trees, each once. */
export class Downloads {
  readonly #context: DownloadContext;
  readonly #http: Http;
  readonly #repositories: HelmRepositories;
  readonly #trees = new Map<string, Promise<Tree>>();
  readonly #limit = pLimit(MAX_FETCHES);
  readonly #fetched: Git[] = [];

  constructor(context: DownloadContext) {
    this.#context = context;
    this.#http = new Http(context.hosts, context.cache, context.limits, context.env);
    this.#repositories = new HelmRepositories(this.#http, context.cache);
  }

  #unpack(archive: Buffer, url: URL): Promise<Tree> {
    return unpack(archive, shown(url), { leftBytes: this.#context.limits.sizeBytes });
  }

  /** A tree whose root is the one file. */
  async file(address: string, name: string): Promise<Tree> {
    const url = urlOf(address);
    const file = fileOf(bodyOf(await this.#http.get(url)));
    return new Tree(listerOf([[name, file]]), { nameOf: () => shown(url), isDownloaded: true });
  }

  oci(address: string, ref?: RemoteRef): Promise<Tree> {
    return memoised(this.#trees, digestOf("oci", address, ref), async () => {
      const archive = await new OciRepository(address, this.#http).pull(ref);
      return this.#unpack(archive, urlOf(address.replace(/^(?:oci:\/\/)?/, "oci://")));
    });
  }

  chart(repository: string, name: string, range: string): Promise<Tree> {
    if (!/^[\w+]+:\/\//.test(repository) || repository.startsWith("oci://"))
      return this.oci(`${repository.replace(/\/+$/, "")}/${name}`, { semver: range });
    return memoised(this.#trees, digestOf("chart", repository, name, range), async () => {
      const { url, sha256: digest } = await this.#repositories.find(repository, name, range);
      if (url.protocol === "oci:") {
        const [, path = url.href, tag] = /^(.*\/[^:]*):(.*)$/.exec(url.href) ?? [];
        return this.oci(path, { name: tag });
      }
      return this.#unpack(await this.#http.content(url, digest), url);
    });
  }

  git(address: string, ref: RemoteRef = {}): Promise<Tree> {
    return memoised(this.#trees, digestOf("git", address, ref), async () => {
      const { hosts, scratch, limits, env, localRevision } = this.#context;
      const local = await localRevision?.(address, ref);
      if (local) return local;
      const url = anonymousUrl(address);
      await hosts.check(url);
      const git = await this.#limit(async () =>
        fetchCommit(url, ref, await scratch.folderOf(), limits, env),
      );
      this.#fetched.push(git);
      const nameOf = (path: string): string => `${path} in ${url.href}`;
      return new Tree(listerOf(await git.entriesAt("FETCH_HEAD")), { nameOf, isDownloaded: true });
    });
  }

  async close(): Promise<void> {
    for (const git of this.#fetched) git.close();
    await this.#http.close();
  }
}

import { timestamp } from "../../model/metadata.ts";
import type { KubeObject } from "../../model/objects.ts";
import { memoised } from "../../model/memoised.ts";
import type { ApiResponse, ApiRequest, Transport } from "./connection.ts";
import { ApiError, ignoreStatus } from "./errors.ts";
import { groupPath, type ObjectName, pathOf, type Resource, resourceOf } from "./resources.ts";

interface ListOptions<T> {
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  /** What to keep of each page, so that a long list is never held whole. */
  readonly keep?: (page: T[]) => T[];
  /** One for each try in pages, before the whole list is asked for at once. */
  readonly pageSizes?: readonly string[];
}

interface ListResult<T> {
  readonly objects: T[];
  readonly resourceVersion?: string;
}

interface Page {
  readonly items?: object[] | null;
  readonly metadata?: { readonly continue?: string; readonly resourceVersion?: string };
}

interface WatchOptions extends Pick<ListOptions<never>, "namespace" | "fieldSelector"> {
  readonly resourceVersion: string;
  readonly signal: AbortSignal;
}

export interface WatchEvent {
  readonly type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK";
  readonly object: KubeObject;
}

interface DiscoveredResource extends Resource {
  readonly namespaced: boolean;
}

const PAGE_SIZES = ["500", "500"];
const WATCH = { watch: "true", allowWatchBookmarks: "true", timeoutSeconds: "120" };
/** Enough for the message above a long stack trace. */
const LOG_TAIL = { tailLines: "100", limitBytes: `${2 ** 20}` };
const METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";

/** A reply that is not a list must not count as an empty one: every object would look deleted. */
function notAList(path: string): ApiError {
  return new ApiError(200, `GET ${path} gave no list`);
}

/** The part of `Client` that reads. It can send only GET. */
export class Reader {
  readonly #get: (request: Omit<ApiRequest, "method" | "body">) => Promise<ApiResponse>;
  readonly #stream: Transport["stream"];
  readonly #discovered = new Map<string, Promise<DiscoveredResource[]>>();

  constructor(transport: Transport) {
    this.#get = (request) => transport.send({ ...request, method: "GET" });
    this.#stream = transport.stream;
  }

  /** The server's version and its time. */
  async serverInfo(): Promise<{ readonly serverVersion: string; readonly time: string }> {
    const { body, date } = await this.#get({ path: "/version" });
    const { gitVersion } = body as { gitVersion?: unknown };
    if (typeof gitVersion !== "string") {
      const message =
        "the kubeconfig's server is not a Kubernetes API server: /version has no gitVersion";
      throw new ApiError(200, message);
    }
    return { serverVersion: gitVersion, time: timestamp(Date.parse(date ?? "") || Date.now()) };
  }

  async get<T extends KubeObject>(resource: Resource<T>, name: ObjectName): Promise<T | undefined> {
    const reply = await ignoreStatus([404], this.#get({ path: pathOf(resource, name) }));
    return reply?.body as T | undefined;
  }

  /** Asks for the metadata alone, so that a Secret's data does not leave the server. */
  async metadata(resource: Resource, name: ObjectName): Promise<KubeObject | undefined> {
    const request = { path: pathOf(resource, name), accept: METADATA_ONLY };
    const reply = await ignoreStatus([404], this.#get(request));
    const { apiVersion, kind } = resource;
    return reply && { apiVersion, kind, metadata: (reply.body as KubeObject).metadata };
  }

  /** The end of a container's log. `previous` is that of its run before the latest. */
  async logTail(pod: ObjectName, container: string, previous: boolean): Promise<string> {
    const path = pathOf(resourceOf("Pod"), pod, "log");
    const query = { container, previous: `${previous}`, ...LOG_TAIL };
    const { body } = await this.#get({
      path,
      query,
      accept: "*/*",
      isText: true,
      isForKubelet: true,
    });
    return (body as { text: string }).text;
  }

  /** What a node's kubelet has measured of its pods. */
  async statsSummary(name: string): Promise<unknown> {
    const path = `${pathOf(resourceOf("Node"), { name }, "proxy")}/stats/summary`;
    return (await this.#get({ path, isForKubelet: true })).body;
  }

  /** One consistent list. If its continue token expires it starts again, finally without pages. */
  async list<T extends KubeObject>(
    resource: Resource<T>,
    options: ListOptions<T> = {},
  ): Promise<T[]> {
    return (await this.#listing(resource, options)).objects;
  }

  /** As `list`, with the version from which to watch. */
  async listToWatch<T extends KubeObject>(
    resource: Resource<T>,
    options: ListOptions<T>,
  ): Promise<Required<ListResult<T>>> {
    const { objects, resourceVersion } = await this.#listing(resource, options);
    if (!resourceVersion) throw notAList(pathOf(resource, options));
    return { objects, resourceVersion };
  }

  /** `expired` means that the server cannot continue from that version. */
  async watch(
    resource: Resource,
    { namespace, signal, ...query }: WatchOptions,
    listener: { onOpen(): void; onEvent(event: WatchEvent): void },
  ): Promise<"ended" | "expired"> {
    if (!this.#stream) throw new TypeError("this transport cannot watch");
    const path = pathOf(resource, { namespace });
    // 504 is for a version that the server has not reached, as after a restore.
    const opening = this.#stream({ path, query: { ...WATCH, ...query } }, signal);
    const stream = await ignoreStatus([404, 410, 504], opening);
    if (!stream) return "expired";
    listener.onOpen();
    for await (const lines of stream) {
      for (const line of lines) {
        const event = JSON.parse(line) as WatchEvent | { type: "ERROR"; object: { code?: number } };
        if (event.type === "ERROR") {
          const { code } = event.object;
          if (code === 410 || code === 504) return "expired";
          throw new ApiError(code ?? 500, `the watch of ${path} broke with ${code}`);
        }
        listener.onEvent(event);
      }
    }
    return "ended";
  }

  /** The API versions that the server offers, such as `apps/v1`, by group, preferred first. */
  async apiGroups(): Promise<Map<string, string[]>> {
    const reply = await ignoreStatus([403, 404], this.#get({ path: "/apis" }));
    const { groups = [] } = (reply?.body ?? {}) as {
      groups?: { name: string; versions: { groupVersion: string }[] }[];
    };
    return new Map(
      groups.map(({ name, versions }) => [name, versions.map((each) => each.groupVersion)]),
    );
  }

  /** The resource that serves a kind in an API version, by the server's discovery. */
  async discover(apiVersion: string, kind: string): Promise<DiscoveredResource | undefined> {
    return (await this.resourcesIn(apiVersion)).find((resource) => resource.kind === kind);
  }

  resourcesIn(apiVersion: string): Promise<DiscoveredResource[]> {
    return memoised(this.#discovered, apiVersion, () => this.#resourcesOf(apiVersion));
  }

  async #resourcesOf(apiVersion: string): Promise<DiscoveredResource[]> {
    const reply = await ignoreStatus([404], this.#get({ path: groupPath(apiVersion) }));
    const { resources = [] } = (reply?.body ?? {}) as {
      resources?: { name: string; kind: string; namespaced: boolean }[];
    };
    return resources
      .filter(({ name }) => !name.includes("/"))
      .map(({ name, kind, namespaced }) => ({ apiVersion, kind, plural: name, namespaced }));
  }

  async #listing<T extends KubeObject>(
    resource: Resource<T>,
    { pageSizes = PAGE_SIZES, ...options }: ListOptions<T>,
  ): Promise<ListResult<T>> {
    for (const limit of pageSizes) {
      const listing = await ignoreStatus([410], this.#pages(resource, options, limit));
      if (listing) return listing;
    }
    return this.#pages(resource, options, undefined);
  }

  async #pages<T extends KubeObject>(
    resource: Resource<T>,
    { namespace, keep = (page) => page, ...selectors }: Omit<ListOptions<T>, "pageSizes">,
    limit: string | undefined,
  ): Promise<ListResult<T>> {
    const { apiVersion, kind } = resource;
    const path = pathOf(resource, { namespace });
    const pages: T[][] = [];
    for (let token: string | undefined; ; ) {
      const { body } = await this.#get({ path, query: { ...selectors, limit, continue: token } });
      const { items, metadata } = body as Page;
      if (items !== null && !Array.isArray(items)) throw notAList(path);
      pages.push(keep((items ?? []).map((item) => ({ apiVersion, kind, ...item }) as T)));
      token = metadata?.continue;
      if (!token) return { objects: pages.flat(), resourceVersion: metadata?.resourceVersion };
    }
  }
}

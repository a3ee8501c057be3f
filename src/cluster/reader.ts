import { timestamp } from "../api/metadata.ts";
import type { KubeObject } from "../api/objects.ts";
import type { Reply, Request, Transport } from "./connection.ts";
import { ApiError, unless } from "./errors.ts";
import { pagesOf } from "./pages.ts";
import { groupPath, type ObjectName, pathOf, type Resource } from "./resources.ts";

interface ListOptions<T> {
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  /** What to keep of each page, so that a long list is never held whole. */
  readonly keep?: (page: T[]) => T[];
}

interface Served extends Resource {
  readonly namespaced: boolean;
}

const PAGE_SIZE = "500";
const METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";

/** The reading half of the client. It keeps no means to send anything but GET. */
export class Reader {
  readonly #get: (request: Omit<Request, "method" | "body">) => Promise<Reply>;
  readonly #served = new Map<string, Promise<Served[]>>();

  constructor(transport: Transport) {
    this.#get = (request) => transport.send({ ...request, method: "GET" });
  }

  /** The server's version and its time. */
  async about(): Promise<{ readonly serverVersion: string; readonly time: string }> {
    const { body, date } = await this.#get({ path: "/version" });
    const { gitVersion } = body as { gitVersion?: unknown };
    if (typeof gitVersion !== "string") {
      throw new ApiError(
        200,
        "the kubeconfig's server is not a Kubernetes API server: /version has no gitVersion",
      );
    }
    return { serverVersion: gitVersion, time: timestamp(Date.parse(date ?? "") || Date.now()) };
  }

  async get<T extends KubeObject>(resource: Resource<T>, name: ObjectName): Promise<T | undefined> {
    const reply = await unless([404], this.#get({ path: pathOf(resource, name) }));
    return reply?.body as T | undefined;
  }

  /** Asks for the metadata alone, so that a Secret's data does not leave the server. */
  async metadata(resource: Resource, name: ObjectName): Promise<KubeObject | undefined> {
    const reply = await unless(
      [404],
      this.#get({ path: pathOf(resource, name), accept: METADATA_ONLY }),
    );
    const { apiVersion, kind } = resource;
    return reply && { apiVersion, kind, metadata: (reply.body as KubeObject).metadata };
  }

  /** One consistent list. If its continue token expires it starts again, in the end unpaged. */
  async list<T extends KubeObject>(
    resource: Resource<T>,
    options: ListOptions<T> = {},
  ): Promise<T[]> {
    return (
      (await unless([410], this.#pages(resource, options, PAGE_SIZE))) ??
      (await unless([410], this.#pages(resource, options, PAGE_SIZE))) ??
      this.#pages(resource, options, undefined)
    );
  }

  /** The resource that serves a kind in an API version, by the server's discovery. */
  async discover(apiVersion: string, kind: string): Promise<Served | undefined> {
    const served = this.#served.get(apiVersion) ?? this.#resourcesOf(apiVersion);
    this.#served.set(apiVersion, served);
    return (await served).find((resource) => resource.kind === kind);
  }

  async #resourcesOf(apiVersion: string): Promise<Served[]> {
    const reply = await unless([404], this.#get({ path: groupPath(apiVersion) }));
    const { resources = [] } = (reply?.body ?? {}) as {
      resources?: { name: string; kind: string; namespaced: boolean }[];
    };
    return resources
      .filter(({ name }) => !name.includes("/"))
      .map(({ name, kind, namespaced }) => ({ apiVersion, kind, plural: name, namespaced }));
  }

  async #pages<T extends KubeObject>(
    resource: Resource<T>,
    { namespace, keep = (page) => page, ...selectors }: ListOptions<T>,
    limit: string | undefined,
  ): Promise<T[]> {
    const { apiVersion, kind } = resource;
    const path = pathOf(resource, { namespace });
    const pages: T[][] = [];
    for await (const { items } of pagesOf(this.#get, path, { ...selectors, limit })) {
      pages.push(keep(items.map((item) => ({ apiVersion, kind, ...item }) as T)));
    }
    return pages.flat();
  }
}

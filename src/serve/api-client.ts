import { decode } from "../api/decode/decode.ts";
import { type Id, namespaceOfId } from "../api/keys.ts";
import { kindInfo, kindOf, type ModelledKind } from "../api/kinds.ts";
import { isDeleting } from "../api/metadata.ts";
import type { KubeObject, RawObject } from "../api/objects.ts";
import type { Reply, Request, Transport } from "../cluster/connection.ts";
import { ApiError, unless } from "../cluster/errors.ts";
import { noList, pagesOf } from "../cluster/pages.ts";
import { pathOf, type Resource, resourceOf } from "../cluster/resources.ts";
import type { ApiServer, Listing, Scope, WatchEvent } from "../store/api-server.ts";
import { type DeleteOptions, StoreError } from "../store/store.ts";
import { mergePatch } from "./merge-patch.ts";
import type { WatchStreams } from "./watch-stream.ts";

const PAGE_SIZE = "2000";
const WATCH_SECONDS = "120";

/** The server keeps managedFields, and nothing here reads them. */
function received({ apiVersion, kind }: Resource, body: unknown): KubeObject {
  const { managedFields: _dropped, ...metadata } = (body as KubeObject).metadata;
  return decode({ apiVersion, kind, ...(body as object), metadata } as RawObject).object;
}

/** A 4xx shows that nothing was written. */
function asStoreError(error: unknown, method: Request["method"]): unknown {
  if (!(error instanceof ApiError) || error.status < 400 || error.status >= 500) return error;
  const isNew = method === "POST";
  if (error.status === 409)
    return new StoreError(isNew ? "AlreadyExists" : "Conflict", error.message);
  return new StoreError(error.status === 404 && !isNew ? "NotFound" : "Refused", error.message);
}

/** The `ApiServer` port, over HTTP. */
export class ApiClient implements ApiServer {
  readonly #transport: Transport;
  readonly #streams: Pick<WatchStreams, "open">;
  /** The version under which each kind was last listed. */
  readonly #served = new Map<ModelledKind, Resource>();

  constructor(transport: Transport, streams: Pick<WatchStreams, "open">) {
    this.#transport = transport;
    this.#streams = streams;
  }

  async list(scope: Scope): Promise<Listing | undefined> {
    const current = resourceOf(scope.kind);
    const beta = { ...current, apiVersion: `${current.apiVersion}beta1` };
    for (const resource of kindInfo[scope.kind].group ? [current, beta] : [current]) {
      const paged = unless([410], this.#pages(resource, scope, PAGE_SIZE));
      const whole = paged.then((found) => found ?? this.#pages(resource, scope, undefined));
      const listing = await unless([404], whole);
      if (!listing) continue;
      this.#served.set(scope.kind, resource);
      return listing;
    }
    return undefined;
  }

  async watch(
    { kind, namespace, fieldSelector }: Scope,
    resourceVersion: string,
    listener: Parameters<ApiServer["watch"]>[2],
    signal: AbortSignal,
  ): Promise<"ended" | "expired"> {
    const resource = this.#resourceOf(kind);
    const query = {
      watch: "true",
      allowWatchBookmarks: "true",
      timeoutSeconds: WATCH_SECONDS,
      resourceVersion,
      fieldSelector,
    };
    const path = pathOf(resource, { namespace });
    // 504 is for a version that the server has not reached, as after a restore.
    const stream = await unless([404, 410, 504], this.#streams.open(path, query, signal));
    if (!stream) return "expired";
    listener.opened();
    for await (const lines of stream) {
      for (const line of lines) {
        const { type, object } = JSON.parse(line) as {
          type: WatchEvent["type"] | "ERROR";
          object: { code?: number };
        };
        if (type !== "ERROR") listener.hear({ type, object: received(resource, object) });
        else if (object.code === 410 || object.code === 504) return "expired";
        else
          throw new ApiError(object.code ?? 500, `the watch of ${path} broke with ${object.code}`);
      }
    }
    return "ended";
  }

  async get(kind: ModelledKind, id: Id): Promise<KubeObject | undefined> {
    const resource = this.#resourceOf(kind);
    const namespace = namespaceOfId(kind, id);
    const name = id.slice(id.indexOf("/") + 1);
    // With no name this would be a list, and a namespaced object with no namespace cannot exist.
    if (!name || (kindInfo[kind].namespaced && !id.includes("/"))) return undefined;
    const path = pathOf(resource, { namespace, name });
    const reply = await unless([404], this.#transport.send({ method: "GET", path }));
    return reply && received(resource, reply.body);
  }

  async create(object: KubeObject): Promise<KubeObject> {
    const resource = this.#resourceFor(object);
    const path = pathOf(resource, { namespace: object.metadata.namespace });
    const body = { ...object, apiVersion: resource.apiVersion };
    return received(resource, await this.#write({ method: "POST", path, body }));
  }

  /** As a patch, so that no field is lost that this client or its cache has dropped. */
  async replace(
    before: KubeObject,
    after: KubeObject,
    part: "body" | "status",
  ): Promise<KubeObject> {
    const { status, ...rest } = (mergePatch(before, after) ?? {}) as Partial<RawObject>;
    const change: Partial<RawObject> = part === "status" ? { status } : rest;
    if (Object.values(change).every((value) => value === undefined)) return before;
    const { resourceVersion } = before.metadata;
    const body = { ...change, metadata: { ...change.metadata, resourceVersion } };
    const resource = this.#resourceFor(before);
    const path = `${pathOf(resource, before.metadata)}${part === "status" ? "/status" : ""}`;
    return received(resource, await this.#write({ method: "PATCH", path, body }));
  }

  async delete(object: KubeObject, { now }: DeleteOptions): Promise<KubeObject | undefined> {
    const resource = this.#resourceFor(object);
    const body = {
      preconditions: { uid: object.metadata.uid },
      gracePeriodSeconds: now ? 0 : undefined,
    };
    const path = pathOf(resource, object.metadata);
    const reply = (await this.#write({ method: "DELETE", path, body })) as KubeObject;
    return reply.kind !== "Status" && isDeleting(reply) ? received(resource, reply) : undefined;
  }

  #resourceOf(kind: ModelledKind): Resource {
    return this.#served.get(kind) ?? resourceOf(kind);
  }

  #resourceFor(object: KubeObject): Resource {
    return this.#resourceOf(kindOf(object) as ModelledKind);
  }

  async #write(request: Request): Promise<unknown> {
    try {
      return (await this.#transport.send(request)).body;
    } catch (error) {
      throw asStoreError(error, request.method);
    }
  }

  async #pages(
    resource: Resource,
    { namespace, fieldSelector }: Scope,
    limit: string | undefined,
  ): Promise<Listing> {
    const path = pathOf(resource, { namespace });
    const get = (request: Pick<Request, "path" | "query">): Promise<Reply> =>
      this.#transport.send({ ...request, method: "GET" });
    const objects: KubeObject[] = [];
    let resourceVersion: string | undefined;
    for await (const page of pagesOf(get, path, { fieldSelector, limit })) {
      for (const item of page.items) objects.push(received(resource, item));
      resourceVersion = page.resourceVersion;
    }
    if (!resourceVersion) throw noList(path);
    return { objects, resourceVersion };
  }
}

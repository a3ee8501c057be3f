import type { KubeObject } from "../api/objects.ts";
import type { Transport } from "./connection.ts";
import { pathOf, type Resource } from "./resources.ts";

/** A JSON merge patch: null removes a field, and lists are replaced whole. */
interface Patch {
  readonly metadata?: object;
  readonly [field: string]: unknown;
}

/**
 * The writing half of the client. A patch or a deletion holds only if the object is still exactly
 * the one that the caller read; if not, it fails with 409 or 404.
 */
export class Writer {
  readonly #transport: Transport;

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  async create<T extends KubeObject>(resource: Resource<T>, object: T): Promise<T> {
    const path = pathOf(resource, { namespace: object.metadata.namespace });
    return (await this.#transport.send({ method: "POST", path, body: object })).body as T;
  }

  async patch<T extends KubeObject>(
    resource: Resource<T>,
    { metadata }: T,
    patch: Patch,
  ): Promise<T> {
    const { uid, resourceVersion } = metadata;
    const body = { ...patch, metadata: { ...patch.metadata, uid, resourceVersion } };
    return (await this.#transport.send({ method: "PATCH", path: pathOf(resource, metadata), body }))
      .body as T;
  }

  async delete<T extends KubeObject>(resource: Resource<T>, { metadata }: T): Promise<void> {
    const { uid, resourceVersion } = metadata;
    const body = {
      apiVersion: "v1",
      kind: "DeleteOptions",
      preconditions: { uid, resourceVersion },
    };
    await this.#transport.send({ method: "DELETE", path: pathOf(resource, metadata), body });
  }
}

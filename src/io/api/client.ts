import { groupOf } from "../../model/kinds.ts";
import type { KubeObject } from "../../model/objects.ts";
import type { ApiRequest, Transport } from "./connection.ts";
import { Reader } from "./reader.ts";
import { type ObjectName, pathOf, type Resource } from "./resources.ts";

/** A JSON merge patch: null removes a field, and lists are replaced whole. */
export interface MergePatch {
  readonly metadata?: object;
  readonly [field: string]: unknown;
}

/** An object with the uid and version that it must still have. Otherwise the request fails with 409 or 404. */
interface Preconditions {
  readonly metadata: ObjectName & { readonly uid?: string; readonly resourceVersion?: string };
}

export interface Permission {
  readonly verb: string;
  readonly resource: Resource;
  readonly namespace?: string;
}

/** The API client. Code that must never write is given only a `Reader`. */
export class Client extends Reader {
  readonly #send: <T>(request: ApiRequest) => Promise<T>;

  constructor(transport: Transport) {
    super(transport);
    this.#send = async <T>(request: ApiRequest) => (await transport.send(request)).body as T;
  }

  create<T extends KubeObject>(resource: Resource<T>, object: T): Promise<T> {
    const path = pathOf(resource, { namespace: object.metadata.namespace });
    return this.#send({ method: "POST", path, body: object });
  }

  patch<T extends KubeObject>(
    resource: Resource<T>,
    { metadata }: Preconditions,
    patch: MergePatch,
    subresource?: "status",
  ): Promise<T> {
    const { uid, resourceVersion } = metadata;
    const body = { ...patch, metadata: { ...patch.metadata, uid, resourceVersion } };
    return this.#send({ method: "PATCH", path: pathOf(resource, metadata, subresource), body });
  }

  /** Resolves to the object, or to a Status. */
  delete(
    resource: Resource,
    { metadata }: Preconditions,
    options: { readonly gracePeriodSeconds?: number; readonly propagationPolicy?: "Orphan" } = {},
  ): Promise<KubeObject> {
    const preconditions = { uid: metadata.uid, resourceVersion: metadata.resourceVersion };
    const body = { apiVersion: "v1", kind: "DeleteOptions", preconditions, ...options };
    return this.#send({ method: "DELETE", path: pathOf(resource, metadata), body });
  }

  /** A POST that stores nothing, such as a review or a TokenRequest. Resolves to the reply's status. */
  async postForStatus<Status>(path: string, body: object): Promise<Status> {
    const request = { method: "POST", path, body, isReadOnly: true } as const;
    return (await this.#send<{ status: Status }>(request)).status;
  }

  async isAllowed({ verb, resource, namespace }: Permission): Promise<boolean> {
    const apiVersion = "authorization.k8s.io/v1";
    const group = groupOf(resource.apiVersion);
    const [plural, subresource] = resource.plural.split("/");
    const spec = { resourceAttributes: { verb, namespace, group, resource: plural, subresource } };
    const status = await this.postForStatus<{ allowed?: boolean } | undefined>(
      `/apis/${apiVersion}/selfsubjectaccessreviews`,
      { apiVersion, kind: "SelfSubjectAccessReview", spec },
    );
    return status?.allowed === true;
  }
}

/** A client whose writes pass validation and admission, and are then not stored. */
export function dryRunClient(transport: Transport): Client {
  return new Client({
    send({ body, ...request }) {
      // If a deletion has a body, the server reads its options from that, and ignores the query.
      const sent = request.method === "DELETE" ? { ...body, dryRun: ["All"] } : body;
      const query = { ...request.query, dryRun: "All" };
      return transport.send({ ...request, query, body: sent, isReadOnly: true });
    },
  });
}

import { groupOf } from "../api/kinds.ts";
import type { KubeObject } from "../api/objects.ts";
import type { Transport } from "./connection.ts";
import { ApiError } from "./errors.ts";
import { pathOf, type Resource } from "./resources.ts";

export interface Right {
  readonly verb: string;
  readonly resource: Resource;
  readonly namespace?: string;
}

/** Questions that travel as POST and store nothing. */
export class Asker {
  readonly #transport: Transport;

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  async may({ verb, resource, namespace }: Right): Promise<boolean> {
    const apiVersion = "authorization.k8s.io/v1";
    const resourceAttributes = {
      verb,
      namespace,
      group: groupOf(resource.apiVersion),
      resource: resource.plural,
    };
    const { body } = await this.#transport.send({
      method: "POST",
      path: `/apis/${apiVersion}/selfsubjectaccessreviews`,
      body: { apiVersion, kind: "SelfSubjectAccessReview", spec: { resourceAttributes } },
      isHarmless: true,
    });
    return (body as { status?: { allowed?: boolean } }).status?.allowed === true;
  }

  /** Why the server would refuse to create an object. It finds the name taken only after all else passed. */
  async objectionTo<T extends KubeObject>(
    resource: Resource<T>,
    object: T,
  ): Promise<string | undefined> {
    const path = pathOf(resource, { namespace: object.metadata.namespace });
    try {
      await this.#transport.send({
        method: "POST",
        path,
        query: { dryRun: "All" },
        body: object,
        isHarmless: true,
      });
      return undefined;
    } catch (error) {
      if (!(error instanceof ApiError) || error.status < 400) throw error;
      return error.status === 409 ? undefined : error.message;
    }
  }
}

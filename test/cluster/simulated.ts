import { idFor } from "../../src/model/keys.ts";
import { kindInfo, kindOf, modelledKinds } from "../../src/model/kinds.ts";
import { release } from "../../src/model/release/release.ts";
import type { ApiRequest, ApiResponse, Transport } from "../../src/io/api/connection.ts";
import { ApiError } from "../../src/io/api/errors.ts";
import { admit } from "../../src/rules/admission/admit.ts";
import { storedAs } from "../../src/engine/store/memory.ts";
import { type MemoryCluster, memoryCluster } from "../../src/testing/memory-cluster.ts";
import { merged } from "./fake.ts";
import { ownerReferenceTo } from "../../src/model/metadata.ts";

const kinds = new Map(modelledKinds.map((kind) => [kindInfo[kind].plural, kind]));
const onWire = (value: unknown) => JSON.parse(JSON.stringify(value));

/** The engine's Deployments make their pods themselves. */
function replicaSetOf(namespace: string, name: string) {
  const owner = { apiVersion: "apps/v1", kind: "Deployment", name: name.replace(/-\w+$/, "") };
  const ownerReferences = [{ ...owner, controller: true }];
  return {
    apiVersion: "apps/v1",
    kind: "ReplicaSet",
    metadata: { namespace, name, ownerReferences },
  };
}

/** An API server in memory, with the engine's admission, controllers, drivers and kubelets behind it. */
export class SimulatedApi implements Transport {
  readonly version: string;
  readonly cluster: MemoryCluster;
  readonly store: MemoryCluster["store"];
  /** Whether the controllers get a turn after this request. */
  controllersRun = () => true;
  /** Runs after the controllers, as a container would. */
  afterSettling = async () => {};
  denies = (_verb: string, _plural: string) => false;
  /** May throw to refuse a write, as an admission policy does. */
  refuse = (_object: any, _verb: string) => {};
  #queue: Promise<unknown> = Promise.resolve();

  constructor(version = "1.34") {
    this.version = version;
    this.cluster = memoryCluster({ kubernetesVersion: version });
    this.store = this.cluster.store;
  }

  send(request: ApiRequest): Promise<ApiResponse> {
    return this.exclusively(async () => {
      const body = onWire(await this.#answer(onWire(request)));
      if (this.controllersRun()) await this.settle();
      return { body, date: undefined };
    });
  }

  /** The engine's controllers do not expect the store to change under them. */
  exclusively<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(work);
    this.#queue = result.catch(() => {});
    return result;
  }

  async settle(): Promise<void> {
    await this.cluster.settle();
    await this.afterSettling();
  }

  all(plural: string, namespace?: string): any[] {
    const kind = kinds.get(plural) ?? "Other";
    return [...this.store.list(kind)].filter(
      (each) =>
        (!namespace || each.metadata.namespace === namespace) &&
        (kind !== "Other" || `${each.kind.toLowerCase()}s` === plural),
    );
  }

  get(plural: string, id: string): any {
    return this.all(plural).find(({ metadata }) => idFor(metadata.namespace, metadata.name) === id);
  }

  #admitted(object: any, old?: any): any {
    if (kindOf(object) === "Other") return object;
    const verdict = admit(object, old, { view: this.store, release: release(this.version) });
    if (verdict.kind !== "refused") return verdict.object;
    throw new ApiError(verdict.message.includes("forbidden") ? 403 : 422, verdict.message);
  }

  async #answer({ method, path, query, body }: ApiRequest & { body?: any }): Promise<object> {
    if (path === "/version") return { gitVersion: `v${this.version}.0` };
    const [, namespace, plural, name] =
      /^\/(?:api|apis\/[^/]+)\/[^/]+(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+))?$/.exec(
        path,
      ) ?? [];
    if (!plural) throw new ApiError(404, "not found");
    if (plural === "selfsubjectaccessreviews") {
      const { verb, resource } = body.spec.resourceAttributes;
      return { status: { allowed: !this.denies(verb, resource) } };
    }
    const verb = { GET: name ? "get" : "list", POST: "create", PATCH: "patch", DELETE: "delete" }[
      method
    ];
    if (this.denies(verb, plural)) throw new ApiError(403, `may not ${verb} ${plural}`);
    if (verb === "list") {
      const [key, value] = query?.labelSelector?.split("=") ?? [];
      const matches = ({ metadata: { labels = {} } }: any) =>
        key in labels && (value ?? labels[key]) === labels[key];
      return { items: this.all(plural, namespace).filter((each) => !key || matches(each)) };
    }
    if (verb === "create") {
      this.refuse(body, verb);
      const object = this.#admitted(body);
      if (storedAs(this.store, object)) throw new ApiError(409, "already exists");
      return query?.dryRun ? object : this.#adopting(this.store.insert(object));
    }
    const stored =
      plural === "replicasets"
        ? replicaSetOf(namespace, name)
        : this.get(plural, idFor(namespace, name));
    if (!stored) throw new ApiError(404, "not found");
    if (verb === "get") return stored;
    const expected = body.preconditions ?? body.metadata ?? {};
    for (const field of ["uid", "resourceVersion"]) {
      if (expected[field] && expected[field] !== stored.metadata[field])
        throw new ApiError(409, "conflict");
    }
    if (verb === "patch") {
      const object = this.#admitted(merged(stored, body), stored);
      this.refuse(object, verb);
      return query?.dryRun ? object : this.store.update(object);
    }
    this.refuse(stored, verb);
    // The real server, too, ignores the query of a deletion that has a body.
    if (body.dryRun) return stored;
    if (body.propagationPolicy === "Orphan") await this.#orphan(stored);
    await this.store.delete(stored);
    return stored;
  }

  async #adopting(owner: any): Promise<object> {
    for (const pod of owner.kind === "StatefulSet" ? this.all("pods") : []) {
      if (pod.metadata.name.startsWith(`${owner.metadata.name}-`))
        await this.store.update(
          merged(pod, { metadata: { ownerReferences: [ownerReferenceTo(owner)] } }),
        );
    }
    return owner;
  }

  async #orphan(owner: any): Promise<void> {
    for (const each of [...this.all("pods"), ...this.all("persistentvolumeclaims")]) {
      const ownerReferences = each.metadata.ownerReferences?.filter(
        ({ uid }) => uid !== owner.metadata.uid,
      );
      if (ownerReferences?.length !== each.metadata.ownerReferences?.length)
        await this.store.update(merged(each, { metadata: { ownerReferences } }));
    }
  }
}

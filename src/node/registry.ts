import { isDeepStrictEqual } from "node:util";
import { sortedEntries } from "../model/json.ts";
import { apiVersionOf } from "../model/kinds.ts";
import { annotationOf, entry, withAnnotations, withMetadata } from "../model/metadata.ts";
import { annotation } from "../model/names.ts";
import type { CsiNode, Labels, Node } from "../model/objects.ts";
import { listed } from "../model/text.ts";
import type { CsiNodeService, NodeInfo } from "../csi/node.ts";
import { pluginStatuses } from "../model/release/plugins.ts";
import type { Release } from "../model/release/release.ts";
import type { Store } from "../engine/store/store.ts";
import type { DriverEntry } from "../rules/nodes.ts";
import { VolumeError } from "./errors.ts";
import { KeyedMutex } from "../csi/keyed-mutex.ts";

const NODE_IDS = "csi.volume.kubernetes.io/nodeid";
const MAX_INT32 = 2 ** 31 - 1;

function entryFor(name: string, { nodeId, maxVolumes, topology }: NodeInfo): DriverEntry {
  const topologyKeys = Object.keys(topology).sort();
  return {
    name,
    nodeID: nodeId,
    ...(topologyKeys.length > 0 && { topologyKeys }),
    ...(maxVolumes > 0 && { allocatable: { count: Math.min(maxVolumes, MAX_INT32) } }),
  };
}

function withTopology(node: Node, driver: string, topology: Labels): Node {
  const { labels } = node.metadata;
  for (const [key, value] of Object.entries(topology)) {
    const current = entry(labels, key) ?? value;
    if (current === value) continue;
    throw new VolumeError(
      `driver ${driver} puts this node at ${key}=${value}, but the node has the label ${key}=${current}`,
    );
  }
  const merged = { ...labels, ...topology };
  return isDeepStrictEqual(merged, labels ?? {}) ? node : withMetadata(node, { labels: merged });
}

function withNodeId(node: Node, driver: string, nodeId: string | undefined): Node {
  const current = JSON.parse(annotationOf(node, NODE_IDS) ?? "{}") as Labels;
  const ids = sortedEntries({ ...current, [driver]: nodeId }).filter(([, id]) => id !== undefined);
  const text = ids.length > 0 ? JSON.stringify(Object.fromEntries(ids)) : undefined;
  return withAnnotations(node, { [NODE_IDS]: text });
}

/** The CSI drivers of one node, and what the cluster is told of them. */
export class DriverRegistry {
  readonly #store: Store;
  readonly #release: Release;
  readonly #currentNode: () => Node;
  readonly #services = new Map<string, CsiNodeService>();
  readonly #registering = new Set<string>();
  #isInitialized = false;
  /** Registrations overlap, but their writes to the Node and CSINode run one at a time. */
  readonly #writes = new KeyedMutex();

  constructor(store: Store, release: Release, currentNode: () => Node) {
    this.#store = store;
    this.#release = release;
    this.#currentNode = currentNode;
  }

  /** Why the node should not report Ready yet. */
  readinessError(): string | undefined {
    if (this.#registering.size > 0) {
      return `CSI drivers are registering: ${listed([...this.#registering])}`;
    }
    return this.#isInitialized ? undefined : "CSINode is not yet initialized";
  }

  service(driver: string): CsiNodeService {
    const service = this.#services.get(driver);
    if (!service) throw new VolumeError(`CSI driver ${driver} is not registered on this node`);
    return service;
  }

  /** Makes the CSINode, with the plugins that this node has migrated. `register` does so too. */
  initialize(): Promise<void> {
    return this.#exclusively(() => this.#writeCsiNode((entries) => entries));
  }

  async register(driver: string, service: CsiNodeService): Promise<void> {
    this.#registering.add(driver);
    try {
      const info = await service.info();
      if (!info.nodeId) throw new VolumeError(`driver ${driver} gave no node id`);
      await this.#exclusively(async () => {
        const node = withTopology(this.#currentNode(), driver, info.topology);
        await this.#store.update(withNodeId(node, driver, info.nodeId));
        await this.#writeCsiNode((entries) => {
          const at = entries.findIndex(({ name }) => name === driver);
          return entries.toSpliced(at < 0 ? entries.length : at, 1, entryFor(driver, info));
        });
      });
      this.#services.set(driver, service);
    } finally {
      this.#registering.delete(driver);
    }
  }

  /** The topology labels stay, because other drivers and volumes may depend on them. */
  unregister(driver: string): Promise<void> {
    this.#services.delete(driver);
    return this.#exclusively(async () => {
      await this.#writeCsiNode((entries) => entries.filter(({ name }) => name !== driver));
      await this.#store.update(withNodeId(this.#currentNode(), driver, undefined));
    });
  }

  #exclusively(write: () => Promise<void>): Promise<void> {
    return this.#writes.run("node", undefined, write);
  }

  async #writeCsiNode(change: (entries: DriverEntry[]) => DriverEntry[]): Promise<void> {
    const { name, uid = "" } = this.#currentNode().metadata;
    const stored = this.#store.get("CSINode", name);
    const migrated = pluginStatuses(this.#release)
      .filter((plugin) => plugin.servedBy === "csi")
      .map((plugin) => plugin.name);
    const wanted = withAnnotations<CsiNode>(
      {
        apiVersion: apiVersionOf("CSINode"),
        kind: "CSINode",
        ...stored,
        metadata: {
          ...stored?.metadata,
          name,
          ownerReferences: [{ apiVersion: "v1", kind: "Node", name, uid }],
        },
        spec: { drivers: change(stored?.spec.drivers ?? []) },
      },
      { [annotation.migratedPlugins]: migrated.sort().join(",") || undefined },
    );
    if (!stored) await this.#store.create(wanted);
    else if (!isDeepStrictEqual(wanted, stored)) await this.#store.update(wanted);
    this.#isInitialized = true;
  }
}

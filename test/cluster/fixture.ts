import { setTimeout as sleep } from "node:timers/promises";
import type { ApiRequest, Transport } from "../../src/io/api/connection.ts";
import { ignoreStatus } from "../../src/io/api/errors.ts";
import { Reader } from "../../src/io/api/reader.ts";
import { pathOf, resourceOf } from "../../src/io/api/resources.ts";
import { journals } from "../../src/commands/migrate/journal.ts";
import { migrate } from "../../src/commands/migrate/migrate.ts";
import type { Verb } from "../../src/commands/journalled/session.ts";
import type { MigrateOptions } from "../../src/commands/migrate/session.ts";
import { claim, csiNode, node, pod, volume } from "../../src/testing/builders.ts";

export const DRIVER = "ebs.csi.aws.com";
export const JOURNALS = "stowage-migrate";
const ZONE = "eu-west-1a";

/** Creates and changes objects as a user would: with no preconditions. */
export class Admin {
  readonly transport: Transport;

  constructor(transport: Transport) {
    this.transport = transport;
  }

  async #send(
    method: ApiRequest["method"],
    { kind, metadata }: any,
    body?: object,
    suffix = "",
  ): Promise<any> {
    const path = pathOf(
      resourceOf(kind),
      method === "POST" ? { namespace: metadata.namespace } : metadata,
    );
    return (await this.transport.send({ method, path: path + suffix, body })).body;
  }

  get = (object: object) => ignoreStatus([404], this.#send("GET", object));
  create = (object: object) => this.#send("POST", object, object);
  patch = (object: object, patch: object, suffix?: string) =>
    this.#send("PATCH", object, patch, suffix);
  delete = (object: object) =>
    ignoreStatus([404], this.#send("DELETE", object, { gracePeriodSeconds: 0 }));

  async addNode(): Promise<void> {
    const topologyKey = `topology.${DRIVER}/zone`;
    await this.create(
      node("n1", {
        zone: ZONE,
        labels: { [topologyKey]: ZONE, "topology.kubernetes.io/region": "eu-west-1" },
      }),
    );
    await this.create(csiNode("n1", { drivers: [DRIVER], topologyKeys: [topologyKey] }));
  }

  addNamespace = (name: string) =>
    ignoreStatus([409], this.create({ apiVersion: "v1", kind: "Namespace", metadata: { name } }));
}

export async function eventually<T>(check: () => Promise<T | false | undefined>): Promise<T> {
  for (let tries = 0; tries < 600; tries++) {
    const found = await check();
    if (found) return found;
    await sleep(Math.min(10 * 2 ** tries, 200));
  }
  throw new Error(`never came true: ${check.toString()}`);
}

/** Runs a command in this process, and gives its report's entries. */
export async function migrateOn(
  transport: Transport,
  command: Verb,
  options: Partial<MigrateOptions> = {},
  signal = new AbortController().signal,
) {
  const progress = { show() {}, log() {}, stop() {} };
  const all = { names: [], journalNamespace: JOURNALS, timeout: 60_000, ...options };
  return (await migrate(command, transport, all, { progress, confirm: async () => signal }))
    .volumes;
}

export interface FixtureOptions {
  readonly namespace?: string;
  readonly claimName?: string;
  readonly volume?: Parameters<typeof volume>[1];
  readonly claim?: Parameters<typeof claim>[1];
}

let disks = 0;

/** A provisioned EBS volume whose policy is Delete, bound to a claim in a namespace of its own. */
export class VolumeFixture {
  readonly name: string;
  readonly disk = `vol-${(++disks).toString(16).padStart(17, "0")}`;
  readonly admin: Admin;
  readonly manifest: any;
  readonly claimManifest: any;
  readonly pod: object;
  original: any;
  claimUid = "";

  constructor(
    admin: Admin,
    name: string,
    { namespace = name, claimName = "data", ...options }: FixtureOptions = {},
  ) {
    this.admin = admin;
    this.name = name;
    this.manifest = volume(name, {
      policy: "Delete",
      className: "gp2",
      on: { "topology.kubernetes.io/zone": ZONE },
      source: { awsElasticBlockStore: { volumeID: `aws://${ZONE}/${this.disk}`, fsType: "ext4" } },
      annotations: { "pv.kubernetes.io/provisioned-by": "kubernetes.io/aws-ebs" },
      spec: { claimRef: { namespace, name: claimName } },
      ...options.volume,
    });
    this.claimManifest = claim(claimName, {
      namespace,
      size: "10Gi",
      className: "gp2",
      spec: { volumeName: name },
      ...options.claim,
    });
    this.pod = pod("app", { namespace, claims: [claimName] });
  }

  async create(): Promise<this> {
    await this.admin.addNamespace(this.claimManifest.metadata.namespace);
    await this.admin.create(this.manifest);
    this.claimUid = (await this.admin.create(this.claimManifest)).metadata.uid;
    await this.bound();
    this.original = await this.volume();
    return this;
  }

  volume = () => this.admin.get(this.manifest);
  claim = () => this.admin.get(this.claimManifest);
  journal = () => journals.read(new Reader(this.admin.transport), JOURNALS, this.name);

  /** Waits for the binder. After a conflict that would wait for its resync, so the claim is touched. */
  async bound(): Promise<void> {
    let tries = 0;
    await eventually(async () => {
      if (++tries % 5 === 0)
        await this.admin.patch(this.claimManifest, {
          metadata: { labels: { check: `${Date.now()}` } },
        });
      return (
        (await this.claim()).status?.phase === "Bound" &&
        (await this.volume()).status?.phase === "Bound"
      );
    });
  }

  async run(
    command: Verb,
    options: Partial<MigrateOptions> = {},
    transport = this.admin.transport,
  ) {
    const [entry] = await migrateOn(transport, command, { names: [this.name], ...options });
    return { ...entry!, codes: entry!.blockers.map(({ code }) => code) };
  }

  /** As a GitOps tool would: create it if it is missing, else patch it, which may be refused. */
  async reapply(): Promise<void> {
    const patched = await ignoreStatus(
      [404],
      ignoreStatus([422], this.admin.patch(this.manifest, this.manifest)).then(() => true),
    );
    if (!patched) await this.admin.create(this.manifest);
  }
}

import { expect } from "vitest";
import { move } from "../../src/commands/move/move.ts";
import { parseRequest, parseTarget, type RequestFlags } from "../../src/commands/move/request.ts";
import type { Verb } from "../../src/commands/journalled/session.ts";
import type { ApiRequest, Transport } from "../../src/io/api/connection.ts";
import {
  claim,
  csiNode,
  deployment,
  node,
  statefulSet,
  storageClass,
} from "../../src/testing/builders.ts";
import { SimulatedApi } from "./simulated.ts";

export const DRIVER = "disk.csi.example.com";

export interface MoveFlags extends RequestFlags {
  readonly stopWorkloads?: boolean;
  readonly reconcilersPaused?: boolean;
  readonly timeout?: number;
  readonly image?: string;
  /** Runs while the command asks whether to go on. */
  readonly onConfirm?: () => Promise<void>;
}

/** Runs a command in this process, and gives its first entry with the blockers' codes. */
export async function moveOn(
  transport: Transport,
  verb: Verb,
  words: string,
  flags: MoveFlags = {},
) {
  const options = {
    journalNamespace: "stowage-move",
    timeout: 20_000,
    image: "debian:local",
    stopWorkloads: true,
    ...flags,
    targets: words
      .split(" ")
      .filter(Boolean)
      .map((word) => parseTarget(word, "default")),
    request: parseRequest(flags),
  };
  const progress: string[] = [];
  const show = (text: string) => void progress.push(text);
  const report = await move(verb, transport, options, {
    progress: { show, log: show, stop() {} },
    confirm: async () => {
      await flags.onConfirm?.();
      return new AbortController().signal;
    },
  });
  const codes = report.moves.flatMap(({ blockers }) => blockers.map(({ code }) => code));
  return { ...report.moves[0], codes, report, progress };
}

export function isWrite({ method, path, query }: ApiRequest): boolean {
  return method !== "GET" && !query?.dryRun && !path.includes("selfsubject");
}

/** Runs a command, and calls `act` after its write number `at`, from 1. `killed` ends it there. */
export function withFault(
  transport: Transport,
  at: number,
  act: () => Promise<unknown>,
  run: (transport: Transport) => ReturnType<typeof moveOn>,
) {
  let writes = 0;
  let isDead = false;
  return new Promise<Awaited<ReturnType<typeof moveOn>> | "killed" | "not reached">(
    (resolve, reject) => {
      const never = new Promise<never>(() => {});
      const send = async (request: ApiRequest) => {
        if (isDead) return never;
        const reply = await transport.send(request);
        if (isWrite(request) && ++writes === at && (await act()) === "killed") {
          isDead = true;
          resolve("killed");
        }
        return isDead ? never : reply;
      };
      run({ send }).then((result) => resolve(writes < at ? "not reached" : result), reject);
    },
  );
}

export const web = (options = {}) => [
  claim("data", {
    className: "small",
    labels: { app: "web" },
    annotations: { note: "kept" },
    ...options,
  }),
  deployment("web", { claims: ["data"], workload: { strategy: { type: "Recreate" } } }),
];

export const db = (options = {}) =>
  statefulSet("db", {
    replicas: 2,
    templates: [claim("data", { className: "small" })],
    workload: {
      persistentVolumeClaimRetentionPolicy: { whenDeleted: "Delete", whenScaled: "Retain" },
    },
    ...options,
  });

/**
 * A cluster whose volumes hold data, and whose copy pods copy it. It notes each instant at which the
 * last copy of any data is Released under Delete, or is free for any claim.
 */
export class MoveWorld extends SimulatedApi {
  /** By volume. Each holds the name of the claim that it was first bound to. */
  readonly data = new Map<string, string>();
  readonly dangers: string[] = [];
  /** How a copy pod ends. Undefined leaves it running. */
  verdict = (_pod: any): string | undefined => "verified";

  static with = (...objects: object[]) => MoveWorld.on("1.34", ...objects);

  static async on(version: string, ...objects: object[]): Promise<MoveWorld> {
    const world = new MoveWorld(version);
    await world.cluster.apply(
      node("n1", { zone: "a" }),
      csiNode("n1", { drivers: [DRIVER] }),
      storageClass("small", { expands: true }),
      storageClass("fixed"),
      storageClass("fast", { waits: true }),
      ...(objects as any[]),
    );
    world.begin();
    return world;
  }

  /** Writes to every bound volume. */
  begin(): void {
    for (const { metadata, spec } of this.all("persistentvolumeclaims"))
      this.data.set(spec.volumeName, metadata.name);
    this.store.watch(({ kind }) => kind === "PersistentVolume" && this.#check());
    this.afterSettling = () => this.#runCopies();
  }

  run = (verb: Verb, words: string, flags?: MoveFlags, transport: Transport = this) =>
    moveOn(transport, verb, words, flags);

  claim = (id: string) =>
    this.get("persistentvolumeclaims", id.includes("/") ? id : `default/${id}`);
  volumeOf = (id: string) => this.get("persistentvolumes", this.claim(id).spec.volumeName);

  /** What a pod would read in each Bound claim. */
  contents(): Record<string, string | undefined> {
    const bound = this.all("persistentvolumeclaims").map(({ metadata, spec, status }) => [
      metadata.name,
      status.phase === "Bound" && !metadata.deletionTimestamp
        ? this.data.get(spec.volumeName)
        : status.phase,
    ]);
    return Object.fromEntries(bound);
  }

  running = () => this.all("pods").filter(({ status }) => status.phase === "Running").length;

  /** No journal, temporary object or mark is left. */
  expectTidy(): void {
    const plurals = [
      "persistentvolumes",
      "persistentvolumeclaims",
      "pods",
      "deployments",
      "statefulsets",
      "configmaps",
    ];
    const text = JSON.stringify(
      plurals.flatMap((plural) => this.all(plural)).map(({ metadata }) => metadata),
    );
    expect(text.match(/stowage\.dev\/(move|reclaim)[\w-]*/g)).toBeNull();
  }

  #check(): void {
    for (const content of new Set(this.data.values())) {
      const holders = this.all("persistentvolumes").filter(
        ({ metadata }) => this.data.get(metadata.name) === content,
      );
      for (const { metadata, spec } of holders)
        if (!spec.claimRef) this.dangers.push(`${metadata.name} is free`);
      const isDoomed = ({ spec, status }) =>
        status.phase === "Released" && spec.persistentVolumeReclaimPolicy === "Delete";
      if (holders.every(isDoomed)) this.dangers.push(`the last copy of ${content} is deleted`);
    }
  }

  async #runCopies(): Promise<void> {
    for (const pod of this.all("pods")) {
      // Of a relay's two pods, the receiver stands for both.
      const { name } = pod.metadata;
      const sender = this.get(
        "pods",
        `${pod.metadata.namespace}/${name.replace(/-receive$/, "-send")}`,
      );
      const pods = [...new Set([sender, pod])];
      const isDue =
        /-(copy|receive)$/.test(name) && pods.every((each) => each?.status.phase === "Running");
      const message = isDue && this.verdict(pod);
      if (!message) continue;
      const [source, target] = pods
        .flatMap(({ spec }) => spec.volumes)
        .map(
          (each) =>
            this.claim(`${pod.metadata.namespace}/${each.persistentVolumeClaim.claimName}`).spec
              .volumeName,
        );
      if (message === "verified") this.data.set(target, this.data.get(source));
      const containerStatuses = [{ name: "copy", state: { terminated: { message } } }];
      await this.store.updateStatus({
        ...pod,
        status: { phase: message === "verified" ? "Succeeded" : "Failed", containerStatuses },
      });
    }
  }
}

import { randomBytes } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { basename, join } from "node:path";
import type { VolumeCapability } from "../../csi/csi.ts";
import type { NodePublishRequest, NodeStatsRequest } from "../../csi/node.ts";
import { asMountError } from "../../io/mount/paths.ts";
import {
  CONTENT_BYTES,
  dataFile,
  readAt,
  leftoverAtStaging,
  leftoverAtTarget,
  type ContentPath,
  writeContent,
} from "./content.ts";
import { SpecViolation, type DriverCall, type CallSide, type TestCase } from "./test-case.ts";
import { testedCapability, type TestVolume } from "./volume.ts";

/** The pair of calls that put a volume at a path and take it away. */
export interface NodePath extends ContentPath {
  make(fields?: Partial<NodePublishRequest>, difference?: string): DriverCall<void>;
  readonly undo: DriverCall<void>;
  /** Throws if the undo left something behind. */
  requireClear(): Promise<void>;
}

interface NodeCalls {
  readonly methods: Readonly<Record<CallSide, string>>;
  make(fields: Partial<NodePublishRequest>): Promise<void>;
  undo(): Promise<void>;
  leftover(path: string): Promise<string | undefined>;
}

/** A volume on the node: the Node calls on it, in the kubelet's order, and its data. */
export class NodeVolume {
  readonly volume: TestVolume;
  readonly capability: VolumeCapability;
  readonly staging: NodePath;
  readonly target: NodePath;
  readonly stages: boolean;
  /** What the volume should hold. */
  content: Buffer | undefined;
  readonly #test: TestCase;
  readonly #folder: string;

  constructor(volume: TestVolume, content?: Buffer) {
    const { driver, suite } = volume.test;
    this.volume = volume;
    this.content = content;
    this.capability = testedCapability(driver, driver.nodeFacts?.capabilities ?? new Set());
    this.stages = driver.nodeOffers("STAGE_UNSTAGE_VOLUME");
    this.#test = volume.test;
    this.#folder = join(suite.folder, volume.name);
    const stagingPath = join(this.#folder, "staging");
    const secrets = driver.settings.secrets["node-stage"];
    this.staging = this.#nodePath(stagingPath, {
      methods: { make: "NodeStageVolume", undo: "NodeUnstageVolume" },
      make: (fields) =>
        driver.node.stage({ ...this.#requestFields(), stagingPath, secrets, ...fields }),
      undo: () => driver.node.unstage({ volumeId: volume.id, stagingPath }),
      leftover: leftoverAtStaging,
    });
    this.target = this.targetAt("target");
  }

  targetAt(name: string): NodePath {
    const { node, settings } = this.#test.driver;
    const targetPath = join(this.#folder, name);
    const secrets = settings.secrets["node-publish"];
    const stagingPath = this.stages || !this.capability.mount ? this.staging.path : undefined;
    const request = { targetPath, stagingPath, secrets, readOnly: false };
    return this.#nodePath(targetPath, {
      methods: { make: "NodePublishVolume", undo: "NodeUnpublishVolume" },
      make: (fields) => node.publish({ ...this.#requestFields(), ...request, ...fields }),
      undo: () => node.unpublish({ volumeId: this.volume.id, targetPath }),
      leftover: leftoverAtTarget,
    });
  }

  /** Names the published volume in a request for its statistics or its expansion. */
  published(): NodeStatsRequest {
    const stagingPath = this.stages ? this.staging.path : undefined;
    return { volumeId: this.volume.id, volumePath: this.target.path, stagingPath };
  }

  async attach(): Promise<void> {
    await mkdir(this.staging.path, { recursive: true, mode: 0o750 });
    if (this.#attaches()) await this.#test.expectOk(this.volume.attach());
  }

  async stage(): Promise<void> {
    if (this.stages) await this.#test.expectOk(this.staging.make());
  }

  async mount(): Promise<void> {
    await this.stage();
    await this.#test.expectOk(this.target.make());
  }

  async undo(nodePath: NodePath): Promise<void> {
    if (nodePath === this.staging && !this.stages) return;
    await this.#test.expectOk(nodePath.undo);
    await nodePath.requireClear();
  }

  async unmount(): Promise<void> {
    await this.undo(this.target);
    await this.undo(this.staging);
  }

  /** Attaches, stages and publishes. A volume that should hold nothing yet is given data. */
  async setUp(): Promise<this> {
    await this.attach();
    await this.mount();
    if (!this.content) await this.#fill();
    return this;
  }

  async tearDown(): Promise<void> {
    await this.unmount();
    if (this.#attaches()) await this.#test.expectOk(this.volume.detach());
  }

  /** `when` is the circumstance, such as "in the clone". */
  async requireContent(when: string, target: ContentPath = this.target): Promise<void> {
    const found = await readAt(dataFile(target), 0, CONTENT_BYTES).catch((error: unknown) => {
      throw new SpecViolation(
        `the data is gone ${when}: ${asMountError("read it", error).message}`,
      );
    });
    if (!this.content?.equals(found)) throw new SpecViolation(`the data differs ${when}`);
  }

  async #fill(): Promise<void> {
    this.content = randomBytes(CONTENT_BYTES);
    await writeContent(this.target, this.content).catch((error: unknown) => {
      const { message } = asMountError("write to the target path", error);
      const hint = "does the driver see --work-dir at the same path, and share its mounts there?";
      throw new SpecViolation(`NodePublishVolume answered OK, but the test ${message}; ${hint}`);
    });
  }

  #attaches(): boolean {
    return this.#test.driver.offers("PUBLISH_UNPUBLISH_VOLUME");
  }

  #requestFields(): Pick<
    NodePublishRequest,
    "volumeId" | "capability" | "context" | "publishContext"
  > {
    const { id: volumeId, creation, publishContext } = this.volume;
    return {
      volumeId,
      capability: this.capability,
      context: creation.made.context,
      publishContext,
    };
  }

  #nodePath(path: string, calls: NodeCalls): NodePath {
    const { make: method, undo: undoMethod } = calls.methods;
    const about = `${this.volume.name} at ${basename(path)}`;
    let isUndone = true;
    const undo = {
      method: undoMethod,
      about,
      async send() {
        await calls.undo();
        isUndone = true;
      },
    };
    const cleanUp = async (): Promise<string | undefined> => {
      if (isUndone && !(await calls.leftover(path))) return undefined;
      const { code } = await this.#test.sendUntilFinal(undo);
      const leftover = await calls.leftover(path);
      return leftover && `${undoMethod} answered ${code}, and ${leftover}`;
    };
    return {
      path,
      isBlock: !this.capability.mount,
      undo,
      make: (fields = {}, difference = "") => ({
        method,
        about: `${about}${difference && `, ${difference}`}`,
        send: () => {
          isUndone = false;
          this.#test.cleanups.set(path, {
            kind: "mount",
            name: path,
            volumeName: this.volume.name,
            cleanUp,
          });
          return calls.make(fields);
        },
      }),
      async requireClear() {
        const leftover = await calls.leftover(path);
        if (leftover) throw new SpecViolation(`${undoMethod} answered OK, but ${leftover}`);
      },
    };
  }
}

import type { Labels } from "../../model/objects.ts";
import { accessModeFor, capabilityFor } from "../../csi/capability.ts";
import type {
  CreatedVolume,
  CreateVolumeRequest,
  DriverSnapshot,
  Expansion,
  VolumeCapability,
} from "../../csi/csi.ts";
import { Creation } from "./creation.ts";
import type { DriverUnderTest } from "./driver.ts";
import { SpecViolation, type CleanupTask, type DriverCall, type TestCase } from "./test-case.ts";

/** What Kubernetes would ask of a service that has these capabilities. */
export function testedCapability(
  { settings }: DriverUnderTest,
  offered: ReadonlySet<string>,
): VolumeCapability {
  return capabilityFor(accessModeFor(settings.accessMode, offered), settings.usage);
}

/** A file system for a raw block volume, and the reverse. */
export function otherAccessType({ accessMode, mount }: VolumeCapability): VolumeCapability {
  return capabilityFor(accessMode, { volumeMode: mount ? "Block" : "Filesystem" });
}

function topologyOf({ controller, nodeFacts }: DriverUnderTest): CreateVolumeRequest["topology"] {
  const segments = nodeFacts?.topology ?? {};
  const isConstrained = controller.info.plugin.has("VOLUME_ACCESSIBILITY_CONSTRAINTS");
  if (!isConstrained || Object.keys(segments).length === 0) return undefined;
  return { requisite: [segments], preferred: [segments] };
}

/** One volume of the test's own, and the Controller calls on it. */
export class TestVolume {
  readonly test: TestCase;
  readonly name: string;
  readonly request: CreateVolumeRequest;
  readonly capability: VolumeCapability;
  readonly creation: Creation<CreatedVolume>;
  publishContext: Labels = {};

  constructor(test: TestCase, fields: Partial<CreateVolumeRequest> = {}) {
    const { driver } = test;
    const { sizeBytes, parameters, secrets } = driver.settings;
    this.test = test;
    this.name = test.suite.newName();
    this.capability = testedCapability(driver, driver.controller.info.controller);
    this.request = {
      name: this.name,
      requiredBytes: sizeBytes,
      capabilities: [this.capability],
      parameters,
      secrets: secrets.provisioner,
      topology: topologyOf(driver),
      ...fields,
    };
    this.creation = new Creation(test, {
      kind: "volume",
      name: this.name,
      again: () => this.create(),
      idOf: ({ volumeId }) => volumeId,
      remove: (volumeId) =>
        driver.controller.deleteVolume({ volumeId, secrets: secrets.provisioner }),
    });
  }

  get id(): string {
    return this.creation.id;
  }

  /** A driver that does not say is taken to have made what was asked. */
  get sizeBytes(): bigint {
    return this.creation.made.capacityBytes || this.request.requiredBytes;
  }

  create(fields: Partial<CreateVolumeRequest> = {}, difference = ""): DriverCall<CreatedVolume> {
    const { controller } = this.test.driver;
    return {
      method: "CreateVolume",
      about: `${this.name}${difference && `, ${difference}`}`,
      send: () => this.creation.track(controller.createVolume({ ...this.request, ...fields })),
      idIn: ({ volumeId }) => volumeId,
    };
  }

  /** Creates the volume, and checks the reply as the provisioner does. */
  async provision(): Promise<this> {
    await this.test.expectOk(this.create());
    this.requireAsAsked();
    return this;
  }

  requireAsAsked(): void {
    const { requiredBytes, source } = this.request;
    if (this.sizeBytes < requiredBytes) {
      throw new SpecViolation(
        `CreateVolume made ${this.sizeBytes} bytes when ${requiredBytes} were required`,
      );
    }
    if (source && !this.creation.made.source) {
      throw new SpecViolation(
        "CreateVolume left content_source out of its reply, so Kubernetes would delete the volume",
      );
    }
  }

  attach(nodeId = this.#ownNode()): DriverCall<Labels> {
    const { controller, settings } = this.test.driver;
    const about = `${this.name} to node ${this.test.driver.redact(nodeId)}`;
    const send = async (): Promise<Labels> => {
      const cleanUp = async (): Promise<string | undefined> => {
        const { code } = await this.test.sendUntilFinal(this.detach(nodeId));
        const isGone = code === "OK" || code === "NOT_FOUND";
        return isGone ? undefined : `ControllerUnpublishVolume answered ${code}`;
      };
      const cleanup: CleanupTask = {
        kind: "attachment",
        name: about,
        volumeName: this.name,
        cleanUp,
      };
      this.test.cleanups.set(`${this.name} ${nodeId}`, cleanup);
      const context = await controller.publish({
        volumeId: this.id,
        nodeId,
        capability: this.capability,
        readOnly: false,
        context: this.creation.made.context,
        secrets: settings.secrets["controller-publish"],
      });
      if (nodeId === this.#ownNode()) this.publishContext = context;
      return context;
    };
    return { method: "ControllerPublishVolume", about, send };
  }

  detach(nodeId = this.#ownNode()): DriverCall<void> {
    const { controller, settings, redact } = this.test.driver;
    const secrets = settings.secrets["controller-publish"];
    return {
      method: "ControllerUnpublishVolume",
      about: `${this.name} from node ${redact(nodeId)}`,
      send: async () => {
        await controller.unpublish({ volumeId: this.id, nodeId, secrets });
        this.test.cleanups.delete(`${this.name} ${nodeId}`);
      },
    };
  }

  expand(requiredBytes: bigint): DriverCall<Expansion> {
    const { controller, settings } = this.test.driver;
    const { id: volumeId, capability } = this;
    const secrets = settings.secrets["controller-expand"];
    return {
      method: "ControllerExpandVolume",
      about: `${this.name} to ${requiredBytes} bytes`,
      send: () => controller.expand({ volumeId, requiredBytes, capability, secrets }),
    };
  }

  #ownNode(): string {
    return this.test.driver.nodeFacts?.nodeId ?? "";
  }
}

/** One snapshot of the test's own. */
export class TestSnapshot {
  readonly create: DriverCall<DriverSnapshot>;
  readonly creation: Creation<DriverSnapshot>;
  readonly #test: TestCase;

  constructor({ test, id: volumeId, name: volumeName }: TestVolume) {
    const { controller, settings } = test.driver;
    const name = test.suite.newName();
    const secrets = settings.secrets.snapshotter;
    const request = { name, volumeId, parameters: settings.snapshotParameters, secrets };
    this.#test = test;
    this.create = {
      method: "CreateSnapshot",
      about: `${name} of ${volumeName}`,
      send: () => this.creation.track(controller.createSnapshot(request)),
      idIn: ({ snapshotId }) => snapshotId,
    };
    this.creation = new Creation(test, {
      kind: "snapshot",
      name,
      again: () => this.create,
      idOf: ({ snapshotId }) => snapshotId,
      remove: (snapshotId) => controller.deleteSnapshot({ snapshotId, secrets }),
    });
  }

  /** Repeats the call until the snapshot can be restored, and resolves to it as a source. */
  async ready(): Promise<{ snapshotId: string }> {
    const { readyToUse } = await this.#test.retryUntil(
      () => this.#test.expectOk(this.create),
      (snapshot) => snapshot.readyToUse,
    );
    if (!readyToUse)
      throw new SpecViolation("the snapshot was not ready to use within --timeout", "SHOULD");
    return { snapshotId: this.creation.id };
  }
}

/**
 * A CSI driver knows nothing of Kubernetes. Its provisioner, a sidecar, turns a claim and a class
 * into a CreateVolume call, and first refuses what it cannot express, such as a selector. The
 * driver may then refuse too. Either way the claim stays Pending, with the reason in an Event.
 *
 * Upstream: prepareProvision in external-provisioner pkg/controller/controller.go
 */
import { knownDriver, refusedModes } from "../../model/drivers.ts";
import { classToCsi, TranslationError } from "../../model/in-tree/index.ts";
import { dataKey } from "../../model/data-objects.ts";
import type { Key } from "../../model/keys.ts";
import { entry } from "../../model/metadata.ts";
import type { SecretUse } from "../../model/names.ts";
import type { Claim, SecretReference, StorageClass } from "../../model/objects.ts";
import { volumeModeOf, volumeNameFor } from "../../model/storage.ts";
import { getKnown, isMissing } from "../../model/view.ts";
import { selectedNodeOf } from "../binding/claim-step.ts";
import type { Context } from "../context.ts";
import { isKnownToBeCsi, isOnNoNode, lacksDriver } from "../nodes.ts";
import {
  dataSourceFailure,
  type DataSourceFailure,
  type SourceReference,
  sourceReferenceOf,
} from "./data-source.ts";
import {
  claimTokens,
  type ParameterFailure,
  parameterFailure,
  secretReference,
  secretTemplateFailure,
} from "./parameters.ts";
import type { Provisioner } from "../binding/provisioner.ts";

/** A claim with the class and the provisioner that are to make its volume. */
export interface ProvisionRequest {
  readonly claim: Claim;
  readonly storageClass: StorageClass;
  readonly provisioner: Provisioner;
}

/** Why a provisioner does not even ask its driver for a volume. */
export type ProvisionFailure =
  | { readonly kind: "selector" | "source-needs-csi" }
  | { readonly kind: "selected-node-gone"; readonly nodeName: string }
  | { readonly kind: "attributes-class"; readonly name: string }
  | {
      readonly kind: "attributes-driver";
      readonly name: string;
      readonly driver: string;
      readonly provisioner: string;
    }
  | ({ readonly kind: "parameters" } & ParameterFailure)
  | (DataSourceFailure & { readonly source: SourceReference });

/** The class as the driver's provisioner sees it. Throws if it cannot be translated. */
export function effectiveClass({ storageClass, provisioner }: ProvisionRequest): StorageClass {
  const plugin = provisioner.kind === "csi" ? provisioner.plugin : undefined;
  return plugin ? classToCsi(plugin, storageClass) : storageClass;
}

function tokensOf({ claim }: ProvisionRequest): ReadonlyMap<string, string> {
  return claimTokens(claim.metadata, volumeNameFor(claim));
}

/** The Secret that the class names for one of the calls about the claim's volume. */
export function secretOf(request: ProvisionRequest, use: SecretUse): SecretReference | undefined {
  return secretReference(effectiveClass(request).parameters, use, tokensOf(request));
}

/** Whether the class's provisioner leaves a claim with a selector to volumes that exist. Most do. */
export function refusesSelector({ provisioner }: StorageClass): boolean {
  return !knownDriver(provisioner)?.ignoresSelector;
}

function classFailure(request: ProvisionRequest): ProvisionFailure | undefined {
  if (request.provisioner.kind !== "csi") return undefined;
  try {
    const { parameters } = effectiveClass(request);
    const failure =
      parameterFailure(parameters) ?? secretTemplateFailure(parameters, tokensOf(request));
    return failure && { kind: "parameters", ...failure };
  } catch (error) {
    if (!(error instanceof TranslationError)) throw error;
    const fix = "keep only allowedTopologies, or only one of the parameters zone and zones";
    return { kind: "parameters", key: "zone", problem: error.message, fix };
  }
}

export function provisionFailure(
  request: ProvisionRequest,
  context: Context,
): ProvisionFailure | undefined {
  const { claim, storageClass, provisioner } = request;
  const { view } = context;
  const nodeName = selectedNodeOf(claim);
  if (nodeName !== undefined && isMissing(view, "Node", nodeName))
    return { kind: "selected-node-gone", nodeName };
  // The provisioner of a class that is not known may support anything.
  const isKnown =
    provisioner.kind === "csi" || getKnown(view, "StorageClass", storageClass.metadata.name);
  if (claim.spec.selector && isKnown && refusesSelector(storageClass)) return { kind: "selector" };
  const name = claim.spec.volumeAttributesClassName;
  if (name && isMissing(view, "VolumeAttributesClass", name))
    return { kind: "attributes-class", name };
  const { driverName } = view.get("VolumeAttributesClass", name ?? "") ?? {};
  if (name && driverName && provisioner.kind === "csi" && driverName !== provisioner.name)
    return { kind: "attributes-driver", name, driver: driverName, provisioner: provisioner.name };
  const invalid = classFailure(request);
  const source = sourceReferenceOf(claim);
  if (invalid || !source) return invalid;
  if (provisioner.kind === "in-tree") return { kind: "source-needs-csi" };
  if (provisioner.kind !== "csi" && isKnown) return undefined;
  const driver = isKnown ? provisioner.name : undefined;
  const failure = dataSourceFailure(claim, source, driver, context);
  return failure && { ...failure, source };
}

/** Why the driver would not create the volume, as far as is known without calling it. */
export type DriverFailure =
  | { readonly kind: "driver-missing"; readonly nodeName?: string }
  | { readonly kind: "modes"; readonly modes: readonly string[] }
  | { readonly kind: "empty-read-only" }
  | { readonly kind: "secret-missing"; readonly secret: Key }
  | { readonly kind: "no-snapshots" };

function isEmptyReadOnly({ claim, storageClass, provisioner }: ProvisionRequest): boolean {
  const rule = knownDriver(provisioner.name)?.readOnlyNeedsSource;
  if (!rule || !claim.spec.accessModes?.includes("ReadOnlyMany") || sourceReferenceOf(claim))
    return false;
  return (
    !rule.exceptType || entry(storageClass.parameters, "type")?.toLowerCase() !== rule.exceptType
  );
}

export function driverFailure(
  request: ProvisionRequest,
  { view, input }: Context,
): DriverFailure | undefined {
  const { claim, storageClass, provisioner } = request;
  const { name, kind } = provisioner;
  const nodeName = selectedNodeOf(claim);
  if (kind === "csi" && isKnownToBeCsi(view, name)) {
    if (isOnNoNode(view, name)) return { kind: "driver-missing" };
    if (nodeName !== undefined && lacksDriver(view, name, nodeName))
      return { kind: "driver-missing", nodeName };
  }
  // Migration narrows the modes of a GCE volume, but those of a claim reach the driver as they are.
  const modes = refusedModes(name, claim.spec.accessModes ?? [], volumeModeOf(claim) === "Block");
  if (modes.length > 0) return { kind: "modes", modes };
  if (isEmptyReadOnly(request)) return { kind: "empty-read-only" };
  const reference =
    kind === "csi" && secretReference(storageClass.parameters, "provisioner", tokensOf(request));
  const secret = reference && dataKey("Secret", reference.namespace, reference.name);
  if (secret && input?.lacks(secret)) return { kind: "secret-missing", secret };
  const isRestore = sourceReferenceOf(claim)?.kind === "VolumeSnapshot";
  return kind === "csi" && isRestore && knownDriver(name)?.snapshots === false
    ? { kind: "no-snapshots" }
    : undefined;
}

import { HIDDEN, isSwitch, namesSecret } from "./harmless.ts";
import { type Fields, isMap, mapsIn } from "../json.ts";
import { type Kind, kindOf, workloadKinds } from "../kinds.ts";
import { annotation } from "../names.ts";
import type { Event, KubeObject } from "../objects.ts";
import { addressWithoutSecrets, withoutSecrets } from "./secrets.ts";
import { shownMountOptions, shownSetting } from "./settings.ts";

/** What remains of a value. It takes any JSON, and leaves nulls, which mean "delete". */
type Filter = (value: unknown) => unknown;

/** Maps an object's fields, or those of each object in a list. Undefined drops the field. */
function eachField(map: (name: string, value: unknown) => unknown): Filter {
  const filter: Filter = (value) => {
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) return value.map(filter);
    const kept: [string, unknown][] = [];
    for (const [name, field] of Object.entries(value)) {
      const mapped = map(name, field);
      if (mapped !== undefined) kept.push([name, mapped]);
    }
    return Object.fromEntries(kept);
  };
  return filter;
}

/** Keeps the fields in `names` whole, and those in `nested` through their own filters. */
function allowList(names: string, nested: Readonly<Record<string, Filter>> = {}): Filter {
  const filters = new Map<string, Filter>(
    names.split(/\s+/).map((name) => [name, (value) => keptField(name, value)]),
  );
  for (const [name, filter] of Object.entries(nested)) filters.set(name, filter);
  return eachField((name, value) => filters.get(name)?.(value));
}

/** Applies `map` to a string or a number. A map or a list does not belong there, and is hidden. */
function scalar(value: unknown, map: (text: string) => string): unknown {
  if (value === null || value === undefined) return value;
  if (typeof value === "object") return HIDDEN;
  const mapped = map(`${value as string}`);
  return mapped === `${value as string}` ? value : mapped;
}

/** Maps the values of a map of strings. */
function eachValue(map: (name: string, value: string) => string | undefined): Filter {
  const filter = eachField((name, value) =>
    typeof value === "string" ? map(name, value) : scalar(value, (each) => map(name, each) ?? ""),
  );
  return (value) => (typeof value === "string" || Array.isArray(value) ? HIDDEN : filter(value));
}

const text: Filter = (value) => scalar(value, withoutSecrets);
const settings = eachValue(shownSetting);

const mountOptions: Filter = (value) =>
  Array.isArray(value)
    ? value.map((each, i) =>
        scalar(each, (entry) => shownMountOptions(entry, String(value[i - 1]))),
      )
    : scalar(value, shownMountOptions);

/** Kubernetes' storage and workload controllers, and the deployers. */
const knownDomain =
  /^(?:(?:pv|volumes?|storageclass|storage|snapshot\.storage|csi|deployment|kubectl|node|cluster-autoscaler)(?:\.alpha|\.beta)?\.kubernetes\.io|argocd\.argoproj\.io|[a-z.]+\.fluxcd\.io|(?:meta\.)?helm\.sh|stowage\.dev)\//;
const wordList = /^(?:[\w.:/=+-]|, ?| (?=,|$)){0,1024}$/;
const spellsSecret = /^(?:pass|secret|token|key)\w*:[^/]*$/i;
const word = /^[\w.,:/-]{0,63}$/;

/** Tools copy specs into annotations as JSON, YAML, base64 or commands. None of those is a word. */
const annotations = eachValue((name, value) => {
  if (name === annotation.lastApplied) return lastApplied(value);
  if (name === annotation.betaMountOptions) return shownMountOptions(value);
  if (namesSecret(name) && !isSwitch(value)) return HIDDEN;
  if (knownDomain.test(name))
    return wordList.test(value) && !spellsSecret.test(value)
      ? addressWithoutSecrets(value)
      : HIDDEN;
  const isWord = word.test(value) || value.startsWith(HIDDEN);
  return isWord && name !== "kubernetes.io/change-cause" ? shownSetting(name, value) : HIDDEN;
});

function lastApplied(json: string): string | undefined {
  try {
    return JSON.stringify(redact(JSON.parse(json)));
  } catch {
    return undefined;
  }
}

const managerEntry = allowList("manager operation apiVersion subresource", {
  fieldsV1: fieldNames,
});

/** The members of a set, `v:…`, are values. */
function fieldNames(fields: unknown): unknown {
  if (!isMap(fields)) return undefined;
  const names = Object.keys(fields).filter((name) => /^(?:f:|k:|\.$)/.test(name));
  return Object.fromEntries(names.map((name) => [name, fieldNames(fields[name])]));
}

/** Kept only where Helm applies on the server, and so is refused the fields of other managers. */
const managedFields: Filter = (value) => {
  const entries = mapsIn(value);
  const isHelms = (each: Fields): boolean => each.manager === "helm" && each.operation === "Apply";
  if (!entries.some(isHelms)) return undefined;
  return entries
    .filter((each) => each.subresource !== "status")
    .map((each) => managerEntry(isHelms(each) ? { ...each, fieldsV1: undefined } : each));
};

/** Fields that can hold a secret, wherever they are found in a part that is otherwise kept whole. */
const sensitive: ReadonlyMap<string, Filter> = new Map([
  ["annotations", annotations],
  ["attachmentMetadata", settings],
  ["options", settings],
  ["parameters", settings],
  ["volumeAttributes", settings],
  ["message", text],
  ["mountOptions", mountOptions],
  ["repository", (value) => scalar(value, () => HIDDEN)],
  ["managedFields", managedFields],
]);

/** No field of Kubernetes' own that a plan reads is named so. */
const credentialField = /(?:password|passphrase|secret|token|credentials?|CredentialSpec)$/i;
/** Selectors must go on matching them. */
const labelMaps: ReadonlySet<string> = new Set(["labels", "matchLabels", "nodeSelector"]);

function keptField(name: string, value: unknown): unknown {
  const filter = sensitive.get(name);
  if (filter) return filter(value);
  if (Array.isArray(value)) return value.map((item) => keptField(name, item));
  if (typeof value !== "string") return labelMaps.has(name) ? value : whole(value);
  return credentialField.test(name) ? HIDDEN : addressWithoutSecrets(value);
}

const whole: Filter = eachField(keptField);

const metadata = allowList(
  `name generateName namespace uid resourceVersion generation creationTimestamp deletionTimestamp
   deletionGracePeriodSeconds labels ownerReferences finalizers annotations managedFields`,
);

const container = allowList(
  "name image volumeMounts volumeDevices securityContext resources restartPolicy",
);

const podSpec = allowList(
  `volumes nodeName nodeSelector affinity tolerations topologySpreadConstraints schedulerName
   schedulingGates priorityClassName runtimeClassName securityContext hostUsers os restartPolicy
   terminationGracePeriodSeconds`,
  { containers: container, initContainers: container, ephemeralContainers: container },
);

/** Whether the kubelet or the runtime says that a mount has kept a container from starting. */
export function isContainerMountError(state: { reason?: unknown; message?: unknown }): boolean {
  return (
    /^(CreateContainer(Config)?Error|RunContainerError|StartError|ContainerCannotRun)$/.test(
      String(state.reason),
    ) &&
    /for volumeMount|to mount into container|error mounting|mount `/.test(String(state.message))
  );
}

/** Any other message may be the container's own output. */
function containerState(names: string): Filter {
  const [bare, withMessage] = [allowList(names), allowList(names, { message: text })];
  return (value) => (isContainerMountError(value ?? {}) ? withMessage : bare)(value);
}

const containerStatus = allowList("name ready started restartCount", {
  state: allowList("running", {
    waiting: containerState("reason"),
    terminated: containerState("reason exitCode"),
  }),
  lastState: allowList("", { terminated: containerState("reason exitCode") }),
});

const workloadSpec: Filter = allowList(
  `replicas selector strategy updateStrategy paused minReadySeconds revisionHistoryLimit
   progressDeadlineSeconds serviceName podManagementPolicy ordinals volumeClaimTemplates
   persistentVolumeClaimRetentionPolicy parallelism completions completionMode manualSelector
   suspend backoffLimit ttlSecondsAfterFinished schedule concurrencyPolicy`,
  {
    template: allowList("", { metadata, spec: podSpec }),
    jobTemplate: allowList("", { metadata, spec: (spec) => workloadSpec(spec) }),
  },
);

function object(names: string, nested: Readonly<Record<string, Filter>> = {}): Filter {
  return allowList(`apiVersion kind ${names}`, { metadata, ...nested });
}

const storageReason =
  /volume|mount|attach|provision|bind|bound|claim|resiz|expan|snapshot|recycl|schedul|scale.?up|FirstConsumer|^FailedCreate$/i;

/** Whether an event concerns storage. The others quote probes' output and hooks' commands. */
export function isStorageEvent({ reason }: Pick<Event, "reason">): boolean {
  return storageReason.test(reason ?? "");
}

const eventFields = object(
  `involvedObject reason type count firstTimestamp lastTimestamp eventTime series source
   reportingComponent`,
  { message: text },
);

const event: Filter = (value) => {
  const kept = eventFields(value) as Fields;
  return kept.message === undefined || isStorageEvent(kept) ? kept : { ...kept, message: HIDDEN };
};

const workload = object("status", { spec: workloadSpec });

/** The kinds that are not listed describe storage, and are kept whole. */
const filters: Readonly<Partial<Record<Kind, Filter>>> = {
  Pod: object("", {
    spec: podSpec,
    status: allowList("phase conditions reason startTime nominatedNodeName", {
      message: text,
      containerStatuses: containerStatus,
      initContainerStatuses: containerStatus,
    }),
  }),
  Node: object("", {
    spec: allowList("taints unschedulable providerID"),
    status: allowList("conditions allocatable volumesInUse volumesAttached", {
      nodeInfo: allowList("kubeletVersion operatingSystem"),
    }),
  }),
  Event: event,
  ...Object.fromEntries(workloadKinds.map((kind) => [kind, workload])),
  Other: object(""),
};

/**
 * What `plan` needs of an object and no more. Pods, workloads, nodes and events keep an allow-list
 * of fields; other kinds keep only their metadata, unless they describe storage. Parameters,
 * attributes, mount options and annotations keep their names, and their values only where those are
 * known to be harmless. The last-applied annotation stays, redacted in the same way.
 *
 * A manifest therefore differs from its redacted copy though nothing changed: it has environments
 * that the copy lacks, and a password where the copy has `HIDDEN`, perhaps in an immutable field.
 * Against a dump or a live cluster, redact the applied and the previous manifests too before they
 * are merged or compared. That is safe, as `redact` is idempotent, accepts undecoded objects and
 * keeps their nulls. Look for unknown fields first, because it drops them. A change to a hidden
 * value alone is seen only if it has a checksum.
 */
export function redact(object: KubeObject): KubeObject {
  return (filters[kindOf(object)] ?? whole)(object) as KubeObject;
}

/** An object of a dump as `redact` would have written it, since earlier releases hid fewer values. */
export function withValuesHidden<T extends KubeObject>(object: T): T {
  return whole(object) as T;
}

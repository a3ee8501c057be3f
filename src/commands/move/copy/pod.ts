import { label } from "../../../model/names.ts";
import type { Container, Labels, Pod, PodSpec, ResourceQuota } from "../../../model/objects.ts";
import { bytesOf } from "../../../model/quantity.ts";
import { sizeIn } from "../../../model/storage.ts";
import { requiredTermsOf } from "../../../rules/scheduling/placement.ts";
import { copyId, shrinks, temporaryLabels, temporaryName } from "../claims.ts";
import type { ClaimMove, Copy, Draft } from "../journal.ts";
import { commandFor, copyScript } from "./script.ts";

export const CONTAINER = "copy";

/** `send` has only the old volume, and `receive` only the new one. */
export type PodRole = "copy" | "send" | "receive";

/** To read every file, and to set any owner, mode, device or file capability. Pod Security's baseline allows them. */
const capabilities = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "MKNOD", "SETFCAP"];

const amounts = {
  requests: { cpu: "100m", memory: "128Mi" },
  limits: { cpu: "1", memory: "512Mi" },
} as const;

/** A quota on a resource refuses pods that do not name it. Otherwise nothing slows the copy. */
function resourcesUnder(quotas: readonly ResourceQuota[]): Container["resources"] {
  const limited = quotas.flatMap(({ spec }) => Object.keys(spec?.hard ?? {}));
  if (!limited.some((name) => /(^|\.)(cpu|memory)$/.test(name))) return undefined;
  return limited.some((name) => /^limits\.(cpu|memory)$/.test(name))
    ? amounts
    : { requests: amounts.requests };
}

interface PodSettings {
  readonly image: string;
  readonly quotas: readonly ResourceQuota[];
  /** The spec of a pod that uses the claim, or of its template. */
  readonly user: PodSpec | undefined;
  /** The label that nodes of the wanted zone have. */
  readonly zone: Labels | undefined;
  /** The data is only on the node where `user` runs. */
  readonly staysOnNode: boolean;
}

/** It runs where the claim's own pod could, and by preference where that did, so that the new volume suits it. */
export function basePodSpec({ image, quotas, user, zone, staysOnNode }: PodSettings): PodSpec {
  const matchFields = [{ key: "metadata.name", operator: "In", values: [user?.nodeName ?? ""] }];
  const nodeSelectorTerms =
    staysOnNode && user?.nodeName ? [{ matchFields }] : user && requiredTermsOf(user);
  const zoneKeys: string[] = zone ? [label.zone, label.betaZone] : [];
  const others = Object.entries(user?.nodeSelector ?? {}).filter(
    ([key]) => !zoneKeys.includes(key),
  );
  return {
    restartPolicy: "Never",
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    imagePullSecrets: user?.imagePullSecrets,
    tolerations: user?.tolerations,
    nodeSelector: { ...Object.fromEntries(others), ...zone },
    affinity: {
      nodeAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms && !zone ? { nodeSelectorTerms: [...nodeSelectorTerms] } : undefined,
        preferredDuringSchedulingIgnoredDuringExecution: user?.nodeName
          ? [{ weight: 100, preference: { matchFields } }]
          : undefined,
      },
    },
    containers: [
      {
        name: CONTAINER,
        image,
        resources: resourcesUnder(quotas),
        securityContext: {
          runAsUser: 0,
          runAsGroup: 0,
          allowPrivilegeEscalation: false,
          readOnlyRootFilesystem: true,
          capabilities: { drop: ["ALL"], add: capabilities },
        },
      },
    ],
  };
}

/** What the script is told of the new volume: a copy pod may have run, or it was made for this move. */
type Flag = "IS_RETRY" | "IS_PROVISIONED";

export function hasFlag({ spec }: Pod, flag: Flag): boolean {
  return spec.containers.some(({ env }) => env?.some(({ name, value }) => name === flag && value));
}

function environmentOf(draft: Draft, move: ClaimMove, copy: Copy): Container["env"] {
  const variables = {
    MOVE_ID: copyId(draft, move),
    // Many volumes are folders that enforce no size.
    MAX_BYTES: shrinks(move) ? `${bytesOf(sizeIn(move.after.spec))}` : "",
    IS_RETRY: copy.hasStarted ? "yes" : "",
    IS_PROVISIONED: copy.isProvisioned ? "yes" : "",
    // The kubelet would take $(NAME) and $$ as its own.
    SCRIPT: copyScript(move.before.spec.volumeMode ?? "Filesystem").replaceAll("$", "$$$$"),
  };
  return Object.entries(variables).map(([name, value]) => ({ name, value }));
}

/** The old volume may be on a node that the workload is leaving, cordoned or tainted. */
const anywhere = {
  nodeSelector: undefined,
  affinity: undefined,
  tolerations: [{ operator: "Exists" }],
};

export function copyPod(draft: Draft, move: ClaimMove, copy: Copy, role: PodRole): Pod {
  const sides = { copy: ["source", "target"], send: ["source"], receive: ["target"] }[role];
  const mounts =
    move.before.spec.volumeMode === "Block"
      ? { volumeDevices: sides.map((name) => ({ name, devicePath: `/${name}` })) }
      : {
          volumeMounts: sides.map((name) => ({
            name,
            mountPath: `/${name}`,
            readOnly: name === "source",
          })),
        };
  const own = {
    command: commandFor(role === "copy" ? role : "wait"),
    env: environmentOf(draft, move, copy),
    ...mounts,
  };
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: {
      namespace: move.before.namespace,
      name: temporaryName(draft, move, role),
      labels: { ...temporaryLabels(draft), "sidecar.istio.io/inject": "false" },
      annotations: { "linkerd.io/inject": "disabled" },
    },
    spec: {
      ...copy.pod,
      ...(role === "send" && anywhere),
      containers: copy.pod.containers.map((container) => ({ ...container, ...own })),
      volumes: sides.map((name) => ({
        name,
        persistentVolumeClaim: {
          claimName: temporaryName(draft, move, name),
          readOnly: name === "source",
        },
      })),
    },
  };
}

/** Whether no copy pod of this claim has touched the new volume yet. */
export function isFirstAndPending(pod: Pod): boolean {
  return !hasFlag(pod, "IS_RETRY") && pod.status?.phase === "Pending";
}

import { bytesOf } from "../../model/quantity.ts";
import { claimSource, type Read, selector } from "./fields.ts";
import {
  defineOperator,
  deleted,
  ignored,
  kept,
  type OperatorContext,
  range,
  refused,
  specOf,
} from "./operator.ts";

const name = "Zalando's Postgres operator";
const source =
  "zalando/postgres-operator@a7aaad0a pkg/cluster/{k8sres,resources,volumes}.go pkg/controller/postgresql.go pkg/util/config/config.go pkg/util/constants/{kubernetes,postgresql}.go manifests/postgresql.crd.yaml";

const limits = {
  min_instances: "integer",
  max_instances: "integer",
  ignore_instance_limits_annotation_key: "text",
} as const;
const settings = {
  enable_persistent_volume_claim_deletion: "flag",
  enable_owner_references: "flag",
  delete_annotation_name_key: "text",
  delete_annotation_date_key: "text",
  storage_resize_mode: "text",
  persistent_volume_claim_retention_policy: { when_deleted: "text", when_scaled: "text" },
} as const;

export const zalandoConfiguration = defineOperator({
  name,
  resource: { group: "acid.zalan.do", kind: "OperatorConfiguration", versions: ["v1"] },
  source,
  fields: { configuration: { ...limits, kubernetes: settings } },
});

export const zalandoConfigMap = defineOperator({
  name,
  resource: { group: "", kind: "ConfigMap", versions: ["v1"], names: /postgres-operator$/ },
  source,
  fields: {
    data: Object.fromEntries(
      Object.keys({ ...limits, ...settings }).map((key) => [key, "text" as const]),
    ),
  },
});

type Configuration = Read<typeof limits & typeof settings>;

/** A ConfigMap writes every value as text, and a map as `a:b,c:d`. */
function fromText(data: Readonly<Record<string, string | undefined>>): Configuration {
  const parse = (key: string, text = ""): unknown => {
    if (key.startsWith("enable_")) return /^(1|t|true)$/i.test(text);
    if (key.endsWith("_instances")) return Number(text);
    if (!key.endsWith("_policy")) return text;
    return Object.fromEntries(text.split(",").map((pair) => pair.trim().split(/\s*:\s*/)));
  };
  return Object.fromEntries(Object.entries(data).map(([key, text]) => [key, parse(key, text)]));
}

/** Undefined unless the input shows exactly one, since nothing says which operator reads which. */
function configurationIn({ all }: Pick<OperatorContext, "all">): Configuration | undefined {
  const found = [
    ...all(zalandoConfiguration).flatMap(({ configuration: each }) =>
      each ? { ...each, ...each.kubernetes } : [],
    ),
    ...all(zalandoConfigMap).flatMap(({ data = {} }) =>
      Object.keys(data).length > 0 ? fromText(data) : [],
    ),
  ];
  return found.length === 1 ? found[0] : undefined;
}

const wholeGi = (size = "0"): bigint => bytesOf(size) / bytesOf("1Gi");

export const zalando = defineOperator({
  name,
  resource: { group: "acid.zalan.do", kind: "postgresql", versions: ["v1"] },
  source,
  fields: {
    spec: {
      numberOfInstances: "count",
      volume: {
        size: "size",
        storageClass: "text",
        subPath: "text",
        isSubPathExpr: "flag",
        selector,
      },
      standby: {},
      additionalVolumes: [{ volumeSource: claimSource }],
    },
  },
  dataFolder: () => ({
    path: "/home/postgres/pgdata",
    container: "postgres",
    // The operator keeps its own PGROOT, whatever `spec.env` says.
    // Source: zalando/spilo@7cb50bd postgres-appliance/scripts/configure_spilo.py
    settings: /\b(PGDATA|data_directory)\b/,
  }),
  claims(resource, context) {
    const { metadata, spec: { volume = {}, numberOfInstances } = {} } = resource;
    // The CRD requires both. With neither, the input shows no spec, and the cluster may have claims.
    if (numberOfInstances !== undefined && !resource.spec?.volume) return [];
    const config = configurationIn(context) ?? {};
    const instancesOf = ({ metadata: { annotations }, spec = {} }: typeof resource): number => {
      const { min_instances: min = -1, max_instances: max = -1 } = config;
      const { numberOfInstances: count = 0, standby } = spec;
      const isExempt = annotations?.[config.ignore_instance_limits_annotation_key ?? ""] === "true";
      if (isExempt || (standby && count === 1)) return count;
      return Math.max(min, max < 0 ? count : Math.min(max, count));
    };
    const { subPath = "", isSubPathExpr } = volume;
    const policy = config.persistent_volume_claim_retention_policy;
    const keys = [config.delete_annotation_name_key, config.delete_annotation_date_key];
    const isProtected =
      !config.enable_owner_references && keys.some((key) => key && !metadata.annotations?.[key]);
    const deletesClaims =
      config.enable_persistent_volume_claim_deletion !== false || policy?.when_deleted === "delete";
    const next = context.next.spec;
    const hasCopy = instancesOf(context.next) > 0;
    return [
      {
        pattern: `pgdata-${metadata.name}-*`,
        ordinals: range(instancesOf(resource)),
        spec: specOf(volume.size, volume.storageClass || undefined, { selector: volume.selector }),
        labels: { application: "spilo", "cluster-name": metadata.name },
        fields: {
          spec: "spec.volume",
          size: "spec.volume.size",
          class: "spec.volume.storageClass",
          count: "spec.numberOfInstances",
        },
        folder: {
          field: "spec.volume.subPath",
          // In a plain subPath `$(NAME)` is only text, so the same words name another folder as an expression.
          path: isSubPathExpr ? subPath.replaceAll("$(", "$(value of ") : subPath,
        },
        onDelete: isProtected
          ? { kind: "kept", isLeftRunning: true }
          : deletesClaims
            ? deleted({
                byOperator: true,
                advice:
                  "Or first set enable_persistent_volume_claim_deletion to false in the operator's configuration, with when_deleted at retain, and restart the operator.",
              })
            : kept,
        onScaleDown:
          policy?.when_scaled === "delete"
            ? deleted({
                advice: "Or first set when_scaled to retain in the operator's configuration.",
                copy: hasCopy ? "The other instances have the same data." : undefined,
              })
            : kept,
        onDrop: refused("spec.volume: Required value"),
        onGrow:
          config.storage_resize_mode === "off"
            ? ignored("Its configuration has storage_resize_mode: off.")
            : wholeGi(volume.size) === wholeGi(next?.volume?.size) && volume !== next?.volume
              ? ignored("It compares sizes in whole Gi, rounded down.")
              : undefined,
        onCannotGrow: config.storage_resize_mode === "ebs" ? undefined : "ignored",
        onShrink: ignored("It never shrinks a claim."),
        onEdit: ignored("It replaces the StatefulSet, but only new claims get the new value."),
      },
    ];
  },
  assumes: (_resource, context) =>
    !configurationIn(context) &&
    `${name} has its default configuration, which deletes a cluster's claims with it (add its OperatorConfiguration or ConfigMap to check)`,
  cannotFollow: (_resource, context) =>
    configurationIn(context)?.storage_resize_mode === "ebs" &&
    "with storage_resize_mode: ebs, the operator grows disks through AWS",
});

import { claimSpec, type Read } from "./fields.ts";
import {
  abandoned,
  type ClaimGroup,
  defineOperator,
  deleted,
  ignored,
  keeping,
  range,
  refused,
  specOf,
} from "./operator.ts";

const VALIDATION = "cnpg.io/validation";
const DENIED = 'admission webhook "vcluster.cnpg.io" denied the request';

const storage = {
  size: "size",
  storageClass: "text",
  resizeInUseVolumes: "flag",
  pvcTemplate: claimSpec,
} as const;

const inClaimName = (tablespace: string): string =>
  tablespace.replace(/^_/, "1").replace(/[$_]/g, "-").toLowerCase();

export const cloudNativePg = defineOperator({
  name: "CloudNativePG",
  resource: { group: "postgresql.cnpg.io", kind: "Cluster", versions: ["v1"] },
  source:
    "cloudnative-pg/cloudnative-pg@a95a534db pkg/reconciler/persistentvolumeclaim/{build,calculator,existing}.go internal/controller/{cluster_scale,replicas}.go internal/webhook/v1/cluster_webhook.go pkg/postgres/{configuration,environment}.go",
  fields: {
    spec: {
      instances: "count",
      maxSyncReplicas: "count",
      storage,
      walStorage: storage,
      tablespaces: [{ name: "text", storage }],
    },
  },
  annotations: [VALIDATION],
  claims({ metadata: { name }, spec = {} }, { next, claims }) {
    const { instances = 1, walStorage, tablespaces = [] } = spec;
    const labelsOf = (role: string) => ({ "cnpg.io/cluster": name, "cnpg.io/pvcRole": role });
    const held = [...claims(`${name}-*`, labelsOf("PG_DATA"))];
    // A scale-down takes the highest serial that is not the primary's.
    const primary = held.filter(
      ([, { metadata }]) => metadata.labels?.["cnpg.io/instanceRole"] === "primary",
    );
    const serials = [...primary, ...held].map(([serial]) => serial);
    const isValidated = next.metadata.annotations?.[VALIDATION] !== "disabled";
    const left = next.spec?.instances ?? 1;
    const group = (
      suffix: string,
      role: string,
      field: string,
      { size, storageClass, pvcTemplate }: Read<typeof storage> = {},
      whenDropped = "Size not configured",
    ): ClaimGroup => ({
      pattern: `${name}-*${suffix}`,
      ordinals: keeping(serials, instances, range(instances, 1)),
      spec: specOf(size, storageClass, pvcTemplate),
      labels: labelsOf(role),
      fields: {
        spec: pvcTemplate ? `${field}.pvcTemplate` : field,
        size: size || !pvcTemplate ? `${field}.size` : undefined,
        class: storageClass || !pvcTemplate ? `${field}.storageClass` : undefined,
        count: "spec.instances",
      },
      onDelete: deleted({
        advice:
          'To stop the cluster and keep its claims, annotate it with cnpg.io/hibernation: "on".',
      }),
      onScaleDown:
        left === 0
          ? refused("spec.instances in body should be greater than or equal to 1")
          : left <= (next.spec?.maxSyncReplicas ?? 0)
            ? refused(`${DENIED}: maxSyncReplicas must be lower than the number of instances`)
            : deleted({ copy: "It is a replica's: the primary has the same data." }),
      onDrop: isValidated ? refused(`${DENIED}: ${whenDropped}`) : abandoned(),
      onGrow:
        next.spec?.storage?.resizeInUseVolumes === false
          ? ignored("With resizeInUseVolumes: false, only new instances get the new size.")
          : undefined,
      onCannotGrow: "stuck",
      onShrink: isValidated
        ? refused(`${DENIED}: can't shrink existing storage`)
        : ignored("It never shrinks a claim."),
      onEdit: ignored(
        "Only the claims of new instances get the new value.",
        "To move the data, apply it, and replace one instance at a time, the primary last, by deleting its claims and pod.",
      ),
    });
    const walDropped = "walStorage cannot be disabled once configured";
    return [
      group("", "PG_DATA", "spec.storage", spec.storage),
      ...(walStorage ? [group("-wal", "PG_WAL", "spec.walStorage", walStorage, walDropped)] : []),
      ...tablespaces.map((each, at) =>
        group(
          `-tbs-${inClaimName(each.name ?? "")}`,
          "PG_TABLESPACE",
          `spec.tablespaces[${at}].storage`,
          each.storage,
          "no tablespace can be deleted once created",
        ),
      ),
    ];
  },
});

import { claimTemplate, podVolumes } from "./fields.ts";
import {
  abandoned,
  defineOperator,
  deleted,
  ignored,
  kept,
  type Operator,
  range,
  recreated,
  specOf,
} from "./operator.ts";

const POLICY = "spec.persistentVolumeClaimRetentionPolicy";

const spec = {
  replicas: "count",
  storage: {
    emptyDir: {},
    ephemeral: {},
    disableMountSubPath: "flag",
    volumeClaimTemplate: claimTemplate,
  },
  volumes: podVolumes,
} as const;
const retention = {
  persistentVolumeClaimRetentionPolicy: { whenDeleted: "text", whenScaled: "text" },
} as const;
const full = { ...spec, ...retention, shards: "count", mode: "text" } as const;

interface Kind {
  readonly kind: string;
  readonly version: string;
  /** Of the StatefulSet's name. */
  readonly prefix: string;
  /** Of the default claim template's name. */
  readonly suffix: string;
  readonly label: string;
  readonly subPath?: string;
  readonly path: string;
  readonly container: string;
  readonly fields: Partial<typeof full>;
}

/** Each kind becomes a StatefulSet a shard, which the operator deletes when it cannot update it. */
function define(row: Kind): Operator<{ spec: typeof full }> {
  return defineOperator({
    name: "the Prometheus operator",
    resource: { group: "monitoring.coreos.com", kind: row.kind, versions: [row.version] },
    source:
      "prometheus-operator/prometheus-operator@6adcebc50 pkg/{prometheus/{server,agent},alertmanager,thanos,k8s}/statefulset.go pkg/prometheus/common.go",
    fields: { spec: row.fields as typeof full },
    dataFolder: () => ({
      path: row.path,
      container: row.container,
      settings: /\b(storage\.(tsdb\.|agent\.)?path|data-dir)\b/,
    }),
    claims({ metadata: { name }, spec: own = {} }, { next }) {
      const { storage, replicas = 1, shards = 1 } = own;
      if (!storage || storage.emptyDir || storage.ephemeral || own.mode === "DaemonSet") return [];
      const template = storage.volumeClaimTemplate ?? {};
      const set = `${row.prefix}-${name}`;
      const deletes = own.persistentVolumeClaimRetentionPolicy?.whenDeleted === "Delete";
      const advice = `Or first set ${POLICY}.whenDeleted to Retain, in a change of its own.`;
      const replaced = deletes
        ? recreated(
            "it deletes the StatefulSet to change its template, and whenDeleted is Delete",
            advice,
          )
        : ignored("It replaces the StatefulSet, which goes on using the old claims.");
      return range(Math.max(shards, 1)).map((shard) => ({
        pattern: `${template.metadata?.name || `${set}-${row.suffix}`}-${set}${shard ? `-shard-${shard}` : ""}-*`,
        ordinals: range(replicas),
        spec: specOf(undefined, undefined, template.spec),
        labels: { [row.label]: name },
        extraLabels: template.metadata?.labels,
        fields: { spec: "spec.storage.volumeClaimTemplate.spec", count: "spec.replicas" },
        folder: {
          field: "spec.storage.disableMountSubPath",
          path: storage.disableMountSubPath ? "" : (row.subPath ?? ""),
        },
        onDelete: deletes ? deleted({ advice }) : kept,
        onScaleDown:
          next.spec?.persistentVolumeClaimRetentionPolicy?.whenScaled === "Delete"
            ? deleted({ advice: `Or set ${POLICY}.whenScaled to Retain.` })
            : kept,
        onDrop: deletes ? deleted({ advice }) : abandoned(),
        onGrow: replaced,
        onShrink: replaced,
        onEdit: replaced,
      }));
    },
  });
}

const server = {
  suffix: "db",
  subPath: "prometheus-db",
  path: "/prometheus",
  container: "prometheus",
  fields: full,
};

export const prometheus = define({
  ...server,
  kind: "Prometheus",
  version: "v1",
  prefix: "prometheus",
  label: "prometheus",
});

export const prometheusAgent = define({
  ...server,
  kind: "PrometheusAgent",
  version: "v1alpha1",
  prefix: "prom-agent",
  label: "operator.prometheus.io/name",
});

export const alertmanager = define({
  kind: "Alertmanager",
  version: "v1",
  prefix: "alertmanager",
  suffix: "db",
  label: "alertmanager",
  subPath: "alertmanager-db",
  path: "/alertmanager",
  container: "alertmanager",
  fields: { ...spec, ...retention },
});

export const thanosRuler = define({
  kind: "ThanosRuler",
  version: "v1",
  prefix: "thanos-ruler",
  suffix: "data",
  label: "thanos-ruler",
  path: "/thanos/data",
  container: "thanos-ruler",
  fields: spec,
});

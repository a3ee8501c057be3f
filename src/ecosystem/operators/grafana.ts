import { claimTemplate, podVolumes } from "./fields.ts";
import { defineOperator, deleted, kept, stuck } from "./operator.ts";

const notUpdated = stuck("The API server refuses its update of the claim, and it goes no further.");

/** The operator makes the claim, but only a volume in `spec.deployment` mounts it. */
export const grafana = defineOperator({
  name: "the Grafana operator",
  resource: { group: "grafana.integreatly.org", kind: "Grafana", versions: ["v1beta1"] },
  source:
    "grafana/grafana-operator@60d3ebd2 controllers/reconcilers/grafana/{pvc,deployment}_reconciler.go controllers/resources/resources.go controllers/config/{grafana_ini,operator_constants}.go",
  fields: {
    spec: {
      external: {},
      persistentVolumeClaim: claimTemplate,
      deployment: { spec: { template: { spec: { volumes: podVolumes } } } },
    },
  },
  dataFolder: () => ({
    path: "/var/lib/grafana",
    container: "grafana",
    volume: "grafana-data",
    // The operator overwrites `paths.data` in `spec.config`.
    // Source: grafana/grafana@0775453 packaging/docker/run.sh, @04256a0 pkg/services/sqlstore/database_config.go
    settings:
      /\b(GF_)?((?<!config\.)paths[._]data|database[._](path|type|url|connection_string))\b/i,
  }),
  claims: ({ metadata, spec: { external, persistentVolumeClaim: claim } = {} }) =>
    claim && !external
      ? [
          {
            pattern: `${metadata.name}-pvc`,
            spec: claim.spec ?? {},
            labels: {},
            extraLabels: claim.metadata?.labels,
            fields: { spec: "spec.persistentVolumeClaim.spec" },
            onDelete: deleted(),
            onDrop: kept,
            onCannotGrow: "stuck",
            onShrink: notUpdated,
            onEdit: notUpdated,
          },
        ]
      : [],
});

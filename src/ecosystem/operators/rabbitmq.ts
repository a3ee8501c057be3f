import { bytesOf } from "../../model/quantity.ts";
import { claimTemplate, podVolumes } from "./fields.ts";
import { defineOperator, deleted, ignored, kept, range, specOf, stuck } from "./operator.ts";

const NEW_CLUSTER = "To change it, make a new cluster, and move the queues there.";
const noShrinking = stuck("It does not shrink or remove persistent storage.", NEW_CLUSTER);
const noTemplateEdit = stuck(
  "The API server refuses its update of the StatefulSet's claim templates.",
  NEW_CLUSTER,
);

const isEphemeral = (size = "10Gi"): boolean => bytesOf(size) === 0n;

export const rabbitMq = defineOperator({
  name: "the RabbitMQ cluster operator",
  resource: { group: "rabbitmq.com", kind: "RabbitmqCluster", versions: ["v1beta1"] },
  source:
    "rabbitmq/cluster-operator@03e0b49c (v2.22.3) internal/resource/statefulset.go internal/scaling/scaling.go internal/controller/reconcile_scale_{down,zero}.go",
  fields: {
    spec: {
      replicas: "count",
      persistence: { storage: "size", storageClassName: "text" },
      override: {
        statefulSet: {
          spec: {
            volumeClaimTemplates: [claimTemplate],
            template: { spec: { volumes: podVolumes } },
          },
        },
      },
    },
  },
  dataFolder: () => ({
    path: "/var/lib/rabbitmq/mnesia",
    container: "rabbitmq",
    volume: "persistence",
    // Source: rabbitmq/rabbitmq-server@5b09e556da deps/rabbit_common/src/rabbit_env.erl
    settings: /(MNESIA_(BASE|DIR)|(QUORUM|STREAM)_DIR|NODENAME)\b/,
  }),
  claims({ metadata: { name }, spec = {} }, { next }) {
    const { storage = "10Gi", storageClassName } = spec.persistence ?? {};
    if (isEphemeral(storage)) return [];
    const overrides = spec.override?.statefulSet?.spec?.volumeClaimTemplates ?? [];
    const count = "spec.replicas";
    const own = {
      pattern: `persistence-${name}-server-*`,
      spec: specOf(storage, storageClassName),
      fields: {
        spec: "spec.persistence",
        size: "spec.persistence.storage",
        class: "spec.persistence.storageClassName",
        count,
      },
      onShrink: noShrinking,
      onEdit: ignored("It never updates the class in its StatefulSet.", NEW_CLUSTER),
    };
    const overridden = overrides.map(({ metadata, spec: claim = {} }, at) => ({
      pattern: `${metadata?.name}-${name}-server-*`,
      spec: claim,
      extraLabels: metadata?.labels,
      fields: { spec: `spec.override.statefulSet.spec.volumeClaimTemplates[${at}].spec`, count },
      onGrow: metadata?.name === "persistence" ? undefined : noTemplateEdit,
      onShrink: noShrinking,
      onEdit: noTemplateEdit,
    }));
    return (overrides.length > 0 ? overridden : [own]).map((each) => ({
      ...each,
      ordinals: range(spec.replicas ?? 1),
      labels: { "app.kubernetes.io/name": name },
      onDelete: deleted({
        advice: "To stop the cluster and keep its claims, set spec.replicas to 0.",
      }),
      onScaleDown:
        next.spec?.replicas === 0
          ? kept
          : stuck("It scales a cluster down only to 0.", NEW_CLUSTER),
      onDrop: isEphemeral(next.spec?.persistence?.storage) ? noShrinking : noTemplateEdit,
      onCannotGrow: "stuck",
    }));
  },
  onChange: (before, next) =>
    isEphemeral(before.spec?.persistence?.storage) && !isEphemeral(next.spec?.persistence?.storage)
      ? {
          ...stuck("It does not change ephemeral storage to persistent storage.", NEW_CLUSTER),
          field: "spec.persistence.storage",
        }
      : undefined,
});

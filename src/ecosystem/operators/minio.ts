import { claimTemplate, podVolumes } from "./fields.ts";
import { abandoned, defineOperator, ignored, kept, range, refused, stuck } from "./operator.ts";

const NEW_POOL = "To change it, add a new pool, and decommission the old one.";

export const minio = defineOperator({
  name: "the MinIO operator",
  resource: { group: "minio.min.io", kind: "Tenant", versions: ["v2"] },
  source:
    "minio/operator@0ee2c254 pkg/resources/statefulsets/minio-statefulset.go pkg/controller/{main-controller,pvc,decomission}.go pkg/apis/minio.min.io/v2/{types,constants,names,helper}.go pkg/configuration/tenant_configuration.go",
  fields: {
    spec: {
      pools: [
        {
          name: "text",
          servers: "count",
          volumesPerServer: "count",
          volumeClaimTemplate: claimTemplate,
        },
      ],
      mountPath: "text",
      subPath: "text",
      additionalVolumes: podVolumes,
      sideCars: { volumeClaimTemplates: [claimTemplate] },
    },
  },
  dataFolder: ({ spec }) => ({
    path: spec?.mountPath || "/export",
    container: "minio",
    // The operator sets it unless `spec.env` does, so the server never reads MINIO_VOLUMES.
    // Source: minio/minio@7aac2a2c5 cmd/server-main.go (serverCmdArgs)
    settings: /\bMINIO_ARGS\b/,
  }),
  claims: ({ metadata: { name }, spec: { pools = [], subPath = "" } = {} }) =>
    pools.flatMap(({ name: own, servers = 0, volumesPerServer = 0, volumeClaimTemplate }, at) => {
      const [pool, field, ordinals] = [own || `ss-${at}`, `spec.pools[${at}]`, range(servers)];
      return range(volumesPerServer).map((drive) => ({
        pattern: `${volumeClaimTemplate?.metadata?.name ?? ""}${drive}-${name}-${pool}-*`,
        ordinals,
        spec: volumeClaimTemplate?.spec ?? {},
        labels: { "v1.min.io/tenant": name, "v1.min.io/pool": pool },
        extraLabels: volumeClaimTemplate?.metadata?.labels,
        fields: { spec: `${field}.volumeClaimTemplate.spec`, count: `${field}.servers` },
        folder: { field: "spec.subPath", path: subPath },
        onDelete: kept,
        onScaleDown: refused("servers is immutable", NEW_POOL),
        onDrop: abandoned("Or first move its objects with mc admin decommission."),
        onCannotGrow: "ignored",
        onShrink: ignored("It never shrinks a claim.", NEW_POOL),
        onEdit: ignored("It never updates a pool's claim templates.", NEW_POOL),
      }));
    }),
  onChange(before, next) {
    for (const [at, pool] of (next.spec?.pools ?? []).entries()) {
      const old = before.spec?.pools?.find(({ name }) => name === pool.name);
      if (!old) continue;
      const fixed = (["servers", "volumesPerServer"] as const).find(
        (key) => old[key] !== pool[key],
      );
      const field = `spec.pools[${at}].${fixed ?? "volumeClaimTemplate.metadata.name"}`;
      if (fixed) return { ...refused(`${fixed} is immutable`, NEW_POOL), field };
      if (old.volumeClaimTemplate?.metadata?.name !== pool.volumeClaimTemplate?.metadata?.name)
        return { ...stuck("The pods would mount a volume that they lack.", NEW_POOL), field };
    }
    return undefined;
  },
  cannotFollow: ({ spec }) =>
    Boolean(spec?.sideCars?.volumeClaimTemplates?.length) && "its sidecars have claim templates",
});

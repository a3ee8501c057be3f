import { operatorTable, resourceOf } from "../../../test/operators.ts";

const postgresql = resourceOf("acid.zalan.do/v1", "postgresql", "db");
const db = (volume = {}, numberOfInstances = 2, metadata = {}) =>
  postgresql({ numberOfInstances, volume: { size: "10Gi", ...volume } }, metadata);
const metadata = { name: "postgres-operator", namespace: "operators" };
const config = (kubernetes) => ({
  apiVersion: "acid.zalan.do/v1",
  kind: "OperatorConfiguration",
  metadata,
  configuration: { max_instances: -1, kubernetes },
});
const configMap = (data) => ({ apiVersion: "v1", kind: "ConfigMap", metadata, data });
const keeps = config({ enable_persistent_volume_claim_deletion: false });
const keepsToo = configMap({ enable_persistent_volume_claim_deletion: "false" });
const guards = config({ delete_annotation_name_key: "delete-clustername" });
const scales = configMap({
  persistent_volume_claim_retention_policy: "when_deleted:retain,when_scaled:delete",
});
const limited = configMap({
  ...scales.data,
  min_instances: "2",
  ignore_instance_limits_annotation_key: "free",
});
const volumeSource = { persistentVolumeClaim: { claimName: "files" } };
const additional = (subPath) =>
  postgresql({
    ...db().spec,
    additionalVolumes: [{ name: "a", mountPath: "/a", subPath, volumeSource }],
  });
const noResize = config({ storage_resize_mode: "off" });
const BOTH = (action) => `${action} pgdata-db-0, ${action} pgdata-db-1`;

// biome-ignore format: a table
operatorTable([
  ["creating", [], db(), BOTH("create")],
  ["deleting", db(), [], `error data-deleted, ${BOTH("delete")}`],
  ["deleting, configured to keep claims", [keeps, db()], keeps, BOTH("keep")],
  ["deleting, so configured by a ConfigMap", [keepsToo, db()], keepsToo, BOTH("keep")],
  ["deleting, so configured only by the same change", db(), keeps, `error data-deleted, ${BOTH("delete")}`],
  ["deleting, protected by an annotation", [guards, db()], guards, BOTH("keep")],
  ["renaming", db(), db({}, 1, { name: "pg" }), `error data-deleted, create pgdata-pg-0, ${BOTH("delete")}`],
  ["renaming, configured to keep claims", [keeps, db()], [keeps, db({}, 1, { name: "pg" })], `warning data-abandoned, create pgdata-pg-0, ${BOTH("keep")}`],
  ["dropping storage", db(), postgresql({ numberOfInstances: 2 }), "error rejected"],
  ["scaling down", db(), db({}, 1), "keep pgdata-db-1"],
  ["scaling down, configured to delete", [scales, db()], [scales, db({}, 1)], "warning data-deleted, delete pgdata-db-1"],
  ["scaling to 0, configured to delete", [scales, db()], [scales, db({}, 0)], `error data-deleted, ${BOTH("delete")}`],
  ["scaling below the minimum", [limited, db()], [limited, db({}, 1)], ""],
  ["the same, exempt from it", [limited, db()], [limited, db({}, 1, { annotations: { free: "true" } })], "warning data-deleted, delete pgdata-db-1"],
  ["the same, as a standby", [limited, db()], [limited, postgresql({ ...db({}, 1).spec, standby: {} })], "warning data-deleted, delete pgdata-db-1"],
  ["a subPath that becomes an expression", db({ subPath: "$(A)" }), db({ subPath: "$(A)", isSubPathExpr: true }), `warning data-abandoned, ${BOTH("keep")}`],
  ["another subPath of an additional volume", additional("a"), additional("b"), "not-checked"],
  ["growing", db(), db({ size: "20Gi" }), BOTH("resize")],
  ["growing by less than 1Gi", db(), db({ size: "10.5Gi" }), "warning change-not-applied"],
  ["growing, with resizing off", [noResize, db()], [noResize, db({ size: "20Gi" })], "warning change-not-applied"],
  ["shrinking", db(), db({ size: "5Gi" }), "warning change-not-applied"],
  ["another class", db(), db({ storageClass: "safe" }), "warning change-not-applied"],
  ["another subPath", db(), db({ subPath: "new" }), `warning data-abandoned, ${BOTH("keep")}`],
]);

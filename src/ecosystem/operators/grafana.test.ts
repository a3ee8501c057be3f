import { claimSpec, operatorTable, resourceOf } from "../../../test/operators.ts";

const grafana = resourceOf("grafana.integreatly.org/v1beta1", "Grafana", "g");
const volumes = [{ name: "grafana-data", persistentVolumeClaim: { claimName: "g-pvc" } }];
const deployment = { spec: { template: { spec: { volumes } } } };
const g = (...spec) => grafana({ deployment, persistentVolumeClaim: { spec: claimSpec(...spec) } });
const { persistentVolumeClaim } = g("10Gi").spec;

// biome-ignore format: a table
operatorTable([
  ["creating", [], g("10Gi"), "create g-pvc"],
  ["deleting", g("10Gi"), [], "error data-deleted, delete g-pvc"],
  ["renaming", grafana({ persistentVolumeClaim }), grafana({ persistentVolumeClaim }, { name: "h" }), "error data-deleted, create h-pvc, delete g-pvc"],
  ["scaling to 0", g("10Gi"), grafana({ persistentVolumeClaim, deployment: { spec: { ...deployment.spec, replicas: 0 } } }), ""],
  ["growing", g("10Gi"), g("20Gi"), "resize g-pvc"],
  ["shrinking", g("10Gi"), g("5Gi"), "error change-not-applied"],
  ["another class", g("10Gi"), g("10Gi", { storageClassName: "safe" }), "error change-not-applied"],
  ["dropping storage", g("10Gi"), grafana({}), "warning data-abandoned, keep g-pvc"],
  ["dropping only the mount", g("10Gi"), grafana({ ...g("10Gi").spec, deployment: {} }), "warning data-abandoned, keep g-pvc"],
  ["dropping only the template", g("10Gi"), grafana({ deployment }), ""],
]);

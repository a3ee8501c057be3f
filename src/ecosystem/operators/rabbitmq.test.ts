import { claimSpec, operatorTable, resourceOf } from "../../../test/operators.ts";

const cluster = resourceOf("rabbitmq.com/v1beta1", "RabbitmqCluster", "q");
const q = (persistence = {}, replicas = 1) => cluster({ replicas, persistence });
const overridden = (size) =>
  cluster({
    override: {
      statefulSet: {
        spec: {
          volumeClaimTemplates: [
            { metadata: { name: "persistence" }, spec: claimSpec("1Gi") },
            { metadata: { name: "wal" }, spec: claimSpec(size) },
          ],
        },
      },
    },
  });
const C = "persistence-q-server-0";

// biome-ignore format: a table
operatorTable([
  ["creating, with no spec", [], cluster(undefined), `create ${C}`],
  ["creating, with overridden templates", [], overridden("1Gi"), `create ${C}, create wal-q-server-0`],
  ["creating, with no storage", [], q({ storage: 0 }), ""],
  ["deleting", q(), [], `error data-deleted, delete ${C}`],
  ["renaming", q(), cluster(q().spec, { name: "r" }), `error data-deleted, create persistence-r-server-0, delete ${C}`],
  ["scaling down", q({}, 3), q(), "error change-not-applied"],
  ["scaling to 0", q(), q({}, 0), `keep ${C}`],
  ["growing", q(), q({ storage: "20Gi" }), `resize ${C}`],
  ["growing another template", overridden("1Gi"), overridden("2Gi"), "error change-not-applied"],
  ["shrinking", q(), q({ storage: "5Gi" }), "error change-not-applied"],
  ["another class", q(), q({ storageClassName: "safe" }), "warning change-not-applied"],
  ["dropping storage", q(), q({ storage: "0" }), "error change-not-applied"],
  ["adding storage", q({ storage: "0" }), q(), "error change-not-applied"],
]);

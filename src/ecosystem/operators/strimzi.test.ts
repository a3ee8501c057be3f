import { operatorTable, resourceOf } from "../../../test/operators.ts";

const kafka = resourceOf("kafka.strimzi.io/v1beta2", "Kafka", "k");
const nodePool = resourceOf("kafka.strimzi.io/v1", "KafkaNodePool", "a");
const disk = (more = {}) => ({ type: "persistent-claim", size: "10Gi", ...more });
const jbod = (...volumes) => ({ type: "jbod", volumes });
const pool = (storage = disk(), replicas = 1, metadata = {}) =>
  nodePool({ replicas, storage }, { labels: { "strimzi.io/cluster": "k" }, ...metadata });
const doomed = disk({ deleteClaim: true });
const k = kafka({ kafka: {} });
const unchecked = kafka(k.spec, {
  annotations: { "strimzi.io/skip-broker-scaledown-check": "true" },
});
const old = (metadata = {}) =>
  kafka(
    { kafka: { replicas: 1, storage: doomed }, zookeeper: { replicas: 1, storage: disk() } },
    metadata,
  );
const ids = (name, value) => ({ annotations: { [`strimzi.io/${name}-node-ids`]: value } });

// biome-ignore format: a table
operatorTable([
  ["pools share their node ids", [], [k, pool(disk(), 2), pool(jbod(disk({ id: 0 })), 1, { name: "b" })], "create data-0-k-b-2, create data-k-a-0, create data-k-a-1"],
  ["node ids by annotation", [], pool(disk(), 2, ids("next", "[100-90]")), "create data-k-a-100, create data-k-a-99"],
  ["deleting the cluster", [k, pool()], [], "keep data-k-a-0"],
  ["deleting, with deleteClaim", [k, pool(doomed)], [], "error data-deleted, delete data-k-a-0"],
  ["deleting only the Kafka", [k, pool(doomed)], pool(doomed), ""],
  ["deleting a pool of a cluster that stays", [k, pool()], k, "warning data-abandoned, keep data-k-a-0"],
  ["renaming a pool", pool(), pool(disk(), 1, { name: "b" }), "warning data-abandoned, create data-k-b-0, keep data-k-a-0"],
  ["renaming the cluster", pool(doomed), pool(doomed, 1, { labels: { "strimzi.io/cluster": "new" } }), "warning data-abandoned, create data-new-a-0, keep data-k-a-0"],
  ["scaling up", [pool(), pool(disk(), 1, { name: "b" })], [pool(disk(), 2), pool(disk(), 1, { name: "b" })], "create data-k-a-2"],
  ["scaling down", pool(disk(), 2), pool(), "keep data-k-a-1"],
  ["scaling down a chosen node, with deleteClaim", pool(doomed, 2), pool(doomed, 1, ids("remove", "[0]")), "warning data-deleted, delete data-k-a-0"],
  ["the same, with no check for partitions", [unchecked, pool(doomed, 2)], [unchecked, pool(doomed)], "error data-deleted, delete data-k-a-1"],
  ["growing", pool(), pool(disk({ size: "20Gi" })), "resize data-k-a-0"],
  ["growing in a class that cannot", pool(disk({ class: "fixed" })), pool(disk({ class: "fixed", size: "20Gi" })), "warning change-not-applied"],
  ["shrinking", pool(), pool(disk({ size: "5Gi" })), "warning change-not-applied"],
  ["another class, which stops the growth too", pool(), pool(disk({ class: "safe", size: "20Gi" })), "warning change-not-applied"],
  ["becoming ephemeral", pool(doomed), pool({ type: "ephemeral" }), "warning change-not-applied"],
  ["becoming JBOD", pool(), pool(jbod(disk({ id: 0 }))), "warning change-not-applied"],
  ["dropping a JBOD volume", pool(jbod(disk({ id: 0 }), disk({ id: 1 }))), pool(jbod(disk({ id: 1 }))), "warning data-abandoned, keep data-0-k-a-0"],
  ["dropping a JBOD volume, with deleteClaim", pool(jbod({ ...doomed, id: 0 }, disk({ id: 1 }))), pool(jbod(disk({ id: 1 }))), "error data-deleted, delete data-0-k-a-0"],
  ["deleting a Kafka that has its own storage", old(), [], "error data-deleted, delete data-k-kafka-0, keep data-k-zookeeper-0"],
  ["moving its brokers to a pool called kafka", old(), [old({ annotations: { "strimzi.io/node-pools": "enabled" } }), pool(doomed, 1, { name: "kafka" })], ""],
]);

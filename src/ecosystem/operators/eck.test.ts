import { claimSpec, operatorTable, resourceOf } from "../../../test/operators.ts";

const elasticsearch = resourceOf("elasticsearch.k8s.elastic.co/v1", "Elasticsearch", "e");
const logstash = resourceOf("logstash.k8s.elastic.co/v1alpha1", "Logstash", "l");
const templates = (...spec) => [
  { metadata: { name: "elasticsearch-data" }, spec: claimSpec(...spec) },
];
const es = (set = {}, more = {}) =>
  elasticsearch({
    nodeSets: [{ name: "a", count: 1, volumeClaimTemplates: templates("10Gi"), ...set }],
    ...more,
  });
const sized = (...spec) => es({ volumeClaimTemplates: templates(...spec) });
const plain = { volumeClaimTemplates: undefined };
const inMemory = {
  ...plain,
  podTemplate: { spec: { volumes: [{ name: "elasticsearch-data", emptyDir: {} }] } },
};
const mounting = (more) => {
  const volumeMounts = [{ name: "elasticsearch-data", mountPath: "/data", ...more }];
  return { podTemplate: { spec: { containers: [{ name: "a", volumeMounts }] } } };
};
const fixed = { storageClassName: "fixed" };
const A = "elasticsearch-data-e-es-a";

// biome-ignore format: a table
operatorTable([
  ["creating, with the default claim", [], es(plain), `create ${A}-0`],
  ["creating, with an emptyDir", [], es(inMemory), ""],
  ["deleting", es(), [], `error data-deleted, delete ${A}-0`],
  ["deleting, with DeleteOnScaledownOnly", es({}, { volumeClaimDeletePolicy: "DeleteOnScaledownOnly" }), [], `keep ${A}-0`],
  ["renaming", es(), elasticsearch(es().spec, { name: "f" }), `error data-deleted, create elasticsearch-data-f-es-a-0, delete ${A}-0`],
  ["scaling down", es({ count: 2 }), es(), `warning data-deleted, delete ${A}-1`],
  ["renaming a node set", es(), es({ name: "b" }), `warning data-deleted, create elasticsearch-data-e-es-b-0, delete ${A}-0`],
  ["moving to a node set with no disks", es(), es({ name: "b", ...inMemory }), `error data-deleted, delete ${A}-0`],
  ["growing", es(), sized("20Gi"), `resize ${A}-0`],
  ["growing in a class that cannot", sized("10Gi", fixed), sized("20Gi", fixed), "error rejected"],
  ["shrinking", es(), sized("5Gi"), "error rejected"],
  ["another class", es(), sized("10Gi", fixed), "error rejected"],
  ["a template in place of the default", es(plain), es(), "error rejected"],
  ["an emptyDir in place of the default", es(plain), es(inMemory), "error change-not-applied"],
  ["another subPath in its pod template", es(), es(mounting({ subPath: "new" })), "not-checked"],
  ["a dropped subPath", es(mounting({ subPath: "old" })), es(mounting()), "not-checked"],
  ["a mount of the whole volume", es(), es(mounting()), ""],
  ["a sidecar that goes with its subPath", es(mounting({ subPath: "old" })), es(), ""],
  ["deleting Logstash", logstash({ count: 1 }), [], "keep logstash-data-l-ls-0"],
  ["adding a template to Logstash", logstash({ count: 1 }), logstash({ count: 1, volumeClaimTemplates: templates("1Gi") }), "error rejected"],
]);

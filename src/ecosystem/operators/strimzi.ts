import type { KubeObject } from "../../model/objects.ts";
import { podVolumes, type Read } from "./fields.ts";
import {
  abandoned,
  allIgnored,
  type ClaimFate,
  type ClaimGroup,
  defineOperator,
  deleted,
  keeping,
  kept,
  type Objection,
  type Operator,
  type OperatorContext,
  type Ordinal,
  range,
  specOf,
} from "./operator.ts";

const name = "Strimzi";
const [group, versions] = ["kafka.strimzi.io", ["v1", "v1beta2"]];
const CLUSTER = "strimzi.io/cluster";
const NODE_POOLS = "strimzi.io/node-pools";
const SKIP_CHECK = "strimzi.io/skip-broker-scaledown-check";
const NEXT_IDS = "strimzi.io/next-node-ids";
const REMOVE_IDS = "strimzi.io/remove-node-ids";

const volume = {
  type: "text",
  id: "count",
  size: "size",
  class: "text",
  selector: "labels",
  deleteClaim: "flag",
  overrides: [{ broker: "count", class: "text" }],
} as const;
const nodes = {
  replicas: "count",
  storage: { ...volume, volumes: [volume] },
  template: { pod: { volumes: podVolumes } },
} as const;
type Nodes = Read<typeof nodes>;

const notAllowed = allIgnored(
  "It allows only growing a volume, adding or removing a JBOD volume, and changing deleteClaim. Anything else makes it ignore every change to this storage.",
  "To move the data, add a node pool with the new storage, and reassign the partitions to it.",
);

const volumesOf = ({ storage = {} }: Nodes = {}): readonly Read<typeof volume>[] =>
  storage.type === "jbod" ? (storage.volumes ?? []) : [storage];

const patternOf = (pods: string, { storage }: Nodes, id: number | undefined): string =>
  `data-${storage?.type === "jbod" ? `${id}-` : ""}${pods}-*`;

/** The claims of one set of nodes. `pods` is their pods' name without the node id. */
function claimsOf(
  {
    cluster,
    pods,
    field,
    copy,
  }: Record<"cluster" | "pods" | "field", string> & Pick<ClaimFate, "copy">,
  spec: Nodes,
  ordinals: readonly Ordinal[],
  { claims }: Pick<OperatorContext, "claims">,
  onDelete: ClaimFate = kept,
): ClaimGroup[] {
  return volumesOf(spec).flatMap((each, at): ClaimGroup | [] => {
    if (each.type !== "persistent-claim") return [];
    const path = `${field}.storage${spec.storage?.type === "jbod" ? `.volumes[${at}]` : ""}`;
    const [pattern, labels] = [patternOf(pods, spec, each.id), { [CLUSTER]: cluster }];
    // The operator goes by the mark that it left on the claim.
    const [claim] = claims(pattern, labels).values();
    const mark = claim?.metadata.annotations?.["strimzi.io/delete-claim"];
    const deletes = mark === undefined ? each.deleteClaim : mark === "true";
    const advice = `Or first set ${path}.deleteClaim to false, in a change of its own.`;
    return {
      pattern,
      ordinals,
      spec: specOf(each.size, each.class, {
        selector: each.selector && { matchLabels: each.selector },
      }),
      labels,
      fields: {
        spec: path,
        size: `${path}.size`,
        class: `${path}.class`,
        count: `${field}.replicas`,
      },
      onDelete: deletes ? deleted({ advice }) : onDelete,
      onScaleDown: deletes ? deleted({ advice, copy }) : kept,
      onDrop: deletes ? deleted({ advice }) : abandoned("Or first move its partitions elsewhere."),
      onCannotGrow: "ignored",
      onShrink: notAllowed,
      onEdit: notAllowed,
    };
  });
}

/** Why a broker that is scaled away holds no data, unless its Kafka switches that check off. */
function brokersCopy(kafka: KubeObject | undefined): string | undefined {
  const isSkipped = kafka?.metadata.annotations?.[SKIP_CHECK]?.toLowerCase() === "true";
  return isSkipped ? undefined : "The operator removes only brokers that hold no partition.";
}

function typeChange(
  field: string,
  before?: Nodes,
  next?: Nodes,
): (Objection & { field: string }) | undefined {
  if (!before?.storage || !next?.storage) return undefined;
  const isChanged =
    before.storage.type !== next.storage.type ||
    volumesOf(before).some(({ id, type }) =>
      volumesOf(next).some((each) => each.id === id && each.type !== type),
    );
  return isChanged ? { ...notAllowed, field: `${field}.storage` } : undefined;
}

const hasOverrides = (...all: (Nodes | undefined)[]): string | false =>
  all.flatMap((each) => volumesOf(each)).some(({ overrides }) => overrides) &&
  "its storage has overrides, which only Strimzi 0.45 and older obey";

const clusterOf = (pool: KubeObject): string => pool.metadata.labels?.[CLUSTER] ?? "";

const isPoolOf = (pool: KubeObject, namespace: string | undefined, cluster: string): boolean =>
  pool.metadata.namespace === namespace && clusterOf(pool) === cluster;

/** The ids in an annotation such as `[3, 10-20]`. A range may run downwards. */
function idsIn({ metadata }: KubeObject, annotation: string): number[] {
  const ranges = [...(metadata.annotations?.[annotation] ?? "").matchAll(/(\d+)(?:-(\d+))?/g)];
  return ranges.slice(0, 100).flatMap(([, from, to = from]) => {
    const span = Number(to) - Number(from);
    return range(Math.abs(span) + 1).map((step) => Number(from) + step * Math.sign(span));
  });
}

const poolFields = { spec: nodes, status: { nodeIds: ["count"] } } as const;

export const strimziNodePool: Operator<typeof poolFields> = defineOperator({
  name,
  resource: { group, kind: "KafkaNodePool", versions },
  source:
    "strimzi/strimzi-kafka-operator@8541da1e33 PersistentVolumeClaimUtils.java StorageDiff.java KafkaPool.java NodeIdAssignor.java PvcReconciler.java KafkaClusterCreator.java KafkaClusterSpec.java AbstractConfiguration.java TemplateUtils.java",
  fields: poolFields,
  annotations: [NEXT_IDS, REMOVE_IDS],
  // The pools of one cluster share its node ids.
  status(pool, { all, claims }) {
    const { metadata, spec = {} } = pool;
    const { replicas = 0 } = spec;
    const idsOf = (each: typeof pool): readonly number[] => {
      if (each.status?.nodeIds) return each.status.nodeIds;
      const pods = `${clusterOf(each)}-${each.metadata.name}`;
      const pattern = patternOf(pods, each.spec ?? {}, volumesOf(each.spec)[0]?.id);
      return [...claims(pattern, { [CLUSTER]: clusterOf(each) }).keys()].map(Number);
    };
    const held = idsOf(pool).toSorted((a, b) => a - b);
    const leaving = new Set(
      keeping(
        idsIn(pool, REMOVE_IDS).filter((id) => held.includes(id)),
        Math.max(0, held.length - replicas),
        held.toReversed(),
      ),
    );
    const used = new Set(
      all(strimziNodePool)
        .filter((each) => isPoolOf(each, metadata.namespace, clusterOf(pool)))
        .flatMap(idsOf),
    );
    const free = [...idsIn(pool, NEXT_IDS), ...range(used.size + replicas)];
    const staying = held.filter((id) => !leaving.has(String(id)));
    const nodeIds = keeping(
      staying,
      replicas,
      free.filter((id) => !used.has(id)),
    );
    return { nodeIds: nodeIds.map(Number) };
  },
  claims(pool, context) {
    const { metadata, spec = {}, status } = pool;
    const cluster = clusterOf(pool);
    const kafka = context
      .all(strimziKafka)
      .find((each) => isPoolOf(pool, each.metadata.namespace, each.metadata.name));
    const groups = claimsOf(
      { cluster, pods: `${cluster}-${metadata.name}`, field: "spec", copy: brokersCopy(kafka) },
      spec,
      status?.nodeIds ?? [],
      context,
      kafka ? abandoned("Or first scale it to 0, with its partitions moved.") : kept,
    );
    // Another cluster does not see the old one's claims, so it deletes none.
    const moved = abandoned(`The label ${CLUSTER} is part of their names.`);
    return cluster === clusterOf(context.next)
      ? groups
      : groups.map((each) => ({ ...each, onDrop: moved }));
  },
  onChange: (before, next) =>
    clusterOf(before) === clusterOf(next) ? typeChange("spec", before.spec, next.spec) : undefined,
  cannotFollow: (pool) =>
    clusterOf(pool) ? hasOverrides(pool.spec) : `it has no label ${CLUSTER}`,
});

const kafkaFields = { spec: { kafka: nodes, zookeeper: nodes } } as const;

/** Since 0.46 a Kafka has no storage of its own. */
export const strimziKafka: Operator<typeof kafkaFields> = defineOperator({
  name,
  resource: { group, kind: "Kafka", versions },
  source:
    "strimzi/strimzi-kafka-operator@b5060222ff (0.45.0) NodePoolUtils.java ZookeeperCluster.java KafkaAssemblyOperator.java",
  fields: kafkaFields,
  annotations: [NODE_POOLS, SKIP_CHECK],
  claims({ metadata, spec }, context) {
    const cluster = metadata.name;
    const hasPools =
      metadata.annotations?.[NODE_POOLS] === "enabled" ||
      (!spec?.zookeeper &&
        context.all(strimziNodePool).some((pool) => isPoolOf(pool, metadata.namespace, cluster)));
    return (hasPools ? (["zookeeper"] as const) : (["kafka", "zookeeper"] as const)).flatMap(
      (part) =>
        claimsOf(
          {
            cluster,
            pods: `${cluster}-${part}`,
            field: `spec.${part}`,
            copy:
              part === "kafka" ? brokersCopy(context.next) : "The other nodes have the same data.",
          },
          spec?.[part] ?? {},
          range(spec?.[part]?.replicas ?? 0),
          context,
        ),
    );
  },
  onChange: ({ spec: before }, { spec: next, metadata }) =>
    typeChange("spec.zookeeper", before?.zookeeper, next?.zookeeper) ??
    (metadata.annotations?.[NODE_POOLS] === "enabled"
      ? undefined
      : typeChange("spec.kafka", before?.kafka, next?.kafka)),
  cannotFollow: ({ spec }) => hasOverrides(spec?.kafka, spec?.zookeeper),
});

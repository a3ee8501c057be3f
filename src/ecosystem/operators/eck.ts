import { isDeepStrictEqual } from "node:util";
import { claimTemplate, podVolumes, type Read } from "./fields.ts";
import {
  abandoned,
  type ClaimGroup,
  defineOperator,
  deleted,
  kept,
  type Objection,
  range,
  refused,
  specOf,
  stuck,
} from "./operator.ts";

const name = "ECK";
const ES_DENIED = 'admission webhook "elastic-es-validation-v1.k8s.elastic.co" denied the request';
const LS_DENIED =
  'admission webhook "elastic-logstash-validation-v1alpha1.k8s.elastic.co" denied the request';
const NO_DECREASE = "decreasing storage size is not supported";

const pods = {
  count: "count",
  volumeClaimTemplates: [claimTemplate],
  podTemplate: { spec: { volumes: podVolumes } },
} as const;
type Pods = Read<typeof pods>;
type Template = Read<typeof claimTemplate>;

/** The default template, unless the pods have a volume or a template of its name. */
function defaultTemplate(own: Pods, volume: string, size: string): Template[] {
  const isTaken =
    own.podTemplate?.spec?.volumes?.some((each) => each.name === volume) ||
    own.volumeClaimTemplates?.some(({ metadata }) => metadata?.name === volume);
  return isTaken ? [] : [{ metadata: { name: volume }, spec: specOf(size, undefined) }];
}

const esTemplates = (set: Pods): readonly Template[] =>
  set.volumeClaimTemplates?.length
    ? set.volumeClaimTemplates
    : defaultTemplate(set, "elasticsearch-data", "1Gi");

const withoutSizes = ({ volumeClaimTemplates = [] }: Pods = {}): unknown =>
  volumeClaimTemplates.map(({ metadata, spec }) => [metadata, { ...spec, resources: undefined }]);

const claimsOf = (
  set: string,
  field: string,
  count: number,
  templates: readonly Template[],
): Pick<ClaimGroup, "pattern" | "ordinals" | "spec" | "extraLabels" | "fields">[] =>
  templates.map(({ metadata, spec = {} }, at) => ({
    pattern: `${metadata?.name}-${set}-*`,
    ordinals: range(count),
    spec,
    extraLabels: metadata?.labels,
    fields: { spec: `${field}.volumeClaimTemplates[${at}].spec`, count: `${field}.count` },
  }));

const RENAME = "To change it, give the node set a new name too: ECK then moves the data.";
const esImmutable = refused(
  `${ES_DENIED}: volume claim templates can only have their storage requests increased, if the storage class allows volume expansion. Any other change is forbidden`,
  RENAME,
);

export const elasticsearch = defineOperator({
  name,
  resource: { group: "elasticsearch.k8s.elastic.co", kind: "Elasticsearch", versions: ["v1"] },
  source:
    "elastic/cloud-on-k8s@7b93383d8 pkg/controller/elasticsearch/{driver/stateful/{pvc_gc,pvc_owner,downscale},settings/merged_config,validation/volume_validation,volume/{defaults,names}}.go pkg/apis/elasticsearch/v1/{elasticsearch_types,fields}.go",
  fields: { spec: { volumeClaimDeletePolicy: "text", nodeSets: [{ name: "text", ...pods }] } },
  dataFolder: () => ({
    path: "/usr/share/elasticsearch/data",
    container: "elasticsearch",
    volume: "elasticsearch-data",
    settings: /\bpath\.data\b/,
  }),
  claims({ metadata, spec: { nodeSets = [], volumeClaimDeletePolicy } = {} }, { next }) {
    const hasDisks = next.spec?.nodeSets?.some((set) => set.count && esTemplates(set).length > 0);
    const removed = deleted({
      copy: hasDisks ? "ECK first moves the shards to the other nodes." : undefined,
    });
    const advice =
      "Or first set spec.volumeClaimDeletePolicy to DeleteOnScaledownOnly, in a change of its own.";
    return nodeSets
      .flatMap((set, at) =>
        claimsOf(
          `${metadata.name}-es-${set.name}`,
          `spec.nodeSets[${at}]`,
          set.count ?? 0,
          esTemplates(set),
        ),
      )
      .map((each) => ({
        ...each,
        labels: { "elasticsearch.k8s.elastic.co/cluster-name": metadata.name },
        onDelete: volumeClaimDeletePolicy === "DeleteOnScaledownOnly" ? kept : deleted({ advice }),
        onScaleDown: removed,
        onDrop: removed,
        onCannotGrow: "refused",
        onShrink: refused(`${ES_DENIED}: ${NO_DECREASE}`, RENAME),
        onEdit: esImmutable,
      }));
  },
  onChange(before, next) {
    for (const [at, set] of (next.spec?.nodeSets ?? []).entries()) {
      const old = before.spec?.nodeSets?.find((each) => each.name === set.name);
      const field = `spec.nodeSets[${at}]`;
      if (old && !isDeepStrictEqual(withoutSizes(old), withoutSizes(set)))
        return { ...esImmutable, field: `${field}.volumeClaimTemplates` };
      if (old && esTemplates(old).length !== esTemplates(set).length) {
        const because = "It cannot add or remove the claim template of a StatefulSet.";
        return { ...stuck(because, RENAME), field: `${field}.podTemplate.spec.volumes` };
      }
    }
    return undefined;
  },
});

const lsImmutable: Objection = refused(
  `${LS_DENIED}: Volume claim templates can only have storage requests modified`,
);

export const logstash = defineOperator({
  name,
  resource: { group: "logstash.k8s.elastic.co", kind: "Logstash", versions: ["v1alpha1"] },
  source:
    "elastic/cloud-on-k8s@7b93383d8 pkg/controller/logstash/{sset/sset,validation/validations,volume/{volumes,defaults,names}}.go pkg/apis/logstash/v1alpha1/logstash_types.go",
  fields: { spec: pods },
  dataFolder: () => ({
    path: "/usr/share/logstash/data",
    container: "logstash",
    volume: "logstash-data",
    // The image also takes each as a variable, such as PATH_DATA.
    // Source: elastic/logstash@5e5356567f logstash-core/lib/logstash/environment.rb Env2Yaml.java
    settings: /\bpath[._](data|queue|dead_letter_queue)\b/i,
  }),
  claims: ({ metadata, spec = {} }) =>
    claimsOf(`${metadata.name}-ls`, "spec", spec.count ?? 0, [
      ...(spec.volumeClaimTemplates ?? []),
      ...defaultTemplate(spec, "logstash-data", "1.5Gi"),
    ]).map((each) => ({
      ...each,
      labels: { "logstash.k8s.elastic.co/name": metadata.name },
      onDelete: kept,
      onDrop: abandoned(),
      onCannotGrow: "refused",
      onShrink: refused(`${LS_DENIED}: ${NO_DECREASE}`),
      onEdit: lsImmutable,
    })),
  onChange: (before, next) =>
    isDeepStrictEqual(withoutSizes(before.spec), withoutSizes(next.spec))
      ? undefined
      : { ...lsImmutable, field: "spec.volumeClaimTemplates" },
});

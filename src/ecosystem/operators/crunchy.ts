import type { Labels } from "../../model/objects.ts";
import { claimSpec } from "./fields.ts";
import {
  type ClaimGroup,
  defineOperator,
  deleted,
  ignored,
  keeping,
  range,
  stuck,
} from "./operator.ts";

const PREFIX = "postgres-operator.crunchydata.com";
const REMOVE_BACKUPS = `${PREFIX}/authorizeBackupRemoval`;

const setName = ({ name }: { readonly name?: string }, at: number): string =>
  name || String(at).padStart(2, "0");

export const crunchy = defineOperator({
  name: "Crunchy's Postgres operator",
  resource: { group: PREFIX, kind: "PostgresCluster", versions: ["v1", "v1beta1"] },
  source:
    "CrunchyData/postgres-operator@0fbac3062 internal/controller/postgrescluster/{instance,postgres,pgbackrest,pgadmin,volumes}.go internal/naming/names.go internal/postgres/config.go",
  fields: {
    spec: {
      postgresVersion: "count",
      instances: [
        {
          name: "text",
          replicas: "count",
          dataVolumeClaimSpec: claimSpec,
          walVolumeClaimSpec: claimSpec,
          tablespaceVolumes: [{ name: "text", dataVolumeClaimSpec: claimSpec }],
          volumes: { additional: [{ claimName: "text" }] },
        },
      ],
      backups: {
        pgbackrest: { repos: [{ name: "text", volume: { volumeClaimSpec: claimSpec } }] },
      },
      userInterface: { pgAdmin: { dataVolumeClaimSpec: claimSpec } },
      dataSource: { volumes: {} },
    },
  },
  annotations: [REMOVE_BACKUPS],
  // Each major version has a folder of its own, such as /pgdata/pg17.
  dataFolder: () => ({
    path: "/pgdata",
    container: "database",
    settings: /^spec\.postgresVersion$/,
  }),
  claims({ metadata: { name }, spec = {} }, { next, claims, podsOf }) {
    const { instances = [], backups, userInterface } = spec;
    const labelsOf = (more?: Labels): Labels => ({ [`${PREFIX}/cluster`]: name, ...more });
    const group = (suffix: string, field: string, claim?: ClaimGroup["spec"]): ClaimGroup[] =>
      claim
        ? [
            {
              pattern: `${name}-${suffix}`,
              spec: { ...claim, resources: { requests: claim.resources?.requests } },
              labels: labelsOf(),
              fields: { spec: field },
              mayBeLarger: claim.resources?.limits !== undefined,
              onDelete: deleted({
                advice: "To stop the cluster and keep its claims, set spec.shutdown.",
              }),
              onDrop: deleted(),
              onCannotGrow: "ignored",
              onShrink: ignored("The API server refuses it, and the operator records an event."),
              onEdit: ignored(
                "The API server refuses it for existing claims, and the operator records an event.",
                "To move a database, add an instance set with the new value, and remove the old set once the new one has caught up.",
              ),
            },
          ]
        : [];
    // The operator does not wait for new instances before it deletes old ones, so only an old set holds a copy.
    const names = new Set(instances.map(setName));
    const staying = (next.spec?.instances ?? [])
      .flatMap((set, at) => (set.replicas === 0 ? [] : setName(set, at)))
      .filter((each) => names.has(each));
    const removed = deleted(
      staying.length > 0
        ? { copy: "The instances that stay have the same data." }
        : {
            advice:
              "To rename an instance set, add the new one first, and remove the old one once the new one has caught up. To stop the cluster, set spec.shutdown.",
          },
    );
    const ofSets = instances.flatMap((set, at) => {
      const [own, field, { replicas = 1 }] = [setName(set, at), `spec.instances[${at}]`, set];
      const labels = labelsOf({ [`${PREFIX}/instance-set`]: own });
      const held = [...claims(`${name}-${own}-*-pgdata`, labels)];
      const primary = held.filter(([, claim]) =>
        podsOf(claim).some(({ metadata }) => metadata.labels?.[`${PREFIX}/role`] === "master"),
      );
      // An instance's name ends in four random characters, which only a state shows.
      const ordinals = keeping(
        [...primary, ...held].map(([suffix]) => suffix),
        replicas,
        range(replicas, 1).map((each) => String(each).padStart(4, "x")),
      );
      const walMoved = deleted({ copy: "The operator first moves the WAL to the data volume." });
      return [
        ...group(`${own}-*-pgdata`, `${field}.dataVolumeClaimSpec`, set.dataVolumeClaimSpec),
        ...group(`${own}-*-pgwal`, `${field}.walVolumeClaimSpec`, set.walVolumeClaimSpec),
      ].map((each, position) => ({
        ...each,
        ordinals,
        labels,
        fields: { ...each.fields, count: `${field}.replicas` },
        onScaleDown: removed,
        onDrop: position > 0 && staying.includes(own) ? walMoved : removed,
      }));
    });
    return [
      ...ofSets,
      ...(backups?.pgbackrest?.repos ?? []).flatMap((repo, at) =>
        group(
          repo.name ?? "",
          `spec.backups.pgbackrest.repos[${at}].volume.volumeClaimSpec`,
          repo.volume?.volumeClaimSpec,
        ),
      ),
      ...group(
        "pgadmin",
        "spec.userInterface.pgAdmin.dataVolumeClaimSpec",
        userInterface?.pgAdmin?.dataVolumeClaimSpec,
      ),
    ];
  },
  onChange(before, { metadata, spec }) {
    const isUnauthorized =
      before.spec?.backups?.pgbackrest?.repos?.some(({ volume }) => volume) &&
      !spec?.backups?.pgbackrest?.repos &&
      metadata.annotations?.[REMOVE_BACKUPS] !== "true";
    if (!isUnauthorized) return undefined;
    return {
      field: "spec.backups",
      ...stuck(
        "It pauses the cluster until the removal of its backups is authorized.",
        `To delete the backups, annotate it with ${REMOVE_BACKUPS}: "true".`,
      ),
    };
  },
  cannotFollow: ({ spec }) =>
    spec?.dataSource?.volumes
      ? "it adopts the claims in spec.dataSource.volumes"
      : (spec?.instances ?? []).some(({ tablespaceVolumes }) => tablespaceVolumes) &&
        "its tablespaceVolumes depend on a feature gate of the operator",
});

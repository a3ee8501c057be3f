import { claimSpec, operatorTable, resourceOf } from "../../../test/operators.ts";

const cluster = resourceOf("postgres-operator.crunchydata.com/v1beta1", "PostgresCluster", "db");
const set = (more = {}) => ({ name: "a", dataVolumeClaimSpec: claimSpec("10Gi"), ...more });
const db = (instances = [set()], repo = { volume: { volumeClaimSpec: claimSpec("5Gi") } }) =>
  cluster({ instances, backups: { pgbackrest: { repos: [{ name: "repo1", ...repo }] } } });
const sized = (...spec) => db([set({ dataVolumeClaimSpec: claimSpec(...spec) })]);
const authorized = {
  annotations: { "postgres-operator.crunchydata.com/authorizeBackupRemoval": "true" },
};

// biome-ignore format: a table
operatorTable([
  ["creating", [], db([set({ name: undefined })]), "create db-00-xxx1-pgdata, create db-repo1"],
  ["deleting", db(), [], "error data-deleted, delete db-a-xxx1-pgdata, delete db-repo1"],
  ["renaming", db(), cluster(db().spec, { name: "pg" }), "error data-deleted, create pg-a-xxx1-pgdata, create pg-repo1, delete db-a-xxx1-pgdata, delete db-repo1"],
  ["renaming the only instance set", db(), db([set({ name: "b" })]), "error data-deleted, create db-b-xxx1-pgdata, delete db-a-xxx1-pgdata"],
  ["removing one of two sets", db([set(), set({ name: "b" })]), db(), "warning data-deleted, delete db-b-xxx1-pgdata"],
  ["scaling down", db([set({ replicas: 2 })]), db(), "warning data-deleted, delete db-a-xxx2-pgdata"],
  ["growing", db(), sized("20Gi"), "resize db-a-xxx1-pgdata"],
  ["shrinking", db(), sized("5Gi"), "warning change-not-applied"],
  ["another class", db(), sized("10Gi", { storageClassName: "safe" }), "warning change-not-applied"],
  ["dropping the WAL volume", db([set({ walVolumeClaimSpec: claimSpec("1Gi") })]), db(), "warning data-deleted, delete db-a-xxx1-pgwal"],
  ["moving backups to S3", db(), db([set()], { s3: {} }), "error data-deleted, delete db-repo1"],
  ["dropping backups", db(), cluster({ instances: [set()] }), "error change-not-applied"],
  ["dropping backups, authorized", db(), cluster({ instances: [set()] }, authorized), "error data-deleted, delete db-repo1"],
  ["tablespaces", db(), db([set({ tablespaceVolumes: [{ name: "t" }] })]), "not-checked"],
]);

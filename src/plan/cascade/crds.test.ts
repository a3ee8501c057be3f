import { expect, test } from "vitest";
import {
  alarms,
  crd,
  data,
  DELETED,
  NONE,
  ofRelease,
  ownedBy,
  resource,
  UNCHECKED,
} from "../../../test/apps.ts";
import { operators } from "../../ecosystem/operators/resources.ts";

const known = operators.map(({ resource }) => resource).filter(({ group }) => group !== "");
const crdOf = ({ group, kind }) => crd(`${kind.toLowerCase()}s`, kind, group);
const cluster = (metadata) =>
  resource("postgresql.cnpg.io/v1", "Cluster", "shop")(
    "db",
    { instances: 1, storage: { size: "5Gi" } },
    metadata,
  );
const clusters = crdOf({ group: "postgresql.cnpg.io", kind: "Cluster" });

function withSchema(properties, more) {
  const { spec, ...rest } = crdOf({ group: "example.test", kind: "Vault" });
  const openAPIV3Schema = { properties: { spec: { properties, ...more } } };
  return { ...rest, spec: { ...spec, versions: [{ name: "v1", schema: { openAPIV3Schema } }] } };
}

test.each(known)("the CRD of $kind is not checked with no state", async (kind) => {
  expect(await alarms([crdOf(kind)], [])).toBe(UNCHECKED);
});

test.each([
  [
    "an operator's resource in the manifests",
    [clusters, cluster()],
    [cluster()],
    undefined,
    `${DELETED},${UNCHECKED}`,
  ],
  ["one that only its claim shows", [clusters], [], data(ownedBy(cluster()), "db-1"), DELETED],
  ["a partial state with no such resource", [clusters], [], data({}), UNCHECKED],
  [
    "a claim that its operator deletes with no owner reference",
    [crdOf({ group: "acid.zalan.do", kind: "postgresql" })],
    [],
    data({ labels: { application: "spilo", "cluster-name": "db" } }, "pgdata-db-0"),
    UNCHECKED,
  ],
  [
    "a storage system's, whatever the state",
    [crdOf({ group: "longhorn.io", kind: "Volume" })],
    [],
    data({}),
    UNCHECKED,
  ],
  [
    "snapshots'",
    [crdOf({ group: "snapshot.storage.k8s.io", kind: "VolumeSnapshot" })],
    [],
    data({}),
    UNCHECKED,
  ],
  [
    "HelmReleases'",
    [crdOf({ group: "helm.toolkit.fluxcd.io", kind: "HelmRelease" })],
    [],
    data(ofRelease("wiki")),
    DELETED,
  ],
  ["a schema with no storage", [withSchema({ host: { type: "string" } })], [], undefined, NONE],
  [
    "a schema with some",
    [withSchema({ db: { properties: { diskSize: {} } } })],
    [],
    undefined,
    UNCHECKED,
  ],
  [
    "an open schema",
    [withSchema({}, { "x-kubernetes-preserve-unknown-fields": true })],
    [],
    undefined,
    UNCHECKED,
  ],
])("a pruned CRD: %s", async (_name, previous, apply, state, expected) => {
  expect(await alarms(previous, apply, state)).toBe(expected);
});

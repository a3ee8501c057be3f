import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { loadAll } from "js-yaml";
import { expect, test } from "vitest";

const root = join(import.meta.dirname, "..");
const read = (...path) => readFileSync(join(root, ...path), "utf8");
const manifests = readdirSync(join(root, "deploy"));
const rolesIn = (file) =>
  (loadAll(read("deploy", file)) as any[])
    .filter((object) => object?.kind === "Role" || object?.kind === "ClusterRole")
    .map(({ metadata }) => metadata.name);

/** Without comment lines, which also cite the deploy/ folders of other projects. */
const source = readdirSync(join(root, "src"), { recursive: true, encoding: "utf8" })
  .filter((file) => file.endsWith(".ts") && !file.endsWith(".test.ts"))
  .map((file) => read("src", file).replace(/^\s*(\/\/|\/?\*).*$/gm, ""))
  .join("\n");
const named = (pattern) => [...source.matchAll(pattern)].map((match) => match[1] ?? match[2]);

test("every role that a message names is shipped in deploy/", () => {
  const roles = named(/(stowage-[a-z-]+)\W+(?:cluster ?)?roles?\b|roles?\W+(stowage-[a-z-]+)/gi);
  expect(roles).not.toEqual([]);
  const shipped = manifests.flatMap(rolesIn);
  expect(roles.filter((role) => !shipped.includes(role))).toEqual([]);
});

test("every file of deploy/ that a message names exists, and has a role if the message says so", () => {
  expect(manifests).toEqual(expect.arrayContaining(named(/\bdeploy\/([\w-]+\.yaml)/g)));
  const withRoles = named(/roles? in [^"`]*?deploy\/([\w-]+\.yaml)/g);
  expect(withRoles).not.toEqual([]);
  expect(withRoles.filter((file) => rolesIn(file).length === 0)).toEqual([]);
});

test("renewing the webhook's certificate leaves its caBundle valid: a CA that keeps its key signs it", () => {
  const objects = loadAll(read("deploy", "webhook-cert-manager.yaml")) as any[];
  const ofKind = (kind) => objects.filter((each) => each.kind === kind);
  const served = ofKind("Certificate").find(
    ({ spec }) => spec.secretName === "stowage-webhook-tls",
  );
  const issuer = ofKind("Issuer").find(
    ({ metadata }) => metadata.name === served.spec.issuerRef.name,
  );
  const ca = ofKind("Certificate").find(
    ({ spec }) => spec.secretName === issuer.spec.ca?.secretName,
  );
  expect(ca?.spec).toMatchObject({ isCA: true, privateKey: { rotationPolicy: "Never" } });
});

import { stripVTControlCharacters } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { finding, pruned, result, shop, times } from "../../test/reports.ts";
import { render } from "./render.ts";

const text = (fields, options?) => render("text", result(fields), options);
const change = (name, action, detail) => ({
  object: `persistentvolumeclaim/shop/${name}`,
  action,
  detail,
});

test("says what happens, what is wrong and what was assumed", async () => {
  expect(await render("text", shop)).toBe(`Kubernetes 1.34, 14 objects

  + claim  shop/data-db-0  20Gi  provisioned by ebs.csi.aws.com in eu-west-1a
  - claim  shop/uploads    50Gi  pruned; volume pvc-81f2 is DELETED with it

error[no-matching-volume]: claim shop/reports stays Pending
  --> manifests/my reports.yaml:3
  It asks for 10Gi, ReadWriteMany, class "nfs". The nearest volumes:
    nfs-1   10G is less than 10Gi
  affects: pod shop/web-0
  fix: request 10G, or make the volume as large as the claim, if the export
  really has the room:
    kubectl patch pv nfs-1 --type merge --patch '{"spec":{"capacity":{"storage":"10Gi"}}}'

The API server warns:
  - volume a and 1 more: Recycle is deprecated

Assumed:
  - a node exists in every zone (add --cluster to check)

Storage seen: 2 claims (30Gi), 1 volume. Not seen: none.
Data at risk: 50Gi DELETED (1 volume).
1 error.
`);
});

test("a healthy plan takes three lines", async () => {
  expect(await text({})).toBe(
    "Kubernetes 1.34, 14 objects\n\nStorage seen: 2 claims (30Gi), 1 volume. Not seen: none.\nNo problems found.\n",
  );
});

test("colour changes no character of the text", async () => {
  const coloured = await render("text", shop, { colour: true });
  expect(coloured).toContain("\u001b[31m");
  expect(stripVTControlCharacters(coloured)).toBe(await render("text", shop));
});

test("existing findings are marked, come last and are counted apart", async () => {
  const old = finding({ existing: true });
  const output = await text({ findings: [old, finding({ severity: "warning", code: "x" })] });
  expect(output).toMatch(/warning\[x\]: .*error\[no-matching-volume\] \(existing\): /s);
  expect(output).toContain("\n1 warning. Existing, and not counted: 1 error.\n");
  expect(await text({ findings: [old] })).toContain("\nNo new problems. Existing");
});

test.each([
  [["create", "bind"], "+ claim  shop/a  bind"],
  [["update", "resize"], "~ claim  shop/a  update; resize"],
  [["delete", "create", "provision", "bind"], "± claim  shop/a  delete; provision"],
  [["keep"], "= claim  shop/a  keep"],
])("%j is one line", async (actions, line) => {
  const output = await text({ changes: actions.map((action) => change("a", action, action)) });
  expect(output.split("\n\n")[1]).toBe(`  ${line}`);
});

test("a name too long for the table has its detail below it", async () => {
  const long = "x".repeat(60);
  const output = await text({
    changes: [change("a", "create", "one"), change(long, "create", "two")],
  });
  expect(output).toContain(`  + claim  shop/a  one\n  + claim  shop/${long}\n      two\n`);
});

test("the kinds of a removed app line up", async () => {
  const changes = ["kustomization/flux-system/db", "alert/shop/db"].map((object) => ({
    object,
    action: "delete",
    detail: "pruned",
  }));
  expect(await render("text", result({ changes }))).toContain(
    "  - kustomization  flux-system/db  pruned\n  - alert          shop/db         pruned\n",
  );
});

test("storage comes before what uses it, and a provisioned volume's name is shortened", async () => {
  const changes = [
    { object: "pod/shop/web-0", action: "create", detail: "on node-a" },
    { object: "deployment/shop/web", action: "update", detail: "" },
    {
      object: "persistentvolume/pvc-aa032d1f-2342-4f1e-8ecf-149b7def5e48",
      action: "delete",
      detail: "deleted",
    },
  ];
  expect((await text({ changes })).split("\n").slice(2, 6)).toEqual([
    "  - volume  pvc-aa032d1f...  deleted",
    "",
    "  ~ Deployment  shop/web    updated",
    "  + pod         shop/web-0  on node-a",
  ]);
});

test("prose fits any width and loses no word", async () => {
  const words = fc.array(fc.stringMatching(/^[a-z]{1,12}$/), {
    minLength: 1,
    maxLength: 60,
    size: "max",
  });
  const property = fc.asyncProperty(
    words,
    fc.integer({ min: 50, max: 200 }),
    async (list, columns) => {
      const prose = list.join(" ");
      const output = await text(
        {
          changes: [change("a", "create", prose)],
          findings: [finding({ message: prose, cause: prose, fix: prose })],
          assumptions: [{ code: "x", message: prose }],
        },
        { columns },
      );
      expect(output.split("\n").filter((line) => line.length > columns)).toEqual([]);
      expect(output.replace(/\s+/g, " ")).toContain(
        `shop/a ${prose} error[no-matching-volume]: ${prose} ${prose} fix: ${prose} Assumed: - ${prose} Storage seen`,
      );
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 50 });
});

test("a large cluster gives a short report that says what it left out", async () => {
  const output = await text({
    changes: [
      ...times(5000, (n) => change(`c${n}`, "create", "created")),
      change("z", "delete", "pruned"),
    ],
    findings: [...times(5000, () => finding()), finding({ code: "rare", severity: "note" })],
    warnings: times(5000, (n) => ({ object: "persistentvolume/v", message: `warning ${n}` })),
    assumptions: times(5000, (n) => ({ code: "class-exists", message: `class ${n} exists` })),
  });
  expect(output.split("\n").length).toBeLessThan(70);
  expect(output).toMatch(/- claim +shop\/z +pruned\n\n {2}and 4976 more changes\. -o json/);
  expect(output).toContain("and 4992 more such findings.");
  expect(output).toContain("note[rare]");
  expect(output).toContain("and 4995 more warnings.");
  expect(output).toContain("class 0 exists (and 4999 more like it)");
});

test("data at risk is never cut", async () => {
  const output = await text({
    changes: [
      ...times(100, (n) => change(`c${n}`, "create", "")),
      ...times(100, (n) => pruned(`d${n}`)),
    ],
    findings: times(100, (n) => finding({ code: "data-deleted", message: `loses ${n}` })),
  });
  expect(output.match(/50Gi {2}pruned/g)).toHaveLength(100);
  expect(output.match(/loses \d+/g)).toHaveLength(100);
});

test.each([
  [[pruned("a"), pruned("b", "974Gi"), pruned("c", "1Gi", "kept")], "1Ti DELETED (2 volumes)."],
  [[pruned("a"), pruned("b", "10G")], "about 59.3Gi DELETED (2 volumes)."],
  [
    [pruned("a", "1G", "abandoned"), pruned("b", "2G", "unknown")],
    "2G possibly deleted (1 volume), 1G abandoned (1 volume).",
  ],
])("totals data at risk: %#", async (changes, total) => {
  expect(await text({ changes })).toContain(`\nData at risk: ${total}\n`);
});

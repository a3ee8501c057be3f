import { expect, test } from "vitest";
import { finding, pruned, result, resultFullOf, shop, times } from "../../test/reports.ts";
import { render } from "./render.ts";
import { codeSpan, fenced, escapeMarkdown } from "./markdown-text.ts";

const LIMIT = 65_536;

test("leads with the verdict and the data at risk, and fences commands", async () => {
  const output = await render("markdown", shop);
  expect(output.split("\n\n").slice(1, 3)).toEqual([
    "**1 error.** Kubernetes 1.34, 14 objects. Storage seen: 2 claims (30Gi), 1 volume. Not seen: none.",
    "### Data at risk: 50Gi DELETED (1 volume)",
  ]);
  expect(output).toContain("| **DELETED** | claim `shop/uploads` | 50Gi | pruned;");
  expect(output).toContain("#### error `no-matching-volume`: claim shop/reports stays Pending");
  expect(output).toMatch(/\n\n```text\nkubectl patch .*'\n```\n/);
  expect(output).toContain("| `+` | claim `shop/data-db-0` | 20Gi | provisioned by");
});

test.each([
  ["<img src=x> &amp;", "&lt;img src=x&gt; &amp;amp;"],
  ["![a](b) *c* _d_ ~e~ $f$", "!\\[a\\](b) \\*c\\* \\_d\\_ \\~e\\~ \\$f\\$"],
  ["a\\|b `c`", "a\\\\&#124;b &#96;c&#96;"],
  ["ask @org/team about #12 :+1:", "ask `@org/team` about `#12` `:+1:`"],
  ["(https://a.test) WWW.a.test", "(`https://a.test`) `WWW.a.test`"],
  ["    # a\n\nb", "\\# a\\\\u000a\\\\u000ab"],
  ["---", "\\---"],
  ["1. a", "1\\. a"],
  ["/merge", "\\/merge"],
])("%j stays text", (text, expected) => {
  expect(escapeMarkdown(text)).toBe(expected);
});

test("code cannot be closed from inside", () => {
  expect(codeSpan("a`b")).toBe("a&#96;b");
  expect(fenced(["````", "<b>"])).toBe("`````text\n````\n<b>\n`````");
  expect(fenced(["```", "/merge"])).toBe(" ````text\n ```\n /merge\n ````");
});

test("every field is escaped", async () => {
  const output = await render("markdown", resultFullOf("<img>"));
  expect(output.replaceAll("```text\n<img>\n```", "")).not.toContain("<img");
});

test("huge findings fall back on their headlines, and every code is seen", async () => {
  const cause = "é".repeat(20_000);
  const findings = times(30, (n) => finding({ code: `code-${n % 10}`, cause }));
  const output = await render("markdown", result({ findings, changes: [pruned("uploads")] }));
  expect(Buffer.byteLength(output)).toBeLessThan(LIMIT);
  expect(output.match(/error `code-\d`/g)).toHaveLength(30);
  expect(output).toContain("`shop/uploads`");
});

test("data at risk gets its space first, and its total is always whole", async () => {
  const changes = [...times(5000, (n) => pruned(`a${n}`, "1Gi", "abandoned")), pruned("last")];
  const output = await render(
    "markdown",
    result({ changes, findings: times(5000, () => finding()) }),
  );
  const rows = output.match(/^\| \*\*.*/gm);
  expect(output.length).toBeLessThan(LIMIT);
  expect(output).toContain("50Gi DELETED (1 volume), 5000Gi abandoned (5000 volumes)");
  expect(rows[0]).toContain("`shop/last`");
  expect(output).toContain(`_${5001 - rows.length} more not shown`);
});

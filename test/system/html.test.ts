// The HTML report in a real Chromium.
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { render } from "../../src/report/render.ts";
import { finding, healthyChain, pruned, result, resultFullOf, shop, times } from "../reports.ts";

let browser;
let folder;
/** Requests for anything but the page, script errors, dialogs and breaches of its policy. */
const mishaps = [];

beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), "stowage-html-"));
  const executablePath = process.env.CHROMIUM ?? "/usr/bin/chromium";
  browser = await chromium.launch({ executablePath }).catch((cause) => {
    throw new Error("Install Chromium (apt-get install chromium), or set CHROMIUM to its path.", {
      cause,
    });
  });
});

afterEach(async () => {
  await Promise.all(browser.contexts().map((context) => context.close()));
  expect(mishaps.splice(0)).toEqual([]);
});

afterAll(async () => {
  await browser?.close();
  await rm(folder, { recursive: true });
});

async function open(planResult, options = {}) {
  const file = join(folder, "report.html");
  const url = pathToFileURL(file).href;
  await writeFile(file, await render("html", planResult));
  const page = await browser.newPage({ offline: true, ...options });
  page.on("request", (request) => request.url() === url || mishaps.push(request.url()));
  page.on("pageerror", (error) => mishaps.push(error.message));
  page.on("console", (message) => mishaps.push(message.text()));
  page.on("dialog", (dialog) => mishaps.push(dialog.message()) && dialog.dismiss());
  await page.goto(url);
  return page;
}

const textsOf = async (page, selector) =>
  (await page.locator(selector).allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim());
const workloads = (page) => textsOf(page, "#workloads .items > :not([hidden]) h3");
const focused = (page) => page.evaluate("document.activeElement.innerText");

/** Whether it is on the screen, and nothing covers it. */
const isInView = (locator) =>
  locator.evaluate((element) => {
    const [{ x, y, width, height }] = element.getClientRects();
    return element.contains(element.ownerDocument.elementFromPoint(x + width / 2, y + height / 2));
  });

async function tabTo(page, selector) {
  for (let presses = 0; (await page.locator(`${selector}:focus`).count()) === 0; presses++) {
    expect(presses, `Tab reaches ${selector}`).toBeLessThan(20);
    await page.keyboard.press("Tab");
  }
}

test("draws a chain from left to right, with the broken link marked", async () => {
  const page = await open(shop);
  expect(await textsOf(page, "#workloads li:first-child > article .chain li")).toEqual([
    "pod Pending shop/web-0",
    "claim Pending shop/reports 10Gi, nfs",
    "no volume broken: no-matching-volume",
    "no node",
  ]);
  const broken = await page.locator(".broken").boundingBox();
  const claim = await page.locator("li:has(+ .broken)").boundingBox();
  expect(broken.y).toBe(claim.y);
  expect(broken.x).toBeGreaterThan(claim.x + claim.width);
});

test("marks what differs before and after", async () => {
  const page = await open(shop);
  expect(await textsOf(page, "h4, .differs b")).toEqual([
    "Before",
    "pvc-cache",
    "After",
    "pvc-new",
  ]);
});

test("search, filters and findings work from the keyboard alone", async () => {
  const page = await open(shop);
  await page.keyboard.press("/");
  await page.keyboard.type("PVC-db-8 worker");
  expect(await workloads(page)).toEqual(["StatefulSet shop/db"]);
  expect(await page.getByText("pvc-db-8").isVisible()).toBe(true);
  expect(await page.getByRole("status").innerText()).toBe("1 match");

  await page.keyboard.press("Escape");
  expect(await workloads(page)).toHaveLength(3);
  expect(await page.locator("mark, .rest[open], .chain[hidden]").count()).toBe(0);
  await tabTo(page, ".finding > summary");
  await page.keyboard.press("Enter");
  expect(await page.getByText("kubectl patch").isVisible()).toBe(false);
  await tabTo(page, "[type=radio]");
  await page.keyboard.press("ArrowRight");
  expect(await workloads(page)).toEqual(["Deployment shop/web broken new"]);

  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  expect(await page.getByText("kubectl patch").isVisible()).toBe(true);
  await expect.poll(() => focused(page)).toContain("no-matching-volume");
});

const commands = ["kubectl patch pv a -p '{\"x\":1}'", "kubectl delete pvc b"];

/** A long page: 40 claims are deleted, each with its finding, and a set has 60 replicas. */
const crowded = result(
  {
    changes: times(40, (n) => pruned(`old-${n}`)),
    findings: times(40, (n) =>
      finding({
        code: "data-deleted",
        object: `persistentvolumeclaim/shop/old-${n}`,
        message: `claim shop/old-${n} is deleted, and its 50Gi of data with it`,
        cause: `reason ${n}.`,
        fix: [`cure ${n}.`, ...commands].join("\n  "),
      }),
    ),
  },
  [
    ...times(20, (n) => ({ object: `pod/shop/app-${n}`, after: [healthyChain(`app-${n}`)] })),
    { object: "statefulset/shop/db", after: times(60, (n) => healthyChain(`db-${n}`)) },
    { object: "pod/shop/late", before: [healthyChain("late")], after: [] },
    { object: "persistentvolumeclaim/shop/old-30", after: [healthyChain("was")] },
  ],
);

test("a row of data at risk leads to its fix", async () => {
  const page = await open(crowded);
  await page
    .locator("#risk li")
    .nth(7)
    .click({ position: { x: 400, y: 10 } });
  expect(await isInView(page.getByText("cure 7."))).toBe(true);
});

test.each([
  ["the clipboard's API", ""],
  ["a selection, where that API is missing", "delete Navigator.prototype.clipboard"],
])("the keyboard copies one command with no newline, through %s", async (_name, setUp) => {
  const page = await open(crowded, { permissions: ["clipboard-read", "clipboard-write"] });
  await page.evaluate(`window.board = navigator.clipboard; board.writeText(""); ${setUp}`);
  await page.locator("#finding-1 summary").press("Enter");
  for (const command of commands) {
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await expect.poll(() => focused(page)).toBe("Copied");
    expect(await page.evaluate("board.readText()")).toBe(command);
  }
});

test.each([
  ["db-47", "db-47", 390],
  ["pvc/shop/data-db-47", "shop/data-db-47", 1200],
  ["persistentvolumeclaims/data-db-47", "shop/data-db-47", 1200],
  ["sts/shop/db", "shop/db", 1200],
  ["reason 33.", "reason", 390],
])("a search for %s while scrolled marks %s in view, at %i px", async (typed, marked, width) => {
  const page = await open(crowded, { viewport: { width, height: 500 } });
  await page.evaluate("scrollTo(0, document.body.scrollHeight)");
  await page.keyboard.press("/");
  await page.keyboard.insertText(typed);
  const first = page.locator("mark:visible").first();
  expect(await first.innerText()).toBe(marked);
  expect(await isInView(first)).toBe(true);
  expect(await isInView(page.getByRole("searchbox"))).toBe(true);
  if (typed.endsWith("47")) expect(await page.locator(".chain:visible").count()).toBe(1);
});

test("Back from a finding returns to the link, and Forward to the finding", async () => {
  const page = await open(crowded);
  const link = page.locator('#workloads a[href="#finding-31"]');
  await link.scrollIntoViewIfNeeded();
  const { y } = await link.boundingBox();
  await link.click();
  expect(await isInView(page.getByText("cure 30."))).toBe(true);
  await page.goBack();
  await expect.poll(async () => Math.abs((await link.boundingBox()).y - y)).toBeLessThan(2);
  expect(await focused(page)).toContain("old-30");
  await page.goForward();
  await expect.poll(() => focused(page)).toContain("data-deleted");
});

test.each([true, false])(
  "print has every cause and fix, with scripts: %s",
  async (javaScriptEnabled) => {
    const page = await open(crowded, { javaScriptEnabled, colorScheme: "dark" });
    await page.emulateMedia({ media: "print" });
    expect(await page.locator("#findings").innerText()).toMatch(
      /reason 0\.[^]*reason 39\.[^]*cure 39\./,
    );
    expect(await page.locator("button:visible, input:visible").count()).toBe(0);
  },
);

test("at 390 px, a finding's code is below its message, which has the whole width", async () => {
  const page = await open(crowded, { viewport: { width: 390, height: 700 } });
  await page.locator("#finding-1 summary").click();
  const [summary, message, code, cause] = await Promise.all(
    ["summary", ".message", "summary code", "dd >> nth=0"].map((each) =>
      page.locator(`#finding-1 ${each}`).boundingBox(),
    ),
  );
  expect(code.y).toBeGreaterThanOrEqual(message.y + message.height);
  expect(code.y + code.height).toBeLessThanOrEqual(summary.y + summary.height + 1);
  expect(cause.width).toBeGreaterThan(320);
});

test("the two lists of totals start level, however their headings wrap", async () => {
  const chain = healthyChain("db");
  const after = [{ ...chain, claim: { ...chain.claim, size: "20Gi", className: "gp3" } }];
  const page = await open(result({}, [{ object: "pod/shop/db", before: [], after }]));
  for (let width = 900; width <= 1200; width += 20) {
    await page.setViewportSize({ width, height: 700 });
    const [left, right] = await Promise.all(
      ["#by-namespace", "#by-class"].map((id) => page.locator(`${id} .items`).boundingBox()),
    );
    expect(left.y, `at ${width} px`).toBe(right.y);
  }
});

test("hostile names stay text, even with the page's policy off", async () => {
  const name = `"'></pre></script><img src=x onerror=alert(1)><script>alert(2)</script><!--`;
  const page = await open(resultFullOf(name), { bypassCSP: true });
  expect(await page.locator("img, main script").count()).toBe(0);
  expect(await textsOf(page, ".message, pre")).toEqual([name, name, name]);
  await page.getByRole("searchbox").fill(name);
  expect(await workloads(page)).toEqual([`claim ${name} broken removed`]);
});

test("pages and searches 3,000 workloads, and reaches a finding beyond the first page", async () => {
  const maps = times(3000, (n) => ({
    object: `deployment/shop/app-${n}-x`,
    after: [healthyChain(`app-${n}-x`)],
  }));
  const findings = times(50, (n) =>
    finding({ object: maps[n].object, message: `trouble ${n}`, fix: `cure ${n}.` }),
  );
  const page = await open(result({ findings }, maps));
  expect(await workloads(page)).toHaveLength(25);
  await page.locator("#workloads .more").click();
  expect(await workloads(page)).toHaveLength(50);
  expect(await focused(page)).toContain("shop/app-25-x");
  await page.locator('.why a[href="#finding-50"]').click();
  expect(await page.locator("#finding-50").innerText()).toContain("cure 49.");
  await page.locator("#search").fill("app-2999-x");
  expect(await workloads(page)).toEqual(["Deployment shop/app-2999-x"]);
  expect(await textsOf(page, "#workloads .count")).toEqual(["1 of 3000"]);
});

test("without scripts, everything is shown", async () => {
  const assumptions = times(40, (n) => ({ code: "x", message: `guess ${n}` }));
  const page = await open(result({ assumptions }), { javaScriptEnabled: false });
  expect(await page.locator("#assumptions li:visible").count()).toBe(40);
});

test.each([
  ["light", "rgb(245, 246, 248)"],
  ["dark", "rgb(15, 18, 23)"],
])("fits a phone in the %s scheme", async (colorScheme, background) => {
  const page = await open(resultFullOf("x".repeat(253)), {
    colorScheme,
    viewport: { width: 360, height: 700 },
  });
  expect(await page.evaluate("getComputedStyle(document.body).backgroundColor")).toBe(background);
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);
});

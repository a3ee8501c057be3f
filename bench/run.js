// npm run bench -- [--size CLAIMS] [--runs N] [--earlier DIST] [WORD…]: the rows whose names have one
// of the words. With --earlier, some rows compare start-up with the build in that folder.
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { cpus, loadavg, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { dump as toYaml } from "js-yaml";
import { shopPlan } from "../scripts/shop-plan.js";
import { compare, timeOnce } from "./measure.js";
import * as scenarios from "./scenarios.js";
import { translateRows } from "./translate.js";

const { values: flags, positionals: words } = parseArgs({
  options: {
    size: { type: "string", default: "100000" },
    runs: { type: "string", default: "3" },
    earlier: { type: "string" },
  },
  allowPositionals: true,
});
const [size, runs] = [Number(flags.size), Number(flags.runs)];
if (!(size >= 1000 && size % 1000 === 0 && runs >= 1)) {
  throw new Error("--size must be a multiple of 1000, and --runs at least 1");
}

const earlier = flags.earlier && resolve(flags.earlier, "stowage.js");
process.chdir(resolve(import.meta.dirname, ".."));
const command = resolve(process.env.STOWAGE_DIST ?? "dist", "stowage.js");
const folder = mkdtempSync(join(tmpdir(), "stowage-bench-"));
process.on("exit", () => rmSync(folder, { recursive: true }));
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

const writers = {
  json: JSON.stringify,
  yaml: (list) => toYaml(list, { noRefs: true, noArrayIndent: true, lineWidth: -1 }),
};

function fileOf(scenario, count, format = "json") {
  const file = join(folder, `${scenario}-${count}.${format}`);
  if (existsSync(file)) return file;
  writeFileSync(
    file,
    writers[format]({ apiVersion: "v1", items: scenarios[scenario](count), kind: "List" }),
  );
  return file;
}

function node(...args) {
  return { args, output: join(folder, "nothing") };
}

const bound = (report) => report.changes.filter(({ action }) => action === "bind").length;
const provisioned = (report) =>
  report.changes.filter(({ action }) => action === "provision").length;
const has = (report, code) => report.findings.some((finding) => finding.code === code);
const errors = (report) => report.findings.filter(({ severity }) => severity === "error");
const failed = (report) =>
  new Set(errors(report).flatMap(({ object, related }) => [object, ...related]));

/** A time counts only if the plan was right. */
const isRight = {
  dump: (report, count) => report.objectCount > 3 * count && errors(report).length === 0,
  competing: (report, count) => bound(report) === count,
  waiting: (report, count) => bound(report) === count,
  failing: (report, count) => bound(report) === 0 && failed(report).size >= count,
  sharing: (report, count) => report.objectCount > count && errors(report).length === 0,
  // Each node has 27 slots for 60 pods.
  crowded: (report, count) =>
    provisioned(report) === scenarios.nodesFor(count) * 27 && has(report, "attach-limit"),
  contending: (report) => provisioned(report) === 1 && has(report, "rollout-deadlock"),
  spreading: (report, count) => provisioned(report) === count && errors(report).length === 0,
};

/** The shapes that are measured at a part of `--size`. */
const parts = { sharing: 0.2, crowded: 0.04, contending: 0.05, spreading: 0.03 };
const flagsOf = { sharing: ["--upgrade-to", "1.35"] };

function plan(scenario, count, format) {
  const file = fileOf(scenario, count, format);
  const output = `${file}.report`;
  return {
    args: [command, "plan", file, "-o", "json", ...(flagsOf[scenario] ?? [])],
    output,
    sizeMB: statSync(file).size / 1e6,
    isRight: () => isRight[scenario](JSON.parse(readFileSync(output, "utf8")), count),
  };
}

function smallPlan(name = "shop") {
  const output = join(folder, name);
  return {
    args: [command, ...shopPlan],
    output,
    isRight: () => readFileSync(output, "utf8").includes("error["),
  };
}

function oneFile(name = "db") {
  const output = join(folder, name);
  return {
    args: [command, "plan", "examples/shop/next/db.yaml"],
    output,
    isRight: () => readFileSync(output, "utf8").includes("shop/data-db-1"),
  };
}

/** A row whose work is done by the executable. */
function executableRow(name, target, pairOf) {
  const program = join(folder, "stowage");
  const pair = () => {
    if (!existsSync(program))
      execFileSync(process.execPath, ["scripts/build-executable.js", folder], { stdio: "pipe" });
    const [work, baseline] = pairOf();
    return [{ ...work, program, args: work.args.slice(1) }, baseline];
  };
  return { name: `executable: ${name}`, target, runs: 10 * runs + 1, measure: timeOnce, pair };
}

/** It loads chunks that the snapshot does not hold. */
function htmlPlan(output) {
  return {
    args: [command, ...shopPlan, "-o", "html"],
    output: join(folder, output),
    isRight: () => readFileSync(join(folder, output), "utf8").includes("</html>"),
  };
}

function version(name = "version") {
  const output = join(folder, name);
  return {
    args: [command, "--version"],
    output,
    isRight: () => /^\d/.test(readFileSync(output, "utf8")),
  };
}

/** The package and the executable, each against the earlier build's package. */
function earlierRows(what, workOf) {
  const pair = () => {
    const baseline = workOf("earlier");
    return [workOf(), { ...baseline, args: baseline.args.with(0, earlier) }];
  };
  const name = `${what} / the earlier build`;
  return [
    { name: `package: ${name}`, target: 1, runs: 10 * runs + 1, measure: timeOnce, pair },
    executableRow(name, 1, pair),
  ];
}

function parsing(parser, file) {
  return node("-e", `${parser}(fs.readFileSync(process.argv[1], "utf8"))`, file);
}

const rows = [
  {
    name: "small plan of one file / node -e 0",
    target: 2.5,
    runs: 10 * runs + 1,
    pair: () => [oneFile(), node("-e", "0")],
  },
  {
    name: "small plan of a change / node -e 0",
    target: 2.5,
    runs: 10 * runs + 1,
    pair: () => [smallPlan(), node("-e", "0")],
  },
  executableRow("plan of one file / node -e 0", 2, () => [oneFile(), node("-e", "0")]),
  executableRow("plan of a change / node -e 0", 2, () => [smallPlan(), node("-e", "0")]),
  executableRow("plan of a change / the package", 1, () => [smallPlan(), smallPlan("shop-2")]),
  executableRow("HTML report / the package", 1, () => [htmlPlan("html"), htmlPlan("html-2")]),
  ...Object.entries(
    earlier
      ? { "--version": version, "plan of one file": oneFile, "plan of a change": smallPlan }
      : {},
  ).flatMap((row) => earlierRows(...row)),
  {
    name: `JSON dump of ${size} / JSON.parse`,
    target: 4,
    memoryTarget: 2,
    pair: () => [plan("dump", size), parsing("JSON.parse", fileOf("dump", size))],
  },
  {
    name: `YAML dump of ${size / 10} / js-yaml`,
    target: 1.5,
    pair: () => [
      plan("dump", size / 10, "yaml"),
      parsing('require("js-yaml").load', fileOf("dump", size / 10, "yaml")),
    ],
  },
  ...Object.keys(isRight).map((scenario) => {
    const count = Math.round(size * (parts[scenario] ?? 1));
    return {
      name: `tenfold ${scenario}: ${count} / ${count / 10}`,
      target: 12,
      pair: () => [plan(scenario, count), plan(scenario, count / 10)],
    };
  }),
  ...translateRows(command, folder, size / 5),
];

function ratioLine(label, { work, baseline }, key, unit, target) {
  const ratio = work[key] / baseline[key];
  const verdict = target ? `  target ${target}: ${ratio <= target ? "met" : "MISSED"}` : "";
  const figures = `${work[key].toFixed(0)} / ${baseline[key].toFixed(0)} ${unit}`;
  return `  ${label.padEnd(7)}${figures.padStart(20)} = ${ratio.toFixed(2).padStart(5)}${verdict}`;
}

const machine = `${cpus().length} × ${cpus()[0]?.model}`;
console.log(`Node ${process.version}, ${machine}, load ${loadavg()[0].toFixed(1)}`);
for (const row of rows) {
  if (words.length > 0 && !words.some((word) => row.name.includes(word))) continue;
  const [work, baseline] = row.pair();
  const result = compare(work, baseline, row.runs ?? runs, row.measure);
  if (!work.isRight() || baseline.isRight?.() === false)
    throw new Error(`${row.name}: wrong report`);
  console.log(`\n${row.name}${work.sizeMB ? ` (${work.sizeMB.toFixed(0)} MB)` : ""}`);
  console.log(ratioLine("wall", result, "wallMs", "ms", row.target));
  console.log(ratioLine("CPU", result, "cpuMs", "ms", row.target));
  if (result.work.peakMiB)
    console.log(ratioLine("memory", result, "peakMiB", "MiB", row.memoryTarget));
}

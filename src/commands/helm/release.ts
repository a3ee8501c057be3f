// Asks the user's own Helm, with its repositories and credentials, for both sides of an upgrade.
import { spawn } from "node:child_process";
import { text } from "node:stream/consumers";
import * as v from "valibot";
import { briefMessage } from "../../io/render/program.ts";
import { UsageError } from "../../model/errors.ts";
import type { Upgrade } from "./arguments.ts";

const releaseShape = v.object({
  namespace: v.string(),
  info: v.object({ status: v.string() }),
  manifest: v.nullish(v.string(), ""),
  hooks: v.nullish(v.array(v.object({ path: v.string(), manifest: v.string() })), []),
  /** Helm 4 only: `ssa` on the server, `csa` on the client. */
  apply_method: v.optional(v.string()),
});
const historyShape = v.array(v.object({ revision: v.number(), status: v.string() }));

export type ReleaseRecord = v.InferOutput<typeof releaseShape>;

function failure(command: string | undefined, stderr: string): UsageError {
  const said = stderr.slice(Math.max(stderr.search(/^Error: /m), 0)).replace(/^Error: /, "");
  return new UsageError(
    `helm ${command} fails: ${briefMessage(said)}`,
    said.includes("invalid ownership metadata")
      ? "to see what adopting the object would do, add --take-ownership"
      : undefined,
  );
}

async function helm(args: readonly string[], env: NodeJS.ProcessEnv): Promise<string> {
  // Standard input is Helm's, for `--values -`.
  const child = spawn(env.HELM_BIN || "helm", args, { env, stdio: ["inherit", "pipe", "pipe"] });
  const closed = new Promise((resolve, reject) => {
    child.on("close", resolve).on("error", ({ code }: NodeJS.ErrnoException) => {
      reject(new UsageError(`helm could not be started (${code})`, "put Helm on PATH"));
    });
  });
  const [status, stdout, stderr] = await Promise.all([
    closed,
    text(child.stdout),
    text(child.stderr),
  ]);
  if (status !== 0) throw failure(args[0], stderr);
  return stdout;
}

/** The JSON is the last line: what Helm says of its downloads comes before it. */
function parsed<Shape extends v.GenericSchema>(shape: Shape, output: string): v.InferOutput<Shape> {
  const line = output.trimEnd().split("\n").at(-1);
  const result = v.safeParse(v.pipe(v.string(), v.parseJson(), shape), line);
  if (result.success) return result.output;
  throw new UsageError("helm did not print the JSON that was asked for", "use Helm 3.13 or later");
}

export async function upgradedRelease({ dryRun, env }: Upgrade): Promise<ReleaseRecord> {
  return parsed(releaseShape, await helm(dryRun, env));
}

/**
 * What Helm compares with: the last deployed revision, which after a failure is not the last one.
 *
 * Source: helm/helm@e9b85e4 pkg/action/upgrade.go (prepareUpgrade)
 */
export async function deployedManifest({ release, env }: Upgrade): Promise<string> {
  const asked = ["history", "--max=1000000", "--output=json", "--", release];
  const history = parsed(historyShape, await helm(asked, env));
  const current = history.findLast(({ status }) => status === "deployed") ?? history.at(-1);
  return helm(["get", "manifest", `--revision=${current?.revision ?? 0}`, "--", release], env);
}

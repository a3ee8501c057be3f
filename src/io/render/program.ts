import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { accessSync, constants, statSync } from "node:fs";
import { basename, delimiter, isAbsolute, join } from "node:path";
import { withoutSecrets } from "../../model/redaction/secrets.ts";
import { RenderError } from "./failure.ts";
import { MAX_PROGRAM_MEMORY_BYTES, MIB } from "./limits.ts";

const MAX_MESSAGE_LENGTH = 400;
const MAX_STDERR_LENGTH = 65_536;
const isWindows = process.platform === "win32";

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** A relative entry would find programs in the repository. */
function searchPath(env: NodeJS.ProcessEnv): string[] {
  return (env.PATH ?? "").split(delimiter).filter(isAbsolute);
}

export function findProgram(name: string, env: NodeJS.ProcessEnv): string | undefined {
  return searchPath(env)
    .map((folder) => join(folder, isWindows ? `${name}.exe` : name))
    .find(isProgram);
}

export function envWithout(env: NodeJS.ProcessEnv, names: RegExp): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !names.test(name)));
}

export interface Invocation {
  readonly program: string;
  readonly args: readonly string[];
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
}

export function start({ program, args, cwd, env }: Invocation): ChildProcessWithoutNullStreams {
  return spawn(program, args, { cwd, env: { ...env, PATH: searchPath(env).join(delimiter) } });
}

export interface ProgramLimits {
  readonly timeMs: number;
  readonly sizeBytes: number;
}

/** The system keeps these limits, so they hold even if Stowage is killed. A system may refuse some. */
function limited(invocation: Invocation, { timeMs, sizeBytes }: ProgramLimits): Invocation {
  if (isWindows) return invocation;
  const limits = [
    `-t ${Math.ceil(timeMs / 1000) * 4}`,
    `-d ${MAX_PROGRAM_MEMORY_BYTES / 1024}`,
    `-f ${Math.ceil(sizeBytes / 512)}`,
    "-c 0",
  ];
  const script = `${limits.map((each) => `ulimit ${each} 2>/dev/null;`).join(" ")} exec "$0" "$@"`;
  const args = ["-c", script, invocation.program, ...invocation.args];
  return { ...invocation, program: "/bin/sh", args };
}

export interface ProgramResult {
  readonly isOk: boolean;
  readonly stdout: Buffer;
  readonly stderr: string;
}

/** Runs a program to its end. Passing a limit is a failure. */
export function run(invocation: Invocation, limits?: ProgramLimits): Promise<ProgramResult> {
  const name = basename(invocation.program);
  return new Promise((resolve, reject) => {
    const cannotStart = (error: unknown): void => {
      const { code } = error as NodeJS.ErrnoException;
      reject(new RenderError("refused", `${name} could not be started (${code})`));
    };
    let child: ChildProcessWithoutNullStreams;
    try {
      child = start(limits ? limited(invocation, limits) : invocation);
    } catch (error) {
      return cannotStart(error);
    }
    const stop = (reason: string): void => {
      child.kill("SIGKILL");
      // A process that it started may hold the pipes open.
      for (const pipe of [child.stdout, child.stderr]) pipe.destroy();
      reject(new RenderError("refused", `${name} ${reason}`));
    };
    const timer =
      limits &&
      setTimeout(stop, limits.timeMs, `ran for more than ${limits.timeMs / 1000} seconds`);
    const chunks: Buffer[] = [];
    let [sizeBytes, stderr] = [0, ""];
    child.stdin.end();
    child.stdout.on("data", (chunk: Buffer) => {
      chunks.push(chunk);
      sizeBytes += chunk.length;
      if (limits && sizeBytes > limits.sizeBytes)
        stop(`wrote more than ${limits.sizeBytes / MIB} MiB`);
    });
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      if (stderr.length < MAX_STDERR_LENGTH) stderr += text;
    });
    child.on("error", cannotStart).on("close", (status) => {
      clearTimeout(timer);
      if (status !== 0 && /^fatal error: .*(?:out of|allocate) memory/m.test(stderr)) {
        stop(`needed more than ${MAX_PROGRAM_MEMORY_BYTES / MIB} MiB of memory`);
      } else resolve({ isOk: status === 0, stdout: Buffer.concat(chunks), stderr });
    });
  });
}

/** What a program said, as one short line that is safe to show. */
export function briefMessage(message: string): string {
  const line = withoutSecrets(
    message
      .trim()
      .replace(/\s+/g, " ")
      .slice(0, 4 * MAX_MESSAGE_LENGTH),
  );
  if (line.length > MAX_MESSAGE_LENGTH) return `${line.slice(0, MAX_MESSAGE_LENGTH)}…`;
  return line.replace(/[.:]$/, "") || "it gave no reason";
}

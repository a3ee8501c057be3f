// Fetches one commit of another repository into a scratch folder. Nothing is checked out, and none of
// the user's credentials or settings are used: a pull request must not read a private repository.
import { devNull } from "node:os";
import type { RemoteRef } from "../../../model/renderer.ts";
import { RenderError } from "../failure.ts";
import { Git, gitProgram, isRefName } from "../git.ts";
import { type Limits, MIB } from "../limits.ts";
import { briefMessage, envWithout, run } from "../program.ts";
import { shown, urlOf } from "./http.ts";
import { bestVersion } from "./versions.ts";

/** SSH always needs a key, so the same repository is asked over HTTPS. */
export function anonymousUrl(address: string): URL {
  const url = urlOf(
    address
      .replace(/^ssh:\/\/(?:[^/@]*@)?([^/:]+)(?::\d+)?/, "https://$1")
      .replace(/^[\w.-]+@([\w.-]+)[:/]/, "https://$1/"),
  );
  if (/^(?:https?|git):$/.test(url.protocol)) return new URL(shown(url));
  throw new RenderError("refused", `Stowage does not fetch from ${url.protocol}// addresses`);
}

function whyNotFetched(stderr: string, { sizeBytes }: Limits): string {
  if (stderr.includes("could not read Username"))
    return "it needs credentials, and Stowage sends none";
  if (stderr.includes("invalid index-pack output"))
    return `it is damaged, or larger than ${sizeBytes / MIB} MiB`;
  return briefMessage(stderr);
}

/** Gives the repository that now has the commit as FETCH_HEAD. */
export async function fetchCommit(
  url: URL,
  { name = "HEAD", semver }: RemoteRef,
  folder: string,
  limits: Limits,
  userEnv: NodeJS.ProcessEnv,
): Promise<Git> {
  const env = {
    ...envWithout(userEnv, /^(?:GIT_(?!SSL_CA|EXEC_PATH)|SSH_)/),
    HOME: folder,
    GIT_DIR: folder,
    GIT_CONFIG_GLOBAL: devNull,
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_TERMINAL_PROMPT: "0",
    GIT_ALLOW_PROTOCOL: "http:https:git",
    LC_ALL: "C",
  };
  // With one pack, and no loose objects, the limit on a file's size is a limit on the download.
  const settings = [
    "http.followRedirects=false",
    "fetch.unpackLimit=1",
    "maintenance.auto=false",
    "gc.auto=0",
  ];
  const programLimits = { timeMs: limits.downloadMs, sizeBytes: limits.sizeBytes };
  const git = async (...args: readonly string[]): Promise<string> => {
    const { isOk, stdout, stderr } = await run(
      {
        program: gitProgram(env),
        args: [...settings.flatMap((each) => ["-c", each]), ...args],
        cwd: folder,
        env,
      },
      programLimits,
    );
    if (isOk) return stdout.toString();
    const why = whyNotFetched(stderr, limits);
    throw new RenderError("out-of-reach", `${url.href} could not be fetched (${why})`);
  };
  await git("init", "--quiet", "--bare", "--template=");
  let ref = name;
  if (semver !== undefined) {
    const tags = (await git("ls-remote", "--tags", "--refs", "--", url.href)).match(
      /(?<=\trefs\/tags\/).*/g,
    );
    const best = bestVersion(tags ?? [], semver);
    if (best === undefined)
      throw new RenderError("out-of-reach", `${url.href} has no tag in ${semver}`);
    ref = `refs/tags/${best}`;
  }
  if (!isRefName(ref))
    throw new RenderError("refused", `"${ref}" is not a branch, a tag or a commit`);
  const fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"];
  await git(...fetch, "--depth=1", "--", url.href, ref).catch((error: Error) => {
    // A server of static files cannot leave history out.
    if (!error.message.includes("does not support shallow")) throw error;
    return git(...fetch, "--", url.href, ref);
  });
  return new Git(folder, env, programLimits);
}

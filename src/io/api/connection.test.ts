import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { folderWith } from "../../../test/cli/run.ts";
import { connectTo, reply, serve } from "../../../test/cluster/server.ts";
import { Reader } from "./reader.ts";
import { resourceOf } from "./resources.ts";

const get = { method: "GET", path: "/version" } as const;
const post = { method: "POST", path: "/api/v1/pods", body: {} } as const;

/** Answers with each status in turn, then with 200. 0 drops the connection. */
function answering(statuses: number[], headers = {}) {
  return serve((_url, response) => {
    const status = statuses.shift() ?? 200;
    if (status === 0) response.destroy();
    else reply(response, status, { message: "no" }, headers);
  });
}

describe("failures", () => {
  test.each([
    ["a throttled read", get, [429, 429], 3],
    ["a throttled write", post, [429], 2],
    ["a read that fails or is cut off", get, [503, 0], 3],
  ])("repeats %s", async (_name, request, statuses, count) => {
    const { server, requests } = await answering(statuses, { "retry-after": "0" });
    await connectTo({ server }).send(request);
    expect(requests).toHaveLength(count);
  });

  test.each([
    ["a write whose reply is lost", post, [0], 1],
    ["a write that fails", post, [500], 1],
    ["a refusal", get, [403], 1],
    ["endless throttling", get, Array(20).fill(429), 10],
  ])("gives up on %s", async (_name, request, statuses, count) => {
    const status = statuses[0];
    const { server, requests } = await answering(statuses, { "retry-after": "0" });
    await expect(connectTo({ server }).send(request)).rejects.toMatchObject({ status });
    expect(requests).toHaveLength(count);
  });

  test("gives a policy's refusal of several lines as one readable line", async () => {
    const message = "denied:\n\nrule a:\n  no \u001b[2J\n";
    const { server } = await serve((_url, response) => reply(response, 403, { message }));
    await expect(connectTo({ server }).send(post)).rejects.toMatchObject({
      message: "POST /api/v1/pods gave 403: denied: | rule a: | no \\u001b[2J",
    });
  });

  test("waits for as long as Retry-After says", async () => {
    const { server } = await answering([429], { "retry-after": "1" });
    const startMs = performance.now();
    await connectTo({ server }).send(get);
    expect(performance.now() - startMs).toBeGreaterThan(990);
  });

  test.each([
    ["headers", () => {}],
    ["the body", (response: any) => response.write("{")],
  ])("times out waiting for %s", async (_name, stall) => {
    const { server } = await serve((_url, response) => stall(response));
    await expect(connectTo({ server }, {}, { requestTimeout: 100 }).send(get)).rejects.toThrow(
      /did not answer within 0.1s/,
    );
  });

  test("does not take a sign-in page for an answer", async () => {
    const { server } = await serve((_url, response) => response.end("<html>"));
    await expect(connectTo({ server }).send(get)).rejects.toThrow(/not Kubernetes' JSON/);
  });
});

describe("credentials", () => {
  test.each([
    [{ token: "t" }, { authorization: "Bearer t" }],
    [{ tokenFile: "token" }, { authorization: "Bearer from-file" }],
    [{ username: "a", password: "b" }, { authorization: "Basic YTpi" }],
    [
      { as: "eve", "as-groups": ["x", "y"] },
      { "impersonate-user": "eve", "impersonate-group": "x, y" },
    ],
  ])("sends %j", async (user, headers) => {
    const { server, requests } = await answering([]);
    await connectTo({ server: `${server}/prefix/` }, user, {
      files: { token: "from-file\n" },
    }).send(get);
    expect(requests).toMatchObject([{ url: "/prefix/version", headers }]);
  });

  /** A plugin that issues t1, t2 and so on, and logs what it was told. */
  function plugin(status: object = {}) {
    const log = join(folderWith({ log: "" }), "log");
    const script = `
      fs.appendFileSync(process.env.LOG, process.env.KUBERNETES_EXEC_INFO + "\\n");
      const runs = fs.readFileSync(process.env.LOG, "utf8").split("\\n").length - 1;
      console.log(JSON.stringify({ status: { token: "t" + runs, ...${JSON.stringify(status)} } }));`;
    const exec = {
      apiVersion: "client.authentication.k8s.io/v1",
      command: process.execPath,
      args: ["-e", script],
      env: [{ name: "LOG", value: log }],
      provideClusterInfo: true,
    };
    return { exec, log };
  }
  const tokens = (requests: any[]) => requests.map(({ headers }) => headers.authorization.slice(7));

  test("runs a plugin once for many requests, and again when its token is refused", async () => {
    const { server, requests } = await answering([200, 200, 401]);
    const { exec, log } = plugin();
    const connection = connectTo({ server }, { exec });
    await Promise.all([connection.send(get), connection.send(get)]);
    await connection.send(get);
    expect(tokens(requests)).toEqual(["t1", "t1", "t1", "t2"]);
    expect(JSON.parse(readFileSync(log, "utf8").split("\n")[0]!)).toEqual({
      apiVersion: exec.apiVersion,
      kind: "ExecCredential",
      spec: { interactive: false, cluster: { server } },
    });
  });

  test("runs it again when its token has expired", async () => {
    const { server, requests } = await answering([]);
    const connection = connectTo(
      { server },
      { exec: plugin({ expirationTimestamp: "2020-01-01T00:00:00Z" }).exec },
    );
    await connection.send(get);
    await connection.send(get);
    expect(tokens(requests)).toEqual(["t1", "t2"]);
  });

  test.each([
    [
      { command: "./absent", installHint: "get it" },
      { message: expect.stringMatching(/cannot run .*ENOENT/), hint: "get it" },
    ],
    [
      { command: process.execPath, args: ["-e", "process.exit(3)"] },
      { message: expect.stringMatching(/failed$/) },
    ],
    [
      { command: process.execPath, args: ["-p", "'hunter2'"] },
      { message: expect.stringMatching(/printed no ExecCredential with a token or certificate$/) },
    ],
  ])("explains the plugin %j", async (exec, error) => {
    const { server } = await answering([]);
    await expect(connectTo({ server }, { exec }).send(get)).rejects.toMatchObject(error);
  });
});

describe("lists", () => {
  /** Serves pods a, b and c one a page, and lets the first `expiries` continue tokens expire. */
  function paging(expiries: number) {
    const pods = ["a", "b", "c"].map((name) => ({ metadata: { name } }));
    return serve(({ searchParams }, response) => {
      const from = Number(searchParams.get("continue"));
      if (!searchParams.has("limit")) reply(response, 200, { items: pods });
      else if (from === 2 && expiries-- > 0) reply(response, 410, { message: "too old" });
      else
        reply(response, 200, {
          items: [pods[from]],
          metadata: { continue: from < 2 ? `${from + 1}` : "" },
        });
    });
  }

  test.each([
    [0, 3],
    [1, 6],
    [9, 7],
  ])("gives each object once, with its kind, after %i expired tokens", async (expiries, count) => {
    const { server, requests } = await paging(expiries);
    expect(await new Reader(connectTo({ server })).list(resourceOf("Pod"))).toEqual(
      ["a", "b", "c"].map((name) => ({ apiVersion: "v1", kind: "Pod", metadata: { name } })),
    );
    expect(requests).toHaveLength(count);
  });

  test("does not take another reply for an empty list", async () => {
    const { server } = await answering([]);
    await expect(new Reader(connectTo({ server })).list(resourceOf("Pod"))).rejects.toThrow(
      /gave no list/,
    );
  });
});

import { join } from "node:path";
import { expect, test } from "vitest";
import { configOf, reply, serve } from "../cluster/server.ts";
import { folderWith, run } from "./run.ts";

/** Runs the command on a cluster that holds nothing. */
async function migrate(...words: string[]) {
  const { server, requests } = await serve(({ pathname }, response) =>
    reply(response, 200, pathname === "/version" ? { gitVersion: "v1.34.0" } : { items: [] }),
  );
  const kubeconfig = join(folderWith({ config: configOf({ server }) }), "config");
  return { ...(await run(["migrate", ...words, "--kubeconfig", kubeconfig])), requests };
}

test.each(["", "Not_One"])("refuses the journal namespace %j before any request", async (name) => {
  expect(await migrate("plan", "--journal-namespace", name)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("is not the name of a namespace"),
    requests: [],
  });
});

test("warns of a fact for a volume that is not to be converted", async () => {
  expect(await migrate("apply", "--all", "--set", "db:zone=a")).toMatchObject({
    status: 0,
    stderr: 'warning: --set names "db", which is not among those to convert\n',
  });
});

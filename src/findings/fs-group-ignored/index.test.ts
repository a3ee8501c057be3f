import { expect, test } from "vitest";
import { bound, checked } from "../../../test/findings/check.ts";
import { app, csiDriver, nonRoot, web } from "../../../test/findings/fixtures.ts";

test.each([
  ["pod default/app", app(nonRoot)],
  ["Deployment default/web", web({ spec: nonRoot })],
])("names %s, which the user wrote", async (name, object) => {
  const state = [csiDriver({ fsGroupPolicy: "None" }), ...bound("data")];
  const { findings } = await checked({ state, apply: [object] });
  expect(findings.find(({ code }) => code === "fs-group-ignored")?.message).toContain(
    `of ${name} `,
  );
});

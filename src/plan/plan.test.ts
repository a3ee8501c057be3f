import { expect, test } from "vitest";
import { plan } from "./plan.ts";

test.each([
  [{ apply: {} }, "apply must be an array of objects"],
  [{ apply: [], delete: "pvc/data" }, "delete must be an array of strings"],
  [{ apply: [], drain: "node-1" }, "drain must be an array of strings"],
])("%j is a usage error", async (options, message) => {
  await expect(plan(options)).rejects.toMatchObject({
    name: "UsageError",
    message: expect.stringContaining(message),
  });
});

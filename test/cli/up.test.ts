import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { folderWith, run } from "./run.ts";

const files = {
  "empty.yaml": "",
  "typo.yaml": `apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: data }
spec:
  accessModes: [ReadWriteOnce]
  storageClass: fast
  resources: { requests: { storage: 1Gi } }
`,
  "secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata: { name: s }\ndata:\n  key: hunter2!\n",
};

test.each([
  ["up typo.yaml", 1, /storageClass.*\n {2}--> typo.yaml:6\n {2}fix: .*storageClassName/],
  ["up secret.yaml", 2, /^error: secret.yaml:5: Secret s: data\[key\] is not base64\n/],
  ["up empty.yaml", 2, /the input has no pod/],
  ["up none.yaml", 2, /none.yaml/],
  ["up typo.yaml --timeout soon", 2, /Write a duration such as 30s/],
  ["up -f typo.yaml --timeout 2m", 1, /--> typo.yaml:6/],
  ["up typo.yaml --timeout 1.5", 1, /--> typo.yaml:6/],
  ["up", 2, /no manifests were given/],
  ["up typo.yaml --node-label zone", 2, /"zone" is not a label/],
  ["down --only pvc/data", 2, /needs --volumes/],
  ["down --volumes", 0, /^There is no state in /],
])("%s exits %i and makes no state", async (words, status, output) => {
  const cwd = folderWith(files);
  const result = await run([...words.split(" "), "--state-dir", "state"], { cwd });
  expect(result.stdout + result.stderr).toMatch(output);
  expect(result.stdout + result.stderr).not.toContain("hunter2");
  expect([result.status, existsSync(`${cwd}/state`)]).toEqual([status, false]);
});

test("takes no manifests from the volumes of a state directory that lies in the folder", async () => {
  const inVolume = "state/pods/1/volumes/data/typo.yaml";
  const cwd = folderWith({
    [inVolume]: files["typo.yaml"],
    "state/pods/1/volumes/data/Chart.yaml": "",
  });
  const up = (path) => run(["up", path, "--state-dir", "state"], { cwd });
  expect((await up(".")).stderr).toContain("the input has no pod");
  expect((await up(inVolume)).stdout).toContain(`--> ${inVolume}:6`);
});

// The build replaces this module with its value, so the command itself reads none of these files.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const root = join(import.meta.dirname, "../..");
const paths = readdirSync(root, { recursive: true, encoding: "utf8" });
const sources = paths.filter((path) => /(?<!\.test)\.ts$/.test(path)).sort();
const hash = createHash("sha256");
for (const path of ["../package.json", ...sources]) hash.update(readFileSync(join(root, path)));

/** A hash of Stowage's source. Builds from Git can differ and still have the same version. */
export default hash.digest("hex");

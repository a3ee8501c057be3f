import { readFileSync, realpathSync, statSync } from "node:fs";
import { InputError, UsageError } from "../../model/errors.ts";
import { ManifestCollector } from "../../io/manifests/collector.ts";
import { filesAt } from "../../io/manifests/folders.ts";
import type { TextFile } from "../../io/manifests/locate.ts";
import { readText, STDIN, asInputError } from "../../io/manifests/text.ts";
import { replaceKeepingMode } from "../../io/files/replace.ts";
import type { ManifestFile, ConvertedFile } from "./convert-files.ts";

const BOM = "\uFEFF";

const encoders: readonly ((text: string) => Buffer)[] = [
  (text) => Buffer.from(text),
  (text) => Buffer.from(BOM + text),
  (text) => Buffer.from(BOM + text, "utf16le"),
  (text) => Buffer.from(BOM + text, "utf16le").swap16(),
];

/** Runs a call on the file system. An error names `path`, even if it is about a temporary copy. */
function onFile<T>(path: string, call: () => T): T {
  try {
    return call();
  } catch (error) {
    throw asInputError(path, Object.assign(error as Error, { path }));
  }
}

/** A file found in a folder may be some other tool's, and then has no manifests. */
export function parseFile(file: TextFile, isInFolder = false): ManifestFile {
  const collector = new ManifestCollector();
  const documents = isInFolder ? collector.addIfManifest(file) : collector.add(file);
  return { file, documents, manifests: collector.input.manifests };
}

/** The files that hold documents, each once, however many paths and links lead to it. */
export async function readManifestFiles(
  paths: readonly string[],
  toWrite: boolean,
): Promise<ManifestFile[]> {
  const files = new Map<string, ManifestFile>();
  for await (const { path, isInFolder } of filesAt(paths)) {
    const isFile = isInFolder || (path !== STDIN && onFile(path, () => statSync(path)).isFile());
    if (toWrite && !isFile) {
      throw new UsageError("--write needs files, not a pipe", "leave it out to print the result");
    }
    const real = isFile ? onFile(path, () => realpathSync(path)) : path;
    if (!files.has(real)) files.set(real, parseFile(await readText(path), isInFolder));
  }
  return [...files.values()].filter(({ documents }) => documents.length > 0);
}

/** The new text in the file's own encoding and line ends: those that turn its old text into its bytes. */
function encoded({ file, text }: ConvertedFile): Buffer {
  const bytes = onFile(file.name, () => readFileSync(file.name));
  for (const encode of encoders) {
    // A TextFile has line feeds in place of lone carriage returns.
    for (const eol of ["\n", "\r"]) {
      if (encode(file.text.replaceAll("\n", eol)).equals(bytes))
        return encode(text.replaceAll("\n", eol));
    }
  }
  throw new InputError(
    { file: file.name },
    "it is not valid UTF-8 or UTF-16, or it changed while it was being read, so nothing was written",
    "save it as UTF-8 and try again",
  );
}

/** No file is written until all of them could be encoded. */
export function writeFiles(results: readonly ConvertedFile[]): void {
  const contents = results.map((result) => [result.file.name, encoded(result)] as const);
  for (const [path, bytes] of contents) onFile(path, () => replaceKeepingMode(path, bytes));
}

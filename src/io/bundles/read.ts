/** Reads the state from folders and archives, where one bad file must not hide the others. */
import { basename, posix } from "node:path";
import { InputError } from "../../model/errors.ts";
import { keyOf } from "../../model/keys.ts";
import { modelledKinds } from "../../model/kinds.ts";
import type { Manifest, UnreadFile } from "../../model/source.ts";
import { manifestName } from "../../model/passed-over.ts";
import { filesAt, isFolder } from "../manifests/folders.ts";
import { type ManifestInput, readPaths } from "../manifests/read.ts";
import { decodeText, readText } from "../manifests/text.ts";
import { type BundleFile, readBundleFile, unreadable } from "./objects.ts";
import { isArchive } from "./recognise.ts";

async function* filesOfFolder(
  folder: string,
  unread: UnreadFile[],
): AsyncGenerator<[string, BundleFile]> {
  for await (const { path } of filesAt([folder], undefined, unread))
    yield [
      path,
      await readText(path).then(readBundleFile, (error: unknown) => unreadable(path, "", error)),
    ];
}

async function* filesOfArchive(archive: string): AsyncGenerator<[string, BundleFile]> {
  const { filesInArchive } = await import("./archive.ts");
  // macOS adds a `._NAME` beside each file.
  const isWanted = (name: string): boolean =>
    manifestName.test(name) && !basename(name).startsWith(".");
  for (const { name, bytes } of await filesInArchive(archive, isWanted)) {
    const path = archive + posix.join("/", name);
    let file: BundleFile;
    try {
      file = readBundleFile(decodeText(bytes, path));
    } catch (error) {
      file = unreadable(path, "", error);
    }
    yield [path, file];
  }
}

/** Collectors store some objects twice, such as a pod both in its namespace's list and beside its logs. */
function newestCopies(manifests: readonly Manifest[]): Manifest[] {
  const newest = new Map<unknown, Manifest>();
  const versionOf = (each?: Manifest): number => Number(each?.object.metadata.resourceVersion) || 0;
  for (const manifest of manifests) {
    const { uid } = manifest.object.metadata;
    const identity = uid ? `${keyOf(manifest.object)} ${uid}` : manifest;
    if (versionOf(manifest) >= versionOf(newest.get(identity))) newest.set(identity, manifest);
  }
  return [...newest.values()];
}

async function readBundle(path: string): Promise<ManifestInput> {
  const [files, unread, skipped] = [[] as BundleFile[], [] as UnreadFile[], [] as string[]];
  for await (const [name, file] of isFolder(path)
    ? filesOfFolder(path, unread)
    : filesOfArchive(path)) {
    files.push(file);
    if (file.unread) unread.push(file.unread);
    else if (file.documents === 0) skipped.push(name);
    // Red Hat's Insights keeps only a few pods and volumes, so what it lacks may well exist.
    if (/insights-operator.gathers\.json$/.test(name))
      unread.push({
        file: path,
        why: "holds only a sample of the cluster's objects",
        text: "",
        kinds: modelledKinds,
        isPartlyRead: true,
      });
  }
  const manifests = newestCopies(files.flatMap((each) => each.manifests));
  const error = unread.find((each) => each.error)?.error;
  if (error && manifests.length === 0) throw error;
  const documents = files.reduce((sum, each) => sum + each.documents, 0);
  const [first] = unread;
  if (documents === 0 && first)
    throw new InputError({ file: path }, `no object could be read: ${first.file} ${first.why}`);
  // A short report names only the first.
  unread.sort((a, b) => Number(!a.error) - Number(!b.error));
  return { manifests, documents, dumps: files.flatMap((each) => each.dumps), skipped, unread };
}

/** Reads files, pipes, folders and archives, in the order given. Only a file that is named must be whole. */
export async function readState(paths: readonly string[]): Promise<ManifestInput> {
  const parts: ManifestInput[] = [];
  for (const path of paths) {
    const isCollected = !/^https?:\/\//.test(path) && (isFolder(path) || isArchive(path));
    parts.push(await (isCollected ? readBundle(path) : readPaths([path])));
  }
  return {
    manifests: parts.flatMap((each) => each.manifests),
    documents: parts.reduce((sum, each) => sum + each.documents, 0),
    dumps: parts.flatMap((each) => each.dumps),
    skipped: parts.flatMap((each) => each.skipped),
    unread: parts.flatMap((each) => each.unread),
  };
}

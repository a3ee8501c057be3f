// What a resource says of the place where its operator's server keeps the data.
import { type Fields, mapsIn, valueAt } from "../../model/json.ts";
import type { RawObject } from "../../model/objects.ts";
import { joinPath } from "../../rules/workloads/container-paths.ts";
import { changedFields, type Leaf, type Leaves, leavesOf, rootOf } from "../resource-fields.ts";
import { writableMounts } from "../storage-fields.ts";
import type { DataFolder } from "./operator.ts";

/** So that the key `path.data` is the same as `data` below `path`. */
const dotted = (path: string): string => path.replaceAll("[", ".").replaceAll("]", "");

/** A setting that repeats the default is none. */
function settingsIn(object: RawObject, { path: folder, settings }: DataFolder): [string, Leaf][] {
  return [...leavesOf([rootOf(object)])].flatMap(([path, { field, value }]): [string, Leaf][] => {
    const name = dotted(path);
    if (settings.test(name))
      return joinPath(String(value)) === folder || name.endsWith(".name")
        ? []
        : [[name, { field, value }]];
    // A flag, or a line of a file. Its position does not matter.
    const lines = typeof value === "string" ? value.split("\n") : [];
    return lines
      .filter((line) => settings.test(line) && line.includes("=") && !line.endsWith(`=${folder}`))
      .map((line) => [`${name.replace(/\.\d+$/, "")} ${line}`, { field, value: line }]);
  });
}

/** The settings, and the mounts at or below the folders that the server uses. The operator's own mount is none. */
function fieldsIn(object: RawObject, data: DataFolder): [string, Leaf][] {
  const settings = settingsIn(object, data);
  const folders = [data.path, ...settings.map(([, { value }]) => String(value))];
  const mounts = writableMounts(object).flatMap(({ path, field, value }): [string, Leaf][] => {
    const { name, mountPath, subPath } = value as Fields;
    const at = joinPath(String(mountPath));
    const isData = folders.some(
      (folder) =>
        (at.startsWith(folder) && /^\d*(\/|$)/.test(at.slice(folder.length))) ||
        (folder !== data.path && folder.startsWith(`${at}/`)),
    );
    const [, container = data.container] = /(?:containers|sidecars)\[(.*?)\]/i.exec(path) ?? [];
    if (!isData || container !== data.container || (name === data.volume && at === data.path))
      return [];
    return [[dotted(path), { field, value: [name, subPath] }]];
  });
  return [...settings, ...mounts];
}

/** The fields whose change may leave the server without its data. A node set that comes or goes is followed by its claims. */
export function changedDataFolder(before: RawObject, after: RawObject, data: DataFolder): string[] {
  const setsOf = (object: RawObject): unknown[] =>
    mapsIn(valueAt(object, ["spec", "nodeSets"])).map(({ name }) => name);
  const [old, now] = [setsOf(before), setsOf(after)];
  const isShared = ([path]: readonly [string, Leaf]): boolean => {
    const [, list, name] = path.split(".");
    return list !== "nodeSets" || (old.includes(name) && now.includes(name));
  };
  const shared = (object: RawObject): Leaves => new Map(fieldsIn(object, data).filter(isShared));
  return changedFields(shared(before), shared(after));
}

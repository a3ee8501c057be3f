import { mkdir } from "node:fs/promises";
import { join, relative, resolve } from "node:path";
import type { PodVolume } from "../../model/objects.ts";
import { containersOf } from "../../model/storage.ts";
import { containsPath } from "../../io/mount/paths.ts";
import { type ProjectedFile, writeAtomically } from "../atomic-writer.ts";
import type { Mount, VolumePlugin, WrappedSource } from "../plugin.ts";
import { giveToFsGroup } from "../ownership.ts";
import { projectedFiles, type VolumeProjection } from "./payloads.ts";

const DEFAULT_MODE = 0o644;
const onDisk: WrappedSource = { emptyDir: {} };
const inMemory: WrappedSource = { emptyDir: { medium: "Memory" } };

/** Where containers mount other volumes inside this one, which they get read-only. */
function nestedMountPoints({ pod, name }: Mount): string[] {
  return containersOf(pod).flatMap(({ volumeMounts = [] }) =>
    volumeMounts
      .filter((own) => own.name === name && !own.subPath && !own.subPathExpr)
      .flatMap((own) => {
        const top = resolve("/", own.mountPath);
        const inner = volumeMounts
          .map(({ mountPath }) => resolve("/", mountPath))
          .filter((path) => path !== top && containsPath(top, path));
        return inner
          .filter((path) => !inner.some((outer) => outer !== path && containsPath(outer, path)))
          .map((path) => relative(top, path));
      }),
  );
}

/** The four plugins differ only in where their files are stored, and in how their sources are written. */
function projectedFilesPlugin<Field extends "configMap" | "secret" | "downwardAPI" | "projected">(
  name: string,
  field: Field,
  backing: WrappedSource,
  projectionsOf: (source: NonNullable<PodVolume[Field]>) => VolumeProjection[],
): VolumePlugin {
  return {
    name,
    supports: (spec) => spec.inline?.[field] !== undefined,
    needsRemount: () => true,

    async setUp(host, mount) {
      const { dir, pod } = mount;
      const source = mount.spec.inline?.[field] as NonNullable<PodVolume[Field]>;
      const context = { host, pod, defaultMode: source.defaultMode ?? DEFAULT_MODE };
      const payload = new Map<string, ProjectedFile>();
      for (const projection of projectionsOf(source)) {
        for (const [path, file] of await projectedFiles(projection, context))
          payload.set(path, file);
      }
      await host.wrapper.setUp(backing, mount);
      await writeAtomically(dir, payload, {
        mounter: host.mounter,
        prepare: (version) => giveToFsGroup(host, mount, version, { readOnly: true }),
      });
      for (const path of nestedMountPoints(mount)) {
        if (!payload.has(path)) await mkdir(join(dir, path), { recursive: true, mode: 0o755 });
      }
      return { path: dir, readOnly: true };
    },

    tearDown: (host, place) => host.wrapper.tearDown(backing, place),
  };
}

export const configMapPlugin = projectedFilesPlugin(
  "kubernetes.io/configmap",
  "configMap",
  onDisk,
  (configMap) => [{ configMap }],
);

export const secretPlugin = projectedFilesPlugin(
  "kubernetes.io/secret",
  "secret",
  inMemory,
  (secret) => [{ secret: { ...secret, name: secret.secretName } }],
);

export const downwardApiPlugin = projectedFilesPlugin(
  "kubernetes.io/downward-api",
  "downwardAPI",
  inMemory,
  (downwardAPI) => [{ downwardAPI }],
);

export const projectedPlugin = projectedFilesPlugin(
  "kubernetes.io/projected",
  "projected",
  inMemory,
  ({ sources = [] }) => sources,
);

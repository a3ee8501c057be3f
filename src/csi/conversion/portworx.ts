import { renamedTo, secretParameters, withParameters } from "../../model/in-tree/classes.ts";
import { portworx, portworxSecret } from "../../model/in-tree/portworx.ts";
import { annotationOf } from "../../model/metadata.ts";
import type { Volume } from "../../model/objects.ts";
import { isProvisioned } from "../../model/storage.ts";
import { listed } from "../../model/text.ts";
import { type Adapter, type ConversionJob, ConversionError } from "./job.ts";
import { asTranslated, translatedSource, translatedSourceInTree } from "./translation.ts";

const { name, namespace, calls } = portworxSecret;

/** The plugin mounted by the volume's name, not its volumeID. A provisioned volume has both. */
function noteOtherName(volume: Volume, job: ConversionJob): void {
  if (isProvisioned(volume)) return;
  const id = volume.spec.portworxVolume?.volumeID;
  const names = job.isInline ? job.users.map(({ volumeName }) => volumeName) : [job.name];
  const others = [...new Set(names)].filter((each) => each !== id);
  if (others.length === 0) return;
  job.note(
    `the plugin mounted the Portworx volume named ${listed(others)}, and the driver mounts ${id}: check that they are the same`,
  );
}

/**
 * Plugin: pkg/volume/portworx/portworx.go and portworx_util.go, kubernetes/kubernetes@030880a5 and
 * @018a571c. Driver: csi/node.go, libopenstorage/openstorage@03325516; the shipped one is closed.
 */
export const portworxAdapter: Adapter = {
  ...asTranslated(portworx),
  source(volume, job) {
    noteOtherName(volume, job);
    const missing = [name, namespace].filter((key) => annotationOf(volume, key) === undefined);
    if (missing.length === 1)
      job.note(`it gets no secret, as it lacks the annotation ${missing[0]}`);
    return translatedSource(volume);
  },
  sourceInTree(volume, { nodePublishSecretRef: secret }) {
    if (volume.spec.mountOptions?.length) {
      throw new ConversionError("it has mountOptions, which the in-tree plugin does not support");
    }
    if (secret && annotationOf(volume, name) === undefined) {
      throw new ConversionError(
        `the in-tree plugin finds its secret by annotations: add ${name}: ${secret.name} and ${namespace}: ${secret.namespace}`,
      );
    }
    return translatedSourceInTree(volume);
  },
  classInTree: (storageClass) =>
    withParameters(
      storageClass,
      Object.fromEntries([
        ...secretParameters("name", calls).map((key) => [key, renamedTo(name)]),
        ...secretParameters("namespace", calls).map((key) => [key, renamedTo(namespace)]),
      ]),
    ),
};

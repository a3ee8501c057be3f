import type { DaemonSet, Node, Pod, PodSpec } from "../../../model/objects.ts";
import { isFinished } from "../../../model/storage.ts";
import { listKnown } from "../../../model/view.ts";
import { placementFailure, requiredTermsOf } from "../../../rules/scheduling/placement.ts";
import { podSpecOf } from "../../../rules/workloads/template.ts";
import type { Controller } from "../controller.ts";
import type { Ports } from "../ports.ts";
import { type WorkloadPods, workloadController } from "./workload-pods.ts";

const tolerated = [
  "not-ready",
  "unreachable",
  "disk-pressure",
  "memory-pressure",
  "pid-pressure",
  "unschedulable",
].map((name) => ({ key: `node.kubernetes.io/${name}`, operator: "Exists" }));

function pinned(spec: PodSpec, nodeName: string): PodSpec {
  const nodeSelectorTerms = [
    { matchFields: [{ key: "metadata.name", operator: "In", values: [nodeName] }] },
  ];
  const nodeAffinity = { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } };
  return { ...spec, affinity: { ...spec.affinity, nodeAffinity } };
}

function nodeNameOf({ spec }: Pod): string | undefined {
  return spec.nodeName ?? requiredTermsOf(spec)?.[0]?.matchFields?.[0]?.values?.[0];
}

/** Keeps a pod on each node that fits the template. Where nodes are unknown, it creates one pod. */
export function daemonSets(ports: Ports): Controller {
  const { store, simulation } = ports;

  /** A node that the change adds cannot have a pod that the input leaves out. */
  function isAdded({ metadata }: Node): boolean {
    return store.coverage("Node") !== "unknown" && !simulation?.before("Node", metadata.name);
  }

  async function reconcile(owned: WorkloadPods<DaemonSet>): Promise<void> {
    const { workload, mayCreate } = owned;
    const pods = owned.pods().filter((pod) => !isFinished(pod));
    // A set whose pods the input does not show is left alone.
    if (!mayCreate && pods.length === 0) return;
    const nodes = listKnown(store, "Node").filter((node) => mayCreate || isAdded(node));
    if (mayCreate && workload.spec.updateStrategy?.type !== "OnDelete") {
      for (const pod of pods.filter((each) => owned.isOutdated(each))) await store.delete(pod);
    }
    const written = podSpecOf(workload);
    const spec = { ...written, tolerations: [...(written.tolerations ?? []), ...tolerated] };

    if (nodes.length === 0 && pods.length === 0 && store.coverage("Node") === "unknown")
      await owned.generate(1, { spec });
    const occupied = new Set(pods.map(nodeNameOf));
    for (const node of nodes) {
      const { name } = node.metadata;
      const fits = (spec.nodeName || name) === name && !placementFailure(spec, node);
      if (fits && !occupied.has(name) && !(await owned.generate(1, { spec: pinned(spec, name) })))
        return;
    }
  }

  return workloadController(ports, {
    kind: "DaemonSet",
    replacesMissingPods: false,
    reconcile,
    watches: {
      Node({ before, after }, queue) {
        if (after && !before) queue.requeueWaiting();
      },
    },
  });
}

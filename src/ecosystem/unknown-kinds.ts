import { isFollowed } from "./operators/resources.ts";
import { ownsStorageElsewhere } from "./storage-kinds.ts";
import { groupOf, kindOf } from "../model/kinds.ts";
import type { RawObject } from "../model/objects.ts";

/** Groups whose resources route traffic, watch, scale, make nodes, or hand out certificates and secrets. */
const unrelatedGroups =
  /(^|\.)(cert-manager\.io|istio\.io|envoyproxy\.io|traefik\.(io|containo\.us)|linkerd\.io|cilium\.io|projectcalico\.org|projectcontour\.io|konghq\.com|external-secrets\.io|bitnami\.com|keda\.sh|karpenter\.(sh|k8s\.aws|azure\.com)|cluster\.x-k8s\.io|kyverno\.io|gatekeeper\.sh|(route|security)\.openshift\.io|secrets-store\.csi\.x-k8s\.io)$/;
/** Kubernetes' own. Some operators have a group under k8s.io too, such as Spark's. */
const builtInGroups =
  /(^|\.)(admissionregistration|apiextensions|apiregistration|apiserver|app|authentication|authorization|autoscaling|certificates|coordination|discovery|events|externaldns|metrics|migration|networking|node|resource|scheduling|storage|storagemigration)\.k8s\.io$/;
const unrelatedKinds: ReadonlySet<string> = new Set([
  "ServiceMonitor",
  "PodMonitor",
  "PrometheusRule",
  "Probe",
  "AlertmanagerConfig",
  "BackendConfig",
  "FrontendConfig",
  "ManagedCertificate",
]);
/** Any other kind without a group of its own is OpenShift's, or has a wrong apiVersion. */
const unrelatedBuiltInKinds =
  /^(ConfigMap|Secret|Service(Account)?|Endpoints|Ingress|\w*(Role|Binding|Policy)|Pod(DisruptionBudget|Template)|HorizontalPodAutoscaler|ControllerRevision|ComponentStatus|Route)$/;

/** Whether an object of a kind that is not modelled may make or delete claims. */
export function mayManageStorage(object: RawObject): boolean {
  if (kindOf(object) !== "Other" || isFollowed(object)) return false;
  const group = groupOf(object.apiVersion);
  if (!group.includes(".")) return !unrelatedBuiltInKinds.test(object.kind);
  // In the groups above, but with pods, snapshots or machines of its own.
  if (object.kind === "ScaledJob" || ownsStorageElsewhere(object)) return true;
  return (
    !builtInGroups.test(group) && !unrelatedGroups.test(group) && !unrelatedKinds.has(object.kind)
  );
}

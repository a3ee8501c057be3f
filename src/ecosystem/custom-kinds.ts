// What a dump holds beyond Kubernetes' own kinds: operators' resources, deployers' resources and CRDs.
import type { KubeObject } from "../model/objects.ts";
import { appFieldsOf, appAndCrdKinds } from "./apps/index.ts";
import { operatorKinds } from "./operators/resources.ts";

export const customKinds = {
  kinds: [...operatorKinds.kinds, ...appAndCrdKinds],
  keep: (object: KubeObject): KubeObject => ({
    ...operatorKinds.keep(object),
    ...appFieldsOf(object),
  }),
};

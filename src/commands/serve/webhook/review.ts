// AdmissionReview v1, as far as it is used here.
import * as v from "valibot";
import type { RawObject } from "../../../model/objects.ts";
import { parseJson } from "../../../model/json.ts";

const apiVersion = "admission.k8s.io/v1";
const kind = "AdmissionReview";

const object = v.nullish(
  v.looseObject({
    apiVersion: v.string(),
    kind: v.string(),
    metadata: v.looseObject({ name: v.optional(v.string(), "") }),
  }),
);

const requestShape = v.object({
  operation: v.string(),
  namespace: v.optional(v.string()),
  resource: v.optional(v.object({ resource: v.string() })),
  subResource: v.optional(v.string()),
  userInfo: v.optional(v.object({ username: v.optional(v.string()) })),
  options: v.nullish(
    v.object({
      propagationPolicy: v.nullish(v.string()),
      orphanDependents: v.nullish(v.boolean()),
    }),
  ),
  object,
  oldObject: object,
});

const envelope = v.object({
  apiVersion: v.literal(apiVersion),
  kind: v.literal(kind),
  request: v.looseObject({ uid: v.string() }),
});

export interface AdmissionRequest
  extends Omit<v.InferOutput<typeof requestShape>, "object" | "oldObject"> {
  readonly object?: RawObject | null;
  readonly oldObject?: RawObject | null;
}

/** If it is empty, the request is allowed as it is. */
export interface AdmissionDecision {
  readonly warnings?: readonly string[];
  readonly denial?: string;
  /** A JSON patch. */
  readonly patch?: readonly object[];
}

/** Undefined if the body is not a review. */
export function parseReview(body: string): { readonly uid: string } | undefined {
  const { success, output } = v.safeParse(envelope, parseJson(body));
  return success ? output.request : undefined;
}

export function requestIn(review: unknown): AdmissionRequest {
  const { success, output, issues } = v.safeParse(requestShape, review);
  if (success) return output as AdmissionRequest;
  throw new Error(`the review has no valid request.${v.getDotPath(issues[0])}`);
}

export function replyTo(uid: string, { warnings = [], denial, patch }: AdmissionDecision): object {
  const response = {
    uid,
    allowed: denial === undefined,
    ...(warnings.length > 0 && { warnings }),
    ...(denial !== undefined && { status: { code: 403, reason: "Forbidden", message: denial } }),
    ...(patch && {
      patchType: "JSONPatch",
      patch: Buffer.from(JSON.stringify(patch)).toString("base64"),
    }),
  };
  return { apiVersion, kind, response };
}

/**
 * A Job that is Complete or Failed starts no more pods.
 *
 * Upstream: IsJobFinished in pkg/controller/job/util/utils.go
 */
import { conditionOf } from "../../model/metadata.ts";
import type { Job } from "../../model/objects.ts";

export function hasEnded(job: Job): boolean {
  return ["Complete", "Failed"].some((type) => conditionOf(job, type)?.status === "True");
}

import { couldBeCsi } from "../../model/drivers.ts";
import { describe } from "../../model/keys.ts";
import type { Claim, Pod } from "../../model/objects.ts";
import { isFractional } from "../../model/quantity.ts";
import { classNameOf, requestBytes, requestOf } from "../../model/storage.ts";
import { describeFailure, logsCommand } from "../evidence/describe.ts";
import { problemOf } from "../evidence/driver-pods.ts";
import { needsSelfLink } from "../evidence/errors/advice.ts";
import { remainingFailures } from "../evidence/remaining.ts";
import type { StageFailure } from "../evidence/stage-failure.ts";
import { quoted } from "../events.ts";
import { type CauseAndFix, type CheckContext, defineFinding, type Details } from "../finding.ts";
import { claimOrigin, recreateAdvice, staysPending } from "../origin.ts";
import { stuckUnexplained } from "../stuck-unexplained/index.ts";
import { kubectl, type Prose, sentence } from "../words.ts";

const GIB = 2n ** 30n;

function helperFailed(helper: Pod, { view }: CheckContext): CauseAndFix<Prose> {
  const path = helper.spec.volumes?.find(({ hostPath }) => hostPath)?.hostPath?.path;
  const where = [path && ` under ${path}`, helper.spec.nodeName && ` on ${helper.spec.nodeName}`];
  return {
    cause: [
      `The provisioner makes the volume's folder${where.filter(Boolean).join("")} with ${describe(helper)}, which ${problemOf(helper)}.`,
      quoted(view, helper),
    ],
    fix: [
      "see why the helper pod fails: its image may not pull, or the path may be read-only, full or denied by SELinux. It is replaced at each attempt, so look soon:",
      logsCommand(helper),
      kubectl("describe", helper),
    ],
  };
}

/** CSI's provisioner rounds a size up. Any other may pass it on as the API server stores it. */
function fractionalSize(
  claim: Claim,
  driver: string | undefined,
  context: CheckContext,
): CauseAndFix<Prose> | undefined {
  const request = requestOf(claim);
  if ((driver && couldBeCsi(driver)) || !isFractional(request)) return undefined;
  const gibibytes = (requestBytes(claim) + GIB - 1n) / GIB;
  return {
    cause: `It requests ${request}, which is not a whole number of bytes, and a provisioner that is not CSI may fail on that.`,
    fix: [`request a whole size, such as ${gibibytes}Gi.`, recreateAdvice(claim, context)],
  };
}

function signMeaning(
  { sign, driver, object }: StageFailure,
  context: CheckContext,
): CauseAndFix<Prose> | undefined {
  if (sign?.kind === "helper-failed") return helperFailed(sign.helper, context);
  return sign?.kind === "needs-self-link"
    ? { cause: sentence(needsSelfLink.meaning), fix: `${needsSelfLink.fix}.` }
    : fractionalSize(object as Claim, driver, context);
}

function provisioning(failure: StageFailure, context: CheckContext): Details {
  const { driver } = failure;
  const claim = failure.object as Claim;
  const words = {
    message: `${staysPending(claim)}: ${driver ?? "the provisioner"} fails to create its volume`,
    at: claimOrigin(context.view, claim, "spec"),
    scope: classNameOf(claim),
    ofSign: signMeaning(failure, context),
    unknown: "Creating the volume fails, with an error that Stowage does not know.",
  };
  return describeFailure(failure, words, context);
}

export const provisioningFailed = defineFinding({
  code: "provisioning-failed",
  severity: "error",
  title: "The cluster says that creating the volume fails",
  formerCode: stuckUnexplained.code,
  check: (context) =>
    remainingFailures("provision", context).map((failure) => provisioning(failure, context)),
});

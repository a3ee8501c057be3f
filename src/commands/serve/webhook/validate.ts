import { isCode, traitsOf } from "../../../findings/catalogue.ts";
import type { ReportedFinding } from "../../../plan/report.ts";
import { ignoredCodesOf, unknownCode } from "../../../plan/gate/ignore.ts";
import { type RequestedChange, changeIn } from "./change.ts";
import { NotCheckedError, simulateRequest } from "./simulate.ts";
import type { AdmissionRequest, AdmissionDecision } from "./review.ts";
import { admissionWarnings, denialOf, uncheckedWarning } from "./messages.ts";
import type { WebhookContext } from "./caches.ts";

export interface FindingPolicy {
  readonly deny: ReadonlySet<string>;
  readonly ignore: ReadonlySet<string>;
}

/** From flags such as `--deny a,b --deny c`. */
export function codesIn(texts: readonly string[] = []): Set<string> {
  const codes = texts.flatMap((text) => text.split(",")).map((code) => code.trim());
  const unknown = codes.find((code) => !isCode(code));
  if (unknown !== undefined) throw unknownCode(unknown);
  return new Set(codes);
}

async function decide(
  change: RequestedChange,
  context: WebhookContext,
  { deny, ignore }: FindingPolicy,
): Promise<AdmissionDecision> {
  const result = await simulateRequest(change, context);
  const ignored = new Set([...ignore, ...ignoredCodesOf(change.target)]);
  const findings = result.findings.filter(
    ({ code, severity }) => (severity !== "note" || deny.has(code)) && !ignored.has(code),
  );
  const isProvisional = ({ code }: ReportedFinding): boolean =>
    traitsOf(code).isProvisional === true && change.after !== undefined;
  const named = findings.filter((each) => deny.has(each.code) && !isProvisional(each));
  const denied = await result.onlyNew(named);
  const warned = findings.filter((each) => !denied.includes(each));
  const denial = denied.length > 0 ? denialOf(denied, change) : undefined;
  return { warnings: admissionWarnings(warned, isProvisional), denial };
}

/** The findings that a request causes: as warnings, or as a denial if the policy names them. */
export async function validate(
  request: AdmissionRequest,
  context: WebhookContext,
  policy: FindingPolicy,
): Promise<AdmissionDecision> {
  const change = changeIn(request, context.view);
  try {
    return change ? await decide(change, context, policy) : {};
  } catch (error) {
    if (!(error instanceof NotCheckedError)) throw error;
    return { warnings: [uncheckedWarning(error.message)] };
  }
}

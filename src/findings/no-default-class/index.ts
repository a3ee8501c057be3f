import type { Claim } from "../../model/objects.ts";
import { listKnown } from "../../model/view.ts";
import { defaultClassIn } from "../../rules/default-class.ts";
import { provisionerOf, provisions } from "../../rules/binding/provisioner.ts";
import {
  classesText,
  classFieldOf,
  classNames,
  classOrigin,
  markDefaultCommand,
  wrongClassText,
} from "../classes.ts";
import { type CheckContext, defineFinding, type Details } from "../finding.ts";
import { recreateAdvice, staysPending } from "../origin.ts";
import type { Prose } from "../words.ts";

function defaultClassFix(claim: Claim, context: CheckContext): Prose {
  const { view, release } = context;
  const found = defaultClassIn(view, release);
  const best = listKnown(view, "StorageClass").find((each) =>
    provisions(provisionerOf(each, release)),
  );
  const name = best?.metadata.name ?? classNames(view)[0];
  if (found.kind === "chosen") return "delete the Pending claim and create it again";
  const isRetroactive = release.enabled("RetroactiveDefaultStorageClass");
  return [
    name === undefined
      ? "install a provisioner with a default class, or create a volume for the claim"
      : [
          `set ${classFieldOf(claim, view)} to "${name}" or another class, or make one the default:`,
          markDefaultCommand(name, "true"),
        ],
    !isRetroactive && recreateAdvice(claim, context),
  ];
}

export const noDefaultClass = defineFinding({
  code: "no-default-class",
  severity: "error",
  title: "The claim names no class, and there is no default",
  describe(claim: Claim, context: CheckContext): Details {
    const { view, release } = context;
    const why =
      defaultClassIn(view, release).kind === "none"
        ? "there is no default class"
        : `Kubernetes ${release.version} applies no default class to a claim that already exists`;
    return {
      at: classOrigin(claim, context),
      stuck: [claim],
      message: staysPending(claim),
      cause: () => [
        `It names no class, ${why}, and the input has no volume without a class for it. ${classesText(view)}`,
        wrongClassText(claim, context),
      ],
      fix: () => defaultClassFix(claim, context),
    };
  },
});

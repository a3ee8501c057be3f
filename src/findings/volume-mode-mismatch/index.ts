import { describe } from "../../model/keys.ts";
import type { Pod } from "../../model/objects.ts";
import type { SetupFailure } from "../../rules/volume-setup.ts";
import { type CheckContext, defineFinding, type Details } from "../finding.ts";
import { keysOf, podOrigin } from "../origin.ts";
import { mountReason } from "../reasons/mounting.ts";
import { sentence } from "../words.ts";

export const volumeModeMismatch = defineFinding({
  code: "volume-mode-mismatch",
  severity: "error",
  title: "A block claim is mounted as a file system, or the reverse",
  breaks: "node",
  describe(
    pod: Pod,
    failure: Extract<SetupFailure, { kind: "volume-mode" }>,
    context: CheckContext,
  ): Details {
    const { use, volumeMode, right } = failure;
    const { name } = use.source;
    const isBlock = volumeMode === "Block";
    const isNew = use.claim && context.originOf(use.claim) !== "stored";
    return {
      at: podOrigin(context.view, pod, name),
      stuck: [pod],
      related: keysOf(use.claim),
      message: `${describe(pod)} cannot start: it uses ${isBlock ? "a block device as a file system" : "a file system as a block device"}`,
      cause: `${sentence(mountReason(failure, context.view, `the claim ${use.claim?.metadata.name}`))} The kubelet refuses that for good.`,
      fix: [
        `list "${name}" in ${right}, with a ${isBlock ? "devicePath" : "mountPath"}, if the program expects ${isBlock ? "a raw device" : "files"}.`,
        isNew
          ? `Otherwise set volumeMode to ${isBlock ? "Filesystem" : "Block"} in the claim, and in its volume if you write that too.`
          : `Otherwise use a new claim with volumeMode ${isBlock ? "Filesystem" : "Block"}: a claim's mode cannot be edited.`,
      ],
    };
  },
});

import type { Key } from "../../model/keys.ts";
import type { Location } from "../../model/source.ts";
import { defineFinding, type Details } from "../finding.ts";

/** Something that may hold or define storage, and that the plan could not follow. */
export interface NotChecked {
  readonly object: Key;
  readonly message: string;
  readonly field?: string;
  /** By default, where the object's field is written. */
  readonly location?: Location;
  readonly cause?: string;
  /** One line, or several. */
  readonly fix?: string | readonly string[];
}

export const PARTIAL_STATE_FIX =
  "add --cluster to check, or --whole-cluster if the state lacks nothing.";

export const notChecked = defineFinding({
  code: "not-checked",
  severity: "warning",
  title: "The change touches storage that could not be followed",
  risksData: true,
  breaks: "nothing",
  describe: ({ object, field, location, message, cause, fix }: NotChecked): Details => ({
    at: { object, field, location, group: object },
    message,
    cause: cause ?? "It may hold or define storage, so data may be lost with no other finding.",
    fix: fix ?? "check by hand what becomes of its claims, and back up their data first.",
  }),
});

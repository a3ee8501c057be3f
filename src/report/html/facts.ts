// What the text report says about each object, for the parts of the page that draw it.
import type { VolumeUsage } from "../../model/dump.ts";
import { fullness, NEARLY_FULL } from "../../model/fullness.ts";
import { addToGroup } from "../../model/groups.ts";
import type { Key } from "../../model/keys.ts";
import type { Report, ReportedFinding, Subject } from "../../plan/report.ts";
import { type ChangeRow, changeRows, identityOf } from "../changes.ts";
import { newFirst } from "../summary.ts";

export interface NumberedFinding extends ReportedFinding {
  /** Its place on the page, from 1. */
  readonly number: number;
}

/** Inodes are left out until they run short. */
function withoutSpareInodes(usage: VolumeUsage): VolumeUsage {
  return fullness(usage).share < NEARLY_FULL ? { ...usage, inodesFree: undefined } : usage;
}

export class Facts {
  readonly findings: readonly NumberedFinding[];
  readonly rows: readonly ChangeRow[];
  /** Fullest first, without the claims that the change resizes, replaces or deletes. */
  readonly usage: readonly VolumeUsage[];
  readonly #findings = new Map<string, NumberedFinding[]>();
  readonly #rows: ReadonlyMap<string, ChangeRow>;
  readonly #usage: ReadonlyMap<Key, VolumeUsage>;

  constructor({ findings, changes, usage = [] }: Report) {
    this.findings = newFirst(findings).map((each, index) => ({ ...each, number: index + 1 }));
    for (const finding of this.findings) {
      for (const object of [finding.object, ...finding.related])
        addToGroup(this.#findings, identityOf({ object, cluster: finding.cluster }), finding);
    }
    this.rows = changeRows(changes);
    this.#rows = new Map(this.rows.map((row) => [identityOf(row), row]));
    const outdated = new Set(
      changes.flatMap(({ action, object }) =>
        /^(resize|replace|delete)$/.test(action) ? object : [],
      ),
    );
    this.usage = usage
      .filter(({ object }) => !outdated.has(object))
      .map(withoutSpareInodes)
      .toSorted((a, b) => fullness(b).share - fullness(a).share);
    this.#usage = new Map(this.usage.map((each) => [each.object, each]));
  }

  /** Those that are about the object or affect it, in the page's order. */
  findingsAbout(subject: Subject): readonly NumberedFinding[] {
    return this.#findings.get(identityOf(subject)) ?? [];
  }

  rowOf(subject: Subject): ChangeRow | undefined {
    return this.#rows.get(identityOf(subject));
  }

  usageOf(claim: Key): VolumeUsage | undefined {
    return this.#usage.get(claim);
  }
}

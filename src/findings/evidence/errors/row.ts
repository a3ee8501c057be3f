import type { VolumeStage } from "../stage-failure.ts";

export interface ErrorMeaning {
  /** A clause that says what is wrong. */
  readonly meaning: string;
  readonly fix: string;
  /**
   * Where the cause may be written; the first that is set is named. Each is a class's parameter or a
   * field or attribute of a volume's source, or else `mountOptions`, `secret`, `size`, or `parameters` for whichever the
   * message names.
   */
  readonly fields?: readonly string[];
  /** A healthy cluster prints it too, for a moment, while something else gets ready. */
  readonly mayPass?: boolean;
  /** It tells less than a cause: only its `kind`, or only a `symptom`. */
  readonly tells?: "kind" | "symptom";
  readonly stage?: VolumeStage;
  /** The names of the drivers or plugins that it is limited to. */
  readonly driver?: RegExp;
  /** Other systems use the same words, so it does not apply where the driver is unknown. */
  readonly needsDriver?: boolean;
}

/** Messages that all mean the same. */
export interface ErrorRow extends ErrorMeaning {
  /** Each message's words, with their source. `KnownError` says how to write both. */
  readonly says: Readonly<Record<string, string>>;
}

/** One error message. */
export interface KnownError extends ErrorMeaning {
  /** Its words, in any case. ` … ` stands for any text. The C library's words for an errno may end it. */
  readonly says: string;
  /** `repository@commit file` that prints those words, or else one that records them, as for a cloud's API. */
  readonly source: string;
}

export function ofDriver(driver: RegExp, rows: readonly ErrorRow[]): ErrorRow[] {
  return rows.map((row) => ({ ...row, driver }));
}

import type { JournalledOptions, Session } from "../journalled/session.ts";

export interface MigrateOptions extends JournalledOptions {
  /** The volumes' names. With none, every volume that is in-tree or has a journal. */
  readonly names: readonly string[];
  readonly set?: readonly string[];
}

export type MigrateSession = Session<MigrateOptions>;

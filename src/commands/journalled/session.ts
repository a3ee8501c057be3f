import {
  defaultVersion,
  nearestVersion,
  type Release,
  release,
} from "../../model/release/release.ts";
import { Client, dryRunClient } from "../../io/api/client.ts";
import type { Transport } from "../../io/api/connection.ts";
import { ignoreStatus } from "../../io/api/errors.ts";
import type { ProgressLine } from "../../io/api/progress.ts";
import { Reader } from "../../io/api/reader.ts";

export type Goal = "apply" | "rollback" | "commit";
export type Verb = Goal | "plan" | "status";

export interface JournalledOptions {
  readonly journalNamespace: string;
  readonly reconcilersPaused?: boolean;
  readonly stopWorkloads?: boolean;
  /** For pods to stop, disks to detach and volumes to bind, in milliseconds. */
  readonly timeout: number;
}

/** What `plan` and `status` work with. Nothing here can change a cluster. */
export interface Session<Options = JournalledOptions> {
  readonly reader: Reader;
  readonly accessReview: Pick<Client, "isAllowed">;
  readonly dryRun: Client;
  /** The known release that is nearest to the server's. */
  readonly release: Release;
  readonly options: Options;
  readonly progress: ProgressLine;
  /** `plan` works without the right to read journals: a forbidden one counts as missing. */
  readonly isPreview: boolean;
}

/** How a command talks to its user. */
export interface Hooks<Report> {
  readonly progress: ProgressLine;
  /** Asked once, before the first write. It gives the signal to stop early, or throws to refuse. */
  readonly confirm: (preview: Report, count: number) => Promise<AbortSignal>;
}

export async function openSession<Options>(
  verb: Verb,
  transport: Transport,
  options: Options,
  progress: ProgressLine,
): Promise<Session<Options>> {
  const reader = new Reader(transport);
  // Before the progress line, since a credential plugin may need the terminal.
  const { serverVersion } = await reader.serverInfo();
  return {
    reader,
    accessReview: new Client(transport),
    dryRun: dryRunClient(transport),
    release: release(nearestVersion(serverVersion) ?? defaultVersion),
    options,
    progress,
    isPreview: verb === "plan",
  };
}

export function readingJournals<T>(
  { isPreview }: Session,
  read: Promise<T>,
): Promise<T | undefined> {
  return isPreview ? ignoreStatus([403], read) : read;
}

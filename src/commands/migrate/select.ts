import { UsageError } from "../../model/errors.ts";
import type { Claim, Volume } from "../../model/objects.ts";
import { listed } from "../../model/text.ts";
import { ignoreStatus } from "../../io/api/errors.ts";
import { mapLimited, PARALLEL_REQUESTS } from "../../io/api/parallel.ts";
import { resourceOf } from "../../io/api/resources.ts";
import { isInTree } from "./converter.ts";
import { hasAnyMark } from "./volumes.ts";
import { type WorkloadName, isStopped } from "../journalled/workloads.ts";
import { type Journal, journals } from "./journal.ts";
import type { MigrateSession } from "./session.ts";
import { readingJournals } from "../journalled/session.ts";

/** What the cluster holds under one volume's name. */
export interface SelectedVolume {
  readonly name: string;
  readonly volume: Volume | undefined;
  readonly journal: Journal | undefined;
  /** The journal's claim or, with no journal, the one that the volume is reserved for. */
  readonly claim: Claim | undefined;
  /** The workloads that a migration of this volume has scaled down and not yet up. */
  readonly stopped: readonly WorkloadName[];
}

const volumes = resourceOf("PersistentVolume");

/** A forbidden read gives undefined here, and a blocker in the check of rights. */
async function readClaim(
  { reader }: MigrateSession,
  ref: Volume["spec"]["claimRef"],
): Promise<Claim | undefined> {
  if (!ref?.name) return undefined;
  const resource = resourceOf("PersistentVolumeClaim");
  const claim = await ignoreStatus([403], reader.get(resource, { ...ref, name: ref.name }));
  return claim?.metadata.uid === ref.uid ? claim : undefined;
}

/** The journal is read last, so that another run's changes are never seen without their journal. */
export async function readSelected(session: MigrateSession, name: string): Promise<SelectedVolume> {
  const { reader, options } = session;
  const volume = await reader.get(volumes, { name });
  const claim = await readClaim(session, volume?.spec.claimRef);
  const journal = await readingJournals(
    session,
    journals.read(reader, options.journalNamespace, name),
  );
  if (!journal) {
    // Another run may have just finished, and dropped the journal.
    const current = !volume || hasAnyMark(volume) ? await reader.get(volumes, { name }) : volume;
    return { name, volume: current, journal, claim, stopped: [] };
  }
  const flags = await Promise.all(
    journal.workloads.map((each) => ignoreStatus([403], isStopped(reader, each))),
  );
  const stopped = journal.workloads.filter((_each, index) => flags[index] !== false);
  if (claim?.metadata.uid === journal.claim.uid) return { name, volume, journal, claim, stopped };
  return { name, volume, journal, claim: await readClaim(session, journal.claim), stopped };
}

/** The volumes that have a journal or a mark and, if `withInTree`, the in-tree ones. */
async function allNames(session: MigrateSession, withInTree: boolean): Promise<string[]> {
  const { reader, options } = session;
  const isSelected = (volume: Volume) => hasAnyMark(volume) || (withInTree && isInTree(volume));
  const matching = await reader.list(volumes, { keep: (page) => page.filter(isSelected) });
  const found = await readingJournals(session, journals.list(reader, options.journalNamespace));
  const stored = found?.map((journal) => journal.stored) ?? [];
  return [...matching, ...stored].map(({ metadata }) => metadata.name);
}

/** The volumes that a command is about, by name. */
export async function selectVolumes(
  session: MigrateSession,
  withInTree: boolean,
): Promise<SelectedVolume[]> {
  const named = session.options.names;
  const names = new Set(named.length > 0 ? named : await allNames(session, withInTree));
  const selection = await mapLimited([...names].toSorted(), PARALLEL_REQUESTS, (name) => {
    session.progress.show(`Reading volume ${name}`);
    return readSelected(session, name);
  });
  const absent = selection.filter(({ volume, journal }) => !volume && !journal);
  if (named.length > 0 && absent.length > 0) {
    throw new UsageError(
      `there is no volume ${listed(absent.map(({ name }) => name))}`,
      "give the names that kubectl get pv lists, not those of claims",
    );
  }
  return selection.filter(({ volume, journal }) => volume || journal);
}

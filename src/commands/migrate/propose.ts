import { mapLimited, PARALLEL_REQUESTS } from "../../io/api/parallel.ts";
import { type PlanningSession, assess, type Proposal, proposal } from "./assess.ts";
import { cachedLists } from "../journalled/list-cache.ts";
import { type Converter, converterFor } from "./converter.ts";
import { simulate } from "./simulate.ts";
import { type RightsCheck, rightsCheck } from "./rights.ts";
import type { MigrateSession } from "./session.ts";
import type { Goal } from "../journalled/session.ts";
import { type SelectedVolume, selectVolumes } from "./select.ts";
import { cannotRead, withMissingRights } from "../journalled/rights.ts";

async function assessWithRights(
  session: PlanningSession,
  check: RightsCheck,
  selected: SelectedVolume,
): Promise<Proposal> {
  const { volume, journal, stopped } = selected;
  const assessed = await assess(session, selected).catch((error: unknown) =>
    proposal(selected, "refuse", cannotRead(error, "migrate")),
  );
  if (assessed.work === "none") return assessed;
  const { namespace } = journal?.claim ?? volume?.spec.claimRef ?? {};
  const missing = await check(namespace, [...assessed.workloads, ...stopped]);
  if (missing.length === 0) return assessed;
  return { ...assessed, work: "refuse", blockers: withMissingRights(missing, assessed.blockers) };
}

/** What a command would do with each volume. */
export async function propose(
  session: MigrateSession,
  goal: Goal,
): Promise<{ proposals: readonly Proposal[]; convert: Converter }> {
  const selection = await selectVolumes(session, goal === "apply");
  const volumes = selection.flatMap(({ volume }) => volume ?? []);
  const claims = selection.flatMap(({ claim }) => claim ?? []);
  const convert = await converterFor(session, volumes, claims);
  const planning = { ...session, goal, convert, lists: cachedLists(session.reader) };
  const check = await rightsCheck(session, goal);
  const proposals = await mapLimited(selection, PARALLEL_REQUESTS, (selected) => {
    session.progress.show(`Checking volume ${selected.name}`);
    return assessWithRights(planning, check, selected);
  });
  return { convert, proposals: await simulate(planning, proposals) };
}

import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import * as v from "valibot";
import { isFinal } from "../../../csi/errors.ts";
import { replaceFile } from "../../../io/files/replace.ts";
import { ignoreErrors } from "../../../io/files/errors.ts";
import { makeDirectory, namesIn, removeEmptyDirectory } from "../../files.ts";

export const RECORD_FILE = "vol_data.json";

const recordText = v.pipe(
  v.string(),
  v.parseJson(),
  v.looseObject({ driverName: v.string(), volumeHandle: v.string() }),
);

/** The kubelet's `vol_data.json`: all that an undo call needs once the pod and volume have gone. */
export type VolData = v.InferOutput<typeof recordText>;

/** Undefined if it is missing or damaged. */
export async function readRecord(dir: string): Promise<VolData | undefined> {
  const text = await ignoreErrors(["ENOENT", "ENOTDIR"], readFile(join(dir, RECORD_FILE), "utf8"));
  const parsed = v.safeParse(recordText, text);
  return parsed.success ? parsed.output : undefined;
}

/** Removes the record, what an interrupted write of it left, and its directory. */
export async function removeRecord(dir: string): Promise<void> {
  for (const name of await namesIn(dir))
    if (name.startsWith(RECORD_FILE)) await rm(join(dir, name));
  await removeEmptyDirectory(dir);
}

interface RecordedCall {
  readonly dir: string;
  readonly record: VolData;
  call(): Promise<void>;
  /** Removes all that was made for the call, the record included. */
  forget(): Promise<void>;
}

/**
 * The record is written before the call, so that an undo call follows whatever happens. It is
 * removed only if this was the first call and the driver has surely refused it.
 */
export async function callRecorded(step: RecordedCall): Promise<void> {
  const isFirst = (await readRecord(step.dir)) === undefined;
  if (isFirst) {
    await makeDirectory(step.dir);
    await replaceFile(join(step.dir, RECORD_FILE), `${JSON.stringify(step.record)}\n`);
  }
  try {
    await step.call();
  } catch (error) {
    // What the driver left behind keeps the record, and the driver's error is the one to report.
    if (isFirst && isFinal(error)) await ignoreErrors(["ENOTEMPTY", "EBUSY"], step.forget());
    throw error;
  }
}

import { type Logger, pino } from "pino";
import { messageOf } from "../../../csi/errors.ts";

export type Log = Pick<Logger, "debug" | "info" | "warn" | "error">;
export type LogLevel = keyof Log;

/** A line of JSON for each entry, on standard error. The field `error` takes anything thrown. */
export function openLog(level: LogLevel = "info"): Log {
  return pino(
    {
      level,
      base: null,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      serializers: { error: messageOf },
    },
    pino.destination({ fd: 2, sync: true }),
  );
}

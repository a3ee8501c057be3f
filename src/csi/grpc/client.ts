import { access, constants, stat } from "node:fs/promises";
import type { DriverInfo } from "../csi.ts";
import { CsiError, isFinal } from "../errors.ts";
import type { DriverServices } from "../node.ts";
import { controllerCalls, identityCalls } from "./calls.ts";
import { Channel, pause } from "./channel.ts";
import { controllerClient, nodeClient } from "./service-clients.ts";
import { socketPathOf } from "./endpoint.ts";

const DEFAULT_WAIT_MS = 10_000;
const PROBE_INTERVAL_MS = 200;

export interface ConnectOptions {
  /** How long to wait for the driver to listen and be ready. */
  readonly waitMs?: number;
  /** One deadline for every call, in place of those that Kubernetes uses. */
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
}

async function whyUnreachable(path: string): Promise<string> {
  try {
    if (!(await stat(path)).isSocket()) return "it is not a socket";
    await access(path, constants.W_OK);
    return "no driver answers on it";
  } catch (error) {
    const isDenied = (error as NodeJS.ErrnoException).code === "EACCES";
    return isDenied ? "this user may not open it" : "it does not exist";
  }
}

async function waitUntilReady(
  channel: Channel,
  path: string,
  { waitMs = DEFAULT_WAIT_MS, signal }: ConnectOptions,
): Promise<void> {
  const deadline = Date.now() + waitMs;
  let hasAnswered = false;
  do {
    try {
      const timeoutMs = Math.max(deadline - Date.now(), PROBE_INTERVAL_MS);
      const { ready } = await channel.call(identityCalls.probe, undefined, signal, timeoutMs);
      if (ready !== false) return;
      hasAnswered = true;
    } catch (error) {
      if (isFinal(error)) throw error;
    }
    await pause(PROBE_INTERVAL_MS, signal);
  } while (Date.now() < deadline);
  const why = hasAnswered ? "it says that it is not ready" : await whyUnreachable(path);
  throw new CsiError("UNAVAILABLE", `cannot use the CSI driver at unix://${path}: ${why}`);
}

async function readInfo(channel: Channel, signal?: AbortSignal): Promise<DriverInfo> {
  const { name, version } = await channel.call(identityCalls.info, undefined, signal);
  // The name becomes a folder's name and part of a finalizer.
  if (!/^[a-z0-9]([\w.-]{0,61}[a-z0-9])?$/i.test(name)) {
    throw new CsiError("INTERNAL", `${JSON.stringify(name)} is not a valid name for a CSI driver`);
  }
  const plugin = await channel.call(identityCalls.capabilities, undefined, signal);
  const controller = plugin.has("CONTROLLER_SERVICE")
    ? await channel.call(controllerCalls.capabilities, undefined, signal)
    : new Set<string>();
  return { name, version, plugin, controller };
}

/**
 * Connects to `unix:///path/to/socket`, waits until the driver is ready, and learns its name and
 * capabilities. Throws `UsageError` for a malformed endpoint and `CsiError` if nothing answers.
 */
export async function connectDriver(
  endpoint: string,
  options: ConnectOptions = {},
): Promise<DriverServices> {
  const path = socketPathOf(endpoint);
  const channel = new Channel(path, { timeoutMs: options.timeoutMs });
  try {
    await waitUntilReady(channel, path, options);
    return {
      controller: controllerClient(channel, await readInfo(channel, options.signal)),
      node: nodeClient(channel),
      close: async () => channel.close(),
    };
  } catch (error) {
    channel.close();
    throw error;
  }
}

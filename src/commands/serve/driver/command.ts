import { hostname } from "node:os";
import { socketPathOf } from "../../../csi/grpc/endpoint.ts";
import { registrationRoutes, registrationSocket } from "../../../csi/grpc/registration.ts";
import { routesOf } from "../../../csi/grpc/routes.ts";
import { type FinishedCall, listen, type Listener, type Route } from "../../../csi/grpc/server.ts";
import { requireRightToMount } from "../../../io/mount/privilege.ts";
import { type DriverOptions, openDriver } from "../../../csi/driver/driver.ts";
import { BUILT_IN_DRIVER } from "../../../csi/driver/name.ts";
import { stopSignal, untilAborted } from "../../signals.ts";
import { openLog } from "../shared/log.ts";

export interface ServeDriverOptions extends Pick<DriverOptions, "stateDir" | "backing"> {
  readonly endpoint: string;
  readonly nodeId?: string;
  /** The `--root-dir` of each kubelet to register with. */
  readonly kubeletDir?: readonly string[];
}

/** Serves the built-in driver until it is told to stop. Its volumes stay mounted. */
export async function serveDriver(given: ServeDriverOptions): Promise<void> {
  const { endpoint, nodeId, kubeletDir = [], ...options } = given;
  const path = socketPathOf(endpoint);
  const registries = await Promise.all(
    kubeletDir.map((folder) => registrationSocket(folder, BUILT_IN_DRIVER)),
  );
  await requireRightToMount();
  const stopping = stopSignal();
  const driver = await openDriver({ ...options, nodeId: nodeId || hostname() });
  const log = openLog();
  const report = (call: FinishedCall): void => (call.error ? log.warn(call) : log.info(call));
  const registration = (socket: string): Route[] =>
    registrationRoutes(BUILT_IN_DRIVER, path, (error) => {
      if (error === undefined) log.info({ socket }, "registered with the kubelet");
      else log.warn({ socket, error }, "the kubelet refused the registration");
    });
  const listeners: Listener[] = [];
  try {
    listeners.push(await listen(path, [...routesOf(driver), ...registration(path)], report));
    // A kubelet calls the driver as soon as it sees one of these, so they start last and stop first.
    for (const socket of new Set(registries)) {
      if (socket !== path) listeners.unshift(await listen(socket, registration(socket), report));
    }
    const { backing } = driver;
    log.info({ driver: BUILT_IN_DRIVER, endpoint: `unix://${path}`, backing }, "listening");
    await untilAborted(stopping);
    log.info("stopping once the calls in progress have ended");
  } finally {
    for (const listener of listeners) await listener.stop();
    await driver.close();
  }
}

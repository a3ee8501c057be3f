// A kubelet calls every socket that appears in its plugins_registry folder, and asks whose it is.
import { stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { UsageError } from "../../model/errors.ts";
import { printable } from "../../model/text.ts";
import { socketPathOf } from "./endpoint.ts";
import { bool, empty, message, repeated, service, string } from "./protobuf.ts";
import { type Route, route } from "./server.ts";

/** Upstream: pkg/apis/pluginregistration/v1/api.proto in k8s.io/kubelet */
const registration = service("pluginregistration.Registration");

const getInfo = registration(
  "GetInfo",
  empty,
  message({
    type: [1, string],
    name: [2, string],
    endpoint: [3, string],
    supportedVersions: [4, repeated(string)],
  }),
);

const notifyStatus = registration(
  "NotifyRegistrationStatus",
  message({ pluginRegistered: [1, bool], error: [2, string] }),
  empty,
);

/** Where a driver listens for the kubelet whose `--root-dir` this is. */
export async function registrationSocket(kubeletDir: string, driver: string): Promise<string> {
  const registry = resolve(kubeletDir, "plugins_registry");
  const stats = await stat(registry).catch(() => undefined);
  if (!stats?.isDirectory()) {
    throw new UsageError(
      `${printable(registry)} is not a folder, so no kubelet would find the driver`,
      "Give --kubelet-dir the --root-dir of a kubelet that has run, usually /var/lib/kubelet.",
    );
  }
  return socketPathOf(join(registry, `${driver}-reg.sock`));
}

/** `onAnswer` is called after each registration, with the kubelet's error if it failed. */
export function registrationRoutes(
  driver: string,
  socketPath: string,
  onAnswer: (error?: string) => void,
): Route[] {
  return [
    route(getInfo, () => ({
      type: "CSIPlugin",
      name: driver,
      endpoint: socketPath,
      supportedVersions: ["1.0.0"],
    })),
    route(notifyStatus, ({ pluginRegistered, error }) =>
      onAnswer(pluginRegistered ? undefined : error),
    ),
  ];
}

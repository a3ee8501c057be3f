// Hetzner Cloud.
import {
  alreadyAttached,
  deviceMissing,
  diskMissing,
  machineMissing,
  throttled,
  tooManyDisks,
} from "./advice.ts";
import { type ErrorRow, ofDriver } from "./row.ts";

const DRIVER = "hetznercloud/csi-driver@53ead0b2";
const API_ERRORS = "hetznercloud/hcloud-go@b8cfa39d hcloud/error.go";

export function hetznerErrors(): ErrorRow[] {
  return ofDriver(/hetzner/, [
    {
      meaning: "Hetzner does not accept the driver's API token",
      fix: "put a read-and-write token of the servers' project into the driver's Secret, and restart its controller",
      needsDriver: true,
      says: {
        "(unauthorized)": API_ERRORS,
        token_readonly: API_ERRORS,
        "(forbidden)": API_ERRORS,
      },
    },
    { ...throttled, says: { rate_limit_exceeded: API_ERRORS } },
    {
      meaning: "the project has reached its limit of volumes or of their size",
      fix: "ask Hetzner for a higher limit, or delete volumes that nothing needs",
      says: { resource_limit_exceeded: API_ERRORS },
    },
    {
      meaning: "the location has no room for the volume at present",
      fix: "use another location, or wait",
      says: {
        no_space_left_in_location: API_ERRORS,
        resource_unavailable: API_ERRORS,
      },
    },
    {
      ...tooManyDisks,
      says: {
        "max number of attachments per server reached": `${DRIVER} internal/volumes/service.go`,
      },
    },
    {
      ...alreadyAttached,
      says: {
        "volume is attached": `${DRIVER} internal/volumes/service.go`,
        volume_already_attached: `${DRIVER} internal/volsrv/volume.go`,
      },
    },
    {
      meaning: "another action on the server, such as a backup, is still running",
      fix: "wait for it; if none shows in the console, ask Hetzner to unlock the server",
      mayPass: true,
      says: { "server is locked": `${DRIVER} internal/volumes/service.go` },
    },
    {
      ...machineMissing,
      fix: "check that the driver's token is for the server's project. A dedicated server cannot attach volumes, so keep the pod on cloud servers",
      needsDriver: true,
      says: { "server not found": `${DRIVER} internal/volumes/service.go` },
    },
    {
      ...diskMissing,
      needsDriver: true,
      says: { "volume not found": `${DRIVER} internal/driver/controller.go` },
    },
    {
      ...deviceMissing,
      says: {
        "is not available on this node": `${DRIVER} internal/driver/node.go`,
        "unable to open LUKS device … does not exist":
          "mbroz/cryptsetup@38f95b70 lib/utils_device.c",
      },
    },
    {
      meaning: "the encrypted volume does not open",
      fix: "put the passphrase that it was created with into the Secret's key encryption-passphrase. A volume that was formatted without one cannot be encrypted in place",
      fields: ["secret"],
      says: {
        "unable to open LUKS device": `${DRIVER} internal/volumes/cryptsetup.go`,
        "requested encrypted volume, but disk": `${DRIVER} internal/volumes/mount.go`,
      },
    },
  ]);
}

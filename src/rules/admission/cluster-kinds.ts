/**
 * Namespaces, nodes, events, limit ranges and quotas. The server refuses a limit that no claim
 * could meet, and a quota on an unknown resource. Only what affects storage is checked here.
 *
 * Upstream: ValidateNamespace, ValidateLimitRange and ValidateResourceQuota in
 * pkg/apis/core/validation/validation.go
 */
import { entry, withMetadata } from "../../model/metadata.ts";
import type { Event, LimitRange, Namespace, Node, ResourceQuota } from "../../model/objects.ts";
import {
  canonicalQuantity,
  canonicalResources,
  mapField,
  mapFieldAt,
  mapItems,
  nanosOf,
} from "./fields.ts";
import { dnsLabel, pathSegment, qualifiedName } from "./formats.ts";
import type { Strategy } from "./strategy.ts";

const NAME_LABEL = "kubernetes.io/metadata.name";

export const namespaceStrategy: Strategy<Namespace> = {
  defaults(namespace, release) {
    const { name, labels } = namespace.metadata;
    if (!release.has("namespacesLabelThemselves") || labels?.[NAME_LABEL] === name)
      return namespace;
    return withMetadata(namespace, { labels: { ...labels, [NAME_LABEL]: name } });
  },
  initialStatus: () => ({ phase: "Active" }),
  nameFormat: () => dnsLabel,
};

/** A node registers itself with its status. */
export const nodeStrategy: Strategy<Node> = { initialStatus: (node) => node.status };

export const eventStrategy: Strategy<Event> = { nameFormat: () => pathSegment };

export const limitRangeStrategy: Strategy<LimitRange> = {
  defaults: (range) =>
    mapField(range, "spec", (spec) =>
      mapItems(spec, "limits", (limit) =>
        mapField(mapField(limit, "min", canonicalResources), "max", canonicalResources),
      ),
    ),
  validate(check, { spec }) {
    const types = new Set<string>();
    for (const [i, { type, min, max }] of (spec?.limits ?? []).entries()) {
      const path = `spec.limits[${i}]`;
      check.unique(`${path}.type`, type, types);
      if (type !== "PersistentVolumeClaim") continue;
      const [least, most] = [entry(min, "storage"), entry(max, "storage")];
      if (least === undefined && most === undefined) {
        const detail =
          "either minimum or maximum storage value is required, but neither was provided";
        check.required(`${path}.limits`, detail, { field: path });
      } else if (least && most && nanosOf(least) > nanosOf(most)) {
        const detail = `min value ${least} is greater than max value ${most}`;
        check.invalid(`${path}.min[storage]`, least, detail);
      }
    }
  },
};

export const quotaStrategy: Strategy<ResourceQuota> = {
  defaults: (quota) => mapFieldAt(quota, ["spec", "hard"], canonicalResources),
  validate(check, { spec }) {
    for (const [name, amount] of Object.entries(spec?.hard ?? {})) {
      const path = `spec.hard[${name}]`;
      check.format(path, name, qualifiedName);
      if (name === "storage" || name === "limits.storage") {
        const fix = "write requests.storage";
        check.invalid(path, name, "must be a standard resource for quota", { fix });
      }
      if (nanosOf(amount) >= 0n) continue;
      check.invalid(path, canonicalQuantity(amount), "must be greater than or equal to 0");
    }
  },
  validateChange(check, quota, old) {
    const [now, before] = [quota, old].map(({ spec }) => [...new Set(spec?.scopes)].sort());
    check.immutable("spec.scopes", now, before);
  },
};

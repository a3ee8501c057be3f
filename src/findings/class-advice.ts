// Classes that work, but probably not as meant.
import { knownDriver, reachOf, spansZones } from "../api/drivers.ts";
import { describe, keyOf } from "../api/keys.ts";
import { annotationOf } from "../api/metadata.ts";
import { annotation } from "../api/names.ts";
import type { Labels, StorageClass, TopologyTerm } from "../api/objects.ts";
import { termsSelect, topologyAsTerms } from "../api/selectors.ts";
import { listed } from "../api/text.ts";
import type { View } from "../api/view.ts";
import { pluginStatus } from "../release/plugins.ts";
import { waitsForConsumer } from "../rules/binding/claim-step.ts";
import { defaultClassIn } from "../rules/default-class.ts";
import { segmentOf } from "../rules/nodes.ts";
import { clusterSegments } from "../rules/provisioning/topology.ts";
import { claimsOfClass, marking } from "./classes.ts";
import type { Finding } from "./finding.ts";
import { isAssumedNode } from "./invented.ts";
import { fieldOf } from "./origin.ts";
import type { Scene } from "./scene.ts";

export function* severalDefaults({ view, release }: Scene): Iterable<Finding> {
  const found = defaultClassIn(view, release);
  if (found.kind === "none") return;
  const [first, ...others] =
    found.kind === "chosen" ? [found.chosen, ...found.passedOver] : found.candidates;
  if (!first || others.length === 0) return;
  const isRefused = found.kind === "ambiguous";
  const unmark = (each: StorageClass): string[] =>
    [annotation.defaultClass, annotation.betaDefaultClass]
      .filter((key) => annotationOf(each, key) === "true")
      .map((key) => marking(each.metadata.name, "false", key));
  yield {
    code: "several-default-classes",
    severity: isRefused ? "error" : "warning",
    at: fieldOf(first, "metadata.annotations"),
    related: others.map(keyOf),
    message: `${listed([first, ...others].map(({ metadata }) => metadata.name))} are each marked as the default class`,
    cause: isRefused
      ? `Kubernetes ${release.version} refuses every claim that names no class while there are several defaults.`
      : `The newest wins: claims that name no class get "${first.metadata.name}".`,
    fix: [`leave the mark on one. To keep "${first.metadata.name}":`, ...others.flatMap(unmark)],
  };
}

function zonesIn(segments: readonly Labels[]): string[] {
  const zoneOf = (segment: Labels): string[] =>
    Object.entries(segment).flatMap(([key, value]) =>
      value && /(zone|location)$/.test(key) ? [value] : [],
    );
  return [...new Set(segments.flatMap(zoneOf))].sort();
}

/** A term allows a zone by naming it, or by selecting a node in it, as one for a region does. */
function allowedZones(allowed: readonly TopologyTerm[], driver: string, view: View): string[] {
  const zones = zonesIn(clusterSegments(view, driver));
  if (allowed.length === 0) return zones;
  const terms = topologyAsTerms(allowed);
  const named = allowed.flatMap(({ matchLabelExpressions = [] }) =>
    matchLabelExpressions.flatMap(({ values }) => values),
  );
  const nodes = [...view.list("Node")].filter((node) => termsSelect(terms, node));
  const selected = zonesIn(nodes.map((node): Labels => segmentOf(view, driver, node) ?? {}));
  return zones.filter((zone) => named.includes(zone) || selected.includes(zone));
}

function zonesOpenTo(storageClass: StorageClass, { view, release }: Scene): string[] {
  const { provisioner, parameters = {}, allowedTopologies = [] } = storageClass;
  const driver = pluginStatus(provisioner, release)?.driver ?? provisioner;
  const key = knownDriver(driver)?.topologyKey;
  if (key === null || (key && reachOf(key) !== "zone") || spansZones(parameters) || parameters.zone)
    return [];
  return allowedZones(allowedTopologies, driver, view).filter((zone) => !isAssumedNode(view, zone));
}

export function* immediateAcrossZones(scene: Scene): Iterable<Finding> {
  for (const storageClass of scene.view.list("StorageClass")) {
    const { name } = storageClass.metadata;
    const zones = waitsForConsumer(storageClass) ? [] : zonesOpenTo(storageClass, scene);
    const claims = zones.length > 1 ? claimsOfClass(scene.view, name) : [];
    if (claims.length === 0) continue;
    yield {
      code: "immediate-binding-across-zones",
      at: fieldOf(storageClass, "volumeBindingMode"),
      related: claims.map(keyOf),
      message: `${describe(storageClass)} picks a disk's zone before its pod is placed`,
      cause: `It binds Immediately, and the nodes span ${listed(zones)}. A disk can land in a zone where its pod cannot run, or apart from the pod's other disks.`,
      fix: "set volumeBindingMode: WaitForFirstConsumer. The field cannot be edited, so delete the class and create it again; its volumes are not affected.",
    };
  }
}

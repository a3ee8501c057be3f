// Claims that stay Pending for want of a class.
import { describe, idOf } from "../api/keys.ts";
import { annotationOf, isAssumed } from "../api/metadata.ts";
import { annotation } from "../api/names.ts";
import type { Claim, Volume } from "../api/objects.ts";
import { classNameOf } from "../api/storage.ts";
import { listed } from "../api/text.ts";
import { index, type View } from "../api/view.ts";
import { defaultClassIn } from "../rules/default-class.ts";
import { provisionerOf, provisions } from "../rules/provisioning/provisioner.ts";
import type { Finding, Origin } from "./finding.ts";
import { nearVolumes } from "./near-volumes.ts";
import { claimOrigin, recreation, staysPending } from "./origin.ts";
import type { Scene } from "./scene.ts";
import { NEAREST } from "./static-binding.ts";
import { kubectl, nearestName, type Prose } from "./words.ts";

const MOST_LISTED = 8;

export const claimsOfClass = index("PersistentVolumeClaim", (claim) => [classNameOf(claim)]);

export function classNames(view: View): string[] {
  return [...view.list("StorageClass")]
    .filter((each) => !isAssumed(each))
    .map(({ metadata }) => metadata.name);
}

function classesText(view: View): string {
  const names = classNames(view);
  if (names.length > 0) return `The classes are: ${listed(names, MOST_LISTED)}.`;
  return view.coverage("StorageClass") === "unknown"
    ? "The input shows no classes."
    : "There are no classes.";
}

/** The command that marks a class as the default, or unmarks it. */
export function marking(
  name: string,
  value: "true" | "false",
  key: string = annotation.defaultClass,
): string {
  return kubectl("annotate", `storageclass/${name}`, `${key}=${value}`, "--overwrite");
}

/** Free volumes that only their class keeps from the claim. */
function otherwiseFitting(claim: Claim, scene: Scene): Volume[] {
  return nearVolumes(claim, scene, NEAREST)
    .filter(({ misfits }) => misfits.join() === "class")
    .map(({ volume }) => volume);
}

function nearMiss(claim: Claim, scene: Scene): Prose {
  const [volume] = otherwiseFitting(claim, scene);
  const name = volume && classNameOf(volume);
  return (
    volume &&
    `The free ${describe(volume)} would fit, but has ${name ? `the class "${name}"` : "no class"}.`
  );
}

/** The missing class is one cause, however many claims want it. What a change adds is kept apart. */
function classOrigin(claim: Claim, scene: Scene): Origin {
  const isByAnnotation = annotationOf(claim, annotation.betaClass) !== undefined;
  const field = isByAnnotation
    ? `metadata.annotations[${annotation.betaClass}]`
    : "spec.storageClassName";
  const isStored = scene.stored("PersistentVolumeClaim", idOf(claim)) !== undefined;
  return { ...claimOrigin(scene.view, claim, field), group: `${isStored} ${classNameOf(claim)}` };
}

function defaultClassFix(claim: Claim, scene: Scene): Prose {
  const { view, release } = scene;
  const found = defaultClassIn(view, release);
  const [best] = [...view.list("StorageClass")].filter(
    (each) => !isAssumed(each) && provisions(provisionerOf(each, release)),
  );
  const name = best?.metadata.name ?? classNames(view)[0];
  if (found.kind === "chosen") return "delete the Pending claim and create it again";
  const isRetroactive = release.enabled("RetroactiveDefaultStorageClass");
  return [
    name === undefined
      ? "install a provisioner with a default class, or create a volume for the claim"
      : [
          `set storageClassName to "${name}" or another class, or make one the default:`,
          marking(name, "true"),
        ],
    !isRetroactive && recreation(claim, scene),
  ];
}

export function noDefaultClass(claim: Claim, scene: Scene): Finding {
  const { view, release } = scene;
  const why =
    defaultClassIn(view, release).kind === "none"
      ? "there is no default class"
      : `Kubernetes ${release.version} applies no default class to a claim that already exists`;
  return {
    code: "no-default-class",
    at: classOrigin(claim, scene),
    stuck: [claim],
    message: staysPending(claim),
    cause: () => [
      `It names no class, ${why}, and the input has no classless volume for it. ${classesText(view)}`,
      nearMiss(claim, scene),
    ],
    fix: () => defaultClassFix(claim, scene),
  };
}

export function classNotFound(claim: Claim, scene: Scene): Finding {
  const wanted = classNameOf(claim);
  const fix = (): Prose => {
    const ofVolumes = otherwiseFitting(claim, scene).map(classNameOf);
    const nearest = nearestName(wanted, [...classNames(scene.view), ...ofVolumes]) ?? ofVolumes[0];
    return nearest === undefined
      ? `create the class "${wanted}", or set storageClassName to one that exists`
      : `set storageClassName to "${nearest}", or create the class "${wanted}"`;
  };
  return {
    code: "class-not-found",
    at: classOrigin(claim, scene),
    stuck: [claim],
    yieldsTo: ["rejected", `storageclass/${wanted}`],
    message: staysPending(claim),
    cause: () => [
      `The class "${wanted}" does not exist, and no free volume has that class. ${classesText(scene.view)}`,
      nearMiss(claim, scene),
    ],
    fix: () => [fix(), recreation(claim, scene)],
  };
}

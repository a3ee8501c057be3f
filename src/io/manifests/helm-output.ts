import type { RawObject } from "../../model/objects.ts";
import { readString } from "./read.ts";

export interface TemplatedObject {
  readonly object: RawObject;
  /** As Helm names it: `app/charts/db/templates/claim.yaml`. */
  readonly template: string;
}

/** The objects that Helm prints, each after a comment that names its template. An error names that too. */
export function readHelmOutput(output: string): TemplatedObject[] {
  return output.split(/^(?=---\r?\n# Source: )/m).flatMap((text) => {
    const template = /^# Source: (.+)/m.exec(text)?.[1] ?? "helm's output";
    const { manifests } = readString(text, template, { isRendered: true });
    return manifests.map(({ object }) => ({ object, template }));
  });
}

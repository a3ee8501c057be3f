import { application, isNamedAlone } from "../../ecosystem/apps/application.ts";
import { isOfKind } from "../../ecosystem/apps/app.ts";
import { appOf } from "../../ecosystem/apps/index.ts";
import { addToGroup } from "../../model/groups.ts";
import { keyOf } from "../../model/keys.ts";
import type { KubeObject } from "../../model/objects.ts";

/** An Application's marks leave its namespace out if that is Argo CD's own, which may have any name. */
export class AppNames {
  readonly #applications = new Map<string, KubeObject[]>();

  constructor(objects: Iterable<KubeObject>) {
    for (const each of objects)
      if (isOfKind(each, application.resource))
        addToGroup(this.#applications, each.metadata.name, each);
  }

  /** The app that an object's labels or annotations name. */
  appOf(object: KubeObject): KubeObject | undefined {
    const app = appOf(object);
    if (!app || !isOfKind(app, application.resource) || !isNamedAlone(object)) return app;
    const namesakes = this.#applications.get(app.metadata.name) ?? [];
    return namesakes.find((each) => keyOf(each) === keyOf(app)) ?? namesakes[0] ?? app;
  }
}

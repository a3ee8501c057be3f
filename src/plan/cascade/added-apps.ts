// An app that is renamed, or whose release is installed again, has a successor that deploys the same.
import type { AppRules } from "../../ecosystem/apps/app.ts";
import { rulesOfApp } from "../../ecosystem/apps/index.ts";
import { addToGroup } from "../../model/groups.ts";
import type { KubeObject } from "../../model/objects.ts";

/** What two apps may have in common, most telling first. Many releases share one chart. */
function similarities(app: KubeObject, rules: AppRules): string[] {
  const { namespace, release, source } = rules.target(app);
  return [
    release && `release ${namespace}/${release}`,
    source && `name ${app.metadata.name} ${source}`,
    source && `source ${namespace} ${source}`,
  ].flatMap((each) => (each ? `${app.kind} ${each}` : []));
}

/** The apps that a change adds. */
export class AddedApps {
  readonly #bySimilarity = new Map<string, KubeObject[]>();

  add(app: KubeObject): void {
    const rules = rulesOfApp(app);
    for (const each of rules ? similarities(app, rules) : [])
      addToGroup(this.#bySimilarity, each, app);
  }

  successorOf(app: KubeObject, rules: AppRules): KubeObject | undefined {
    const candidates = similarities(app, rules).map((each) => this.#bySimilarity.get(each));
    return candidates.find((each) => each?.length === 1)?.[0];
  }
}

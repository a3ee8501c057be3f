import { entry } from "../../api/metadata.ts";
import { type SecretUse, volumeSecretUses } from "../../api/names.ts";
import type { Claim, Labels, SecretReference } from "../../api/objects.ts";

const PREFIX = "csi.storage.k8s.io/";

const reservedKeys: ReadonlySet<string> = new Set([
  "fstype",
  ...["", ...volumeSecretUses.map((use) => `${use}-`)].flatMap((use) => [
    `${use}secret-name`,
    `${use}secret-namespace`,
  ]),
]);

/** A class's parameters as its driver gets them. */
export function driverParameters(parameters: Labels = {}): Labels {
  return Object.fromEntries(Object.entries(parameters).filter(([key]) => !key.startsWith(PREFIX)));
}

function oldFsTypeKey(parameters: Labels): string | undefined {
  return Object.keys(parameters).find((key) => key.toLowerCase() === "fstype");
}

export function fsTypeOf(parameters: Labels = {}): string | undefined {
  return entry(parameters, `${PREFIX}fstype`) ?? entry(parameters, oldFsTypeKey(parameters) ?? "");
}

export interface ParameterFault {
  readonly key: string;
  readonly problem: string;
  readonly fix: string;
}

/** What makes the provisioner refuse a class before its driver is asked. */
export function parameterFault(parameters: Labels = {}): ParameterFault | undefined {
  const has = (key: string): boolean => entry(parameters, key) !== undefined;
  for (const key of Object.keys(parameters).filter((each) => each.startsWith(PREFIX))) {
    const name = key.slice(PREFIX.length);
    if (!reservedKeys.has(name)) {
      const meant = reservedKeys.has(name.toLowerCase()) && PREFIX + name.toLowerCase();
      const problem = `${key} is not one of the parameters reserved under ${PREFIX}`;
      return { key, problem, fix: meant ? `rename it to ${meant}` : `remove ${key}` };
    }
    const twin = name.endsWith("-name") ? `${key}space` : key.replace(/-namespace$/, "-name");
    if (!has(twin)) return { key, problem: `${key} is set without ${twin}`, fix: `add ${twin}` };
  }
  const old = oldFsTypeKey(parameters);
  if (old === undefined || !has(`${PREFIX}fstype`)) return undefined;
  return { key: old, problem: `both ${old} and ${PREFIX}fstype are set`, fix: `remove ${old}` };
}

/** What `${…}` may stand for in the name or namespace of a claim's secret. */
export function claimTokens(claim: Claim, volumeName: string): ReadonlyMap<string, string> {
  const { name, namespace = "", annotations = {} } = claim.metadata;
  return new Map([
    ["pv.name", volumeName],
    ["pvc.name", name],
    ["pvc.namespace", namespace],
    ...Object.entries(annotations).map(([key, value]): [string, string] => [
      `pvc.annotations['${key}']`,
      value,
    ]),
  ]);
}

export function secretReference(
  parameters: Labels | undefined,
  use: SecretUse,
  tokens: ReadonlyMap<string, string>,
): SecretReference | undefined {
  const stem = [`${PREFIX}${use}-secret`, `${PREFIX}secret`].find((each) =>
    entry(parameters, `${each}-name`),
  );
  if (stem === undefined) return undefined;
  const filled = (part: string): string =>
    (entry(parameters, `${stem}-${part}`) ?? "").replace(
      /\$\{([^}]*)\}/g,
      (written, token: string) => tokens.get(token) ?? written,
    );
  return { name: filled("name"), namespace: filled("namespace") };
}

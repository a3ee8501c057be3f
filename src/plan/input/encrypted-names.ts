// sops gives the same name another ciphertext each time that it encrypts it. So an object whose
// encrypted name changes may well stay the same object, and is planned as one.
import { isEncrypted } from "../../model/data-objects.ts";
import { keyOf } from "../../model/keys.ts";
import type { Manifest } from "../../model/source.ts";

/** For a ciphertext, what is written in its place on the other side of the change. */
export type EncryptedNames = ReadonlyMap<string, string>;

const identityOf = ({ object: { metadata } }: Manifest): string[] => [
  metadata.namespace ?? "",
  metadata.name,
];

function mayBeSame(was: Manifest, now: Manifest): boolean {
  const [before, after] = [identityOf(was), identityOf(now)];
  return (
    was.object.kind === now.object.kind &&
    before.every((old, at) => old === after[at] || isEncrypted(`${old} ${after[at]}`))
  );
}

function lacking(own: readonly Manifest[], other: readonly Manifest[]): Manifest[] {
  const keys = new Set(other.map(({ object }) => keyOf(object)));
  return own.filter(({ object }) => !keys.has(keyOf(object)));
}

export function encryptedNames(
  previous: readonly Manifest[],
  apply: readonly Manifest[],
): EncryptedNames {
  const names = new Map<string, string>();
  const hasCiphertext = (manifest: Manifest): boolean => identityOf(manifest).some(isEncrypted);
  if (!previous.some(hasCiphertext) && !apply.some(hasCiphertext)) return names;
  // Two encrypted names are a likelier pair than an encrypted one and a plain one.
  const encryptedFirst = (a: Manifest, b: Manifest): number =>
    Number(hasCiphertext(b)) - Number(hasCiphertext(a));
  const gone = new Set(lacking(previous, apply).sort(encryptedFirst));
  for (const now of lacking(apply, previous).sort(encryptedFirst)) {
    const was = [...gone].find((each) => mayBeSame(each, now));
    if (!was) continue;
    gone.delete(was);
    for (const [at, old] of identityOf(was).entries()) {
      const next = identityOf(now)[at] ?? "";
      if (isEncrypted(next)) names.set(next, old);
      else if (isEncrypted(old)) names.set(old, next);
    }
  }
  return names;
}

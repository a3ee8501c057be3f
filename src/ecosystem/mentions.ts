// What a text that is not parsed seems to be about.

const storageText =
  /[pP]ersistent_?[vV]olume|[vV]olume_?[cC]laim|claimName|existingClaim|[sS]torageClass|accessModes|\bpersistence\b|\bstorage"?:/;

export function mentionsStorage(text: string): boolean {
  return storageText.test(text);
}

const appText =
  /(kustomize|helm|source|extensions)\.(toolkit\.)?fluxcd\.io\/v|argoproj\.io\/v|\brepoURL\b|\bsourceRef\b/;

/** Flux's or Argo CD's, or the releases of a helmfile. */
export function mentionsApps(text: string): boolean {
  return appText.test(text) || (/^releases:/m.test(text) && /\bchart:/.test(text));
}

/** Deleting either deletes all that it holds. */
export function mentionsNamespaceOrCrd(text: string): boolean {
  return /\bkind\W+(Namespace|CustomResourceDefinition)\b/.test(text);
}

/** A patch may move a mount, and an operator's resource ask for a disk, with no word of claims. */
export function mentionsVolumes(text: string): boolean {
  return /\bsubPath|\b(volume|disk|dataVolumeTemplates)"?:/.test(text);
}

// Which of a folder's files may hold manifests, though they are not read as such. A plan counts them as not seen.

/** Version control, CI, editors, and what tools download or cache. macOS adds `._NAME`, and a mounted ConfigMap has `..data`. */
const toolPath =
  /(^|\/)(node_modules|\.(git|github|circleci|tekton|taskfiles|devcontainer|hg|svn|idea|vscode|cache|venv|tox|direnv|terraform|terragrunt-cache|gradle|yarn|next|stowage\.yaml|[._][^/]*))(\/|$)/;
/** Documents, logs, media, and the source of programs. They may quote a manifest, and nobody applies them. */
const otherName =
  /(^|\/)(readme|changelog|licen[cs]e|notes|logs)(\.txt)?$|\.log([.-](\d+|gz|txt))*$|\.(mdx?|markdown|rst|adoc|html?|pdf|patch|diff|png|jpe?g|gif|svg|ico|webp|mp4|woff2?|go|rs|java|kt|cs|c|h|cpp|rb|pyc?|[cm]?[jt]sx?|css|map|lock|jar|so|exe)$/i;
const templateName =
  /\.(?:(?:ya?ml|json)\.(?:tmpl|tpl|template|gotmpl|j2|jinja2?|erb|envsubst|in)|jsonnet|libsonnet)$/i;
/** Languages that make manifests, in which an object need not spell out its apiVersion. */
const languageName = /\.(cue|dhall|k|ncl|nix|pkl|star|tf|tofu)$/i;
const archiveName = /\.(?:tgz|tar|zip|(?:tar|ya?ml|json)\.(?:gz|bz2|xz|zst))$/i;

const objectText = /(?:^|[{,])[ \t-]*["']?apiVersion["']?[ \t]*[:=]/m;
const claimText = /persistent_?volume|volume_?claim/i;

export const manifestName = /\.(?:ya?ml|json)$/i;

/** Here and below, a path starts at the folder that is read, and has `/` between its names. */
export function isToolPath(path: string): boolean {
  return toolPath.test(path);
}

/** Whether its name leaves open that it holds manifests, so that its content must tell. */
export function mayHoldManifests(path: string): boolean {
  return !isToolPath(path) && !otherName.test(path);
}

export function isPacked(path: string): boolean {
  return archiveName.test(path);
}

/** As `UnreadFile.why`. Undefined for a text that nobody would take for manifests. */
export function whyPassedOver(path: string, text: string): string | undefined {
  if (templateName.test(path)) return "is a template";
  const hasObject = objectText.test(text) || (languageName.test(path) && claimText.test(text));
  if (!manifestName.test(path)) return hasObject ? "is no .yaml, .yml or .json file" : undefined;
  // A hidden folder may hold a chart's values. A hidden file is mostly some tool's settings.
  if (/(^|\/)\.[^/]+\//.test(path)) return "is in a hidden folder";
  return hasObject ? "is hidden" : undefined;
}

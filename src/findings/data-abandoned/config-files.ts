// Finds paths in a setting's value, and in a configuration file line by line, which serves INI, properties, TOML, YAML, JSON and plain XML.

interface WrittenPath {
  readonly written: string;
  readonly isAddress?: true;
}

const plainPath = /^(\/|\.\.?\/|\$\()[\w./@+$(){}-]*$/;
/** `sqlite:////data/a.db`, `jdbc:h2:file:/data/a` or `Data Source=/data/a.db`. Two slashes start a host. */
const addressOfFile =
  /^(?:(?:jdbc:)?(?:sqlite3?(?:\+\w+)?|h2|hsqldb|derby|duckdb|bolt(?:db)?|file(?:system)?)(?::file)?:(?:\/{2,3}(?=\/)|\/\/(?=[.$]))?|(?:data ?source|filename|path)=)((?:\/(?!\/)|\.\.?\/|\$\()[\w./@+$(){}-]*)(?:[?;,]|$)/i;

/** A path, a list of them, or the address of a file. Only the path is given, since the rest may be secret. */
export function pathsInValue(value: string): WrittenPath[] {
  const inAddress = /[:=]/.test(value) && addressOfFile.exec(value)?.[1];
  if (inAddress) return [{ written: inAddress, isAddress: true }];
  const items = value.split(",");
  return items.every((each) => plainPath.test(each)) ? items.map((written) => ({ written })) : [];
}

/** `name=value`, `name: value`, `name value` or `<name>value`, or a key with nothing after it. */
const settingLine = /^(\s*)(?:export |<)?"?([a-z][\w.-]*)"?(?:[ \t]*[=:>]|[ \t])(.*)$/i;
const listItem = /^\s*- +(["']?\/.*)$/;

/** Without quotes, brackets, a closing tag or a comment. */
function bareValue(text: string): string {
  const [value = ""] = text.split(/\s#|<\//, 1);
  return value
    .trim()
    .replace(/["'[\]]|[,;]$/g, "")
    .replaceAll(", ", ",");
}

/** JSON on one line gets a line for each field. */
function linesOf(text: string): string[] {
  return text.split(/^\s*\{"/.test(text) ? /\r?\n|[{},]/ : /\r?\n/);
}

/** The lines whose whole value leads to a path. A key called only `path` is named with its section and the keys above it, and `root` with its section. */
export function pathsInFile(text: string): (WrittenPath & { readonly name: string })[] {
  const found = new Map<string, (WrittenPath & { name: string })[]>();
  let parents: { indent: number; key: string }[] = [];
  let section = { at: -1, title: "" };
  for (const [at, line] of linesOf(text).entries()) {
    if (line.startsWith("[")) section = { at, title: /\w[\w.-]*/.exec(line)?.[0] ?? "" };
    const [, { length: indent } = "", own, value = listItem.exec(line)?.[1] ?? ""] =
      settingLine.exec(line) ?? [];
    if (own) parents = [...parents.filter((each) => each.indent < indent), { indent, key: own }];
    const paths = pathsInValue(bareValue(value));
    const key = parents.at(-1)?.key;
    if (!key || paths.length === 0) continue;
    const above = /^path$/i.test(key) ? parents.slice(0, -1).map((each) => each.key) : [];
    const name = /^(path|root)$/i.test(key)
      ? [section.title, ...above, key].filter(Boolean).join(".")
      : key;
    // A line replaces an earlier one of its section. An indented one may belong to another item.
    found.set(
      indent > 0 || !own ? `${at}` : `${section.at} ${key}`,
      paths.map((each) => ({ name, ...each })),
    );
  }
  return [...found.values()].flat();
}

// Finds paths in a program's configuration file line by line, which serves INI, properties, TOML and YAML.

/** `name=value`, `name: value` or `name value`, or a YAML key with nothing after it. */
const settingLine = /^( *)"?([a-z][\w.-]*)"?(?:[ \t]*[=:]|[ \t])(.*)$/i;
const pathValue = /^["']?(\/[\w./@+-]*)["']?[,;]?$/;

/** The lines whose whole value is a path. A key called only `path` is named with the keys above it. */
export function pathsInFile(text: string): { readonly name: string; readonly written: string }[] {
  const found = new Map<string, { name: string; written: string }>();
  let parents: { indent: number; key: string }[] = [];
  let section = "";
  for (const [at, line] of text.split(/\r?\n/).entries()) {
    if (line.startsWith("[")) section = `${at}`;
    const [, { length: indent } = "", key, value = ""] = settingLine.exec(line) ?? [];
    if (!key) continue;
    parents = [...parents.filter((each) => each.indent < indent), { indent, key }];
    const written = pathValue.exec(value.trim())?.[1];
    const name = key === "path" ? parents.map((each) => each.key).join(".") : key;
    // A line replaces an earlier one of its section. An indented one may belong to another item.
    if (written) found.set(indent > 0 ? `${at}` : `${section} ${key}`, { name, written });
  }
  return [...found.values()];
}

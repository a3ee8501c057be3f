// Most plans reach only a part of the code, and setting up the rest would be much of their time. This
// moves declarations of a bundle into functions that run when one of their names is first read.
import { parse } from "acorn";
import { simple } from "acorn-walk";
import { transform } from "esbuild";

/** esbuild starts each module with a comment. In this form, the comment survives another bundling. */
export function withModulesMarked(chunk) {
  return chunk.replace(/^\/\/ (?=(?:src|node_modules)\/\S+$)/gm, "//! ");
}

/** The names that are assigned to, in any scope. A copy of such a variable would go out of date. */
function assignedNames(program) {
  const names = new Set();
  const addTargets = ({ left }) =>
    simple(left, { VariablePattern: ({ name }) => names.add(name) }, undefined, null, "Pattern");
  simple(program, {
    AssignmentExpression: addTargets,
    ForInStatement: addTargets,
    ForOfStatement: addTargets,
    UpdateExpression: ({ argument }) => names.add(argument.name),
  });
  return names;
}

/** A bundle's statements, each with its module's number and, if it can be moved, the name it declares. */
export function statementsOf(bundle) {
  const program = parse(bundle, { ecmaVersion: "latest", sourceType: "module" });
  const fixed = assignedNames(program);
  for (const { local } of program.body.flatMap(({ specifiers = [] }) => specifiers)) {
    fixed.add(local.name);
  }
  let module = 0;
  return program.body.map(({ start, end, id, declarations }, at) => {
    if (bundle.slice(program.body[at - 1]?.end ?? 0, start).includes("//!")) module++;
    const name = declarations?.length === 1 ? declarations[0].id.name : id?.name;
    return { text: bundle.slice(start, end), module, name: fixed.has(name) ? undefined : name };
  });
}

/** The function that sets a group up is called this, and then the group. */
export const SET_UP = "$setUp";

/**
 * After a bundle with lazy groups, this sets them all up. It throws if a group's declaration calls a
 * function from outside that reads the same group, which would start that group again without end.
 */
export const SET_UP_ALL = "$setUps.forEach((_, at) => $group(at));";

/** The bundle, with each declaration that `groupOf` gives a group set up with that group, on first use. */
export async function withLazyGroups(statements, groupOf) {
  const eager = [];
  const groups = new Map();
  for (const statement of statements) {
    const group = statement.name && groupOf(statement);
    if (group === undefined) eager.push(statement.text);
    else groups.set(group, [...(groups.get(group) ?? []), statement]);
  }
  const define = {};
  const setUps = [...groups].map(([group, members], at) => {
    for (const { name } of members) define[name] = `$group${at}.${name}`;
    const body = members.map(({ text }) => text).join("\n");
    const values = members.map(({ name }) => name).join();
    return `function ${SET_UP}${group}() { ${body} return {${values}}; }`;
  });
  const loader = `var $setUps = [${setUps.join()}], $groups = new Array(${groups.size});
    function $group(at) { return ($groups[at] ??= $setUps[at]()); }`;
  // `define` replaces only the names that no enclosing scope declares. It cannot put a call there.
  const { code } = await transform([loader, ...eager].join("\n"), {
    define,
    legalComments: "none",
  });
  return code.replace(/\$group(\d+)/g, "($$group($1))");
}

import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { legacyHookDecode } from "@exodus/bytes/encoding.js";
import { loadAll, YAMLException } from "js-yaml";
import * as v from "valibot";
import { InputError, UsageError } from "../../model/errors.ts";
import { listed } from "../../model/text.ts";

const text = v.nullish(v.string());
const texts = v.nullish(v.array(v.string()));
/** kubectl reads YAML 1.1, in which these words are booleans too. */
const boolean = v.nullish(
  v.union([
    v.boolean(),
    v.pipe(
      v.string(),
      v.regex(/^(?:y|yes|on|n|no|off)$/i),
      v.transform((word) => /^(?:y|on)/i.test(word)),
    ),
  ]),
);

const clusterShape = v.looseObject({
  server: text,
  "proxy-url": text,
  "certificate-authority": text,
  "certificate-authority-data": text,
  "tls-server-name": text,
  "insecure-skip-tls-verify": boolean,
  extensions: v.nullish(v.array(v.looseObject({ name: text, extension: v.optional(v.unknown()) }))),
});

const execShape = v.looseObject({
  apiVersion: text,
  command: v.string(),
  args: texts,
  env: v.nullish(v.array(v.looseObject({ name: v.string(), value: v.nullish(v.string(), "") }))),
  installHint: text,
  interactiveMode: text,
  provideClusterInfo: boolean,
});

const userShape = v.looseObject({
  "client-certificate": text,
  "client-key": text,
  token: text,
  tokenFile: text,
  username: text,
  password: v.nullish(v.union([v.string(), v.number()])),
  as: text,
  "as-uid": text,
  "as-groups": texts,
  "as-user-extra": v.nullish(v.record(v.string(), v.array(v.string()))),
  exec: v.nullish(execShape),
});

const contextShape = v.looseObject({ cluster: text, user: text, namespace: text });

const fileShape = v.looseObject({
  "current-context": text,
  clusters: v.nullish(
    v.array(v.looseObject({ name: v.string(), cluster: v.nullish(clusterShape) })),
  ),
  users: v.nullish(v.array(v.looseObject({ name: v.string(), user: v.nullish(userShape) }))),
  contexts: v.nullish(
    v.array(v.looseObject({ name: v.string(), context: v.nullish(contextShape) })),
  ),
});

type ConfigFile = v.InferOutput<typeof fileShape>;
export type ExecConfig = v.InferOutput<typeof execShape>;

/** One context of a kubeconfig, with absolute paths. */
export interface ClientConfig {
  readonly context: string;
  readonly namespace: string | undefined;
  readonly cluster: v.InferOutput<typeof clusterShape> & { readonly server: string };
  readonly user: v.InferOutput<typeof userShape>;
}

export interface KubeconfigOptions {
  readonly kubeconfig?: string;
  readonly context?: string;
  /** Fields that outrank the context's own, as kubectl's --server and --token do. */
  readonly overrides?: Overrides;
}

interface Overrides {
  readonly cluster: v.InferOutput<typeof clusterShape>;
  readonly user: ClientConfig["user"];
}

/** Its errors never quote the file, which holds credentials. */
function parseFile(file: string): ConfigFile {
  let document: unknown;
  try {
    [document] = loadAll(legacyHookDecode(readFileSync(file)), null, { json: true });
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw error instanceof YAMLException
      ? new InputError({ file, line: error.mark && error.mark.line + 1 }, "this is not valid YAML")
      : new InputError({ file }, `cannot read this kubeconfig (${code})`);
  }
  const parsed = v.safeParse(fileShape, document ?? {});
  if (parsed.success) return parsed.output;
  const field = v.getDotPath(parsed.issues[0]);
  const message = field ? `${field} is missing or has the wrong type` : "this is not a kubeconfig";
  throw new InputError({ file }, message);
}

function loadFile(file: string): ConfigFile {
  const config = parseFile(file);
  const beside = (path: string | null | undefined) => path && resolve(dirname(file), path);
  for (const { cluster } of config.clusters ?? []) {
    if (cluster) cluster["certificate-authority"] = beside(cluster["certificate-authority"]);
  }
  for (const { user } of config.users ?? []) {
    if (!user) continue;
    for (const field of ["client-certificate", "client-key", "tokenFile"] as const) {
      user[field] = beside(user[field]);
    }
    if (user.exec && /[/\\]/.test(user.exec.command)) {
      user.exec.command = resolve(dirname(file), user.exec.command);
    }
  }
  return config;
}

const SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";

function inCluster(env: NodeJS.ProcessEnv): ClientConfig | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  const tokenFile = join(SERVICE_ACCOUNT, "token");
  if (!host || !port || !existsSync(tokenFile)) return undefined;
  return {
    context: "in-cluster",
    namespace: readFileSync(join(SERVICE_ACCOUNT, "namespace"), "utf8").trim(),
    cluster: {
      server: `https://${host.includes(":") ? `[${host}]` : host}:${port}`,
      "certificate-authority": join(SERVICE_ACCOUNT, "ca.crt"),
    },
    user: { tokenFile },
  };
}

/** With no scheme kubectl uses plain HTTP, which would be of no use with these fields. */
function needsTls(cluster: object, user: object): boolean {
  return Object.entries({ ...cluster, ...user }).some(
    ([field, value]) => value && /cert|tls|token|exec|auth|password/.test(field),
  );
}

function serverUrl(server: string, cluster: string, isSecure: boolean): string {
  const url = server.includes("://") ? server : `${isSecure ? "https" : "http"}://${server}`;
  if (/^https?:/.test(url) && URL.canParse(url)) return url.replace(/\/+$/, "");
  throw new UsageError(
    `the server of the kubeconfig's cluster "${cluster}" is not an HTTP address`,
  );
}

/** The first file to define a name wins. */
function select(files: readonly ConfigFile[], name: string): ClientConfig {
  const contexts = files.flatMap((file) => file.contexts ?? []);
  const context = contexts.find((each) => each.name === name)?.context;
  if (!context) {
    const names = contexts.map((each) => each.name);
    throw new UsageError(
      `the kubeconfig has no context "${name}"`,
      names.length > 0 ? `it has ${listed(names, 10)}` : undefined,
    );
  }
  const clusters = files.flatMap((file) => file.clusters ?? []);
  const cluster = clusters.find((each) => each.name === context.cluster);
  const user = files.flatMap((file) => file.users ?? []).find((each) => each.name === context.user);
  if (!cluster?.cluster?.server) {
    throw new UsageError(`the kubeconfig gives no server for context "${name}"`);
  }
  const isSecure = needsTls(cluster.cluster, user?.user ?? {});
  const server = serverUrl(cluster.cluster.server, cluster.name, isSecure);
  return {
    context: name,
    namespace: context.namespace || undefined,
    cluster: { ...cluster.cluster, server },
    user: user?.user ?? {},
  };
}

/**
 * Finds the cluster as kubectl does. The client library's own loader refuses lists with a missing
 * file or a repeated name, lets the last current context win, and falls back to localhost.
 */
function findConfig(options: KubeconfigOptions, env: NodeJS.ProcessEnv): ClientConfig {
  const paths = env.KUBECONFIG
    ? env.KUBECONFIG.split(delimiter).filter(Boolean)
    : [join(env.HOME ?? homedir(), ".kube", "config")];
  const found = options.kubeconfig ? [options.kubeconfig] : paths.filter(existsSync);
  const files = found.map(loadFile);
  const name = options.context || files.map((file) => file["current-context"]).find(Boolean);
  if (name) return select(files, name);
  const server = options.overrides?.cluster.server;
  if (server) return { context: "", namespace: undefined, cluster: { server }, user: {} };
  const own = options.kubeconfig ? undefined : inCluster(env);
  if (own) return own;
  throw new UsageError(
    files.length > 0
      ? "the kubeconfig has no current context"
      : `there is no kubeconfig at ${listed(paths)}`,
    "pass --kubeconfig FILE or --context NAME, or set KUBECONFIG",
  );
}

export function loadClientConfig(options: KubeconfigOptions, env: NodeJS.ProcessEnv): ClientConfig {
  const config = findConfig(options, env);
  if (!options.overrides) return config;
  const user = { ...config.user, ...options.overrides.user };
  const cluster = { ...config.cluster, ...options.overrides.cluster };
  const server = serverUrl(cluster.server ?? "", config.context, needsTls(cluster, user));
  return { ...config, cluster: { ...cluster, server }, user };
}

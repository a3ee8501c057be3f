import { once } from "node:events";
import { chmod, lstat, mkdir, unlink } from "node:fs/promises";
import { connect } from "node:net";
import { dirname } from "node:path";
import { promisify } from "node:util";
import {
  type handleUnaryCall,
  logVerbosity,
  Server,
  ServerCredentials,
  setLogVerbosity,
} from "@grpc/grpc-js";
import { UsageError } from "../../model/errors.ts";
import { CsiError, type StatusCode, statusCodes } from "../errors.ts";
import type { Method } from "./protobuf.ts";

export interface Route {
  readonly name: string;
  readonly path: string;
  answer(request: Uint8Array, signal: AbortSignal): Promise<Uint8Array>;
}

export function route<Request, SentReply>(
  { name, path, request, reply }: Method<never, Request, SentReply, unknown>,
  handle: (
    request: Request,
    signal: AbortSignal,
  ) => NoInfer<SentReply> | Promise<NoInfer<SentReply>>,
): Route {
  return {
    name,
    path,
    answer: async (bytes, signal) => reply.encode(await handle(request.decode(bytes), signal)),
  };
}

/** A finished call. It holds no request, so no secret can be logged through it. */
export interface FinishedCall {
  readonly method: string;
  readonly code: StatusCode;
  readonly error?: string;
  readonly durationMs: number;
}

export interface Listener {
  /** Takes no new calls, lets those in progress end, and removes the socket. */
  stop(): Promise<void>;
}

function handlerFor(
  route: Route,
  report: (call: FinishedCall) => void,
): handleUnaryCall<Buffer, Uint8Array> {
  return (call, respond) => {
    const startMs = Date.now();
    const cancellation = new AbortController();
    call.on("cancelled", () => cancellation.abort());
    const finish = (code: StatusCode, error?: string): void =>
      report({ method: route.name, code, error, durationMs: Date.now() - startMs });
    route.answer(call.request, cancellation.signal).then(
      (reply) => {
        respond(null, reply);
        finish("OK");
      },
      (error: Error) => {
        const code = error instanceof CsiError ? error.code : "INTERNAL";
        respond({ code: statusCodes.indexOf(code), details: error.message });
        finish(code, error.message);
      },
    );
  };
}

/** Removes the socket of a server that was killed, and nothing else. */
async function clearSocket(path: string): Promise<void> {
  const stats = await lstat(path).catch(() => undefined);
  if (!stats) return;
  if (!stats.isSocket()) throw new Error("it exists and is not a socket");
  const socket = connect(path);
  try {
    await once(socket, "connect");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ECONNREFUSED") return await unlink(path);
    throw error;
  } finally {
    socket.destroy();
  }
  throw new Error("another server is listening on it");
}

/** Serves the routes on a Unix socket that only this user may open. */
export async function listen(
  path: string,
  routes: readonly Route[],
  report: (call: FinishedCall) => void,
): Promise<Listener> {
  // The library would print what it also returns as an error.
  setLogVerbosity(logVerbosity.NONE);
  const server = new Server();
  const asBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes);
  for (const route of routes) {
    server.register(route.path, handlerFor(route, report), asBuffer, asBuffer, "unary");
  }
  try {
    await mkdir(dirname(path), { recursive: true, mode: 0o750 });
    await clearSocket(path);
    await promisify(server.bindAsync.bind(server))(
      `unix:${path}`,
      ServerCredentials.createInsecure(),
    );
    await chmod(path, 0o600);
  } catch (error) {
    server.forceShutdown();
    throw new UsageError(`cannot listen on ${path}: ${(error as Error).message}`);
  }
  return { stop: promisify(server.tryShutdown.bind(server)) };
}

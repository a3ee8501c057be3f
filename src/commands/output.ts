import { writeFileSync } from "node:fs";
import type { Writable } from "node:stream";

/**
 * Makes a standard stream write all that it is given, or fail. Node does that for terminals and
 * pipes, which are sockets. When it writes to a file, it drops the part that does not fit.
 */
function withCompleteWrites(stream: Writable, fd: number): Writable {
  if ("remoteAddress" in stream) return stream;
  stream._write = (chunk: Buffer, _encoding, done) => {
    try {
      writeFileSync(fd, chunk);
    } catch (error) {
      return done(error as Error);
    }
    done();
  };
  return stream;
}

/** By file descriptor. */
const openStreams: Writable[] = [];

/** Calls `onFailure` once if any output is lost, unless a reader such as `head` closed the pipe. */
export function guardOutput(onFailure: (error: Error) => void): void {
  let hasFailed = false;
  const onError = (error: NodeJS.ErrnoException): void => {
    if (error.code === "EPIPE" || hasFailed) return;
    hasFailed = true;
    onFailure(error);
  };
  for (const [name, fd] of [["stdout", 1] as const, ["stderr", 2] as const]) {
    const node = Object.getOwnPropertyDescriptor(process, name) as { get(): Writable };
    // Only on first use, as opening standard error costs a small plan 3 ms.
    const get = (): Writable =>
      (openStreams[fd] ??= withCompleteWrites(node.get(), fd).on("error", onError));
    Object.defineProperty(process, name, { get });
  }
}

/**
 * Ends a command that has finished, unless some output is still on its way or has failed. Left to
 * itself, V8 would first collect garbage, which costs a small plan 3 ms.
 */
export function exitIfWritten(): void {
  if (openStreams.every(({ writableLength, errored }) => writableLength === 0 && !errored))
    process.exit();
}

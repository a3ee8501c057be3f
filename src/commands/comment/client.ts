import * as v from "valibot";
import { Connections } from "../../io/render/download/connections.ts";
import { briefMessage } from "../../io/render/program.ts";
import { UsageError } from "../../model/errors.ts";
import type { Thread } from "./thread.ts";

const TIMEOUT_MS = 30_000;
const MAX_PAGES = 100;

const userShape = v.object({ id: v.number(), type: v.optional(v.string()) });
const pageShape = v.array(
  v.object({
    id: v.number(),
    body: v.nullish(v.string(), ""),
    /** GitHub's name for the one who wrote it, and GitLab's. */
    user: v.nullish(userShape),
    author: v.nullish(userShape),
  }),
);

type Comment = v.InferOutput<typeof pageShape>[number];

/** The token is known, and may not do this. GitHub also says 404 for that. */
export class ForbiddenError extends UsageError {}

/** What GitHub's and GitLab's comments have in common. */
export class CommentClient {
  readonly #thread: Thread;
  readonly #connections: Connections;

  constructor(thread: Thread, env: NodeJS.ProcessEnv) {
    this.#thread = thread;
    this.#connections = new Connections(env);
  }

  async #send<Shape extends v.GenericSchema>(
    shape: Shape,
    method: string,
    path: string,
    body?: string,
  ): Promise<{ value: v.InferOutput<Shape>; hasNext: boolean }> {
    const { api, token } = this.#thread;
    let response: Awaited<ReturnType<Connections["fetch"]>>;
    let text: string;
    try {
      response = await this.#connections.fetch(new URL(`${api}/${path}`), {
        method,
        headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
        body: body && JSON.stringify({ body }),
        // The token goes to one host only.
        redirect: "manual",
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      text = await response.text();
    } catch (error) {
      // Not its message, which may quote a header.
      const { code, name } = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
      throw new UsageError(
        `${api} could not be reached (${typeof code === "string" ? code : name})`,
      );
    }
    const reply = v.safeParse(v.pipe(v.string(), v.parseJson(), shape), text);
    if (response.ok && reply.success)
      return {
        value: reply.output,
        hasNext: /rel="next"/.test(response.headers.get("link") ?? ""),
      };
    const message = `${method} ${path} got status ${response.status}: ${briefMessage(text)}`;
    throw new ([403, 404].includes(response.status) ? ForbiddenError : UsageError)(message);
  }

  async #ownId(): Promise<number | undefined> {
    try {
      return (await this.#send(userShape, "GET", "user")).value.id;
    } catch (error) {
      if (error instanceof ForbiddenError) return undefined;
      throw error;
    }
  }

  /**
   * The comments that this token wrote, since anybody can copy a marker. The token of a GitHub job is
   * no user, and writes as a bot.
   */
  async ownComments(): Promise<Comment[]> {
    const id = await this.#ownId();
    const isOwn = ({ user, author }: Comment): boolean =>
      id === undefined ? user?.type === "Bot" : (user ?? author)?.id === id;
    const comments: Comment[] = [];
    for (let page = 1; page <= MAX_PAGES; page++) {
      const path = `${this.#thread.path}?per_page=100&page=${page}`;
      const { value, hasNext } = await this.#send(pageShape, "GET", path);
      comments.push(...value.filter(isOwn));
      if (!hasNext) return comments;
    }
    throw new UsageError(`the pull or merge request has more than ${MAX_PAGES} pages of comments`);
  }

  async create(body: string): Promise<void> {
    await this.#send(v.unknown(), "POST", this.#thread.path, body);
  }

  async update({ id }: Comment, body: string): Promise<void> {
    const { method, path } = this.#thread.update(id);
    await this.#send(v.unknown(), method, path, body);
  }

  close(): Promise<void> {
    return this.#connections.close();
  }
}

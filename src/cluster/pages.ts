import type { Request, Reply } from "./connection.ts";
import { ApiError } from "./errors.ts";

interface Page {
  readonly items: readonly object[];
  /** The version of the whole list. */
  readonly resourceVersion: string | undefined;
}

interface Body {
  readonly items?: object[] | null;
  readonly metadata?: { readonly continue?: string; readonly resourceVersion?: string };
}

/** Taking some other reply for an empty list would make every object seem absent. */
export function noList(path: string): ApiError {
  return new ApiError(200, `GET ${path} gave no list`);
}

/** The pages of one consistent list. It fails with 410 if the server has forgotten the list. */
export async function* pagesOf(
  get: (request: Pick<Request, "path" | "query">) => Promise<Reply>,
  path: string,
  query: Request["query"],
): AsyncGenerator<Page> {
  let token: string | undefined;
  do {
    const { body } = await get({ path, query: { ...query, continue: token } });
    const { items, metadata } = body as Body;
    if (items !== null && !Array.isArray(items)) throw noList(path);
    yield { items: items ?? [], resourceVersion: metadata?.resourceVersion };
    token = metadata?.continue;
  } while (token);
}

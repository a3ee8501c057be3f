// Stands in for the comments API of GitHub and of GitLab.
//
// Source: GitHub's OpenAPI description (@octokit/openapi 24.0.0), and of gitlabhq/gitlabhq
// 00726ccc lib/api/notes.rb and 8b573c94 lib/gitlab/pagination/offset_header_builder.rb
import { text } from "node:stream/consumers";
import { reply, serve } from "./cluster/server.ts";

export const TOKEN = "token-of-the-job";

const hosts = {
  github: {
    list: "/repos/shop/config/issues/5/comments",
    one: "PATCH /repos/shop/config/issues/comments/",
    writer: "user",
    self: { id: 1, type: "Bot" },
    stranger: { id: 7, type: "User" },
    maxLength: 65_536,
    pageOf: (comments, start, end) => comments.slice(start, end),
  },
  gitlab: {
    list: "/projects/9/merge_requests/5/notes",
    one: "PUT /projects/9/merge_requests/5/notes/",
    writer: "author",
    self: { id: 1 },
    stranger: { id: 7 },
    maxLength: 1_000_000,
    // Newest first. What the reader may not see is dropped from the page, which may then be empty.
    pageOf: (comments, start, end) =>
      comments
        .toReversed()
        .slice(start, end)
        .filter(({ isHidden }) => !isHidden),
  },
};

/** It starts with a stranger's comments. `status`, if set, answers every write. */
export async function codeHost(name: keyof typeof hosts, earlier: readonly string[] = []) {
  const { list, one, writer, self, stranger, maxLength, pageOf } = hosts[name];
  const comments: any[] = [];
  const add = (fields: object) => comments.push({ id: comments.length, ...fields });
  for (const body of earlier) add({ body, [writer]: stranger });
  const state = { status: 0, writes: 0 };
  const { server } = await serve(async ({ pathname, searchParams }, response, request) => {
    const route = `${request.method} ${pathname}`;
    const refuse = (status: number) => reply(response, status, { message: "Not for this token" });
    if (request.headers.authorization !== `Bearer ${TOKEN}`) return refuse(401);
    // The token of a GitHub job is an app's, and this route is closed to apps.
    if (route === "GET /user") return name === "github" ? refuse(403) : reply(response, 200, self);
    if (route === `GET ${list}`) {
      const [size, page] = ["per_page", "page"].map((key) => Number(searchParams.get(key)));
      const end = page * Math.min(size, 100);
      const next = comments.length > end ? `<?page=${page + 1}>; rel="next", ` : "";
      const link = `${next}<?page=1>; rel="first"`;
      return reply(response, 200, pageOf(comments, end - Math.min(size, 100), end), { link });
    }
    if (state.status) return refuse(state.status);
    const { body } = JSON.parse(await text(request));
    if (body.length > maxLength) return refuse(422);
    state.writes++;
    if (route === `POST ${list}`) {
      add({ body, [writer]: self });
      return reply(response, 201, comments.at(-1));
    }
    const comment = route.startsWith(one) && comments[Number(route.slice(one.length))];
    return comment ? reply(response, 200, Object.assign(comment, { body })) : refuse(404);
  });
  const bodiesBy = (who: object) =>
    comments.filter((each) => each[writer] === who).map((each) => each.body);
  return { server, state, add, own: () => bodiesBy(self), others: () => bodiesBy(stranger) };
}

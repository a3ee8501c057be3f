import type { Command } from "commander";

const help = `
In GitHub Actions it needs GITHUB_TOKEN, and in GitLab CI, GITLAB_TOKEN. The
job's own variables say which pull or merge request it is for.

Examples:
  stowage plan . --base origin/main --also markdown=plan.md
  stowage comment plan.md

Exit status: 0 posted, or no request or no right to post; 2 any other failure.`;

export function addComment(program: Command): void {
  program
    .command("comment")
    .description("keep one comment on a pull or merge request up to date with a report")
    .argument("<file>", "a report in Markdown; - for standard input")
    .option("--id <name>", "keeps the comments of several checks apart", "plan")
    .addHelpText("after", help)
    .action(async (file: string, { id }: { id: string }) => {
      const { commentCommand } = await import("./command.ts");
      await commentCommand(file, id);
    });
}

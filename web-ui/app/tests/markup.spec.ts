// Markup stays text in every place that shows what a person, a model, a file or a server wrote.
// The fixture fails a test whose page runs a script, breaks the content policy or fetches from elsewhere.

import { join } from "node:path";
import type { Page } from "@playwright/test";
import { markup, shows } from "./kit/looks.ts";
import { bash, call, complete, edit, write } from "./kit/model.ts";
import { button, composer, expect, region, say, test } from "./kit/test.ts";

async function unfold(page: Page): Promise<void> {
  const closed = region(page, "Transcript").getByRole("button", { expanded: false });
  while ((await closed.count()) > 0) await closed.first().click();
}

test("in a goal, wherever it is shown", async ({ home, page, open }) => {
  home.work = join(home.root, markup("workspace"));
  home.addProvider("odd", markup("model"));
  home.commit({ [markup("file")]: `${markup("old")}\n` });
  home.model.script(markup("task"), [{ text: markup("answer") }]);
  const replies = [
    { ...call("todo_write", { todos: [{ content: markup("todo"), status: "pending" }] }), thought: markup("thought") },
    {
      ...bash(`echo '${markup("output")}' | tr t T; false # ${markup("command")}`),
      text: `${markup("block")}\n\nand ${markup("inline")}`,
    },
    {
      ...edit(markup("file"), markup("old"), markup("new")),
      text: `\`\`\`html\n${markup("code")}\n\`\`\`\n\n| a |\n|---|\n| ${markup("cell")} |`,
    },
    write(`${markup("folder")}/page.html`, markup("content")),
    call(markup("tool"), { path: markup("argument") }),
    call("task", { prompt: markup("task") }),
    complete(markup("claim")),
  ];
  await home.settle(markup("objective"), replies, "--verify", `true '${markup("check")}'`, "--model", "odd");
  await home.settle("Fail", [{ refusal: markup("error") }]);
  await home.rx("memory", "add", markup("fact"));
  await page.setViewportSize({ width: 1360, height: 3000 });
  const main = page.getByRole("main");

  await open();
  await shows(main, "objective", "claim", "workspace", "error");
  await shows(page.getByRole("navigation", { name: "Main" }), "objective");
  await page.keyboard.press("ControlOrMeta+k");
  await shows(page.getByRole("dialog"), "objective", "workspace");

  await open("/sessions/1");
  await shows(region(page, "Transcript"), "objective", "block", "inline", "code", "cell", "todo", "claim", "check");
  await unfold(page);
  await shows(region(page, "Transcript"), "thought", "command", "old", "new", "content", "tool", "argument", "answer");
  await expect(region(page, "Transcript")).toContainText(markup("output").replaceAll("t", "T"));
  await shows(page.getByRole("complementary"), "claim", "todo", "check", "task", "workspace", "model");
  await expect(page).toHaveTitle(/<img src=x/);
  await composer(page).pressSequentially("@planted");
  await shows(page.getByRole("listbox"), "file");
  await say(page, "/memory ");
  await shows(region(page, "Answer"), "fact");
  await main.press("r");
  await shows(page.getByRole("dialog"), "objective", "file");

  await open("/sessions/1/review");
  await shows(region(page, "Diff"), "file", "old", "new", "content");
  await shows(page.getByRole("navigation", { name: "Files" }), "file", "folder");
  await button(page, `Comment on ${markup("file")}:1`).click();
  await page.getByLabel("Comment", { exact: true }).fill(markup("comment"));
  await button(page, "Done").click();
  await shows(region(page, "Diff"), "comment");
  await button(page, "Request changes 1").click();
  await shows(page.getByRole("dialog"), "file", "new", "comment");

  const others = {
    "/sessions/3": "error",
    "/cost": "model",
    "/sessions/1/cost": "model",
    "/chats?q=planted": "claim",
    "/settings/models": "model",
    "/settings/memory": "fact",
  };
  for (const [path, place] of Object.entries(others)) {
    await open(path);
    await shows(main, place);
  }
});

test("in what a person is asked", async ({ home, page, open }) => {
  home.commit({ "a.txt": "" });
  const asks = ["--worktree", "--permission-mode", "ask"];
  await home.settle("Command", [bash(`touch '${markup("command")}' \u202e\x1b[2J`)], ...asks);
  await home.settle("Edit", [write(markup("path"), markup("diff"))], ...asks);
  await home.settle(
    "Question",
    [call("ask", { question: markup("question"), choices: [markup("choice"), "no"] })],
    ...asks,
  );
  await home.settle("Plan", [{ text: markup("plan") }], "--worktree", "--plan");
  await open();
  await shows(region(page, "Inbox"), "command", "path", "diff", "question", "choice", "plan");
  // A control character could otherwise make a command look like another.
  await expect(region(page, "Inbox")).toContainText("\ufffd␛[2J");
});

test("Markdown loads no image, and links only to the web", async ({ home, page, open }) => {
  const text = [
    `![logo](${home.model.url}/pixel.png) ![own](/icon.svg)`,
    "[script](javascript:alert(1)) [data](data:text/html,x) [local](/settings) [web](https://example.com/a?b=1&c=2)",
    `<script>alert(1)</script><iframe src="${home.model.url}"></iframe><style>*{display:none}</style>`,
    "a < b && c &amp; `&lt;`",
  ];
  home.model.script("Links", [{ text: text.join("\n\n") }]);
  await home.rx("run", "Links");
  await open("/sessions/1");
  const reply = page.locator(".entry[data-kind=reply]");
  await expect(reply).toContainText("<script>alert(1)</script>");
  await expect(reply).toContainText("a < b && c & &lt;");
  await expect(reply.locator("img, script, iframe, style")).toHaveCount(0);
  await expect(reply.getByRole("link")).toHaveText(["[image: logo]", "web"]);
  await expect(reply.getByRole("link", { name: "web" })).toHaveAttribute("href", "https://example.com/a?b=1&c=2");
});

// The VS Code extension, packed, in a real editor, against the real daemon.

import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "./kit/editor.ts";
import { RX } from "./kit/home.ts";
import { markup } from "./kit/looks.ts";
import { bash, call, complete, edit, Latch, write } from "./kit/model.ts";
import { button, expect } from "./kit/test.ts";

const PRICE = "pub fn price(cents: u64) -> u64 {\n  return cents * 2;\n}\n";

test("add a goal, approve, restart the daemon, open its diff, apply, and discard another", async ({
  home,
  page,
  editor,
}) => {
  home.configure(`[permissions]\nask = ["Bash(echo:*)"]`);
  home.commit({ "price.rs": PRICE, "old.txt": "old\n" });
  home.env.EDITORS_WORD = "from-the-editor";
  const restarted = new Latch();
  home.model.script("Raise the price", [
    bash("echo $EDITORS_WORD >note.txt; rm old.txt"),
    { ...edit("price.rs", "* 2", "* 3"), text: "The factor is **three** now.", until: restarted.opened },
    complete("It is raised."),
  ]);
  await editor.open();
  await expect(editor.count).toHaveText("rx: idle");
  // Started without the variable, the daemon can have it only from the goal.
  delete home.env.EDITORS_WORD;
  await home.rx("daemon", "restart");
  await expect(editor.count).toHaveText("rx: idle");

  await editor.choose(">reasonixd: Add Goal…");
  await editor.answer("What should be true", "Raise the price");
  await editor.answer("In a worktree");
  await editor.answer("must pass", "grep -q 3 price.rs");
  const approval = editor.notice("asks to be allowed: echo $EDITORS_WORD");
  await expect(editor.count).toHaveText("rx: 1 needs you");
  await expect(approval).toBeInViewport({ ratio: 1 });
  await editor.photograph("approval");
  await button(approval, "Approve").click();
  await expect(editor.count).toHaveText("rx: 1 at work");

  await page.getByRole("tab", { name: "reasonixd" }).click();
  await editor.row("Raise the price").click();
  const transcript = editor.panel.getByRole("region", { name: "Transcript" });
  await expect(transcript).toContainText("exit 0");
  process.kill((await home.status()).pid, "SIGKILL");
  // Nobody but the extension is there to start it again.
  await expect(transcript).toContainText("The daemon went down");
  restarted.open();
  await expect(editor.row("Raise the price")).toContainText("completed, verified");
  await expect(transcript.locator(".entry[data-kind=reply]")).toHaveText(["The factor is three now."]);

  await editor.panel.getByRole("link", { name: "Review", exact: true }).click();
  const diffs = page.locator(".multiDiffEditor");
  await expect(diffs.locator(".editor.modified")).toContainText(["from-the-editor", "cents * 3"]);
  await expect(diffs).toContainText("old.txt");
  await editor.photograph("changes");
  await editor.reload();
  await expect(transcript).toContainText("It is raised.");
  await expect(diffs).toContainText("cents * 3");
  expect(home.read("price.rs")).toBe(PRICE);
  await button(page.locator(".editor-actions"), "Apply Changes…").click();
  await editor.photograph("apply");
  await button(editor.dialog, "Apply").click();
  await expect(editor.notice("Applied goal 1: 3 files changed")).toBeVisible();
  expect(home.read("price.rs")).toContain("* 3");
  await expect(button(page.locator(".editor-actions"), "Apply Changes…")).toBeHidden();

  await home.settle("Try a rebate", [write("rebate.rs", "const REBATE: u64 = 5;\n"), complete()], "--worktree");
  await expect(editor.row("Try a rebate")).toContainText("completed");
  await editor.row("Try a rebate").locator(".monaco-tl-twistie").click();
  await editor.row("rebate.rs").click();
  await expect(page.locator(".editor.modified").filter({ hasText: "const REBATE: u64 = 5;" })).toBeVisible();
  await editor.photograph("file");
  await button(page.locator(".editor-actions"), "Discard Changes…").click();
  await button(editor.dialog, "Discard").click();
  await expect(page.getByRole("tab", { name: "rebate.rs" })).toBeHidden();
  expect((await home.goal("2")).checkout?.state).toBe("discarded");
  expect(existsSync(join(home.work, "rebate.rs"))).toBe(false);
});

test("the tree lands a selection and one goal, and shows what became of each", async ({ home, page, editor }) => {
  home.commit({ "price.rs": PRICE });
  for (const file of ["one", "two", "three"]) {
    await home.settle(`Add ${file}`, [write(file, "new\n"), complete()], "--worktree");
  }
  home.write("two", "mine\n");
  await editor.open();
  await page.getByRole("tab", { name: "reasonixd" }).click();
  const [one, two, three] = [editor.row("Add one"), editor.row("Add two"), editor.row("Add three")];
  await expect(one).toContainText("to review");
  for (const row of [one, two]) await row.locator(".label-name").click({ modifiers: ["ControlOrMeta"] });
  await button(two, "Land…").click();
  await expect(editor.dialog).toContainText(/Land 2 goals\?.*on main.*No check has passed/s);
  await editor.photograph("land");
  await button(editor.dialog, "Land").click();
  await expect(editor.notice("Goal 1: landed on main")).toBeVisible();
  await expect(editor.notice("Goal 2: not landed")).toContainText("uncommitted work in two");
  await expect(one).toContainText(`landed ${home.git("rev-parse", "main").slice(0, 8)}`);
  await expect(two).toContainText("not landed");

  await three.hover();
  await button(three, "Land…").click();
  await expect(editor.dialog).toContainText("Land goal 3?");
  await button(editor.dialog, "Another Branch…").click();
  await editor.answer("which branch", "next");
  await expect(editor.notice("Goal 3: landed on next")).toBeVisible();
  expect(home.git("log", "-1", "--format=%s", "next")).toBe("Add three");
});

test("the tree shows a verdict, and runs the check again", async ({ home, page, editor }) => {
  home.commit({ "price.rs": PRICE });
  await home.settle("Triple it", [edit("price.rs", "* 2", "* 3"), complete()], "--verify", "grep -q 3 price.rs");
  home.write("price.rs", PRICE);
  await home.goal("1");
  await editor.open();
  await page.getByRole("tab", { name: "reasonixd" }).click();
  const row = editor.row("Triple it");
  await expect(row).toContainText("completed, stale");
  await expect(row.locator(".codicon-warning")).toBeVisible();
  await row.hover();
  await button(row, "Check Again").click();
  await expect(row).toContainText("completed, check failed");
});

test("goals from a selection and a diagnostic, and a warning about unsaved edits", async ({ home, page, editor }) => {
  home.commit({ "price.rs": PRICE, "shop.json": '{ "open": yes }\n' });
  const typed = new Latch();
  home.model.script("Triple it", [
    edit("price.rs", "* 2", "* 3"),
    { ...edit("price.rs", "* 3", "* 4"), until: typed.opened },
    complete(),
  ]);
  home.model.script("Fix: Value expected", [write("shop.json", '{ "open": true }\n'), complete()]);
  await editor.open({ theme: "Default Dark Modern" });

  await editor.choose("price.rs");
  const code = page.locator(".editor-instance .view-lines");
  await code.getByText("return").click({ clickCount: 3 });
  await editor.choose(">reasonixd: Add Goal from Selection…");
  await editor.answer("What should be true", "Triple it");
  await editor.answer("In this folder", "In this folder");
  await editor.answer("must pass");
  await expect(code).toContainText("cents * 3");
  expect((await home.goal("1")).objective).toBe("Triple it\n\nIn price.rs, line 2:\n```\n  return cents * 2;\n```");
  await expect(editor.notice("unsaved edits")).toBeHidden();

  await code.getByText("pub").click();
  await page.keyboard.press("End");
  await page.keyboard.type(" // mine");
  await expect(page.locator(".tab.dirty")).toBeVisible();
  typed.open();
  await button(editor.notice("Goal 1 changed price.rs, in which you have unsaved edits."), "Compare").click();
  await expect(page.locator(".editor.original")).toContainText("cents * 4");
  await expect(page.locator(".editor.modified")).toContainText("// mine");

  await editor.choose("shop.json");
  await expect(page.locator(".editor-instance .squiggly-error")).toBeVisible();
  await code.getByText("yes").click();
  await page.keyboard.press("ControlOrMeta+.");
  await expect(page.locator(".action-widget").first()).toContainText("Add a goal to fix: Value expected");
  await page.keyboard.press("Enter");
  await editor.answer("What should be true");
  await editor.answer("In a worktree", "In a worktree");
  await editor.answer("must pass");
  await expect(editor.notice("Goal 2 is completed")).toBeVisible();
  expect((await home.goal("2")).objective).toContain('In shop.json, line 1:\n```\n{ "open": yes }\n```\njson reports:');

  await code.getByText("open").click();
  await page.keyboard.type("x");
  await editor.choose(">reasonixd: Apply Changes…");
  await editor.answer("Fix: Value expected");
  await expect(editor.dialog).toContainText("You have unsaved edits in shop.json");
  await button(editor.dialog, "Cancel").click();
  await home.rx("goal", "apply", "2");
  await expect(editor.notice("Goal 2 changed shop.json")).toBeVisible();
  await page.getByRole("tab", { name: "reasonixd" }).click();
  await editor.row("Triple it").click();
  await expect(editor.panel.getByText("Goal 1 is completed")).toBeVisible();
  await editor.photograph("unsaved-dark");
});

test("a selection is named from the git top level, when a folder below it is open", async ({ home, page, editor }) => {
  home.commit({ "till/price.rs": PRICE });
  home.work = join(home.work, "till");
  home.model.script("Triple it", [complete()]);
  await editor.open();
  await editor.choose("price.rs");
  await page.locator(".editor-instance .view-lines").getByText("return").click({ clickCount: 3 });
  await editor.choose(">reasonixd: Add Goal from Selection…");
  await editor.answer("What should be true", "Triple it");
  await editor.answer("In this folder", "In this folder");
  await editor.answer("must pass");
  await expect(editor.notice("Goal 1 is completed")).toBeVisible();
  expect((await home.goal("1")).objective).toContain("In till/price.rs, line 2:");
});

test("a missing rx is explained, a chat works, outside text stays text, and a stopped daemon stays so", async ({
  home,
  page,
  editor,
}) => {
  home.configure(`[permissions]\nask = ["Bash(echo:*)"]`);
  await editor.open({ rx: "no-such-rx" });
  await expect(editor.notice("`no-such-rx` was not found. Install reasonixd")).toBeVisible();
  await expect(editor.count).toHaveText("rx: not connected");
  await button(editor.notice("no-such-rx"), "Locate rx…").click();
  const finder = page.locator(".quick-input-widget");
  await expect(finder.getByRole("option").first()).toBeVisible();
  await finder.locator(".quick-input-box input").fill(`${dirname(RX)}/`);
  await finder.getByRole("option").getByText("rx", { exact: true }).click();
  await expect(editor.count).toHaveText("rx: idle");

  await editor.choose(">reasonixd: New Chat");
  const composer = editor.panel.getByRole("textbox", { name: "Message" });
  const transcript = editor.panel.getByRole("region", { name: "Transcript" });
  await expect(editor.panel.getByText("scripted/flash")).toBeVisible();
  await editor.photograph("new-chat");
  await composer.fill(markup("message"));
  await composer.press("Enter");
  await expect(transcript).toContainText(`You said: ${markup("message")}`);
  await expect(editor.panel.locator(".planted")).toHaveCount(0);
  await composer.fill("/export ");
  await composer.press("Enter");
  await expect(page.locator(".editor-instance .view-lines")).toContainText("## The model");

  const link = "[run](command:x) $(bug)";
  const shown = /\[run\]\W?\(command:x\) \$\W?\(bug\)/;
  await home.settle(`${link} ![](x.png)`, [bash(`echo '${link}'\necho more`), call("ask", { question: link })]);
  const approval = editor.notice("asks to be allowed");
  await expect(approval).toContainText(shown);
  await expect(approval.locator(".notification-list-item-message a")).toHaveCount(0);
  // Its two lines are shown as one, so it can be approved only where it is shown whole.
  await expect(button(approval, "Approve")).toBeHidden();
  await expect(editor.row("run")).toContainText(shown);
  await editor.row("run").locator(".label-name").hover();
  const tooltip = page.locator(".monaco-hover").filter({ hasText: "Goal 2" });
  await expect(tooltip).toContainText(`${link} ![](x.png)`);
  await expect(tooltip.locator("a, img")).toHaveCount(0);
  await button(approval, "Open").click();
  await expect(editor.panel.getByText("2 lines")).toBeVisible();
  await editor.photograph("request");
  await editor.panel.getByRole("button", { name: "Approve" }).click();
  await expect(editor.panel.getByText("A question")).toBeVisible();

  await home.rx("daemon", "stop");
  await expect(editor.panel.getByText("The daemon was stopped")).toBeVisible();
  await expect(editor.count).toHaveText("rx: not connected");
  await expect(page.locator(".tree-explorer-viewlet-tree-view .message")).toContainText("The daemon was stopped");
  await editor.photograph("stopped");
  await expect(home.status()).rejects.toThrow("no daemon is running");
  await editor.count.click();
  await expect(editor.count).toHaveText("rx: 1 needs you");
  await expect(editor.panel.getByText("The daemon was stopped")).toBeHidden();
});

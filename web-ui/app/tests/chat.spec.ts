// A chat: streaming, the composer, steering, rewinding and finding things again.

import { readFileSync } from "node:fs";
import { bash, call, Latch, type Reply, write, PIXEL } from "./kit/model.ts";
import { button, composer, confirm, expect, region, say, tab, test } from "./kit/test.ts";

test("replies and output stream, and a turn is steered and interrupted", async ({ home, page, open }) => {
  const spoken = new Latch();
  const waits = bash("echo compiling; while [ ! -e go ]; do sleep 0.05; done");
  home.model.script("Hello", [
    { text: "Ready." },
    { ...waits, thought: "Hmm.", text: "你好 🌍 so far", until: spoken.opened },
    { text: "Never finished", until: new Latch().opened },
  ]);
  await open("/new");
  await say(page, "Hello");
  const transcript = region(page, "Transcript");
  await expect(transcript).toContainText("Ready.");
  await say(page, "Build it");
  await expect(transcript).toContainText("你好 🌍 so far");
  await expect(transcript).toContainText("Thinking");
  spoken.open();
  await expect(transcript.locator(".tail")).toHaveText("compiling");
  await expect(transcript.getByText("你好 🌍 so far")).toHaveCount(1);

  await say(page, "and be quick");
  home.write("go", "");
  await expect(transcript).toContainText("Never finished");
  expect(home.model.heard().at(-1)).toContain("and be quick");
  await page.getByRole("button", { name: "Interrupt" }).first().click();
  await expect(transcript).toContainText("Interrupted");
});

test("the composer takes commands, files, images and earlier messages", async ({ home, page, open }) => {
  home.addProvider("other", "second");
  home.write("src/my notes.txt", "the cellar key is blue");
  home.env.WEB_ONLY = "from-rx-web";
  await open("/new");

  await composer(page).pressSequentially("/mod");
  await expect(page.getByRole("option", { name: "/model" })).toBeVisible();
  await page.keyboard.press("Enter");
  await page.getByRole("option", { name: "other/second" }).click();
  await expect(page).toHaveURL(/sessions\/1$/);
  await expect(button(page, "other/second")).toBeVisible();

  await composer(page).pressSequentially("Read @notes");
  await expect(page.getByRole("option", { name: "src/my notes.txt" })).toBeVisible();
  await page.keyboard.press("Tab");
  await expect(composer(page)).toHaveValue('Read @"src/my notes.txt" ');
  await composer(page).evaluate((field, pixel) => {
    const clipboardData = new DataTransfer();
    const bytes = Uint8Array.from(atob(pixel), (letter) => letter.charCodeAt(0));
    clipboardData.items.add(new File([bytes], "shot.png", { type: "image/png" }));
    clipboardData.items.add(new File(["x"], "a.pdf", { type: "application/pdf" }));
    field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
  }, PIXEL);
  await expect(page.getByText("a.pdf was not attached")).toBeVisible();
  await expect(button(page, "Remove shot.png")).toBeVisible();
  await page.keyboard.press("Enter");
  const transcript = region(page, "Transcript");
  await expect(transcript.getByRole("img", { name: "shot.png" })).toHaveJSProperty("naturalWidth", 1);
  await expect(transcript).toContainText("You said");
  expect(home.model.heard().join()).toContain("the cellar key is blue");
  expect(home.model.heard().join()).toContain(`data:image/png;base64,${PIXEL}`);

  await say(page, "!echo $WEB_ONLY");
  await expect(transcript.locator(".tail")).toContainText("from-rx-web");
  await page.keyboard.press("ArrowUp");
  await expect(composer(page)).toHaveValue(/^(!echo|Read)/);

  await composer(page).fill("/nonsense now");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert")).toContainText("There is no command /nonsense");
  await expect(composer(page)).toHaveValue("/nonsense now");
  await say(page, "/cost ");
  await expect(region(page, "Answer")).toContainText("$");

  const download = page.waitForEvent("download");
  await say(page, "/export notes.md");
  expect((await download).suggestedFilename()).toBe("notes.md");
  expect(readFileSync(await (await download).path(), "utf8")).toContain('## You\n\nRead @"src/my notes.txt"');
});

test("the arrows get past a repeated message, and an input method's Enter and Alt's letters do nothing", async ({
  home,
  page,
  open,
}) => {
  await home.rx("run", "first");
  for (const text of ["again", "other", "again"]) await home.rx("run", "--session", "1", text);
  await open("/sessions/1");
  await expect(async () => {
    await composer(page).press("ArrowUp");
    expect(await composer(page).inputValue()).toBe("again");
  }).toPass();
  for (const text of ["other", "first"]) {
    await composer(page).press("ArrowUp");
    await expect(composer(page)).toHaveValue(text);
  }

  const isLeftAlone = await composer(page).evaluate((field) =>
    // eslint-disable-next-line @typescript-eslint/no-deprecated
    field.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", keyCode: 229, bubbles: true, cancelable: true })),
  );
  expect(isLeftAlone).toBe(true);

  await page.getByRole("main").press("Alt+r");
  await page.keyboard.press("?");
  await expect(page.getByRole("dialog")).toHaveAccessibleName("Keys");
});

test("a rewind restores files, keeps the old version, and can be undone", async ({ home, page, open }) => {
  home.model.script("First", [write("a", "one"), { text: "Wrote one." }, write("a", "two"), { text: "Wrote two." }]);
  await home.rx("run", "First");
  await home.rx("run", "--session", "1", "Second");
  await open("/sessions/1");
  const transcript = region(page, "Transcript");
  await tab(page, "Review").click();
  await expect(region(page, "Diff")).toContainText("two");
  await tab(page, "Conversation").click();

  await button(page, "Rewind to before this message").last().click();
  await expect(page.getByRole("dialog")).toContainText("the conversation and 1 file back to before turn 2");
  expect(home.read("a")).toBe("two");
  await confirm(page, "Rewind");
  expect(home.read("a")).toBe("one");
  await expect(page.getByText("Version 2 of 2")).toBeVisible();
  await expect(transcript.locator(".entry[data-kind=reply]")).toHaveText(["Wrote one."]);
  await expect(composer(page)).toHaveValue("Second");
  await button(page, "Earlier version").click();
  await expect(transcript.locator(".entry[data-kind=reply]")).toHaveText(["Wrote one.", "Wrote two."]);

  await page.getByRole("main").press("r");
  await page.getByLabel("Go back to before").selectOption("undo");
  await confirm(page, "Rewind");
  expect(home.read("a")).toBe("two");
  await expect(page.getByText("Version 2 of 2")).toBeVisible();
  await expect(transcript.locator(".entry[data-kind=reply]")).toHaveText(["Wrote one.", "Wrote two."]);

  await button(page, "Rewind to before this message").last().click();
  await expect(page.getByRole("dialog")).toContainText("the conversation and 1 file back");
  await expect(button(page, "Fork from here")).toBeDisabled();
  await button(page, "Conversation").click();
  await button(page, "Fork from here").click();
  await expect(page).toHaveURL(/sessions\/2$/);
  await expect(transcript.locator(".entry[data-kind=reply]")).toHaveText(["Wrote one."]);
});

test("to-dos and subagents are shown, and a subagent's request is answered from its parent", async ({
  home,
  page,
  open,
}) => {
  home.configure(`[permissions]\nask = ["Bash(touch:*)"]`);
  home.model.script("Leave a mark", [bash("touch mark"), { text: "Marked." }]);
  const todos = call("todo_write", { todos: [{ content: "Hand it over", status: "in_progress" }] });
  await home.settle("Delegate", [todos, call("task", { prompt: "Leave a mark" }), { until: new Latch().opened }]);
  await open("/sessions/1");
  await expect(region(page, "The model says")).toContainText("Hand it over");
  await expect(page.getByRole("article")).toContainText("from subagent 2");
  await button(page, "Approve").click();
  await region(page, "Subagents").getByRole("link", { name: "Leave a mark" }).click();
  await expect(region(page, "Transcript")).toContainText("Marked.");
  await page.getByRole("link", { name: "Session 1" }).click();
  await expect(region(page, "Transcript")).toContainText("answered");
});

test("a long transcript opens at its end, draws only what is in sight, and a search leads into it", async ({
  home,
  page,
  open,
}) => {
  const steps = Array.from({ length: 150 }, (_, nth): Reply => ({
    ...call("glob", { pattern: `p${nth}` }),
    text: `Note-${nth}.`,
  }));
  home.model.script("Ramble", [...steps, { text: "The end." }]);
  await home.rx("run", "Ramble");
  await open("/sessions/1");
  await expect(page.getByText("The end.")).toBeInViewport();
  expect(await page.locator(".entry").count()).toBeLessThan(100);

  await open("/chats");
  await page.getByRole("searchbox").fill("note-70.");
  await page.getByRole("link", { name: /^Note-70\./ }).click();
  await expect(page.getByText("Note-70.")).toBeInViewport();
  // What comes next does not pull a reader away.
  await home.rx("run", "--session", "1", "More");
  await expect(region(page, "The host saw")).toContainText("152 steps");
  await expect(page.getByText("Note-70.")).toBeInViewport();
  await button(page, "Latest").click();
  await expect(page.getByText("You said: More")).toBeInViewport();
});

test("a file that was overwritten shows the lines that it lost", async ({ home, page, open }) => {
  home.write("notes", "kept\nlost é\n");
  home.model.script("Rewrite", [call("read_file", { path: "notes" }), write("notes", "kept\nnew\n")]);
  await open("/new");
  await say(page, "Rewrite");
  await region(page, "Transcript").getByText("write_file").click();
  await expect(region(page, "Transcript").locator(".removed")).toHaveText("-lost é");
});

test("a message that begins with a file's name leaves that name as it is", async ({ page, open }) => {
  await open("/new");
  await page
    .locator("input[type=file]")
    .setInputFiles({ name: "fake.png", mimeType: "image/png", buffer: Buffer.from("text") });
  await expect(button(page, "Remove fake.png")).toBeVisible();
  await composer(page).fill("Look");
  await composer(page).press("Enter");
  await expect(page.getByRole("alert")).toContainText(/^fake\.png/);
});

test("an interrupted reply stays, marked, and a file that was not attached is named", async ({ home, page, open }) => {
  home.model.script("Hello", [{ text: "Ready." }, { text: "I have begun to ", until: new Latch().opened }]);
  await open("/new");
  await say(page, "Hello");
  await expect(region(page, "Transcript")).toContainText("Ready.");
  await say(page, "Look at @nofile.txt please");
  await expect(region(page, "Messages")).toContainText("nofile.txt");
  await button(page, "Dismiss").click();
  await expect(region(page, "Transcript")).toContainText("I have begun to");
  await button(page, "Interrupt").first().click();
  await expect(region(page, "Transcript").locator(".badge")).toHaveText("interrupted");
  await expect(region(page, "Transcript")).toContainText("I have begun to");
});

test("a typed number is no position among choices that have digits", async ({ home, page, open }) => {
  const question = call("ask", { question: "How many?", choices: ["Use 4", "Use 8", "Use 16"] });
  await home.settle("Size the pool", [question, call("update_goal", { status: "completed", summary: "Sized." })]);
  await open("/sessions/1");
  await expect(button(page, "Use 8").locator("kbd")).toHaveCount(0);
  await page.getByRole("article").getByRole("textbox").pressSequentially("2\n");
  await expect(region(page, "Transcript")).toContainText("you: 2");
});

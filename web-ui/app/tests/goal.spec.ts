// A goal's life, from the board.

import { bash, call, complete, edit, Latch, write } from "./kit/model.ts";
import { button, composer, confirm, expect, region, tab, test } from "./kit/test.ts";

const ASKS = `[permissions]\nask = ["Bash(touch:*)"]`;

test("add a goal, watch it, approve, comment on the diff, restart the daemon, apply", async ({ home, page, open }) => {
  home.configure(ASKS);
  home.commit({ "greet.sh": "#!/bin/sh\necho helo\n" });
  const thinking = new Latch();
  home.model.script("Fix the greeting", [
    { ...edit("greet.sh", "helo", "hello"), text: "It has a **typo**.", until: thinking.opened },
    bash("touch marker"),
    complete("Fixed the typo."),
    edit("greet.sh", "hello", "hello, world"),
    complete("Greets the world."),
  ]);
  await open();
  expect(page.url()).not.toMatch(/token|key/);

  await button(page, "New goal").click();
  await page.getByLabel("Objective").fill("Fix the greeting");
  await page.getByLabel("Check", { exact: true }).fill("grep hello greet.sh");
  await page.getByLabel("Budget").fill("0.5");
  await page.getByLabel("Work in a worktree").check();
  await confirm(page, "Add goal");
  expect(await home.goal("1")).toMatchObject({ budget: 0.5, worktree: true, verify: "grep hello greet.sh" });

  await region(page, "Active").getByRole("link", { name: "Fix the greeting" }).click();
  thinking.open();
  const transcript = region(page, "Transcript");
  await expect(transcript.locator("strong", { hasText: "typo" })).toBeVisible();
  await expect(page.getByRole("article")).toContainText("touch marker");
  await expect(page).toHaveTitle(/^\(1\) Goal 1, waiting \(approval\)/);
  await button(page, "Approve").click();
  await expect(page.getByText("Goal 1 is completed, verified")).toBeVisible();

  await tab(page, "Review").click();
  await expect(region(page, "The model says")).toContainText("Fixed the typo.");
  await expect(region(page, "The host saw")).toContainText("exit 0 on the result");
  await button(page, "Comment on greet.sh:2").click();
  await page.getByLabel("Comment", { exact: true }).fill("Greet the world.");
  await button(page, "Comment on greet.sh:2 (a removed line)").click();
  await page.getByLabel("Comment", { exact: true }).fill("Good riddance.");

  await home.rx("daemon", "restart");
  await page.reload();
  await button(page, "Request changes 2").click();
  await confirm(page, "Send to goal 1");
  await expect(transcript).toContainText("Greets the world.");
  const review = home.model.heard().filter((message) => message.includes("I reviewed"));
  expect(review).toHaveLength(1);
  expect(review[0]).toContain("greet.sh:2\n> echo hello\nGreet the world.");
  expect(review[0]).toContain("greet.sh:2 (a removed line)\n> echo helo\nGood riddance.");

  await tab(page, "Review").click();
  await expect(region(page, "Diff")).toContainText("echo hello, world");
  await expect(button(page, "Request changes")).toBeVisible();
  expect(home.read("greet.sh")).toContain("helo");
  await button(page, "Apply").click();
  await confirm(page, "Apply");
  expect(home.read("greet.sh")).toContain("hello, world");
  await expect(page.locator(".review-bar").getByText("applied", { exact: true })).toBeVisible();
});

test("an answer in the terminal clears the prompt in the browser", async ({ home, page, open }) => {
  home.configure(ASKS);
  await open();
  await home.add("Ask twice", [bash("touch marker"), call("ask", { question: "Which colour?" }), complete()]);
  await expect(region(page, "Inbox")).toContainText("touch marker");
  await home.rx("approve", "1.1");
  await expect(region(page, "Inbox")).toContainText("Which colour?");
  await expect(region(page, "Inbox")).not.toContainText("touch marker");

  await region(page, "Inbox").getByRole("link").click();
  await expect(page.getByRole("article")).toContainText("Which colour?");
  await home.rx("say", "1", "green");
  await expect(page.getByRole("article")).toHaveCount(0);
  await expect(region(page, "Transcript")).toContainText("you: green");
});

test("the inbox is worked through with the keyboard alone", async ({ home, page, open }) => {
  home.configure(ASKS);
  const ask = call("ask", { question: "Which colour?", choices: ["red", "green"] });
  await home.settle("Ask thrice", [bash("touch yes"), bash("touch no"), ask, complete()]);
  await open();
  const answer = async (request: string, ...keys: string[]): Promise<void> => {
    await expect(page.getByRole("article", { name: request })).toBeVisible();
    for (const key of keys) await page.keyboard.press(key);
  };
  // A key answers only the request that has the focus.
  await expect(button(page, "Approve")).toBeEnabled();
  await answer("approval 1.1", "ControlOrMeta+Backspace", "i", "ControlOrMeta+Enter");
  await answer("approval 1.2", "j", "e");
  await page.keyboard.type("not yet, any day\n");
  await answer("question 1.3", "i", "2", "Enter");
  await expect(region(page, "Completed")).toContainText("Ask thrice");
  expect((await home.goal("1")).changed_files).toEqual(["yes"]);
  expect(JSON.stringify(home.model.requests.at(-1))).toMatch(/not yet, any day.*green/);

  await page.keyboard.press("ControlOrMeta+k");
  await page.keyboard.type("thrice\n");
  await expect(page).toHaveURL(/\/sessions\/1$/);
  await page.keyboard.type("gc");
  await expect(page).toHaveURL(/\/cost$/);
  await expect(page.getByRole("dialog")).toHaveCount(0);
});

test("a mistake in the form is explained, and nothing typed is lost", async ({ home, page, open }) => {
  await open();
  await page.keyboard.press("c");
  await page.keyboard.type("Update the dependencies");
  await page.getByLabel("Start").selectOption("At a time");
  await page.getByLabel("Time", { exact: true }).fill("teatime");
  await page.getByLabel("Repeat every").fill("1d");
  await button(page, "Add goal").click();
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText("teatime");

  await page.reload();
  await button(page, "New goal").click();
  await page.getByLabel("Time", { exact: true }).fill("+2h");
  home.work = `${home.root}/user`;
  await page.getByLabel("Workspace").fill(home.work);
  await page.keyboard.press("ControlOrMeta+Enter");
  await expect(region(page, "Queued")).toContainText("Update the dependencies");
  expect(await home.goal("1")).toMatchObject({ reason: "time", every: "1d", workspace: home.work });
});

test("a goal is paused, resumed with a new bound, and cancelled", async ({ home, page, open }) => {
  const never = { until: new Latch().opened };
  await home.settle("Go on", [write("a", "a"), never], "--max-steps", "1");
  await open();
  await button(region(page, "Waiting"), "Resume…").click();
  await page.getByLabel("Most steps").fill("9");
  await confirm(page, "Resume");
  await region(page, "Active").getByRole("link").click();
  await button(page, "Pause").click();
  await expect(page.getByText("Goal 1 is waiting (paused)")).toBeVisible();
  await button(page, "More").click();
  await page.getByRole("option", { name: "Cancel the goal…" }).click();
  await confirm(page, "Cancel the goal");
  await expect(page.getByText("Goal 1 is abandoned")).toBeVisible();
  expect(await home.goal("1")).toMatchObject({ state: "abandoned", max_steps: 9 });
});

test("a plan is changed, then approved", async ({ home, page, open }) => {
  const plans = [{ text: "1. Write `a`" }, { text: "1. Write `b`" }];
  await home.settle("Plan it", [...plans, write("b", "b"), complete()], "--plan");
  await open("/sessions/1");
  await expect(page.getByRole("article")).toContainText("Carry this plan out?");
  await composer(page).fill("Call it b");
  await composer(page).press("Enter");
  await expect(page.getByRole("article")).toContainText("Write b");
  await button(page, "Approve").click();
  await expect(page.getByText("Goal 1 is completed, not verified")).toBeVisible();
  expect(home.read("b")).toBe("b");
});

test("a notification tells of a request, once, to a person who is elsewhere", async ({ home, page, open, context }) => {
  home.configure(ASKS);
  await context.grantPermissions(["notifications"]);
  // A headless browser shows none, so the real constructor is watched.
  await page.addInitScript(() => {
    globalThis.Notification = new Proxy(Notification, {
      construct: (real, [title, options]: [string, NotificationOptions]) => {
        console.info(`notification: ${title}: ${options.body ?? ""}`);
        return new real(title, options);
      },
    });
  });
  const shown: string[] = [];
  page.on("console", (message) => message.type() === "info" && shown.push(message.text()));
  await home.settle("Old news", [complete()]);
  await open("/settings/general");
  await page.getByLabel("Tell me when").check();
  await home.add("Tag it", [bash("touch tag"), complete()]);
  await expect.poll(() => shown).toHaveLength(1);
  await home.rx("approve", "2.1");
  await expect
    .poll(() => shown)
    .toEqual([
      "notification: Goal 2 is asking you: Tag it\ntouch tag",
      "notification: Goal 2 is completed, not verified: Tag it",
    ]);
});

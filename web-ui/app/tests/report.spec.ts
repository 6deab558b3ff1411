// The report, and the steps through its reviews.

import type { Locator, Page } from "@playwright/test";
import { onEachScreen, pointAt, press, pressMouse } from "./kit/hands.ts";
import type { Home } from "./kit/home.ts";
import { inspect, markup, shows } from "./kit/looks.ts";
import { bash, call, complete, write } from "./kit/model.ts";
import { button, confirm, dialog, expect, region, test } from "./kit/test.ts";

const VERIFIED = ["--verify", "true"];

const adding = (home: Home, file: string, ...flags: string[]): Promise<string> =>
  home.settle(`Add ${file}`, [write(file, "new\n"), complete()], "--worktree", ...flags);
const runningOut = (home: Home, objective: string): Promise<string> =>
  home.settle(objective, [bash("true"), bash("ls")], "--worktree", "--max-steps", "1");
const title = (page: Page): Locator => page.getByRole("heading", { level: 1 });

test.beforeEach(({ home }) => home.commit({ notes: "start\n" }));

onEachScreen(() => {
  test("landing, sending back and discarding each lead to the next goal", async ({ home, page, open }) => {
    await adding(home, "good", ...VERIFIED);
    await adding(home, "unchecked");
    await adding(home, "unwanted", ...VERIFIED);
    await open("/report");
    await press(button(page, "Review one by one"));
    await expect(title(page)).toHaveText("Add unchecked");
    await page.keyboard.press("J");
    await expect(title(page)).toHaveText("Add good");
    await expect(region(page, "Standing")).toContainText("Goal 1 is completed, verified");
    await page.keyboard.press("K");

    await press(button(page, "Comment on unchecked:1"));
    await expect(page.getByLabel("Comment", { exact: true })).toBeFocused();
    await page.keyboard.type("Just Keep Less Data");
    await press(button(page, "Request changes 1"));
    await confirm(page, "Send to goal 2");
    await expect(title(page)).toHaveText("Add good");
    await expect.poll(() => home.model.heard().join()).toContain("unchecked:1\n> new\nJust Keep Less Data");

    await expect(region(page, "Diff")).toContainText("good");
    // Bare keys only open the dialog, and its focus is on Close.
    for (const key of ["L", "D"]) {
      await page.keyboard.press(key);
      await expect(dialog(page)).toBeVisible();
      await page.keyboard.press("Enter");
      await expect(dialog(page)).toBeHidden();
    }
    expect((await home.goal("1")).outcome).toBe("pending");
    await page.keyboard.press("L");
    await pointAt(button(dialog(page), "Land"));
    await pressMouse(page);
    await expect(title(page)).toHaveText("Add unwanted");
    await pressMouse(page, 2);
    await expect(dialog(page)).toBeHidden();
    await expect(page.locator(".step-position")).toHaveText("3 of 3");

    await expect(region(page, "Diff")).toContainText("unwanted");
    await page.keyboard.press("D");
    await page.keyboard.press("ControlOrMeta+Enter");
    await expect(title(page)).toHaveText("Report");
    await expect(region(page, "Landed")).toContainText("Add good");
    await expect(region(page, "Nothing to do")).toContainText("Add unwanted");
    expect(home.git("ls-tree", "--name-only", "main")).toBe("good\nnotes");
  });

  test("a group's report lands all that is ready, and acts on a selection", async ({ home, page, open }) => {
    await adding(home, "first", ...VERIFIED, "--group", "night", "--group-budget", "2");
    await adding(home, "doubtful", "--group", "night");
    await adding(home, "outside", ...VERIFIED);
    await open("/report");
    await expect(region(page, "Ready to land").getByRole("listitem")).toHaveCount(2);
    await page.getByLabel("Group").selectOption("night");
    await expect(page.getByText("Group budget$2.00")).toBeVisible();
    await press(button(page, "Land all ready"));
    await press(button(dialog(page), "Land"));
    await expect(dialog(page)).toContainText("Landed on main");
    await confirm(page, "Done");
    await expect(page.getByText(/For each landed goal\$0\.0/)).toBeVisible();
    await press(page.getByLabel("Select goal 2"));
    await press(button(region(page, "Selection"), "Discard"));
    await press(button(dialog(page), "Discard"));
    await confirm(page, "Done");
    await expect(region(page, "Nothing to do")).toContainText("Add doubtful");
    expect(home.git("ls-tree", "--name-only", "main")).toBe("first\nnotes");
  });
});

test("the report has its lists in order, with like failures together", async ({ home, page, open }) => {
  await runningOut(home, "Run out once");
  await runningOut(home, "Run out twice");
  await home.add("Give up", [call("update_goal", { status: "abandoned", summary: markup("why") })], "--worktree");
  await expect.poll(async () => (await home.goal("3")).state).toBe("abandoned");
  await adding(home, markup("subject"), ...VERIFIED);
  await adding(home, "unchecked");
  const waits = call("update_goal", { status: "waiting", summary: "Which colour?" });
  await home.settle("Paint", [waits, complete()], "--worktree");
  await home.add("Later", [], "--at", "+2h");
  await open("/report");
  await expect(page.getByRole("main").getByRole("heading", { level: 2 })).toHaveText([
    "Needs an answer 1",
    "Needs a close look 1",
    "Ready to land 1",
    "Failed 3",
    "Not finished 1",
  ]);
  const failed = region(page, "Failed");
  await expect(failed.getByRole("group")).toHaveText([/^2 goals.*Run out once.*Run out twice/, /^1 goal.*Retry…/]);
  await expect(failed).not.toContainText("rx goal");
  await shows(page.getByRole("main"), "subject", "why");
  await inspect(page, "report");
  await page.getByLabel("Since").selectOption("7d");
  await press(region(page, "Ready to land").getByRole("link"));
  await expect(page).toHaveURL(/report\/4\?since=7d$/);
  await expect(region(page, "The host saw")).toContainText("exit 0");
  await inspect(page, "report-step");

  // A held key takes one step.
  await page.keyboard.down("K");
  await page.keyboard.down("K");
  await page.keyboard.up("K");
  await expect(title(page)).toHaveText("Add unchecked");
  await press(button(page, "Previous goal"));
  await expect(page.getByRole("article")).toContainText("Which colour?");
  await inspect(page, "report-question");
  await page.getByRole("textbox", { name: "Your answer" }).pressSequentially("Blue\n");
  await expect(region(page, "Standing")).toContainText("completed");
  expect(JSON.stringify(home.model.requests.at(-1))).toContain("Blue");
});

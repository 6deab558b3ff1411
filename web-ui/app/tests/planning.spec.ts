// Queuing a list, following several goals, budgets that goals share, and a change of mind.

import { onEachScreen, pointAt, press, pressMouse } from "./kit/hands.ts";
import { inspect, markup, shows } from "./kit/looks.ts";
import { bash, call, complete } from "./kit/model.ts";
import { button, confirm, dialog, expect, region, test } from "./kit/test.ts";

test.beforeEach(({ home }) => home.commit({ notes: "start\n" }));

onEachScreen(() => {
  test("a list is previewed, and then queued once in the group that was shown", async ({ home, page, open }) => {
    const goals = async (): Promise<unknown> => JSON.parse(await home.rx("goal", "list", "--json"));
    await open();
    await press(button(page, "New goal"));
    await press(button(page, "A list"));
    const list = page.getByLabel("List", { exact: true });
    await list.fill('{"title": "A"}\n{"title": "B", "max_steps": "many"}');
    await press(button(page, "Preview"));
    await expect(dialog(page).getByRole("alert")).toContainText("line 2");
    await list.fill(`- [ ] ${markup("item")}\n- [x] Done\n- [ ] Second\n- [ ] Second`);
    await page.getByLabel("Group budget").pressSequentially("1.5");
    await page.getByLabel("Start", { exact: true }).selectOption("At a time");
    await page.getByLabel("Time", { exact: true }).pressSequentially("+2h");
    await press(button(page, "Preview"));
    await expect(dialog(page).getByRole("listitem")).toHaveText([/item.*Line 1$/, /Line 3$/, /Line 4, not added/]);
    await expect(dialog(page)).toContainText("$1.50");
    await shows(dialog(page), "item");
    await press(button(dialog(page).locator("footer"), "Close"));
    await expect(list).toHaveValue(/Second$/);
    await press(button(page, "Preview"));
    const group = await dialog(page).locator("code").first().innerText();
    expect(await goals()).toEqual([]);
    await pointAt(button(page, "Queue 2 goals"));
    await pressMouse(page);
    await pressMouse(page, 2);
    await press(region(page, "Messages").getByRole("link", { name: "Report" }));
    await expect(region(page, "Not finished").getByRole("listitem")).toHaveCount(2);
    await expect(page.getByText("Group budget$1.50")).toBeVisible();
    expect(await goals()).toMatchObject([
      { group, worktree: true, reason: "time" },
      { group, objective: "Second" },
    ]);
  });

  test("a goal follows several others", async ({ home, page, open }) => {
    for (const name of ["Left", "Other", "Right"]) await home.add(name, [], "--at", "+2h");
    await open();
    await page.keyboard.type("cBoth");
    await page.getByLabel("Start", { exact: true }).selectOption("After other goals");
    await expect(button(page, "Add goal")).toBeDisabled();
    await press(page.getByLabel("1: Left"));
    await press(page.getByLabel("3: Right"));
    await confirm(page, "Add goal");
    await open("/sessions/4/details");
    await expect(region(page, "Where")).toContainText("Aftergoal 1goal 3");
  });

  test("a goal is edited, and once it has given up, retried", async ({ home, page, open }) => {
    home.model.script("Second words", [call("update_goal", { status: "abandoned", summary: "No way." })]);
    home.model.script("Third words", [complete()]);
    await home.add("First words", [], "--at", "+2h", "--worktree");
    await open("/sessions/1");
    await press(button(page, "More"));
    await press(page.getByRole("option", { name: "Edit…" }));
    await expect(button(page, "Save")).toBeDisabled();
    await page.getByLabel("Objective").fill("Second words");
    await page.getByLabel("Most steps").pressSequentially("7");
    await confirm(page, "Save");
    await expect(page.getByRole("heading", { level: 1 })).toHaveText("Second words");
    await home.rx("goal", "resume", "1");
    await press(button(page, "Retry…"));
    await page.getByLabel("Objective").fill("Third words");
    await confirm(page, "Retry");
    await expect(button(page, "Retry…")).toBeHidden();
    await press(page.locator(".standing").getByRole("link", { name: "goal 2" }));
    await expect(page.locator(".standing")).toContainText("Goal 2 is completed");
    expect(await home.goal("2")).toMatchObject({ objective: "Third words", max_steps: 7 });
  });

  test("a goal at its group's budget goes on with a new one", async ({ home, page, open }) => {
    const flags = ["--group", "night", "--group-budget", "0.0001"];
    await home.settle("Spend", [bash("true"), bash("ls"), complete()], ...flags);
    await open("/sessions/1");
    await expect(page.locator(".standing")).toContainText("group has spent its budget");
    await expect(page.locator(".standing")).not.toContainText("rx goal");
    await press(button(page, "Resume…"));
    await page.getByLabel("Group budget").pressSequentially("5");
    await confirm(page, "Resume");
    await expect(page.locator(".standing")).toContainText("Goal 1 is completed");
  });
});

test("resuming at the daily budget says why it cannot", async ({ home, page, open }) => {
  home.configure("[daemon]\ndaily_budget = 0.0001");
  await home.add("Spend", [bash("true"), bash("ls"), complete()]);
  await open("/sessions/1");
  await press(button(page, "Resume…"));
  await press(button(dialog(page), "Resume"));
  await expect(dialog(page).getByRole("alert")).toContainText("daily_budget");
});

test("a list goes to a workspace under ~, and its dialogs fit", async ({ home, page, open }) => {
  home.work = `${home.root}/user/proj`;
  home.commit({ notes: "start\n" });
  await open();
  await page.keyboard.press("c");
  await press(button(page, "A list"));
  await page.getByLabel("List", { exact: true }).pressSequentially("One\nTwo");
  await page.getByLabel("Workspace").fill("~/proj");
  await inspect(page, "new-list");
  await press(button(page, "Preview"));
  await expect(button(page, "Queue 2 goals")).toBeVisible();
  await inspect(page, "list-preview");
  await confirm(page, "Queue 2 goals");
  expect((await home.goal("2")).workspace).toBe(home.work);
});

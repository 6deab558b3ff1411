// Landing goals, one or many, the queue, and the other things that can be done to a selection.

import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { Locator, Page } from "@playwright/test";
import { onEachScreen, pointAt, press, pressMouse } from "./kit/hands.ts";
import type { Home } from "./kit/home.ts";
import { inspect, markup, shows } from "./kit/looks.ts";
import { bash, complete, Latch, write } from "./kit/model.ts";
import { button, confirm, dialog, expect, region, test } from "./kit/test.ts";

const lines = (page: Page, name: string): Locator => dialog(page).getByRole("list", { name }).getByRole("listitem");
const row = (page: Page, text: string): Locator => page.locator(".row").filter({ hasText: text });
const subjects = (home: Home, branch: string): string[] =>
  home.git("log", "--reverse", "--format=%s", branch).split("\n");

/** A completed goal that adds one file in a worktree. */
const adding = (home: Home, file: string, ...flags: string[]): Promise<string> =>
  home.settle(`Add ${file}`, [write(file, "new\n"), complete()], "--worktree", ...flags);

test.beforeEach(({ home }) => home.commit({ notes: "start\n" }));

onEachScreen(() => {
  test("a goal lands once from its review, whatever a double click or a stray key does", async ({
    home,
    page,
    open,
  }) => {
    await adding(home, "tax", "--verify", "test -e tax");
    await open("/sessions/1/review");
    await pointAt(button(page, "Land"));
    await page.keyboard.type("L ");
    await expect(dialog(page)).toHaveCount(0);
    await pressMouse(page);
    await pressMouse(page, 2);
    await expect(dialog(page).getByLabel("Branch")).toHaveValue("main");
    await expect(dialog(page).locator(".note.warn")).toHaveCount(0);
    expect(subjects(home, "main")).toEqual(["Begin"]);
    await press(button(dialog(page), "Land"));
    await expect(lines(page, "Results")).toHaveText([/Landed on main as/]);
    await pressMouse(page, 2);
    const commit = home.git("rev-parse", "main").slice(0, 8);
    await expect(lines(page, "Results")).toContainText(commit);
    await confirm(page, "Done");
    await expect(page.locator(".review-bar")).toContainText(`landed ${commit}`);
    await expect(button(page, "Land")).toHaveCount(0);
    expect(subjects(home, "main")).toEqual(["Begin", "Add tax"]);
  });

  test("a selection is landed, applied and discarded, and rows tell the outcomes apart", async ({
    home,
    page,
    open,
  }) => {
    for (const file of ["one", "two", "three", "four", "five"]) await adding(home, file);
    await open();
    const bar = region(page, "Selection");
    const before = await page.getByLabel("Select goal 5").boundingBox();
    await press(page.getByLabel("Select goal 5"));
    await pressMouse(page, 2);
    await expect(bar).toContainText("1 selected");
    expect(await page.getByLabel("Select goal 5").boundingBox()).toEqual(before);
    await row(page, "Add four").getByRole("link").press("x");
    await expect(button(bar, "Resume")).toBeDisabled();
    await press(button(bar, "Land"));
    await expect(lines(page, "Goals")).toHaveText([/Add four.*No check has passed/, /Add five.*No check has passed/]);
    await press(button(dialog(page), "Land"));
    await expect(lines(page, "Results")).toHaveText([/Landed on main/, /Landed on main/]);
    await confirm(page, "Done");

    for (const [id, action] of [
      ["1", "Apply"],
      ["2", "Discard"],
    ] as const) {
      await press(page.getByLabel(`Select goal ${id}`));
      await press(page.getByLabel("Select goal 5"));
      await press(button(bar, action));
      await expect(dialog(page)).toContainText("leaves out 1 selected goal");
      await press(button(dialog(page), action));
      await expect(lines(page, "Results")).toHaveText([new RegExp(`ed goal ${id}`)]);
      await confirm(page, "Done");
    }
    await expect(row(page, "Add one")).toContainText("applied");
    await expect(row(page, "Add two")).toContainText("discarded");
    await expect(row(page, "Add three")).toContainText("to review");
    await expect(row(page, "Add five")).toContainText(`landed ${home.git("rev-parse", "main").slice(0, 8)}`);
    expect(subjects(home, "main")).toEqual(["Begin", "Add four", "Add five"]);
    expect(home.read("one")).toBe("new\n");
  });
});

test("a goal's page lands it on another branch, with the goal that it builds on", async ({ home, page, open }) => {
  await adding(home, "one", "--verify", "true");
  await adding(home, "two", "--after", "1");
  await open("/sessions/2");
  await press(button(page, "Land"));
  await expect(lines(page, "Goals")).toHaveText([/Add one.*lands too/, /Add two.*No check has passed/]);
  await dialog(page).getByLabel("Branch").fill("a..b");
  await press(button(dialog(page), "Land"));
  await expect(dialog(page).getByRole("alert")).toContainText("a..b");
  await dialog(page).getByLabel("Branch").fill("next");
  await expect(lines(page, "Goals")).toHaveCount(2);
  await press(button(dialog(page), "Land"));
  await expect(lines(page, "Results")).toHaveText([/Landed on next/, /Landed on next/]);
  await confirm(page, "Done");
  await expect(page.locator(".standing")).toContainText("It has landed on next");
  expect([subjects(home, "main"), subjects(home, "next")]).toEqual([["Begin"], ["Begin", "Add one", "Add two"]]);
});

test("all verified goals land, and the queue shows those that did not", async ({ home, page, open }) => {
  const mended = new Latch();
  const verified = ["--worktree", "--verify", "true"];
  await home.settle("First", [bash("echo first >>notes"), complete()], ...verified);
  const mend = { ...bash("printf 'start\\nfirst\\nsecond\\n' >notes"), until: mended.opened };
  await home.settle(markup("second"), [bash("echo second >>notes"), complete(), mend, complete()], ...verified);
  await adding(home, "unchecked");
  await open();
  await press(page.getByLabel("Select goal 3"));
  await inspect(page, "selection");
  await press(button(page, "Land all verified"));
  await expect(lines(page, "Goals")).toHaveText([/Would land on main/, /conflicts with main in notes/]);
  await inspect(page, "land");
  await press(button(dialog(page), "Land"));
  await expect(lines(page, "Results")).toHaveText([/Landed on main/, /Handed back.*conflicts/]);
  await shows(dialog(page), "second");
  await confirm(page, "Done");

  await press(page.getByRole("link", { name: "Queue" }));
  const queue = page.getByRole("list", { name: "Landing queue" });
  await expect(queue.getByRole("listitem")).toHaveText([
    /handed back for main.*1 return.*conflicts with main in notes/,
  ]);
  await shows(queue, "second");
  await inspect(page, "queue");
  mended.open();
  await expect(page.getByText("No goal is on its way")).toBeVisible();
  expect(home.read("notes")).toBe("start\nfirst\nsecond\n");
  expect((await home.goal("3")).outcome).toBe("pending");
});

test("a goal that uncommitted work stops says so, and lands from the queue", async ({ home, page, open }) => {
  await home.settle("Edit", [bash("echo goal >>notes"), complete()], "--worktree");
  home.write("notes", "mine\n");
  await open("/sessions/1");
  await press(button(page, "Land"));
  await press(button(dialog(page), "Land"));
  await expect(lines(page, "Results")).toHaveText([/Not landed.*uncommitted work in notes/]);
  home.git("checkout", "notes");
  await open("/queue");
  await press(button(page, "Land"));
  await press(button(dialog(page), "Land"));
  await expect(lines(page, "Results")).toHaveText([/Landed on main/]);
});

test("a pull request is a link only if its address is the web's", async ({ home, page, open }) => {
  const [bin, remote] = [join(home.root, "bin"), join(home.root, "remote.git")];
  home.git("clone", "--bare", ".", remote);
  home.git("remote", "add", "origin", "https://github.test/shop");
  home.git("config", "remote.origin.pushurl", remote);
  mkdirSync(bin);
  const listed = `case "$*" in *rx/1*) url=https://forge.test/1;; *) url=ftp://forge.test/2;; esac`;
  writeFileSync(join(bin, "gh"), `#!/bin/sh\n${listed}\necho "[{\\"url\\": \\"$url\\"}]"\n`);
  chmodSync(join(bin, "gh"), 0o755);
  home.env.PATH = [bin, home.env.PATH].join(delimiter);
  for (const file of ["one", "two"]) await adding(home, file);
  await open();
  await press(page.getByLabel("Select all shown"));
  await page.keyboard.press("L");
  await expect(dialog(page).getByLabel("Branch")).toHaveValue("main");
  await press(page.getByLabel("Open a pull request instead"));
  await press(button(dialog(page), "Propose"));
  await expect(lines(page, "Results")).toHaveText([/Proposed.*https:\/\/forge.test\/1/, /Proposed.*ftp:/]);
  await expect(dialog(page).getByRole("link")).toHaveAttribute("href", "https://forge.test/1");
  await open("/sessions/1/review");
  await expect(page.getByRole("link", { name: "https://forge.test/1" })).toBeVisible();
  expect(subjects(home, "main")).toEqual(["Begin"]);
});

test("all shown goals are paused, resumed and cancelled, and a hidden one is left", async ({ home, page, open }) => {
  for (const objective of ["Night one", "Night two", "Day"]) await home.add(objective, [], "--at", "+2h");
  await open("/?q=night");
  for (const [action, confirmation, group] of [
    ["Pause", "Pause", "Paused"],
    ["Resume", "Resume", "Queued"],
    ["Cancel", "Cancel 2 goals", "Abandoned"],
  ] as const) {
    await press(page.getByLabel("Select all shown"));
    await press(button(region(page, "Selection"), action));
    await press(button(dialog(page), confirmation));
    await confirm(page, "Done");
    await expect(region(page, group).getByRole("listitem")).toHaveCount(2);
  }
  expect((await home.goal("3")).state).toBe("queued");
});

test("the form adds a goal to a group, and has it land once it is verified", async ({ home, page, open }) => {
  const written = new Latch();
  home.model.script("Add tax", [{ ...write("tax", "new\n"), until: written.opened }, complete()]);
  await open();
  await press(button(page, "New goal"));
  await page.getByLabel("Objective").fill("Add tax");
  await page.getByLabel("Check", { exact: true }).fill("test -e tax");
  await page.getByLabel("Land on branch when verified").fill("night");
  await page.getByLabel("Group").fill("taxes");
  await confirm(page, "Add goal");
  await expect(row(page, "Add tax")).toContainText(/lands when verified.*taxes/);
  written.open();
  await expect(row(page, "Add tax")).toContainText("landed");
  expect(subjects(home, "night")).toEqual(["Begin", "Add tax"]);
});

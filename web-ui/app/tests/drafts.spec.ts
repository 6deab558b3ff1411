// Nothing that a person has written or attached is lost, and what they send comes into sight.

import { mkdirSync } from "node:fs";
import type { Page } from "@playwright/test";
import { onEachScreen } from "./kit/hands.ts";
import { complete, edit, PIXEL } from "./kit/model.ts";
import { button, composer, confirm, expect, region, say, tab, test } from "./kit/test.ts";

async function attach(page: Page, buffer = Buffer.from(PIXEL, "base64")): Promise<void> {
  await page.locator("input[type=file]").setInputFiles({ name: "shot.png", mimeType: "image/png", buffer });
}

onEachScreen(() => {
  test("the goal form keeps its workspace", async ({ home, page, open }) => {
    const other = `${home.root}/other`;
    mkdirSync(other);
    await open();
    await button(page, "New goal").click();
    await page.keyboard.type("Work elsewhere");
    await page.getByLabel("Workspace").fill(other);
    await page.reload();
    await button(page, "New goal").click();
    await expect(page.getByLabel("Workspace")).toHaveValue(other);
    await confirm(page, "Add goal");
    expect(await home.goal("1")).toMatchObject({ objective: "Work elsewhere", workspace: other });
  });

  test("a draft and its image outlast a model's choice, a reload, a command and a rewind", async ({
    home,
    page,
    open,
  }) => {
    home.addProvider("other", "second");
    const image = button(page, "Remove shot.png");
    await open("/new");
    await composer(page).pressSequentially("What is this?");
    await attach(page, Buffer.alloc(3_750_001));
    await expect(page.getByText("It is over 3.75 MB")).toBeVisible();
    await button(page, "Dismiss").click();
    await attach(page);
    await button(page, "scripted/flash").click();
    await page.getByRole("option", { name: "other/second" }).click();
    await expect(page).toHaveURL(/sessions\/1$/);
    await page.reload();
    await tab(page, "Cost").click();
    await tab(page, "Conversation").click();
    await expect(composer(page)).toHaveValue("What is this?");
    await expect(image).toBeVisible();

    await say(page, "/cost ");
    await say(page, "What is this?");
    await expect(region(page, "Transcript")).toContainText("You said");
    expect(home.model.heard().join()).toContain(PIXEL);
    await expect(image).toHaveCount(0);
    const cutOff = await page
      .locator(".chip")
      .evaluateAll((chips) => chips.filter((chip) => chip.scrollWidth > chip.clientWidth).length);
    expect(cutOff).toBe(0);

    await button(page, "Rewind to before this message").click();
    await confirm(page, "Rewind");
    await expect(composer(page)).toHaveValue("What is this?");
    await expect(image).toBeVisible();
    await open("/chats");
    await expect(region(page, "Latest first").getByRole("listitem")).toHaveCount(1);
  });

  test("the view follows a message that is sent from a search hit or an old version", async ({ home, page, open }) => {
    home.model.script("Begin", [{ text: "A line.\n\n".repeat(120) }]);
    const transcript = region(page, "Transcript");
    await open("/new");
    await say(page, "Begin");
    await expect(transcript).toContainText("A line.");
    await open("/chats?q=Begin");
    await page.locator(".hit").first().click();
    await say(page, "from a hit");
    await expect(transcript.getByText("You said: from a hit")).toBeInViewport();

    await button(page, "Rewind to before this message").last().click();
    await confirm(page, "Rewind");
    await button(page, "Earlier version").click();
    await say(page, "from the past");
    await expect(transcript.getByText("You said: from the past")).toBeInViewport();
  });

  test("a comment on a line outside the diff is still shown after a reload", async ({ home, page, open }) => {
    home.commit({ list: `top\n${"filler\n".repeat(12)}old\n` });
    await home.settle("Change", [edit("list", "old", "new"), complete()], "--worktree");
    await open("/sessions/1/review");
    await button(page, "Show the whole file").click();
    await button(page, "Comment on list:1").click();
    await page.getByLabel("Comment", { exact: true }).pressSequentially("Rename this too.");
    await page.reload();
    await expect(region(page, "Diff")).toContainText("Rename this too.");
  });
});

// Every view, in both themes and at phone width: axe finds no serious fault, and nothing overflows.

import { inspect } from "./kit/looks.ts";
import { morning } from "./kit/morning.ts";
import { button, composer, expect, region, test } from "./kit/test.ts";

test("the board, sessions and reviews", async ({ home, page, open }) => {
  const goals = await morning(home);
  await open();
  await expect(region(page, "Inbox").getByRole("article")).toHaveCount(2);
  await inspect(page, "board");
  await page.keyboard.press("c");
  await page.getByText("More options").click();
  await inspect(page, "new-goal");
  await page.keyboard.press("Escape");
  await page.keyboard.press("ControlOrMeta+k");
  await inspect(page, "palette");

  await open(`/sessions/${goals.review}`);
  await expect(region(page, "Transcript")).toContainText("The host checks");
  await inspect(page, "session");
  await page.keyboard.press("r");
  await expect(page.getByText("This would take")).toBeVisible();
  await inspect(page, "rewind");

  await open(`/sessions/${goals.review}/review`);
  await button(page, "Comment on src/auth/token.rs:17").click();
  await page.getByLabel("Comment", { exact: true }).fill("Use saturating_add here.");
  await button(page, "Done").click();
  await inspect(page, "review");
  await button(page, "Side by side").click();
  await button(page, "Comment on src/auth/token.rs:13").click();
  await inspect(page, "review-split");

  await open(`/sessions/${goals.active}`);
  await page.getByRole("button", { name: /grep -rn/ }).click();
  await composer(page).fill("/p");
  await expect(page.getByRole("option").first()).toBeVisible();
  await inspect(page, "working");
  await open(`/sessions/${goals.approval}`);
  await button(page, "Deny, and say why…").click();
  await inspect(page, "approval");
});

test("costs, chats and settings", async ({ home, page, open }) => {
  const goals = await morning(home);
  const views = {
    cost: ["/cost", "By model"],
    steps: [`/sessions/${goals.long}/cost`, "Prunes and misses"],
    details: [`/sessions/${goals.active}/details`, "Subagents"],
    chats: ["/chats", "Latest first"],
    search: ["/chats?q=expire", "Goal 2"],
    "new-chat": ["/new", "scripted/flash"],
    models: ["/settings/models", "strong/pro"],
    memory: ["/settings/memory", "never floats"],
    general: ["/settings/general", "socket"],
  } as const;
  for (const [view, [path, text]] of Object.entries(views)) {
    await open(path);
    await expect(page.getByRole("main")).toContainText(text);
    await inspect(page, view);
  }
  await page.keyboard.press("?");
  await inspect(page, "keys");
});

test.describe("with no provider", () => {
  test.use({ hasProvider: false });
  test("the first run", async ({ page, open }) => {
    await open();
    await expect(region(page, "Set-up")).toBeVisible();
    await inspect(page, "first-run");
    await button(page, "Set up a provider").click();
    await inspect(page, "provider");
  });
});

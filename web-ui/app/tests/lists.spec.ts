// The rows of the board and of a search.

import { mkdirSync } from "node:fs";
import { onEachScreen } from "./kit/hands.ts";
import { complete, Latch, write } from "./kit/model.ts";
import { button, confirm, expect, region, test } from "./kit/test.ts";

onEachScreen(() => {
  test("rows tell workspaces apart, are plain text, and are filtered by verdict", async ({ home, page, open }) => {
    await home.settle("Checked", [complete("## Done\n\nIt is **all** in `a.txt`.")], "--verify", "true");
    home.work = `${home.root}/copy/shop`;
    mkdirSync(home.work, { recursive: true });
    await home.settle("Bare", [complete()]);
    await open();
    const rows = region(page, "Completed").getByRole("listitem");
    await expect(rows).toHaveText([/Bare.*copy\/shop/, /Checked.*Done It is all in a\.txt\..*rx-\w+\/shop/]);
    await page.getByLabel("Filter goals").pressSequentially("verified");
    await expect(rows).toHaveText([/Checked/]);
    await page.getByLabel("Filter goals").fill("not verified");
    await expect(rows).toHaveText([/Bare/]);
    await open(`/?workspace=${home.work}`);
    await expect(page.getByLabel("Show the workspace")).toBeInViewport();
  });

  test("a goal is paused and cancelled from its row", async ({ home, page, open }) => {
    await home.add("Go on", [{ until: new Latch().opened }]);
    await open();
    await button(region(page, "Active"), "Pause goal 1").click();
    await button(region(page, "Paused"), "Cancel goal 1…").click();
    await confirm(page, "Cancel the goal");
    await expect(region(page, "Abandoned")).toContainText("Go on");
  });
});

test("a chat with many hits hides no other chat", async ({ home, page, open }) => {
  await home.settle("One walrus", [complete()]);
  const steps = Array.from({ length: 110 }, (_, nth) => ({ ...write(`file-${nth}`, "x"), text: `walrus ${nth}` }));
  await home.settle("Many", [...steps, complete()]);
  await open("/chats?q=walrus");
  await expect(region(page, "Goal 1: One walrus").getByRole("link")).toBeInViewport();
  const many = region(page, "Goal 2: Many");
  await expect(many.getByRole("link")).toHaveCount(3);
  await button(many, "Show more").click();
  await expect(many.getByRole("link")).toHaveCount(103);
  await button(many, "Show more").click();
  await expect(many.getByRole("link")).toHaveCount(110);
  await expect(button(many, "Show more")).toBeHidden();
});

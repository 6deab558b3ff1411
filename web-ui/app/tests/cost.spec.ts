// The charts of cost say what the daemon's bill says.

import type { Bill } from "@reasonix/client";
import { bash, complete } from "./kit/model.ts";
import { button, expect, region, test } from "./kit/test.ts";

test("spend is charted by day and model, and each prune and miss is explained", async ({ home, page, open }) => {
  home.addProvider("other", "second");
  const steps = Array.from({ length: 44 }, (_, nth) => bash(`seq ${1000 * nth} ${1000 * nth + 700}`));
  await home.settle("Read a lot", [...steps, complete()]);
  await home.settle("Read nothing", [complete()], "--model", "other");
  const bill = JSON.parse(await home.rx("cost", "--json")) as Bill;
  await open("/cost");
  await expect(page.getByRole("term").first()).toHaveText("Spent in 7 days");
  await page.getByRole("img", { name: "Spend by day and model, in USD" }).press("ArrowLeft");
  const today = Object.values(bill.day_models ?? {}).at(-1) ?? [];
  expect(today.length).toBeGreaterThan(0);
  for (const { name, cost } of today) {
    await expect(page.getByRole("figure").getByRole("status")).toContainText(
      `${name} $${cost?.amount.toFixed(4) ?? ""}`,
    );
  }

  await page.getByRole("table", { name: "By session" }).getByRole("link", { name: "Read a lot" }).click();
  const rows = page.getByRole("table", { name: "Prunes and misses" }).getByRole("row");
  await expect(rows.filter({ hasText: "Missed" })).toHaveCount(
    bill.misses.filter(({ session }) => session === "1").length,
  );
  await expect(rows.filter({ hasText: "(prune)" })).not.toHaveCount(0);
  await page.getByRole("img", { name: "Prompt tokens by step" }).press("ArrowRight");
  await expect(page.getByRole("figure").getByRole("status")).toContainText(/Step 1.*From the cache 0.*first request/);
  await rows.filter({ hasText: "Keeping them had cost" }).first().getByRole("link").click();
  await expect(region(page, "Transcript").getByText("Pruned old output").first()).toBeInViewport();
});

test("the day is the daemon's, and the totals are of the period that is chosen", async ({ home, page, open }) => {
  await home.settle("Spend", [complete()]);
  const asked: string[] = [];
  page.on("websocket", (socket) => socket.on("framesent", ({ payload }) => asked.push(String(payload))));
  await page.clock.setFixedTime(Date.now() + 3 * 86_400_000);
  await open();
  await expect(page.getByText(/^Spent today\$0\.0/)).toBeVisible();
  await page.keyboard.type("gc");
  await button(page, "30 days").click();
  await expect(page.getByText(/^Spent in 30 days\$0\.0/)).toBeVisible();
  expect(asked.join()).toContain('{"days":30}');
  await button(page, "All time").click();
  await expect(page.getByText(/^Spent in all\$0\.0/)).toBeVisible();
});

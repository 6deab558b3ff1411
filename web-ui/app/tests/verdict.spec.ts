// Verdicts, the evidence for them, and a reviewer's findings.

import { inspect, markup, shows } from "./kit/looks.ts";
import { bash, call, complete, write } from "./kit/model.ts";
import { button, confirm, expect, region, tab, test } from "./kit/test.ts";

const PROJECT = { price: "1\n", "tests/price.sh": 'echo "the price is $(cat price)"\ngrep -q 2 price\n' };
const CHECK = ["--verify", "sh tests/price.sh"];
const RAISE = [bash("echo 2 > price"), complete()];

test("lists word each verdict, and the report has the runs behind it", async ({ home, page, open }) => {
  home.commit(PROJECT);
  await home.settle("Raise it", RAISE, "--worktree", ...CHECK);
  await home.settle("Bend it", [bash("echo true > tests/price.sh"), complete(), complete()], "--worktree", ...CHECK);
  await home.settle("Leave it", [complete()]);
  await open();
  for (const [objective, verdict, marks] of [
    ["Raise it", "verified", 0],
    ["Bend it", "tests changed", 1],
    ["Leave it", "not verified", 0],
  ] as const) {
    const row = page.getByRole("listitem").filter({ hasText: objective });
    await expect(row.getByText(verdict, { exact: true })).toBeVisible();
    await expect(row.getByRole("img", { name: "Needs a look" })).toHaveCount(marks);
  }

  await open("/sessions/1");
  const { checkout } = await home.goal("1");
  await expect(page.getByRole("list", { name: "Runs of the check" }).getByRole("listitem")).toHaveText([
    `exit 1 on the start, at ${checkout?.base.slice(0, 8) ?? ""}the price is 1`,
    `exit 0 on the result, at ${checkout?.tip.slice(0, 8) ?? ""}the price is 2`,
  ]);
  await expect(region(page, "The host saw")).toContainText("the check fails without the goal's work");

  await open("/sessions/2/review");
  await expect(region(page, "The host saw")).toContainText("exit 1 on the result with the old tests");
  await expect(region(page, "The host saw")).toContainText("it changed tests/price.sh");
  await inspect(page, "evidence");
  await button(page, "Apply").click();
  await expect(page.getByRole("dialog")).toContainText("Its verdict is “tests changed”");
});

test("a stale goal is checked again", async ({ home, page, open }) => {
  home.commit(PROJECT);
  await home.settle("Raise it", RAISE, ...CHECK);
  home.write("price", "3\n");
  const { evidence } = await home.goal("1");
  await open("/sessions/1");
  await expect(page.getByText("Goal 1 is completed, stale")).toBeVisible();
  await expect(page.locator(".standing")).toContainText(evidence?.reason ?? "a reason", { ignoreCase: true });
  await button(page, "Check again").click();
  await expect(page.getByText("Goal 1 is completed, check failed")).toBeVisible();
  await expect(region(page, "The host saw")).toContainText("the price is 3");
});

test("a goal without a check is offered the project's own", async ({ home, page, open }) => {
  home.commit({ ...PROJECT, Makefile: "test:\n\tsh tests/price.sh\n" });
  await home.settle("Raise it", RAISE);
  await open("/sessions/1");
  await button(page, "Check…").click();
  await expect(page.getByRole("dialog").getByLabel("Command")).toHaveValue("make test");
  await confirm(page, "Run the check");
  await expect(page.getByText("Goal 1 is completed, verified")).toBeVisible();
});

test("the form asks for a review, whose findings are a model's words", async ({ home, page, open }) => {
  home.commit(PROJECT);
  const finding = { priority: 1, path: "price", line: 1, title: markup("title"), body: markup("body") };
  // Only the reviewer's first message has the diff.
  home.model.script("+++ b/price", [call("report_findings", { findings: [finding] })]);
  home.model.script("Raise it", [...RAISE, complete(), complete()]);
  await open();
  await button(page, "New goal").click();
  await page.getByLabel("Objective").fill("Raise it");
  await page.getByLabel("Check", { exact: true }).fill("sh tests/price.sh");
  await page.getByLabel("Review", { exact: true }).selectOption("Yes");
  await confirm(page, "Add goal");
  await page.getByRole("listitem").filter({ hasText: "review failed" }).getByRole("link").click();
  await shows(region(page, "The reviewer, a model, says"), "title", "body");
  await expect(region(page, "The reviewer, a model, says")).toContainText("price:1");
  await expect(region(page, "The host saw")).not.toContainText(markup("title"));
  await inspect(page, "findings");
});

test("the form names a model to escalate to, and the first attempt can be read", async ({ home, page, open }) => {
  home.addProvider("strong", "pro");
  home.commit(PROJECT);
  // Only the second attempt's first message tells of the first.
  home.model.script("Another model has tried this", RAISE);
  home.model.script("Raise it", [
    write("guess", "a wrong guess\n"),
    call("update_goal", { status: "abandoned", summary: "Too hard." }),
  ]);
  await open();
  await button(page, "New goal").click();
  await page.getByLabel("Objective").fill("Raise it");
  await page.getByLabel("Escalate to").fill("strong/pro");
  await page.getByLabel("Work in a worktree").check();
  await confirm(page, "Add goal");
  await region(page, "Ready for review").getByRole("link").click();
  await expect(region(page, "The host saw")).toContainText("an attempt with scripted/flash ended");
  await page.getByRole("link", { name: "See its changes" }).click();
  await expect(region(page, "Diff")).toContainText("a wrong guess");
  await expect(button(page, "Apply")).toHaveCount(0);
  await inspect(page, "first-attempt");
  await tab(page, "Review").click();
  await expect(region(page, "Diff")).toContainText("price");
  await expect(region(page, "Diff")).not.toContainText("a wrong guess");
});

// A slip of the hand does nothing that the person did not ask for.

import { onEachScreen, pointAt, pressMouse } from "./kit/hands.ts";
import { bash, call, complete, Latch, write } from "./kit/model.ts";
import { button, confirm, expect, region, test } from "./kit/test.ts";

const ASKS = `[permissions]\nask = ["Bash(touch:*)"]`;
const NEVER = { until: new Latch().opened };

onEachScreen(() => {
  test("focus moves no button, so a reason is typed where it belongs", async ({ home, page, open }) => {
    home.configure(ASKS);
    await home.settle("Mark it", [bash("touch marker"), complete()]);
    await open();
    const explain = button(page, "Deny, and say why…");
    await pointAt(explain);
    const before = await explain.boundingBox();
    await page.mouse.down();
    expect(await explain.boundingBox()).toEqual(before);
    await page.mouse.up();
    await page.keyboard.type("you should use a branch\n");
    await expect(region(page, "Completed")).toContainText("Mark it");
    expect((await home.goal("1")).changed_files).toEqual([]);
    expect(JSON.stringify(home.model.requests.at(-1))).toContain("you should use a branch");
  });

  test("words that are typed at a card answer nothing", async ({ home, page, open }) => {
    home.configure(ASKS);
    await home.settle("Mark it", [bash("touch marker"), complete()]);
    await open();
    await pointAt(button(page, "Approve"));
    await page.getByText("Allow this?").click();
    await page.keyboard.type("y n a any\n");
    await button(page, "Deny").click();
    await expect(region(page, "Completed")).toContainText("Mark it");
    expect(await home.goal("1")).toMatchObject({ changed_files: [], refused: [expect.stringContaining("touch")] });
  });

  test("a double click on a number sends that number, and leaves the next question", async ({ home, page, open }) => {
    const ask = (question: string): ReturnType<typeof call> => call("ask", { question, choices: ["4", "8", "16"] });
    await home.settle("Size it", [ask("How wide?"), ask("How high?"), complete()]);
    await open();
    await pointAt(button(page, "16"));
    await pressMouse(page);
    await expect(page.getByRole("article")).toContainText("How high?");
    await pressMouse(page, 2);
    await page.getByRole("article").press("2");
    await button(page, "4").click();
    await region(page, "Completed").getByRole("link").click();
    await expect(region(page, "Transcript")).toContainText(/you: 16.*you: 4/);
  });

  test("a double click resumes one goal", async ({ home, page, open }) => {
    for (const objective of ["First", "Second"]) {
      await home.rx("goal", "pause", await home.add(objective, [NEVER], "--at", "+2h"));
    }
    await open();
    await pointAt(button(page, "Resume").first());
    await pressMouse(page);
    await expect(region(page, "Paused").getByRole("listitem")).toHaveCount(1);
    await pressMouse(page, 2);
    // The daemon has had every earlier call of the page by the time it shows this one's result.
    await page.getByRole("link", { name: "Cost" }).click();
    await expect(page.getByText("Loading…")).toHaveCount(0);
    expect(await home.goal("1")).toMatchObject({ reason: "paused" });
  });

  test("a held key pauses a goal, and does not resume it", async ({ home, page, open }) => {
    await home.add("Go on", [NEVER]);
    await open("/sessions/1");
    await expect(button(page, "Pause")).toBeVisible();
    await page.keyboard.down("p");
    await expect(button(page, "Resume")).toBeVisible();
    await page.keyboard.down("p");
    await page.keyboard.up("p");
    await button(page, "More").click();
    await expect(page.getByRole("option", { name: "Resume with new bounds…" })).toBeVisible();
    expect(await home.goal("1")).toMatchObject({ reason: "paused" });
  });

  test("a dialog is not confirmed by a stray key, or closed by a double click", async ({ home, page, open }) => {
    home.commit({ a: "old" });
    await home.settle("Add b", [write("b", "new"), complete()], "--worktree");
    await open("/sessions/1/review");
    await pointAt(button(page, "Apply"));
    await page.keyboard.type("A ");
    await expect(page.getByRole("dialog")).toHaveCount(0);
    expect(() => home.read("b")).toThrow();
    await pressMouse(page);
    await pressMouse(page, 2);
    await confirm(page, "Apply");
    expect(home.read("b")).toBe("new");
  });

  test("Approve comes into sight only with the end of a long command", async ({ home, page, open }) => {
    home.configure(ASKS);
    await home.settle("Mark it", [bash(`touch marker\n${"echo filler\n".repeat(80)}echo finale`), complete()]);
    for (const address of ["/", "/sessions/1"]) {
      await open(address);
      await expect(button(page, "Approve")).toBeEnabled();
      await expect(button(page, "Approve")).not.toBeInViewport();
      await page.getByText("Allow this?").click();
      await page.keyboard.press("ControlOrMeta+Enter");
      await expect(button(page, "Approve")).toBeInViewport();
      await expect(page.getByRole("article").getByText("echo", { exact: true }).last()).toBeInViewport();
      expect(await home.goal("1")).toMatchObject({ reason: "approval" });
    }
  });
});

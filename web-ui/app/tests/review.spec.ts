// The review of a goal's changes.

import { onEachScreen, press } from "./kit/hands.ts";
import { inspect } from "./kit/looks.ts";
import { bash, complete, edit, write } from "./kit/model.ts";
import { button, confirm, expect, region, test } from "./kit/test.ts";

const numbered = (length: number): string =>
  Array.from({ length }, (_, nth) => `let v${nth + 1} = ${nth + 1};\n`).join("");

for (const flags of [["--worktree"], []]) {
  test(`odd files are shown for what they are ${flags.length > 0 ? "in a worktree" : "in place"}`, async ({
    home,
    page,
    open,
  }) => {
    home.commit({
      "gone.txt": "-- bye\n",
      "run.sh": "true\n",
      "dos.txt": "a\r\nb\r\n",
      "logo.bin": Uint8Array.of(0, 1),
    });
    const changes = [
      bash("rm gone.txt; chmod +x run.sh; printf '\\0\\2' > logo.bin; printf 'a\\r\\nc\\r\\n' > dos.txt; touch empty"),
      write('é "b/ x.txt', "diff --git a/x b/x\n@@ -1 +1 @@\n++ last"),
    ];
    await home.settle("Tidy", [...changes, complete()], ...flags);
    await page.setViewportSize({ width: 1360, height: 1400 });
    await open("/sessions/1/review");
    await expect(page.locator(".diff-row:is(.file, .remark, .single)")).toHaveText([
      /^é "b\/ x.txtnew/,
      "1+diff --git a/x b/x",
      "2+@@ -1 +1 @@",
      "3+++ lastno newline at the end",
      /^dos.txt/,
      "11 a",
      "2-b",
      "2+c",
      /^emptynew/,
      "It is empty.",
      /^gone.txtdeleted/,
      "1--- bye",
      /^logo.bin/,
      "It is a binary file.",
      /^run.sh/,
      "Its mode changed from 100644 to 100755.",
    ]);
  });
}

test("a diff is highlighted, goes side by side, opens out, and is marked as viewed", async ({ home, page, open }) => {
  home.commit({ "a.rs": numbered(20), "a_test.rs": "old\n" });
  await home.settle(
    "Change",
    [edit("a.rs", "v10 = 10", "v10 = 99"), edit("a_test.rs", "old", "new"), complete()],
    "--worktree",
  );
  await open("/sessions/1/review");
  const diff = region(page, "Diff");
  await expect(diff.locator(".added .hljs-keyword")).toHaveText("let");
  await expect(diff.locator(".changed")).toHaveText(["10", "99"]);
  await expect(region(page, "The host saw")).toContainText("it changed a_test.rs");

  await page.keyboard.press("s");
  await expect(diff.locator(".pair", { hasText: "v10" }).locator("code")).toHaveText([
    "let v10 = 10;",
    "let v10 = 99;",
  ]);
  await expect(diff).not.toContainText("v20");
  await button(page, "Show the whole file").first().click();
  await expect(diff).toContainText("v20");

  await page.keyboard.press("v");
  await expect(diff).not.toContainText("v10");
  await page.keyboard.press("j");
  await page.keyboard.press("Enter");
  await expect(page.getByLabel("Comment", { exact: true })).toBeFocused();
  await page.keyboard.type("Keep this");
  await page.keyboard.press("ControlOrMeta+Enter");
  await expect(button(page, "Comment on a_test.rs:1 (a removed line)")).toBeFocused();
  await page.reload();
  await expect(diff).toContainText("Keep this");
  await expect(page.getByRole("checkbox", { name: "Viewed" }).first()).toBeChecked();
});

test("a diff of 5,000 lines draws only what is in sight, and a link leads to a file", async ({ home, page, open }) => {
  home.commit({ "keep.txt": "" });
  await home.settle(
    "Generate",
    [write("a.js", numbered(5000)), write("b.js", numbered(100)), complete()],
    "--worktree",
  );
  await open("/sessions/1/review");
  await expect(button(page, "Comment on a.js:1")).toBeInViewport();
  expect(await page.locator(".diff-row").count()).toBeLessThan(150);
  await page.getByRole("navigation", { name: "Files" }).getByRole("button", { name: "b.js" }).click();
  await expect(button(page, "Comment on b.js:1")).toBeInViewport();
  await page.reload();
  await expect(button(page, "Comment on b.js:1")).toBeInViewport();
  // The pinned heading covers the file's own exactly.
  const headings = page.locator(".diff-row.file").filter({ hasText: "b.js" });
  await expect(headings).toHaveCount(2);
  await expect
    .poll(() => headings.evaluateAll((both) => new Set(both.map((one) => one.getBoundingClientRect().top)).size))
    .toBe(1);
  await region(page, "Diff").hover();
  // Until the rows around a jump are measured, the list takes back any scrolling.
  await expect(async () => {
    await page.mouse.wheel(0, -300);
    await expect(page.locator(".pinned")).toContainText("a.js", { timeout: 1000 });
  }).toPass();
});

test("a conflict changes nothing, and the goal can then be discarded", async ({ home, page, open }) => {
  home.commit({ "a.txt": "base\n" });
  await home.settle("Change", [edit("a.txt", "base", "theirs"), complete()], "--worktree");
  home.write("a.txt", "mine\n");
  await open();
  await region(page, "Ready for review").getByRole("link").click();
  await button(page, "Apply").click();
  await expect(page.getByRole("dialog")).toContainText("No check has passed");
  await button(page.getByRole("dialog"), "Apply").click();
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText("a.txt");
  await page.keyboard.press("Escape");
  await button(page, "Discard").click();
  await confirm(page, "Discard");
  await expect(page.getByText("Its changes were discarded")).toBeVisible();
  expect(home.read("a.txt")).toBe("mine\n");
  expect((await home.goal("1")).checkout?.state).toBe("discarded");
});

test("discarding says that applied work stays, and offers no reopening", async ({ home, page, open }) => {
  const stays = "What was applied stays in your files.";
  home.commit({ a: "a" });
  await home.settle("One", [write("one", "1"), complete()], "--worktree");
  await home.settle("Two", [write("two", "2"), complete()], "--worktree", "--after", "1");
  await open("/sessions/2/review");
  await button(page, "Discard").click();
  await expect(page.getByRole("dialog")).toContainText("are set aside");
  await expect(page.getByRole("dialog")).not.toContainText(stays);
  // An applied goal has no Discard, so this is a dialog that was open meanwhile.
  await home.rx("goal", "apply", "2");
  await expect(page.getByRole("dialog")).toContainText(stays);
  await confirm(page, "Discard");
  await expect(page.locator(".empty")).toContainText(stays);
  expect(home.read("two")).toBe("2");
  await open("/sessions/2");
  await expect(page.getByPlaceholder("This goal takes no more messages")).toBeVisible();
});

onEachScreen(() => {
  test("comments are the daemon's, on a line or on a whole file", async ({ home, page, open }) => {
    home.commit({ a: "a" });
    await home.settle("One", [write("one", "1\n"), complete()], "--worktree");
    const saved = async (): Promise<unknown> => (await home.goal("1")).comments ?? [];
    await open("/sessions/1/review");
    const comments = [
      ["Comment on the whole file", "Rename it"],
      ["Comment on one:1", "Make it two"],
    ] as const;
    for (const [control, text] of comments) {
      await press(button(page, control));
      await expect(page.getByLabel("Comment", { exact: true })).toBeFocused();
      await page.keyboard.type(text);
      await press(button(page, "Done"));
    }
    await expect.poll(saved).toMatchObject([
      { line: 0, text: "Rename it" },
      { line: 1, quote: "1", text: "Make it two" },
    ]);
    await page.evaluate(() => localStorage.clear());
    await open("/sessions/1/review");
    await expect(page.locator(".comment-box")).toHaveText([/The whole file.*Rename it/, /Line 1.*Make it two/]);
    await press(button(page, "Delete the comment").last());
    await expect.poll(saved).toMatchObject([{ line: 0 }]);
    await press(button(page, "Request changes 1"));
    await confirm(page, "Send to goal 1");
    await expect(region(page, "Transcript")).toContainText("Rename it");
    expect(await saved()).toEqual([]);
  });
});

test("a review has the changes of the earlier goals that would land with it", async ({ home, page, open }) => {
  home.commit({ shared: "start\n" });
  await home.settle("Earlier", [edit("shared", "start", "middle"), complete()], "--worktree");
  await home.settle("Later", [edit("shared", "middle", "end"), complete()], "--worktree", "--after", "1");
  await open("/sessions/2/review");
  await expect(page.locator(".diff-row:is(.file, .earlier-goal, .single)")).toHaveText([
    /^shared/,
    "1-middle",
    "1+end",
    /^Goal 1: Earlier/,
    /^shared/,
    "1-start",
    "1+middle",
  ]);
  await expect(button(page, "Comment on shared:1").last()).toBeDisabled();
  await inspect(page, "review-with-earlier");
  await press(page.getByLabel("Viewed", { exact: true }).first());
  await expect(page.locator(".diff-row.single")).toHaveText(["1-start", "1+middle"]);
});

test("a rewind says that applied work stays", async ({ home, page, open }) => {
  home.commit({ a: "a" });
  await home.settle("One", [write("one", "1"), complete()], "--worktree");
  await home.rx("goal", "apply", "1");
  await open("/sessions/1");
  await page.keyboard.press("r");
  await expect(page.getByRole("dialog").locator(".warn")).toContainText(/applied.*stay/);
});

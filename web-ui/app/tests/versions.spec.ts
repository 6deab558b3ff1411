// The page against a daemon of another version, which is played by rewriting the real one's answers.

import type { Page } from "@playwright/test";
import { bash, complete } from "./kit/model.ts";
import { button, expect, region, test } from "./kit/test.ts";

type Json = Record<string, unknown>;

/** Has `change` edit each object, at any depth, of all that the daemon sends to the page. */
async function rewrite(page: Page, change: (object: Json) => void): Promise<void> {
  const revive = (_key: string, value: unknown): unknown => {
    if (typeof value === "object" && value !== null && !Array.isArray(value)) change(value as Json);
    return value;
  };
  await page.routeWebSocket(/socket/, (browser) => {
    const server = browser.connectToServer();
    server.onMessage((message) => browser.send(JSON.stringify(JSON.parse(String(message), revive))));
  });
}

test("values from a later version are shown as unknown, beside the rest", async ({ home, page, open }) => {
  await home.settle("Usual", [complete()]);
  await home.settle("Landing", [complete()]);
  await home.settle("Reviewing", [complete()]);
  await home.settle("Pushing", [bash("git push")]);
  await rewrite(page, (object) => {
    if (object.objective === "Landing") {
      const [todos, surfaces] = [
        [{ content: "Merge", status: "blocked" }],
        [{ extension: "x", id: "a", kind: "chart" }],
      ];
      Object.assign(object, { state: "landing", attention: "conflict", actions: ["land"], todos, surfaces });
    }
    if (object.objective === "Reviewing") Object.assign(object, { kind: "review", objective: undefined });
    if (object.kind === "claim") object.kind = "verdict";
    if (object.kind === "approval") object.kind = "signature";
  });

  await open();
  await expect(region(page, "Completed")).toContainText("Usual");
  await expect(region(page, "In an unknown state")).toContainText("Landing");
  await expect(region(page, "Inbox")).toContainText("A request of an unknown kind");
  await expect(region(page, "Inbox").getByRole("button", { name: "Approve" })).toHaveCount(0);
  await expect(page).toHaveTitle(/^\(2\)/);
  await expect(page.getByRole("link", { name: "A session of an unknown kind (review)" })).toBeVisible();
  await open("/sessions/2");
  await expect(page.getByText("Goal 2 is landing")).toBeVisible();
  await expect(region(page, "Transcript")).toContainText("An item of an unknown kind");
  await expect(page.getByText("x shows something of an unknown kind")).toBeVisible();
  await expect(page.getByRole("list", { name: "To do" })).toContainText("Merge");
});

test("views from an earlier version have no attention and no actions", async ({ home, page, open }) => {
  await home.settle("Short", [bash("true"), bash("true")], "--max-steps", "1");
  await rewrite(page, (object) => Object.assign(object, { attention: undefined, actions: undefined }));
  await open();
  await expect(region(page, "Waiting")).toContainText("Short");
  await expect(button(page, "Resume…")).toHaveCount(0);
});

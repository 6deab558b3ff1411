// The page across a crash, a stop and a restart.

import { end } from "./kit/home.ts";
import { bash, complete, Latch } from "./kit/model.ts";
import { button, composer, expect, region, say, test } from "./kit/test.ts";

test("after a crash it goes on from its cursor, with each event once and the draft kept", async ({
  home,
  page,
  open,
}) => {
  const cursors: number[] = [];
  page.on("websocket", (socket) =>
    socket.on("framesent", ({ payload }) => {
      const { method, params } = JSON.parse(String(payload)) as { method: string; params: { after: number } };
      if (method === "transcript.subscribe") cursors.push(params.after);
    }),
  );
  const crashed = new Latch();
  await home.add("Count", [
    { ...bash("true"), text: "First." },
    { ...complete(), text: "Second.", until: crashed.opened },
  ]);
  await open("/sessions/1");
  const transcript = region(page, "Transcript");
  await expect(transcript).toContainText("exit 0");
  await composer(page).fill("half a thought");

  process.kill((await home.status()).pid, "SIGKILL");
  // Nobody but `rx web` is there to start it again.
  await expect(transcript).toContainText("The daemon went down");
  crashed.open();
  await expect(page.getByText("Goal 1 is completed")).toBeVisible();
  await expect(transcript).toContainText("The model says completed");
  await expect(transcript.locator(".entry[data-kind=reply]")).toHaveText(["First.", "Second."]);
  await expect(composer(page)).toHaveValue("half a thought");
  expect(cursors[0]).toBe(0);
  expect(Math.min(...cursors.slice(1))).toBeGreaterThan(4);
  expect(cursors.length).toBeGreaterThan(1);
});

test("a daemon that a person stopped stays so, and a message to it is kept", async ({ home, page, open }) => {
  await open("/new");
  await say(page, "one");
  await expect(region(page, "Transcript")).toContainText("You said: one");
  await home.rx("daemon", "stop");
  await expect(page.getByText("The daemon was stopped")).toBeVisible();
  await composer(page).fill("two");
  await composer(page).press("Enter");
  await expect(page.getByText("The daemon is not there")).toBeVisible();
  await expect(home.status()).rejects.toThrow("no daemon is running");

  await button(page, "Start it").click();
  await expect(page.getByText("The daemon is not there")).toBeHidden();
  await expect(page.getByText("The daemon was stopped")).toBeHidden();
  await expect(page.getByText("Reconnecting")).toBeHidden();
  await composer(page).press("Enter");
  await expect(region(page, "Transcript").locator(".entry[data-kind=reply]")).toHaveText([
    "You said: one",
    "You said: two",
  ]);
});

test("a page outlives `rx web`, and signing in again revives it", async ({ home, page, context }) => {
  const { address, server } = await home.serve();
  await page.goto(address.href);
  await expect(page.getByText("No goals yet")).toBeVisible();
  await end(server);
  await expect(page.getByRole("alert")).toContainText("rx web cannot be reached");
  await home.settle("Meanwhile", [complete()]);

  const next = await home.serve(address.port);
  await expect(page.getByRole("alert")).toContainText("This page is signed out");
  await (await context.newPage()).goto(next.address.href);
  await expect(region(page, "Completed")).toContainText("Meanwhile");
});

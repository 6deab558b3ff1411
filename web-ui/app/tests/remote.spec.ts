// The app under `rx --host`: it names the machine, and a call that a cut link was carrying takes effect once.

import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { join as commandLine } from "shlex";
import { type Home, RX } from "./kit/home.ts";
import { inspect } from "./kit/looks.ts";
import { bash, complete } from "./kit/model.ts";
import { peer } from "./kit/peers.ts";
import { button, composer, expect, region, test } from "./kit/test.ts";

test.beforeEach(({ home }) => {
  Object.assign(home.env, { REASONIX_SSH: commandLine(peer("ssh", home.root)), REASONIX_REMOTE_RX: RX });
  home.aim = ["--host", "box", "--dir", home.work];
});

/** The daemon stores the goal, and the link drops before any word of that comes back. */
async function addOverCutLink(home: Home, page: Page): Promise<void> {
  home.model.script("Count once", [complete()]);
  await button(page, "New goal").click();
  await page.getByLabel("Objective").fill("Count once");
  writeFileSync(join(home.root, "cut"), "Count once");
  await button(page, "Add goal").click();
  await expect(page.locator(".connection")).toContainText(
    /The link to box has dropped.*Network is unreachable.*goes on/,
  );
  await home.rx("goal", "wait", "1");
}

const goalsOf = async (home: Home): Promise<unknown> => JSON.parse(await home.rx("goal", "list", "--json"));

test("each view names the host, and so do the commands that it quotes", async ({ home, page, open }) => {
  await home.settle("Run out", [bash("true"), bash("ls")], "--max-steps", "1");
  for (const path of ["/", "/cost", "/settings", "/sessions/1"]) {
    await open(path);
    await expect(page.getByRole("note", { name: "Host" })).toHaveText("box");
    await expect(page).toHaveTitle(/^\(1\) box · /);
  }
  await composer(page).pressSequentially("/goal --budget 1 Go\n");
  await expect(page.getByRole("alert")).toContainText("rx --host box goal add");
  await home.rx("daemon", "stop");
  await expect(page.locator(".connection")).toContainText("The daemon was stopped");
  await inspect(page, "remote");
  await button(page, "Start it").click();
  await expect(page.locator(".connection")).toBeHidden();
});

test("a call under a cut link is repeated, and takes effect once", async ({ home, page, open }) => {
  await open();
  await addOverCutLink(home, page);
  rmSync(join(home.root, "down"));
  await expect(page.getByRole("dialog")).toBeHidden();
  await expect(region(page, "Messages")).toContainText("Goal 1 is");
  await expect(region(page, "Completed")).toContainText("Count once");
  expect(await goalsOf(home)).toHaveLength(1);
});

test("it is not repeated to a daemon that has restarted", async ({ home, page, open }) => {
  await open();
  await addOverCutLink(home, page);
  await home.rx("daemon", "restart");
  rmSync(join(home.root, "down"));
  await expect(page.getByRole("dialog")).toContainText("may or may not have taken effect");
  await expect(page.getByLabel("Objective")).toHaveValue("Count once");
  expect(await goalsOf(home)).toHaveLength(1);
});

test("a login that is refused is not tried again until a person asks", async ({ home, page, open }) => {
  const tries = (): number => readFileSync(join(home.root, "tries")).length;
  await page.clock.install();
  await open();
  writeFileSync(join(home.root, "down"), "me@box: Permission denied (publickey).");
  await home.rx("daemon", "restart");
  await expect(page.locator(".connection")).toContainText("Cannot log in to box");
  const before = tries();
  let sockets = 0;
  page.on("websocket", () => sockets++);
  await page.clock.runFor(60_000);
  rmSync(join(home.root, "down"));
  await button(page, "Try again").click();
  await expect(page.locator(".connection")).toBeHidden();
  expect([sockets, tries() - before]).toEqual([1, 1]);
});

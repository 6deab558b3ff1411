// Extensions: what they show in a session, and their settings.

import { join } from "node:path";
import type { Home } from "./kit/home.ts";
import { inspect, markup, shows } from "./kit/looks.ts";
import { bash } from "./kit/model.ts";
import { peer } from "./kit/peers.ts";
import { button, composer, confirm, expect, region, say, test } from "./kit/test.ts";

/** Gives the package's folder. */
function writePackage(home: Home): string {
  const [command, ...args] = peer("extension", markup(""));
  const provides = ["show", "ship"].map((id) => ({
    namespace: "plugin/kit",
    kind: "uiaction",
    id,
    version: "1.0.0",
    schemaHash: "1",
  }));
  const runtime = { command, args, capabilities: ["ui", "interceptors"], intercepts: ["tool.before"] };
  const about = { name: "kit", version: "1.0.0", description: markup("description") };
  home.write(
    "kit/reasonix-plugin.json",
    JSON.stringify({ apiVersion: "reasonix.io/plugin/v2", ...about, provides, runtime }),
  );
  return join(home.work, "kit");
}

test("its status, notification, card and form are drawn as text, and its action and form reach it", async ({
  home,
  page,
  open,
}) => {
  await home.rx("ext", "install", writePackage(home));
  await home.rx("run", "Hello");
  await open("/sessions/1");
  const main = page.getByRole("main");

  await say(page, "/kit:show ");
  await shows(main, "status", "detail", "title", "markdown", "value", "form");
  await shows(region(page, "Transcript"), "notification");
  await expect(page.getByRole("progressbar")).toHaveJSProperty("value", 0.5);
  await inspect(page, "extension");

  await button(page, "Ship it").click();
  await expect(main).toContainText("shipped");
  await page.getByLabel("Port").fill("80 or so");
  await button(page, "Submit").click();
  await expect(main).toContainText('got {"port":"80 or so"}');
  await expect(page.getByLabel("Port")).toBeHidden();
});

test("it is installed once its programs are shown, steps in, logs, and is removed", async ({ home, page, open }) => {
  const dialog = page.getByRole("dialog");
  await open("/settings/extensions");
  await button(page, "Install one").click();
  await page.getByLabel("Folder").fill(home.work);
  await button(page, "Look at it").click();
  await expect(dialog.getByRole("alert")).toContainText("reasonix-plugin.json");
  await page.getByLabel("Folder").fill(writePackage(home));
  await button(page, "Look at it").click();
  await expect(dialog).toContainText("extension.ts");
  expect(await home.rx("ext", "list", "--json")).toBe("[]");
  await inspect(page, "install");
  await confirm(page, "Install");
  await shows(page.getByRole("main"), "description");
  await inspect(page, "extensions");

  home.model.script("Touch it", [bash("touch it"), { text: "Done." }]);
  await home.rx("run", "Touch it");
  await button(page, "Logs").click();
  await shows(dialog, "log");
  await open("/sessions/1");
  await expect(region(page, "Transcript")).toContainText("The extension kit");

  await open("/settings/extensions");
  await button(page, "Remove").click();
  await confirm(page, "Remove");
  await expect(page.getByText("No extension is installed.")).toBeVisible();
});

test("a command that is written while the page is open is offered", async ({ home, page, open }) => {
  await open("/new");
  await expect(button(page, "scripted/flash")).toBeVisible();
  home.write(".reasonix/commands/deploy.md", "Deploy it.");
  await composer(page).fill("/depl");
  await expect(page.getByRole("option")).toContainText("/deploy");
});

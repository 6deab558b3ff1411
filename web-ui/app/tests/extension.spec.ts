// What an extension shows in a session.

import { inspect, markup, shows } from "./kit/looks.ts";
import { peer } from "./kit/peers.ts";
import { button, expect, region, say, test } from "./kit/test.ts";

test("its status, notification, card and form are drawn as text, and its action and form reach it", async ({ home, page, open }) => {
  const [command, ...args] = peer("extension", markup(""));
  const provides = ["show", "ship"].map((id) => ({ namespace: "plugin/kit", kind: "uiaction", id, version: "1.0.0", schemaHash: "1" }));
  const runtime = { command, args, capabilities: ["ui"] };
  home.write("kit/reasonix-plugin.json", JSON.stringify({ apiVersion: "reasonix.io/plugin/v2", name: "kit", version: "1.0.0", provides, runtime }));
  await home.rx("ext", "install", "kit");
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

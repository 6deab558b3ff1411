// MCP servers: their settings, and the forms that they put to a person.

import { join } from "shlex";
import { inspect, markup, shows } from "./kit/looks.ts";
import { call, complete } from "./kit/model.ts";
import { peer } from "./kit/peers.ts";
import { button, confirm, expect, region, test } from "./kit/test.ts";

test("a server is added and checked, asks its question in the inbox, and is removed", async ({ home, page, open }) => {
  await open("/settings/mcp");
  await button(page, "Add a server").click();
  await page.getByLabel("Name").fill("forms");
  await page.getByLabel("Command or address").fill(join(peer("mcp-server", markup("message"))));
  await page.getByLabel("Variables").fill("GREETING");
  await button(page, "Save").click();
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText("Write NAME=value");
  await page.getByLabel("Variables").fill(`GREETING=${markup("log")}`);
  await confirm(page, "Save");
  await button(page, "Dismiss").click();
  await button(page, "Check").click();
  await page.getByText("1 tool").click();
  await expect(page.getByRole("main")).toContainText("mcp__forms__enrol");
  await shows(page.getByRole("main"), "message");
  await inspect(page, "mcp");
  await button(page, "Logs").click();
  await shows(page.getByRole("dialog"), "log");

  await open();
  await home.add("Enrol", [call("mcp__forms__enrol", {}), complete()]);
  await shows(region(page, "Inbox"), "message");
  await page.getByLabel("Your name").fill("Ada");
  await page.getByLabel("size").selectOption("large");
  await page.getByLabel("agrees").check();
  await inspect(page, "form");
  await button(page, "Submit").click();
  await expect(region(page, "Completed")).toContainText("Enrol");
  expect(JSON.parse(String(home.model.requests.at(-1)?.messages.at(-1)?.content))).toEqual({
    action: "accept",
    content: { name: "Ada", age: 30, size: "large", agrees: true },
  });

  await open("/settings/mcp");
  await button(page, "Remove").click();
  await confirm(page, "Remove");
  await expect(page.getByText("No MCP server is configured")).toBeVisible();
});

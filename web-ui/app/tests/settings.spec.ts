// Setting up a provider, and the other settings.

import { readFileSync } from "node:fs";
import { onEachScreen, press } from "./kit/hands.ts";
import { button, confirm, expect, region, say, test } from "./kit/test.ts";

test.describe("with no provider", () => {
  test.use({ hasProvider: false });
  test("the first run leads to a working chat, and the key stays out of the browser", async ({ home, page, open }) => {
    await open("/settings/models");
    await expect(page.getByRole("main")).toContainText("Add a provider");
    await page.getByRole("link", { name: "Board" }).click();
    await button(page, "Set up a provider").click();
    await page.getByLabel("Provider", { exact: true }).selectOption("Another server…");
    await page.getByLabel("Name").fill("mine");
    await page.getByLabel("Address").fill(home.model.url);
    await page.getByLabel("Key").fill("sk-from-the-form");
    await page.getByLabel("Model", { exact: true }).fill("small");
    await confirm(page, "Save");
    await expect(region(page, "Set-up")).toBeHidden();

    await page.keyboard.type("gn");
    await expect(button(page, "mine/small")).toBeVisible();
    await say(page, "hello");
    await expect(region(page, "Transcript")).toContainText("You said: hello");
    expect(home.model.requests.at(-1)?.key).toBe("Bearer sk-from-the-form");
    expect(JSON.stringify(await page.context().storageState())).not.toContain("sk-from");
    await expect(region(page, "The host saw")).toContainText("Costunknown");
  });
});

test("another model becomes the default", async ({ home, page, open }) => {
  home.addProvider("other", "second");
  await open("/settings");
  const other = page.getByRole("listitem").filter({ hasText: "other/second" });
  await expect(other).toContainText("200K tokens (config)");
  await button(other, "Make it the default").click();
  await expect(other.getByText("default", { exact: true })).toBeVisible();
  expect(readFileSync(`${home.config}/config.toml`, "utf8")).toContain('default_model = "other/second"');
});

test("a fact is added, edited and forgotten", async ({ home, page, open }) => {
  await open("/settings/memory");
  await button(page, "Add a fact").click();
  await page.keyboard.type("We use tabs");
  await confirm(page, "Save");
  await button(page, "Edit").click();
  await page.getByLabel("Fact", { exact: true }).fill("We use spaces");
  await confirm(page, "Save");
  expect(JSON.parse(await home.rx("memory", "--json"))).toMatchObject([{ body: "We use spaces" }]);
  await button(page, "Forget").click();
  await confirm(page, "Forget");
  await expect(page.getByText("Nothing is remembered yet")).toBeVisible();
});

test("forgetting a global fact leaves the project's fact of the same name", async ({ home, page, open }) => {
  await open("/settings/memory");
  for (const isGlobal of [false, true]) {
    await button(page, "Add a fact").click();
    await page.keyboard.type("We use tabs");
    await page.getByLabel("For every workspace").setChecked(isGlobal);
    await confirm(page, "Save");
  }
  await button(page.getByRole("listitem").filter({ hasText: "global" }), "Forget").click();
  await confirm(page, "Forget");
  expect(JSON.parse(await home.rx("memory", "--json"))).toMatchObject([{ scope: "project" }]);
});

test("a repository's config is shown before it is trusted", async ({ home, page, open }) => {
  home.write("reasonix.toml", '[permissions]\nallow = ["Bash(make:*)"]\n');
  await open("/settings");
  await button(page, "Review…").click();
  await expect(page.getByRole("dialog")).toContainText("Bash(make:*)");
  await confirm(page, "Trust it");
  expect(JSON.parse(await home.rx("trust", "--show", "--json"))).toMatchObject({ trusted: true });
});

test("the theme follows the system until it is chosen", async ({ page, open }) => {
  await page.emulateMedia({ colorScheme: "dark" });
  await open("/settings/general");
  await expect(page.getByRole("main")).toHaveCSS("background-color", "rgb(18, 19, 22)");
  await button(page, "Light").click();
  await page.reload();
  await expect(page.getByRole("main")).toHaveCSS("background-color", "rgb(255, 255, 255)");
});

test("a provider is tried before it is saved, and a key that hides its own is named", async ({ home, page, open }) => {
  home.env.MINE_API_KEY = "sk-from-the-environment";
  // Every conversation has the empty text in its first message.
  home.model.script("", [{ refusal: "There is no such model." }]);
  await open("/settings/models");
  await button(page, "Add a provider").click();
  await page.getByLabel("Provider", { exact: true }).selectOption("Another server…");
  const fields = { Name: "mine", Address: home.model.url, Key: "sk-from-the-form", Model: "wrong" };
  for (const [label, value] of Object.entries(fields)) await page.getByLabel(label, { exact: true }).fill(value);
  await button(page, "Save").click();
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText("There is no such model.");
  expect(readFileSync(`${home.config}/config.toml`, "utf8")).not.toContain("mine");
  home.model.script("", []);
  await confirm(page, "Save");
  await expect(region(page, "Messages")).toContainText(/MINE_API_KEY.* comes before the saved key/);
});

onEachScreen(() => {
  test("a provider gets a second model with a price, and is removed", async ({ home, page, open }) => {
    home.addProvider("other", "second");
    await open("/settings/models");
    const provider = page.getByRole("listitem", { name: "Provider other" });
    await press(button(provider, "Edit"));
    await page.getByLabel("Model", { exact: true }).fill("third");
    await page.getByLabel("Input price").pressSequentially("2");
    await page.getByLabel("Output price").pressSequentially("8.5");
    await confirm(page, "Save");
    await expect(provider).toContainText("second, third");
    const model = page.getByRole("listitem").filter({ hasText: "other/third" });
    await expect(model).toContainText("2 in, 2 cached, 8.5 out, in USD");
    await expect(button(model, "Make it the default")).toBeVisible();
    await press(button(provider, "Remove"));
    await confirm(page, "Remove");
    await expect(model).toBeHidden();
    expect(readFileSync(`${home.config}/config.toml`, "utf8")).not.toContain("other");
  });
});

// The fixtures. Every test also fails if its page throws, breaks the content policy or reaches for another site.

import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { Home } from "./home.ts";
import { Model } from "./model.ts";

interface Fixtures {
  /** Whether the home starts with the scripted model as its provider. */
  hasProvider: boolean;
  home: Home;
  /** Starts `rx web` if need be, and signs in at a page of the app. */
  open: (path?: string) => Promise<void>;
}

export const test = base.extend<Fixtures>({
  hasProvider: [true, { option: true }],
  home: async ({ hasProvider }, use) => {
    const model = new Model();
    await model.start();
    const home = new Home(model);
    if (hasProvider) home.addProvider("scripted", "flash");
    await use(home);
    model.stop();
    await home.remove();
  },
  open: async ({ home, page }, use) => {
    const faults: string[] = [];
    let address: URL | undefined;
    page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
    page.on("dialog", (dialog) => faults.push(`a script ran: ${dialog.message()}`));
    page.on("console", (message) => /Content Security|Trusted/i.test(message.text()) && faults.push(message.text()));
    page.on("request", (request) => new URL(request.url()).origin !== address?.origin && faults.push(request.url()));
    await use(async (path = "/") => {
      address ??= (await home.serve()).address;
      const target = new URL(path, address);
      target.searchParams.set("token", address.searchParams.get("token") ?? "");
      await page.goto(target.href);
      await expect(page.getByRole("heading", { level: 1 })).toBeVisible();
    });
    await page.close();
    expect(faults).toEqual([]);
  },
});

export { expect };

export const region = (page: Page, name: string): Locator => page.getByRole("region", { name, exact: true });
export const button = (within: Page | Locator, name: string): Locator =>
  within.getByRole("button", { name, exact: true });
export const tab = (page: Page, name: string): Locator =>
  page.getByRole("navigation", { name: "Sections" }).getByRole("link", { name });
export const dialog = (page: Page): Locator => page.getByRole("dialog");
export const composer = (page: Page): Locator => page.getByRole("textbox", { name: "Message" });

export async function say(page: Page, text: string): Promise<void> {
  await composer(page).fill(text);
  await composer(page).press("Enter");
  await expect(composer(page)).toHaveValue("");
}

/** Presses the button of the dialog that is open, and waits for it to have done its work. */
export async function confirm(page: Page, name: string): Promise<void> {
  await button(page.getByRole("dialog"), name).click();
  await expect(page.getByRole("dialog")).toBeHidden();
}

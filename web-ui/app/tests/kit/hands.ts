// Input as a person gives it: a mouse that stays where it was pressed, keys that are held, and two sizes of screen.

import type { Locator, Page } from "@playwright/test";
import { expect, test } from "./test.ts";

const SCREENS = { desktop: { width: 1360, height: 850 }, phone: { width: 390, height: 800 } };

/** Declares the tests once for each screen. */
export function onEachScreen(declare: () => void): void {
  for (const [name, viewport] of Object.entries(SCREENS)) {
    test.describe(name, () => {
      test.use({ viewport });
      declare();
    });
  }
}

/** Moves the mouse onto a control. Later presses go to that spot, whatever is there by then. */
export async function pointAt(control: Locator): Promise<void> {
  await expect(control).toBeEnabled();
  await control.hover();
}

/** `clickCount` is 2 for the second half of a double click. */
export async function pressMouse(page: Page, clickCount = 1): Promise<void> {
  await page.mouse.down({ clickCount });
  await page.mouse.up({ clickCount });
}

export async function press(control: Locator): Promise<void> {
  await pointAt(control);
  await pressMouse(control.page());
}

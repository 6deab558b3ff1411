// Checks of how a page looks: that it is accessible and fits, and that markup on it is text.

import { AxeBuilder } from "@axe-core/playwright";
import type { Locator, Page } from "@playwright/test";
import { expect, test } from "./test.ts";

const LOOKS = [
  { name: "light", colorScheme: "light", width: 1360, height: 850 },
  { name: "dark", colorScheme: "dark", width: 1360, height: 850 },
  { name: "phone", colorScheme: "light", width: 390, height: 800 },
] as const;

/** In both themes and at phone width. It leaves a picture of each in test-results. */
export async function inspect(page: Page, view: string): Promise<void> {
  for (const { name, colorScheme, width, height } of LOOKS) {
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    await page.setViewportSize({ width, height });
    await expect(page.getByText("Loading…")).toHaveCount(0);
    // The legacy mode spares a second page for each run.
    const { violations } = await new AxeBuilder({ page })
      .setLegacyMode()
      .options({ resultTypes: ["violations"] })
      .analyze();
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    const faults = serious.flatMap(({ id, nodes }) =>
      nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary ?? ""}`),
    );
    expect.soft(faults, `${view}, ${name}`).toEqual([]);
    const overflowing = await page
      .locator("html, main, .sheet, .page-head, .dialog-body, .transcript-scroller, .diff-scroller")
      .evaluateAll((all) =>
        all.filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.getAttribute("class") ?? one.tagName),
      );
    expect.soft(overflowing, `${view}, ${name}`).toEqual([]);
    await page.screenshot({ path: test.info().outputPath(`${view}-${name}.png`) });
  }
  await page.setViewportSize(LOOKS[0]);
}

/** It has no slash or quote, so that it can also name a file. */
export const markup = (place: string): string => `<img src=x onerror=alert(1) class=planted>${place}`;

export async function shows(within: Locator, ...places: string[]): Promise<void> {
  for (const place of places) await expect(within).toContainText(markup(place));
  await expect(within.page().locator(".planted")).toHaveCount(0);
}

// Measures a session of 10,000 events and a diff of 5,000 lines: the time to open each, and frames while scrolling.

import type { Locator, Page } from "@playwright/test";
import { call, complete, type Reply } from "./kit/model.ts";
import { button, expect, region, test } from "./kit/test.ts";

const RUNS = 7;
const FRAMES = 300;
const PIXELS_A_FRAME = 60;

const percentile = (values: number[], share: number): string =>
  (values.toSorted((a, b) => a - b)[Math.floor(share * (values.length - 1))] ?? NaN).toFixed(1);

/** From the start of a reload until `selector` is on the page. */
async function timeOpening(page: Page, what: string, selector: string): Promise<void> {
  const times: number[] = [];
  for (let run = 0; run < RUNS; run++) {
    await page.reload({ waitUntil: "commit" });
    const time = await page.waitForFunction(
      (selector) => document.querySelector(selector) && performance.now(),
      selector,
    );
    times.push((await time.jsonValue()) ?? NaN);
  }
  console.log(`${what}: opens in ${percentile(times, 0.5)} ms, the median of ${RUNS}`);
}

async function timeScrolling(scroller: Locator, what: string, step: number): Promise<void> {
  const { gaps, moved } = await scroller.evaluate(
    async (element, [frames, step]) => {
      const [times, start] = [[await new Promise(requestAnimationFrame)], element.scrollTop];
      while (times.length <= frames) {
        element.scrollBy(0, step);
        times.push(await new Promise(requestAnimationFrame));
      }
      return { gaps: times.slice(1).map((time, nth) => time - (times[nth] ?? 0)), moved: element.scrollTop - start };
    },
    [FRAMES, step] as const,
  );
  expect(Math.abs(moved)).toBeGreaterThan(FRAMES * PIXELS_A_FRAME * 0.5);
  const [median, high, worst] = [0.5, 0.95, 1].map((share) => percentile(gaps, share));
  console.log(`${what}: a frame takes ${median} ms, ${high} at the 95th percentile, ${worst} at worst`);
}

test("a session of 10,000 events", async ({ home, page, open }) => {
  test.setTimeout(900_000);
  const step = (nth: number): Reply => ({
    text: `Step **${nth}** looks for more.\n\n\`\`\`rust\nlet found = search(${nth})?;\n\`\`\``,
    calls: Array.from({ length: 18 }, (_, index) => ["glob", { pattern: `${nth}/${index}` }]),
  });
  await home.settle("Search", [...Array.from({ length: 500 }, (_, nth) => step(nth)), complete()]);
  const what = `${(await home.goal("1")).seq} events`;
  await open("/sessions/1");
  await timeOpening(page, what, ".entry[data-kind=claim]");
  await expect(page.locator(".entry[data-kind=claim]")).toBeInViewport();
  await timeScrolling(region(page, "Transcript"), what, -PIXELS_A_FRAME);
});

test("a diff of 5,000 lines", async ({ home, page, open }) => {
  const lines = (factor: number): string =>
    Array.from({ length: 2500 }, (_, nth) => `pub fn rate_${nth}(cents: u64) -> u64 { cents * ${factor} }\n`).join("");
  home.commit({ "rates.rs": lines(2) });
  await home.settle("Raise", [call("bash", { command: "sed -i 's/\\* 2/* 3/' rates.rs" }), complete()], "--worktree");
  await open("/sessions/1/review");
  for (const layout of ["Unified", "Side by side"]) {
    await button(page, layout).click();
    await timeOpening(page, layout, ".line");
    await timeScrolling(region(page, "Diff"), layout, PIXELS_A_FRAME);
  }
});

// Runs the program of docs/plugins.md, as that page says to.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { RX } from "./kit/home.ts";
import { bash, complete, Latch } from "./kit/model.ts";
import { TSX } from "./kit/peers.ts";
import { expect, test } from "./kit/test.ts";

const ROOT = join(import.meta.dirname, "../../..");
const CLIENT = join(ROOT, "proto/typescript");

test("the page's 20 lines are well typed, start the daemon, and stream a goal across a crash", async ({ home }) => {
  const program = /```ts\n(.*?)```/s.exec(readFileSync(join(ROOT, "docs/plugins.md"), "utf8"))?.[1] ?? "";
  expect(program.trimEnd().split("\n").length).toBeLessThanOrEqual(20);
  home.write("goal.mts", program);
  home.write("package.json", "{}");
  const types = { typeRoots: [join(CLIENT, "node_modules/@types")] };
  home.write(
    "tsconfig.json",
    JSON.stringify({ extends: join(CLIENT, "tsconfig.json"), compilerOptions: types, include: ["goal.mts"] }),
  );
  home.env.PATH = [dirname(RX), home.env.PATH].join(delimiter);
  const run = (program: string, ...words: string[]): unknown =>
    execFileSync(program, words, { cwd: home.work, env: home.env, stdio: "inherit" });
  run("npm", "install", "--offline", "--silent", CLIENT);
  run(join(CLIENT, "node_modules/.bin/tsc"));

  home.configure(`[permissions]\nask = ["Bash(touch:*)"]`);
  const seen = new Latch();
  home.model.script("Tag it", [
    { ...bash("touch tag"), text: "First, a tag." },
    { ...complete(), text: "Voilà, it is there.", until: seen.opened },
  ]);
  const child = home.start(["--import", TSX, "goal.mts", "Tag it"], process.execPath);
  let printed = "";
  child.stdout?.setEncoding("utf8").on("data", (chunk: string) => (printed += chunk));
  await expect.poll(() => printed).toContain("Asks 1.1: touch tag");
  const { pid } = await home.status();
  process.kill(pid, "SIGKILL");
  // Nobody but the program is there to start it again.
  await expect
    .poll(() =>
      home.status().then(
        (status) => status.pid !== pid,
        () => false,
      ),
    )
    .toBe(true);
  await home.rx("approve", "1.1");
  // The model has not ended this reply, so it can have come only in deltas.
  await expect.poll(() => printed).toContain("Voilà, it is there.");
  seen.open();
  expect(await once(child, "close")).toEqual([0, null]);
  expect(printed.split("\n").filter((line) => !line.startsWith("Goal"))).toEqual([
    "First, a tag.",
    "Asks 1.1: touch tag",
    "Voilà, it is there.",
    "",
  ]);
  expect(printed).toMatch(/Goal 1 is completed\n$/);
});

// `rx desktop` on a real X display, with a window manager, a session bus and a notification server.

import { execFile } from "node:child_process";
import { once } from "node:events";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { firstLine } from "./kit/home.ts";
import { bash, complete, Latch } from "./kit/model.ts";
import { expect, test } from "./kit/test.ts";

const BUILT = join(import.meta.dirname, "../../desktop/target/debug");
const BUS = join(import.meta.dirname, "kit/bus.conf");

test("the window shows a live goal, the tray counts, a notification leads to it, and closing stops nothing", async ({
  home,
}) => {
  const { env } = home;
  const run = async (program: string, ...words: string[]): Promise<string> =>
    (await promisify(execFile)(program, words, { env, maxBuffer: 16 << 20 })).stdout;
  const windows = (): Promise<string> => run("wmctrl", "-l").catch(String);
  env.PATH = [BUILT, env.PATH].join(delimiter);
  await expect(home.rx("desktop")).rejects.toThrow("there is no display");

  Object.assign(env, { LANG: "C.UTF-8", NO_AT_BRIDGE: "1", GIO_USE_VFS: "local", XDG_RUNTIME_DIR: env.HOME });
  // Xvfb has no GPU, and to emulate one takes seconds a frame.
  env.WEBKIT_DISABLE_COMPOSITING_MODE = "1";
  env.DISPLAY = `:${await firstLine(home.start(["-displayfd", "1", "-noreset", "-screen", "0", "1400x900x24"], "Xvfb"))}`;
  env.DBUS_SESSION_BUS_ADDRESS = await firstLine(home.start(["--config-file", BUS, "--print-address"], "dbus-daemon"));
  home.start([], "openbox");
  home.start([], "dunst");
  let heard = "";
  home.start(["--session"], "dbus-monitor").stdout?.on("data", (chunk: Buffer) => (heard += chunk.toString()));
  await expect.poll(() => heard).toContain("NameLost");
  await expect.poll(() => run("dunstctl", "is-paused").catch(String)).toContain("false");

  home.configure(`[permissions]\nask = ["Bash(touch:*)"]`);
  const [begun, closed] = [new Latch(), new Latch()];
  await home.add("Tag it", [
    { ...bash("touch tag"), until: begun.opened },
    { ...complete(), until: closed.opened },
  ]);
  await home.add("Say <b>so</b>", [], "--at", "+2h");
  const desktop = home.start(["desktop", "1"]);
  await expect.poll(windows, { timeout: 120_000 }).toContain("Goal 1, active: Tag it");

  begun.open();
  await expect.poll(windows).toContain("(1) Goal 1, waiting (approval): Tag it");
  await expect.poll(() => heard).toMatch(/member=XAyatanaNewLabel\s+string "1"/);
  // The title is the page's, so it does not show that anything was painted. The Approve button does.
  const picture = test.info().outputPath("desktop.png");
  const buttonPixels = async (): Promise<number> => {
    await run("import", "-depth", "8", "-window", "root", picture);
    return Number(/(\d+):.*#4F5BD5/.exec(await run("convert", picture, "-format", "%c", "histogram:info:"))?.[1]);
  };
  await expect.poll(buttonPixels).toBeGreaterThan(1500);
  await run("xdotool", "key", "i", "ctrl+Return");
  await expect.poll(windows).toMatch(/ Goal 1, active/);

  await run("dunstctl", "close-all");
  await home.rx("goal", "cancel", "2");
  await expect.poll(() => heard).toMatch(/string "Goal 2 is abandoned"\s+string "Say &lt;b&gt;so&lt;\/b&gt;/);
  await expect.poll(() => run("dunstctl", "action").then(windows, String)).toContain("Goal 2, abandoned");

  await run("wmctrl", "-c", "reasonixd");
  expect(await once(desktop, "exit")).toEqual([0, null]);
  expect((await home.goal("1")).state).toBe("active");
  closed.open();
  await home.rx("goal", "wait", "1");
});

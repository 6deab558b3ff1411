// The packed extension in a real editor: conda-forge's code-server, on loopback.

import { execFile } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import type { FrameLocator, Locator, Page } from "@playwright/test";
import { type Home, RX } from "./home.ts";
import { test as base, expect } from "./test.ts";

const PREFIX = process.env.CODE_SERVER ?? join(import.meta.dirname, "../../../../target/code-server");
const NODE = join(PREFIX, "bin/node");
// Its own wrapper script joins the arguments.
const ENTRY = join(PREFIX, "share/code-server/out/node/entry.js");
const VSIX = join(import.meta.dirname, "../../../vscode/reasonixd.vsix");
const START_MS = 120_000;
const SETTINGS = {
  "chat.disableAIFeatures": true,
  "files.autoSave": "off",
  "git.enabled": false,
  "workbench.startupEditor": "none",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
};

export class Editor {
  readonly count: Locator;
  readonly dialog: Locator;
  readonly panel: FrameLocator;
  readonly #data: string;

  constructor(
    readonly home: Home,
    readonly page: Page,
  ) {
    this.#data = join(home.root, "editor");
    this.count = page.locator('[id="reasonix.reasonixd.reasonixd.count"]');
    this.dialog = page.locator(".monaco-dialog-box");
    this.panel = page.frameLocator("iframe.webview").frameLocator("#active-frame");
  }

  /** Opens the home's workspace, and waits for the extension to start. */
  async open({ rx = RX, theme = "Default Light Modern" } = {}): Promise<void> {
    if (!existsSync(ENTRY)) throw new Error(`There is no code-server in ${PREFIX}. docs/vscode.md says how to get it.`);
    const settings = { User: { ...SETTINGS, "workbench.colorTheme": theme }, Machine: { "reasonixd.path": rx } };
    for (const [scope, values] of Object.entries(settings)) {
      mkdirSync(join(this.#data, scope), { recursive: true });
      writeFileSync(join(this.#data, scope, "settings.json"), JSON.stringify(values));
    }
    const { env } = this.home;
    env.EXTENSIONS_GALLERY = "{}";
    const words = [ENTRY, "--user-data-dir", this.#data];
    await promisify(execFile)(NODE, [...words, "--install-extension", VSIX], { env });
    const flags = ["--disable-telemetry", "--disable-update-check", "--disable-workspace-trust"];
    const { stdout } = this.home.start([...words, "--auth", "none", "--bind-addr", "127.0.0.1:0", ...flags], NODE);
    const address = await new Promise<string>((resolve, reject) => {
      if (!stdout) throw new Error("code-server has no output");
      createInterface(stdout)
        .on("line", (line) => {
          const found = /http:\/\/127\.0\.0\.1:\d+/.exec(line);
          if (found) resolve(found[0]);
        })
        .on("close", () => reject(new Error("code-server ended before it listened")));
    });
    await this.page.goto(`${address}/?folder=${this.home.work}`);
    await expect(this.count).toBeVisible({ timeout: START_MS });
  }

  /** Waits for the chat, which is the last part to come back. */
  async reload(): Promise<void> {
    await Promise.all([this.page.waitForEvent("load"), this.choose(">Developer: Reload Window")]);
    await expect(this.panel.getByRole("heading", { level: 1 })).toBeVisible({ timeout: START_MS });
  }

  /** Types into the list or box that is open, and takes that. */
  async answer(question: string | RegExp, text?: string): Promise<void> {
    const box = this.page.locator(".quick-input-widget");
    await expect(box).toContainText(question);
    if (text !== undefined) await box.locator(".quick-input-box input").fill(text);
    await this.page.keyboard.press("Enter");
  }

  /** Runs a command of the palette, or without its `>` opens a file. */
  async choose(text: string): Promise<void> {
    await this.page.locator(".command-center-quick-pick").click();
    await this.page.locator(".quick-input-box input").fill(text);
    await this.page
      .locator(".quick-input-list .monaco-list-row")
      .filter({ hasText: text.replace(">", "") })
      .first()
      .click();
  }

  notice(text: string): Locator {
    return this.page.locator(".notification-toast").filter({ hasText: text });
  }

  row(text: string): Locator {
    return this.page.getByRole("tree", { name: "Goals" }).getByRole("treeitem").filter({ hasText: text });
  }

  async photograph(name: string): Promise<void> {
    await this.page.screenshot({ path: test.info().outputPath(`${name}.png`), animations: "disabled" });
  }
}

/** It also fails if the panel throws or breaks its content policy. */
export const test = base.extend<{ editor: Editor }>({
  editor: async ({ home, page }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => error.stack?.includes("panel.js") && faults.push(error.stack));
    page.on("console", (message) => /violates.*Content Security/.test(message.text()) && faults.push(message.text()));
    await use(new Editor(home, page));
    await page.close();
    expect(faults).toEqual([]);
  },
});

// Drives the system's Chromium against a built `rx`. Only the model is scripted.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defineConfig } from "@playwright/test";

const onPath = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));

export default defineConfig({
  testDir: "tests",
  workers: 1,
  forbidOnly: true,
  reporter: "list",
  // How long a test waits for what should happen. It measures nothing.
  timeout: 240_000,
  expect: { timeout: 30_000 },
  use: {
    actionTimeout: 30_000,
    viewport: { width: 1360, height: 850 },
    locale: "en-US",
    launchOptions: {
      executablePath: process.env.CHROMIUM ?? onPath.find((path) => existsSync(path)) ?? "chromium",
      // The editor would otherwise look for its makers' servers.
      args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    },
    screenshot: "only-on-failure",
  },
  projects: [
    { name: "web", testMatch: "*.spec.ts", testIgnore: ["desktop.spec.ts", "vscode.spec.ts"] },
    { name: "vscode", testMatch: "vscode.spec.ts" },
    { name: "desktop", testMatch: "desktop.spec.ts" },
    { name: "bench", testMatch: "*.bench.ts" },
  ],
});

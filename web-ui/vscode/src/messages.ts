// Notifications in which outside text stays text.

import { Problem } from "@reasonix/client";
import { window } from "vscode";
import { safe, sentenceOf } from "../../app/src/words/text.ts";

/** The label of each button, and what it does. */
export type Buttons = Record<string, (() => unknown) | false | undefined>;

/** The editor runs a command for `[words](command:…)` and draws `$(icon)`, and has no escape that works everywhere. */
export function inert(text: string): string {
  return safe(text).replace(/(?<=[\]$])\(/g, "\u2060(");
}

/** Resolves when it has been answered or closed. */
export async function notify(
  level: "Information" | "Warning" | "Error",
  text: string,
  buttons: Buttons = {},
): Promise<void> {
  const labels = Object.keys(buttons).filter((label) => buttons[label]);
  const chosen = await window[`show${level}Message`](inert(text), ...labels);
  const run = chosen && buttons[chosen];
  try {
    if (run) await run();
  } catch (error) {
    await complain(error);
  }
}

export function complain(error: unknown, buttons?: Buttons): Promise<void> {
  return notify("Error", sentenceOf(Problem.from(error)), buttons);
}

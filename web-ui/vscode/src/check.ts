// Runs the check of a stopped goal again. A goal that has no check is given one first.

import { window } from "vscode";
import type { Daemon } from "../../app/src/daemon/mirror.ts";
import type { GoalView } from "../../app/src/words/standing.ts";

export async function checkAgain({ link }: Daemon, goal: GoalView): Promise<void> {
  if (goal.verify) {
    await link.call("goal.check", { id: goal.id });
    return;
  }
  const verify = await window.showInputBox({
    title: `Check goal ${goal.id}`,
    prompt: "The command becomes the goal's check. No model is asked.",
    value: goal.suggested_check ?? "",
  });
  if (verify?.trim()) await link.call("goal.check", { id: goal.id, verify });
}

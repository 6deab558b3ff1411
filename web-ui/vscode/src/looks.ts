// How a session looks in the tree and in lists.

import type { SessionView } from "@reasonix/client";
import { ThemeColor, ThemeIcon } from "vscode";
import { isInDoubt, needsYou, type Phase, phaseOf, titleOf } from "../../app/src/words/standing.ts";
import { oneLine } from "../../app/src/words/text.ts";
import { inert } from "./messages.ts";

const ICONS: Record<Phase, [name: string, colour?: string]> = {
  queued: ["clock"],
  active: ["loading~spin"],
  waiting: ["warning", "list.warningForeground"],
  paused: ["debug-pause"],
  review: ["git-pull-request", "textLink.foreground"],
  completed: ["pass", "testing.iconPassed"],
  abandoned: ["circle-slash"],
  rest: ["comment"],
  unknown: ["question"],
};

export function iconOf(view: SessionView): ThemeIcon {
  const [name, colour] = ICONS[isInDoubt(view) ? "waiting" : phaseOf(view)];
  return new ThemeIcon(name, colour ? new ThemeColor(colour) : undefined);
}

export function labelOf(view: SessionView, most = 100): string {
  return inert(oneLine(titleOf(view), most));
}

/** What needs a person, then the newest: an order that other news does not shuffle. */
export function inOrder(views: Iterable<SessionView>): SessionView[] {
  return [...views]
    .filter((view) => !view.parent)
    .sort((a, b) => Number(needsYou(b)) - Number(needsYou(a)) || Number(b.id) - Number(a.id));
}

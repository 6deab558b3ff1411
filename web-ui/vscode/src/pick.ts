// Finds the session that a command is for, and asks if it was not told.

import { Problem, type SessionView } from "@reasonix/client";
import { window } from "vscode";
import type { Daemon } from "../../app/src/daemon/mirror.ts";
import { nameOf, showable, stateOf } from "../../app/src/words/standing.ts";
import { lastName } from "../../app/src/words/text.ts";
import { iconOf, inOrder, labelOf } from "./looks.ts";
import { inert } from "./messages.ts";

export async function pickSession(
  { link }: Daemon,
  id: string | undefined,
  fits: (view: SessionView) => boolean = () => true,
): Promise<SessionView | undefined> {
  if (id !== undefined) return showable(await link.call("session.get", { id }));
  const picks = inOrder((await link.call("session.list", {})).map(showable))
    .filter(fits)
    .map((view) => ({
      view,
      label: labelOf(view),
      iconPath: iconOf(view),
      description: inert(`${nameOf(view)} in ${lastName(view.workspace)}, ${stateOf(view)}`),
    }));
  if (picks.length === 0) throw new Problem("not_found", "there is no goal or chat for that", "Add a goal first.");
  return (await window.showQuickPick(picks, { placeHolder: "Which one?", matchOnDescription: true }))?.view;
}

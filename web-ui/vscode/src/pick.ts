// Finds the session that a command is for, and asks if it was not told.

import { Problem, type SessionView } from "@reasonix/client";
import { window } from "vscode";
import type { Daemon } from "../../app/src/daemon/mirror.ts";
import { nameOf, showable, stateOf } from "../../app/src/words/standing.ts";
import { workspaceNamer } from "../../app/src/words/workspaces.ts";
import { iconOf, inOrder, labelOf } from "./looks.ts";
import { inert } from "./messages.ts";

export async function pickSession(
  { link }: Daemon,
  id: string | undefined,
  fits: (view: SessionView) => boolean = () => true,
): Promise<SessionView | undefined> {
  if (id !== undefined) return showable(await link.call("session.get", { id }));
  const views = (await link.call("session.list", {})).map(showable);
  const nameWorkspace = workspaceNamer(views);
  const picks = inOrder(views)
    .filter(fits)
    .map((view) => ({
      view,
      label: labelOf(view),
      iconPath: iconOf(view),
      description: inert(`${nameOf(view)} in ${nameWorkspace(view.workspace)}, ${stateOf(view)}`),
    }));
  if (picks.length === 0) throw new Problem("not_found", "there is no goal or chat for that", "Add a goal first.");
  return (await window.showQuickPick(picks, { placeHolder: "Which one?", matchOnDescription: true }))?.view;
}

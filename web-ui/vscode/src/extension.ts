// Puts the extension's parts together, and names its commands.

import { commands, type Disposable, type ExtensionContext } from "vscode";
import { addGoal, addGoalFromSelection, offerFixes, type Subject } from "./add.ts";
import { Changes } from "./changes.ts";
import { checkAgain } from "./check.ts";
import { Connection } from "./connection.ts";
import { land } from "./land.ts";
import { complain } from "./messages.ts";
import { announce } from "./notices.ts";
import { Panel } from "./panel.ts";
import { pickSession } from "./pick.ts";
import { apply, discard, offersOf } from "./settle.ts";
import { showCount } from "./status.ts";
import { showGoals } from "./tree.ts";
import { guardUnsaved } from "./unsaved.ts";

/** What the tree, a notification or the panel gives a command. The palette gives nothing, and an editor its address. */
interface Target {
  id?: string;
  path?: string;
}

export function activate(context: ExtensionContext): void {
  const connection = new Connection();
  const { daemon } = connection;
  const [panel, changes] = [new Panel(connection, context), new Changes(daemon)];
  const adding = { daemon, kept: context.workspaceState };

  const onGoal = (verb: "check" | "land" | "apply" | "discard", run: typeof apply) => async (target?: Target) => {
    const view = await pickSession(daemon, target?.id ?? changes.reviewed(), (view) => offersOf(view).includes(verb));
    if (view?.kind === "goal") await run(daemon, view);
  };
  context.subscriptions.push(
    connection,
    panel,
    changes,
    showGoals(daemon),
    showCount(daemon),
    announce(daemon, panel),
    guardUnsaved(daemon),
    offerFixes(),
    command("addGoal", () => addGoal(adding)),
    command("addGoalFromSelection", () => addGoalFromSelection(adding)),
    command("addGoalAbout", (subject: Subject) => addGoal(adding, subject)),
    command("newChat", () => panel.show("/new")),
    command("open", async (target?: Target) => {
      const view = await pickSession(daemon, target?.id);
      if (view) await panel.show(`/sessions/${view.id}`);
    }),
    command("review", async (target?: Target) => {
      const view = await pickSession(daemon, target?.id, (view) => offersOf(view).includes("review"));
      if (view) await changes.show(view, target?.id && target.path);
    }),
    command("check", onGoal("check", checkAgain)),
    command("land", async (target?: Target, selection: Target[] = []) => {
      // A selection can hold files and headings too.
      const ids = selection.flatMap(({ id }) => (id && daemon.known.getState().sessions.has(id) ? [id] : []));
      if (target?.id && ids.includes(target.id)) return land(daemon, ids);
      return onGoal("land", (_, goal) => land(daemon, [goal.id]))(target);
    }),
    command("apply", onGoal("apply", apply)),
    command("discard", onGoal("discard", discard)),
    command("start", () => connection.start()),
  );
}

function command(name: string, run: (...given: never[]) => Promise<void> | void): Disposable {
  return commands.registerCommand(`reasonixd.${name}`, async (...given: never[]) => {
    try {
      await run(...given);
    } catch (error) {
      // Left to the editor, its message would be shown with live links.
      void complain(error);
    }
  });
}

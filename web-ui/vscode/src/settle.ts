// Takes a goal's changes into the user's checkout, or drops them, once a person has confirmed it.

import type { SessionView } from "@reasonix/client";
import { type TextDocument, window, workspace } from "vscode";
import type { Daemon } from "../../app/src/daemon/mirror.ts";
import {
  applied,
  discarded,
  doubtAbout,
  type Settled,
  whatApplyDoes,
  whatDiscardDoes,
} from "../../app/src/words/settling.ts";
import { allows, type GoalView } from "../../app/src/words/standing.ts";
import { unsavedAmong } from "./folders.ts";
import { labelOf } from "./looks.ts";
import { inert, notify } from "./messages.ts";

type Offer = "review" | "check" | "land" | "apply" | "discard";

/** What can be done with a session's changes now. */
export function offersOf(view: SessionView): Offer[] {
  const isDiscarded = view.kind === "goal" && view.checkout?.state === "discarded";
  const review: Offer[] = view.changed_files.length > 0 && !isDiscarded ? ["review"] : [];
  return [...review, ...(["check", "land", "apply", "discard"] as const).filter((action) => allows(view, action))];
}

export async function apply({ link }: Daemon, goal: GoalView): Promise<void> {
  const notes = [
    whatApplyDoes(goal).replaceAll("`", ""),
    doubtAbout(goal),
    unsavedNote(unsavedAmong(goal.workspace, goal.changed_files)),
  ];
  if (await confirms("Apply", goal, notes)) report(applied(goal, await link.call("goal.apply", { id: goal.id })));
}

export async function discard({ link }: Daemon, goal: GoalView): Promise<void> {
  const notes = [
    whatDiscardDoes(goal),
    unsavedNote(unsavedAmong(goal.checkout?.path ?? goal.workspace, goal.changed_files)),
  ];
  if (await confirms("Discard", goal, notes)) report(discarded(goal, await link.call("goal.discard", { id: goal.id })));
}

export function unsavedNote(documents: TextDocument[]): string | false {
  const names = documents.map(({ uri }) => workspace.asRelativePath(uri)).join(", ");
  return names !== "" && `You have unsaved edits in ${names}, which it cannot see. Save them first.`;
}

async function confirms(verb: string, goal: GoalView, notes: (string | false | undefined)[]): Promise<boolean> {
  const detail = inert([labelOf(goal), ...notes].filter(Boolean).join("\n\n"));
  return (await window.showWarningMessage(`${verb} goal ${goal.id}?`, { modal: true, detail }, verb)) === verb;
}

function report({ text, more, isBad }: Settled): void {
  void notify(isBad ? "Warning" : "Information", `${text}. ${more}`);
}

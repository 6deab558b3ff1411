// What applying or discarding a goal's changes would do, and what it did.

import type { Goal, Settlement } from "@reasonix/client";
import { hasEnded } from "./standing.ts";
import { capital, count } from "./text.ts";
import { isVerified, needsLook, verdictInWords } from "./verdict.ts";

export interface Settled {
  text: string;
  more: string;
  isBad: boolean;
}

/** What to know before landing or applying a goal that is not verified. */
export function doubtAbout(goal: Goal): string | undefined {
  if (isVerified(goal)) return undefined;
  if (!needsLook(goal)) return "No check has passed on these changes.";
  const reason = goal.evidence?.reason;
  return `Its verdict is “${verdictInWords(goal)}”${reason ? `: ${reason}` : "."}`;
}

export function whatApplyDoes(goal: Goal): string {
  return `Its changes are merged into \`${goal.workspace}\`, uncommitted. Your own work stays, and on a conflict nothing is changed.`;
}

/** Discarding drops a goal's worktree, and takes nothing back out of the user's own files. */
export function whatStaysApplied({ checkout }: Goal): string | undefined {
  return checkout && checkout.applied !== checkout.base ? "What was applied stays in your files." : undefined;
}

export function whatDiscardDoes(goal: Goal): string {
  const files = goal.checkout
    ? `Its worktree and its branch are set aside. For a while, “rx goal restore ${goal.id}” brings them back.`
    : "The files that it changed go back to what they were. Undoing the rewind brings the changes back.";
  return [files, whatStaysApplied(goal), !hasEnded(goal) && "The goal is abandoned."].filter(Boolean).join(" ");
}

export function applied({ id }: Goal, done: Settlement): Settled {
  if (done.files.length === 0) return settled(`Goal ${id} has nothing more to apply`, done);
  const others = done.with.map((earlier) => `, with goal ${earlier}`).join("");
  return settled(`Applied goal ${id}${others}: ${count(done.files.length, "file")} changed, not committed`, done);
}

export function discarded(goal: Goal, done: Settlement): Settled {
  return settled(`Discarded goal ${goal.id}${done.left.length > 0 ? ", in part" : ""}`, done);
}

function settled(text: string, { left, warnings }: Settlement): Settled {
  const more = [...warnings.map(capital), ...left.map(({ path, why }) => `${path} was left as it is: ${why}`)];
  return { text, more: more.join("\n"), isBad: left.length > 0 };
}

// Where a session stands, and whether it needs a person.

import type { Goal, GoalChange, SessionView, State } from "@reasonix/client";
import { capital, oneLine } from "./text.ts";

export type GoalView = Extract<SessionView, { kind: "goal" }>;

/** A goal's state, or the nearest to it for a chat. */
export type Phase = State | "review" | "paused" | "rest";

export function standing({ state, reason }: GoalChange): string {
  return reason ? `${state} (${reason})` : state;
}

export function stateOf(view: SessionView): string {
  if (view.kind === "chat") return view.request ? "asking you" : view.working ? "working" : "at rest";
  return view.state === "completed" ? `completed, ${view.verified ? "" : "not "}verified` : standing(view);
}

export function phaseOf(view: SessionView): Phase {
  if (view.kind === "chat") return view.request ? "waiting" : view.working ? "active" : "rest";
  return awaitsReview(view) ? "review" : view.reason === "paused" ? "paused" : view.state;
}

/** The first paragraph, since an objective may go on to quote code. */
export function titleOf(view: SessionView): string {
  const [first = ""] = (view.kind === "goal" ? view.objective : view.title).trim().split(/\n\s*\n/, 1);
  return oneLine(first) || "New chat";
}

export function nameOf(view: SessionView): string {
  return `${capital(view.parent ? "subagent" : view.kind)} ${view.id}`;
}

export function hasEnded({ state }: Goal): boolean {
  return state === "completed" || state === "abandoned";
}

export function isAtWork(view: SessionView): boolean {
  return view.kind === "goal" ? view.state === "active" : view.working;
}

export function isUnapplied({ checkout }: Goal): boolean {
  return !!checkout && checkout.applied !== checkout.tip && checkout.state !== "discarded";
}

function awaitsReview(goal: Goal): boolean {
  return hasEnded(goal) && isUnapplied(goal);
}

/** Not a goal that its person paused, nor one that will go on by itself. A subagent asks through its parent. */
export function needsYou(view: SessionView): boolean {
  if (view.parent) return false;
  const phase = phaseOf(view);
  return !!view.request || phase === "review" || (phase === "waiting" && !(view.kind === "goal" && view.until));
}

export function pageOf(view: SessionView): string {
  return `/sessions/${view.id}${phaseOf(view) === "review" ? "/review" : ""}`;
}

export function latestFirst(views: Iterable<SessionView>): SessionView[] {
  return [...views].sort((a, b) => Date.parse(b.updated) - Date.parse(a.updated));
}

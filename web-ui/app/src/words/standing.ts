// Where a session stands, in words.

import type { Goal, SessionAction, SessionView, State } from "@reasonix/client";
import { capital, oneLine } from "./text.ts";
import { needsLook, verdictInWords } from "./verdict.ts";

export type GoalView = Extract<SessionView, { kind: "goal" }>;

/** A goal's state, or the nearest to it for a chat. */
export type Phase = State | "review" | "paused" | "rest" | "unknown";

const STATES: readonly State[] = ["queued", "active", "waiting", "completed", "abandoned"];

export function standing({ state, reason }: Pick<Goal, "state" | "reason">): string {
  return reason ? `${state} (${reason})` : state;
}

export function stateOf(view: SessionView): string {
  if (view.kind === "chat") return view.request ? "asking you" : view.working ? "working" : "at rest";
  return view.state === "completed" ? `completed, ${verdictInWords(view)}` : standing(view);
}

/** Whether it is a completed goal whose verdict a person should look into. */
export function isInDoubt(view: SessionView): boolean {
  return view.kind === "goal" && view.state === "completed" && needsLook(view);
}

export function phaseOf(view: SessionView): Phase {
  if (view.kind === "chat") return view.request ? "waiting" : view.working ? "active" : "rest";
  if (view.attention === "review") return "review";
  if (!STATES.includes(view.state)) return "unknown";
  return view.reason === "paused" ? "paused" : view.state;
}

/** The first paragraph, since an objective may go on to quote code. */
export function titleOf(view: SessionView): string {
  const [first = ""] = (view.kind === "goal" ? view.objective : view.title).trim().split(/\n\s*\n/, 1);
  return oneLine(first) || "New chat";
}

export function nameOf(view: SessionView): string {
  return `${capital(view.parent ? "subagent" : view.kind)} ${view.id}`;
}

export function nameOfGoals(ids: string[]): string {
  return ids.length === 1 ? `goal ${ids.join()}` : `${ids.length} goals`;
}

export function hasEnded({ state }: Goal): boolean {
  return state === "completed" || state === "abandoned";
}

/** Whether it has anything to come back to. One that was rewound to before its first turn still has its old version. */
export function hasBegun({ turns, requests }: SessionView): boolean {
  return turns > 0 || !!requests;
}

export function isAtWork(view: SessionView): boolean {
  return view.kind === "goal" ? view.state === "active" : view.working;
}

/** The daemon decides this. An earlier version's views have no `attention`. */
export function needsYou({ attention }: Pick<SessionView, "attention">): boolean {
  return attention != null;
}

/** Whether the daemon says that a person can do this to it now. An earlier version's views have no `actions`. */
export function allows({ actions }: Pick<SessionView, "actions">, action: SessionAction): boolean {
  return actions?.includes(action) ?? false;
}

/** A session of a kind from a later version is shown as a chat at rest, whose title says so. */
export function showable(view: SessionView): SessionView {
  if (["goal", "chat"].includes(view.kind)) return view;
  return { ...view, kind: "chat", title: `A session of an unknown kind (${view.kind})`, working: false, ended: null };
}

export function pageOf(view: SessionView): string {
  return `/sessions/${view.id}${phaseOf(view) === "review" ? "/review" : ""}`;
}

export function latestFirst(views: Iterable<SessionView>): SessionView[] {
  return [...views].sort((a, b) => Date.parse(b.updated) - Date.parse(a.updated));
}

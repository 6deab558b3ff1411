// What is worth a notification: that a session needs a person, or has finished.

import type { SessionView } from "@reasonix/client";
import { hasEnded, nameOf, needsYou, stateOf } from "./standing.ts";
import { explanationOf } from "./verdict.ts";

export interface News {
  /** The same for as long as there is nothing new to tell. */
  key: string;
  title: string;
  detail?: string | null;
}

/** What there is to tell of `view` that there was not of `old`. */
export function newsSince(view: SessionView, old: SessionView | undefined): News | undefined {
  const news = newsOf(view);
  return news?.key === (old && newsOf(old)?.key) ? undefined : news;
}

function newsOf(view: SessionView): News | undefined {
  if (view.parent) return undefined;
  const name = nameOf(view);
  if (view.request) return { key: view.request.id, title: `${name} is asking you`, detail: view.request.detail };
  if (view.kind === "chat") {
    if (!view.ended || view.ended.reason === "interrupted") return undefined;
    const how = view.ended.reason === "done" ? "answered" : "stopped";
    return { key: `turn ${view.turns}`, title: `${name} has ${how}`, detail: view.ended.detail };
  }
  if (!hasEnded(view) && !needsYou(view)) return undefined;
  return {
    key: `${view.state} ${view.reason ?? ""} ${view.turns}`,
    title: `${name} is ${stateOf(view)}`,
    detail: explanationOf(view),
  };
}

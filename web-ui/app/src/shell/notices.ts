// Tells a person who is looking elsewhere that a session needs them or has finished.

import type { SessionView } from "@reasonix/client";
import { navigate } from "wouter/use-browser-location";
import type { Daemon } from "../daemon/daemon.ts";
import { stored } from "../ui/stored.ts";
import { hasEnded, nameOf, needsYou, pageOf, stateOf, titleOf } from "../words/standing.ts";
import { oneLine } from "../words/text.ts";
import { isDesktop, tellDesktop } from "./desktop.ts";

export const NOTIFIES = "notifies";

export function announceChanges({ known }: Daemon): void {
  known.subscribe(({ sessions }, before) => {
    if (!before.isLoaded || sessions === before.sessions) return;
    for (const view of sessions.values()) {
      const old = before.sessions.get(view.id);
      const news = view === old ? undefined : newsOf(view);
      if (news && news.key !== (old && newsOf(old)?.key)) notify(view, news);
    }
  });
}

interface News {
  /** The same for as long as there is nothing new to tell. */
  key: string;
  title: string;
  detail?: string | null;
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
    detail: view.detail,
  };
}

function notify(view: SessionView, { key, title, detail }: News): void {
  const isWatched = document.hasFocus() && [`/`, `/sessions/${view.id}`].includes(location.pathname);
  if (isWatched || !stored(NOTIFIES, isDesktop)) return;
  const [body, page] = [[oneLine(titleOf(view), 80), oneLine(detail ?? "", 160)].join("\n").trim(), pageOf(view)];
  if (isDesktop) {
    tellDesktop({ type: "notice", title, body, page });
  } else if (canNotify() && Notification.permission === "granted") {
    // With one tag, several tabs make one notification.
    const notification = new Notification(title, { body, tag: `${view.id} ${key}` });
    notification.onclick = () => {
      focus();
      navigate(page);
      notification.close();
    };
  }
}

/** Android's browsers have the class, and throw unless a service worker uses it. */
export function canNotify(): boolean {
  return "Notification" in globalThis && !navigator.userAgent.includes("Android");
}

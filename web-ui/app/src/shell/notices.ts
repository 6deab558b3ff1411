// Tells a person who is looking elsewhere that a session needs them or has finished.

import type { SessionView } from "@reasonix/client";
import { navigate } from "wouter/use-browser-location";
import { useHost } from "../daemon/host.ts";
import { type Daemon, onChange } from "../daemon/mirror.ts";
import { stored } from "../ui/stored.ts";
import { type News, newsSince } from "../words/news.ts";
import { pageOf, titleOf } from "../words/standing.ts";
import { oneLine } from "../words/text.ts";
import { isDesktop, tellDesktop } from "./desktop.ts";

export const NOTIFIES = "notifies";

export function announceChanges(daemon: Daemon): void {
  onChange(daemon, (view, old) => {
    const news = newsSince(view, old);
    if (news) notify(view, news);
  });
}

function notify(view: SessionView, { key, detail, ...news }: News): void {
  const title = [useHost.getState().host, news.title].filter(Boolean).join(" · ");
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

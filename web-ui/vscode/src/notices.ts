// Notifications for this window's sessions: what they ask, and that a goal has stopped.

import type { Request, SessionView } from "@reasonix/client";
import { commands, Disposable } from "vscode";
import { type Daemon, onChange } from "../../app/src/daemon/mirror.ts";
import { entryFor } from "../../app/src/words/known.ts";
import { newsSince } from "../../app/src/words/news.ts";
import { isInDoubt, nameOf } from "../../app/src/words/standing.ts";
import { oneLine } from "../../app/src/words/text.ts";
import { thisWindow } from "./folders.ts";
import { labelOf } from "./looks.ts";
import { type Buttons, notify } from "./messages.ts";
import type { Panel } from "./panel.ts";
import { offersOf } from "./settle.ts";

const MOST_SHOWN = 300;

export function announce(daemon: Daemon, panel: Panel): Disposable {
  const tell = (view: SessionView, old?: SessionView): void => {
    const news = newsSince(view, old);
    if (!news || !thisWindow()(view) || (panel.isAt(view.id) && panel.isVisible)) return;
    // Whoever chats in a terminal sees each answer there.
    if (view.kind === "chat" && !view.request && !panel.isAt(view.id)) return;
    const command = (name: string) => () => commands.executeCommand(`reasonixd.${name}`, { id: view.id });
    if (view.request) {
      void ask(daemon, view, view.request, { Open: command("open") });
    } else {
      const buttons = { Review: offersOf(view).includes("review") && command("review"), Open: command("open") };
      void notify(
        isInDoubt(view) ? "Warning" : "Information",
        [`${news.title}: ${labelOf(view, 60)}`, oneLine(news.detail ?? "")].filter(Boolean).join(". "),
        buttons,
      );
    }
  };
  // What was asked before the window opened still waits. What has finished is no longer news.
  const stopLoading = daemon.known.subscribe(({ isLoaded, sessions }, before) => {
    if (isLoaded && !before.isLoaded) for (const view of sessions.values()) if (view.request) tell(view);
  });
  return Disposable.from(new Disposable(stopLoading), new Disposable(onChange(daemon, tell)));
}

function ask({ link }: Daemon, view: SessionView, request: Request, others: Buttons): Promise<void> {
  const [shown, isApproval] = [oneLine(request.detail, MOST_SHOWN), request.kind === "approval"];
  // A notification joins lines and cuts them short, and nobody should approve what they have not seen.
  const isWhole = shown === request.detail && !request.diff;
  const asks = entryFor(
    { approval: "asks to be allowed", plan: "has a plan", question: "asks" },
    request.kind,
    "has a request of an unknown kind",
  );
  return notify("Warning", `${nameOf(view)} (${labelOf(view, 40)}) ${asks}: ${shown}`, {
    Approve: isApproval && isWhole && (() => link.call("inbox.approve", { request: request.id })),
    ...others,
    Deny: isApproval && (() => link.call("inbox.deny", { request: request.id })),
  });
}

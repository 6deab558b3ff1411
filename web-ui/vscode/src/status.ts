// The status bar's count of what is at work and what needs a person, in every workspace.

import { Disposable, StatusBarAlignment, ThemeColor, window } from "vscode";
import type { Daemon, Known } from "../../app/src/daemon/mirror.ts";
import { isAtWork, needsYou } from "../../app/src/words/standing.ts";
import { sentenceOf } from "../../app/src/words/text.ts";
import { inert } from "./messages.ts";

export function showCount({ known }: Daemon): Disposable {
  const item = window.createStatusBarItem("reasonixd.count", StatusBarAlignment.Left);
  item.name = "reasonixd";
  const draw = ({ link, sessions }: Known): void => {
    const views = link.is === "up" ? [...sessions.values()].filter((view) => !view.parent) : [];
    const [working, waiting] = [
      views.filter((view) => isAtWork(view) && !view.request).length,
      views.filter(needsYou).length,
    ];
    const counts = [
      working > 0 && `${working} at work`,
      waiting > 0 && `${waiting} need${waiting === 1 ? "s" : ""} you`,
    ];
    const states = { up: counts.filter(Boolean).join(", ") || "idle", connecting: "connecting", down: "not connected" };
    item.text = `$(${link.is === "up" ? "target" : "debug-disconnect"}) rx: ${states[link.is]}`;
    item.tooltip =
      link.is === "down" ? `${inert(sentenceOf(link.problem))}\nClick to start it.` : "Open a goal or chat";
    item.command = link.is === "down" ? "reasonixd.start" : views.length > 0 ? "reasonixd.open" : "reasonixd.newChat";
    item.backgroundColor = waiting > 0 ? new ThemeColor("statusBarItem.warningBackground") : undefined;
  };
  draw(known.getState());
  item.show();
  return Disposable.from(item, new Disposable(known.subscribe(draw)));
}

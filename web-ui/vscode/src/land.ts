// Puts goals in the landing queue, once a person has confirmed it, and tells what came of each.

import { type LandingReport, Problem } from "@reasonix/client";
import { env, ProgressLocation, Uri, window } from "vscode";
import type { Daemon } from "../../app/src/daemon/mirror.ts";
import { branchesOf, isWebAddress, resultInWords, resultLabel, whatLandDoes } from "../../app/src/words/landing.ts";
import { doubtAbout } from "../../app/src/words/settling.ts";
import { allows, nameOfGoals } from "../../app/src/words/standing.ts";
import { capital, count, oneLine } from "../../app/src/words/text.ts";
import { unsavedAmong } from "./folders.ts";
import { inert, notify } from "./messages.ts";
import { unsavedNote } from "./settle.ts";

const [LAND, ELSEWHERE, PROPOSE] = ["Land", "Another Branch…", "Pull Request"];

/** Of the selected rows, it takes the goals that can land. */
export async function land(daemon: Daemon, selected: string[]): Promise<void> {
  const { link, known } = daemon;
  const ids = selected.filter((id) => allows(known.getState().sessions.get(id) ?? { actions: [] }, "land"));
  if (ids.length === 0) throw new Problem("wrong_state", "no selected goal can land", "It needs a worktree's changes.");
  const way = await askHow(daemon, ids, selected.length - ids.length);
  if (!way) return;
  const progress = { location: ProgressLocation.Window, title: `Landing ${nameOfGoals(ids)}` };
  const reports = await window.withProgress(progress, async () => {
    const first = await link.call("goal.land", { ids, ...way });
    return way.pr ? first : link.call("goal.wait_for_landing", { ids: first.map(({ id }) => id) });
  });
  tell(reports);
}

async function askHow(
  daemon: Daemon,
  ids: string[],
  leftOut: number,
): Promise<{ into?: string; pr?: true } | undefined> {
  const forecasts = await daemon.link.call("goal.land", { ids, dry_run: true });
  const branches = branchesOf(forecasts);
  const notes = [
    whatLandDoes(branches),
    ...forecasts.map((forecast) => describe(daemon, forecast, ids.includes(forecast.id))),
    leftOut > 0 && `This leaves out ${count(leftOut, "selected goal")} that cannot land.`,
  ];
  const options = { modal: true, detail: inert(notes.filter(Boolean).join("\n\n")) };
  const answer = await window.showWarningMessage(`Land ${nameOfGoals(ids)}?`, options, LAND, ELSEWHERE, PROPOSE);
  if (answer === LAND) return {};
  if (answer === PROPOSE) return { pr: true };
  if (answer !== ELSEWHERE) return undefined;
  const typed = await window.showInputBox({
    prompt: "Land on which branch? It is made if need be.",
    value: branches[0],
  });
  return typed?.trim() ? { into: typed.trim() } : undefined;
}

function describe({ known }: Daemon, forecast: LandingReport, isNamed: boolean): string {
  const view = known.getState().sessions.get(forecast.id);
  const lines = [
    `Goal ${forecast.id}: ${oneLine(forecast.subject, 100)}`,
    !isNamed && "It lands too, because another builds on it.",
    forecast.detail && capital(oneLine(forecast.detail, 400)),
    view?.kind === "goal" && doubtAbout(view),
    view && unsavedNote(unsavedAmong(view.workspace, view.changed_files)),
  ];
  return lines.filter(Boolean).join("\n");
}

/** The editor shows only a few notifications at once, so the goals with nothing more to say share one. */
function tell(reports: LandingReport[]): void {
  const troubled = reports.filter((report) => resultLabel(report).tone === "warn");
  const plain = reports.filter((report) => !troubled.includes(report) && !report.url);
  if (plain.length > 0) void notify("Information", plain.map(resultInWords).join(" "));
  for (const report of reports) {
    const { url } = report;
    if (url)
      void notify("Information", resultInWords(report), {
        Open: isWebAddress(url) && (() => env.openExternal(Uri.parse(url))),
      });
  }
  if (troubled.length > 0) void notify("Warning", troubled.map(resultInWords).join(" "));
}

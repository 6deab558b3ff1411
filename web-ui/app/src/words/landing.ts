// A goal's way to a branch, and what has become of its changes, in the terminal's words.

import type { Goal, LandingReport, LandingStage } from "@reasonix/client";
import { entryFor } from "./known.ts";
import { hasEnded } from "./standing.ts";
import { oneLine } from "./text.ts";

export interface Label {
  text: string;
  tone?: "good" | "warn";
}

const STAGES: Record<LandingStage, Label> = {
  wanted: { text: "lands when verified" },
  queued: { text: "landing" },
  returned: { text: "handed back", tone: "warn" },
  stopped: { text: "not landed", tone: "warn" },
};

function shortCommit(commit: string | null | undefined): string {
  return oneLine((commit ?? "").slice(0, 8));
}

export function stageLabel(stage: LandingStage): Label {
  return entryFor(STAGES, stage, STAGES.stopped);
}

/** A goal that works in place has none, since its changes are in the user's files from the start. */
export function outcomeLabel(goal: Goal): Label | undefined {
  switch (goal.outcome) {
    case "pending":
      return hasEnded(goal) && goal.landing?.stage !== "queued" ? { text: "to review" } : undefined;
    case "applied":
      return goal.checkout ? { text: "applied", tone: "good" } : undefined;
    case "landed":
      return { text: `landed ${shortCommit(goal.landed_commit)}`.trim(), tone: "good" };
    case "discarded":
      return { text: "discarded" };
    default:
      return undefined;
  }
}

/** What has become of a goal's changes, and where they are on their way to. */
export function changesLabels(goal: Goal): Label[] {
  const isProposed = !!goal.pull_request && goal.outcome !== "landed";
  const labels = [
    outcomeLabel(goal),
    goal.landing && stageLabel(goal.landing.stage),
    isProposed && { text: "proposed" },
  ];
  return labels.filter((label) => !!label);
}

/** Where a goal stands on its way to a branch, in a line. */
export function landingProgress({ landing, checkout, outcome }: Goal): string | undefined {
  if (!landing) {
    const landed = outcome === "landed" && checkout?.landed;
    return landed ? `it has landed on ${oneLine(landed.branch)} as ${shortCommit(landed.commit)}` : undefined;
  }
  const [branch, why] = [oneLine(landing.branch), oneLine(landing.detail ?? "", 1000)];
  const stopped = `it has not landed on ${branch}${why && `: ${why}`}`;
  const lines: Record<LandingStage, string> = {
    wanted: `it lands on ${branch} once it is verified`,
    queued: `it is in the queue for ${branch}`,
    returned: `it was handed back${why && `, because ${why}`}`,
    stopped,
  };
  return entryFor(lines, landing.stage, stopped);
}

export function resultLabel(report: LandingReport): Label {
  const branch = oneLine(report.branch ?? "its branch");
  const left: Label = { text: "not landed", tone: "warn" };
  const labels: Record<LandingReport["result"], Label> = {
    landed: { text: `landed on ${branch} as ${shortCommit(report.commit)}`, tone: "good" },
    proposed: { text: "proposed in a pull request", tone: "good" },
    would_land: { text: `would land on ${branch}` },
    empty: { text: "has no changes" },
    queued: { text: `queued for ${branch}` },
    returned: { text: "handed back, and lands once it is verified again", tone: "warn" },
    left,
  };
  return entryFor(labels, report.result, left);
}

export function resultInWords(report: LandingReport): string {
  const more = oneLine(report.detail ?? report.url ?? "", 400);
  return `Goal ${report.id}: ${resultLabel(report).text}${more && ` (${more})`}.`;
}

/** The branches that the reports name, each once. */
export function branchesOf(reports: LandingReport[]): string[] {
  return [...new Set(reports.flatMap(({ branch }) => branch ?? []))];
}

export function whatLandDoes(branches: string[]): string {
  const names = branches.map((branch) => oneLine(branch)).join(" or ") || "the branch";
  return `Each goal becomes one commit on ${names}, if it merges and the checks pass there. One that does not is handed back to its model.`;
}

export function isWebAddress(address: string): boolean {
  return /^https?:\/\//i.test(address);
}

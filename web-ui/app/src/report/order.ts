// The order of a report's goals.

import type { Report, ReportedGoal } from "@reasonix/client";

export function failedGoals(report: Report): ReportedGoal[] {
  return report.failed.flatMap(({ goals }) => goals);
}

/** The ids of the goals that wait for a person, in the order in which they are reviewed. */
export function reviewOrder(report: Report): string[] {
  return [...report.needs_answer, ...report.needs_look, ...report.ready, ...failedGoals(report)].map(({ id }) => id);
}

export function allGoalIds(report: Report): string[] {
  const others = [...report.landed, ...report.unfinished, ...report.closed];
  return [...reviewOrder(report), ...others.map(({ id }) => id)];
}

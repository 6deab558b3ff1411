// A goal's verdict, and the evidence for it, in the terminal's words.

import type { CheckRun, Goal, Purpose, Verdict } from "@reasonix/client";
import { entryFor } from "./known.ts";

const VERDICTS: Record<Verdict, string> = {
  verified: "verified",
  tests_changed: "tests changed",
  review_failed: "review failed",
  failed: "check failed",
  stale: "stale",
  unchecked: "not verified",
};
const SUBJECTS: Record<Purpose, string> = {
  verify: "the result",
  baseline: "the start",
  held_tests: "the result with the old tests",
  new_tests: "the start with the new tests",
  merged: "the merge",
  setup: "other files",
  typed: "other files",
};

/** An earlier version's goals have only `verified`. */
function verdictOf({ verdict, verified }: Goal): Verdict {
  return verdict ?? (verified ? "verified" : "unchecked");
}

export function isVerified(goal: Goal): boolean {
  return verdictOf(goal) === "verified";
}

export function verdictInWords(goal: Goal): string {
  return goal.rechecking ? "being checked" : entryFor(VERDICTS, verdictOf(goal), VERDICTS.unchecked);
}

/** Whether the verdict is one that a person should look into. */
export function needsLook(goal: Goal): boolean {
  return !goal.rechecking && !["verified", "unchecked"].includes(verdictOf(goal));
}

/** Why the goal stands as it does. A verdict can change after the goal has completed, and `detail` does not. */
export function explanationOf(goal: Goal): string | undefined {
  return (goal.state === "completed" ? goal.evidence?.reason : goal.detail) ?? undefined;
}

/** The files that a run was made on. */
export function subjectOf({ purpose }: CheckRun): string {
  return entryFor(SUBJECTS, purpose, "other files");
}

export function isMeantToFail({ purpose }: CheckRun): boolean {
  return purpose === "baseline" || purpose === "new_tests";
}

export interface Conclusion {
  text: string;
  isWarning: boolean;
}

/** What the runs show together. */
export function conclusionsOf(goal: Goal): Conclusion[] {
  const { tests_before: before, tests_after: after, changed_tests: changed = [], flaky } = goal.evidence ?? {};
  const conclusions: Conclusion[] = [];
  const note = (text: string): void => void conclusions.push({ text, isWarning: false });
  const warn = (text: string): void => void conclusions.push({ text, isWarning: true });
  if (after != null) note(before == null ? `tests: ${after} ran` : `tests: ${before} ran before, ${after} after`);
  if (goal.fails_before === true) note("the check fails without the goal's work");
  if (goal.fails_before === false) warn("the check passes without the goal's work too");
  for (const path of changed) {
    if (isVerified(goal)) note(`it changed ${path}; the old version passes too`);
    else warn(`it changed ${path}`);
  }
  if (flaky) warn("flaky: the check failed beside others, and passed alone");
  return conclusions;
}

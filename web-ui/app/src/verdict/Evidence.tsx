// What the host saw of a goal's check: the verdict, each run, and what the runs show together.

import type { CheckRun, Goal } from "@reasonix/client";
import type { ReactNode } from "react";
import { endingOf } from "../chat/CallView.tsx";
import { Fact } from "../ui/Fact.tsx";
import { Hint } from "../ui/Notes.tsx";
import { oneLine, plainOutput } from "../words/text.ts";
import { conclusionsOf, isMeantToFail, subjectOf } from "../words/verdict.ts";
import { VerdictBadge } from "./VerdictBadge.tsx";
import "./verdict.css";

/** How many lines of a failed run's output are shown, from its end. Any other run shows its last. */
const SHOWN_LINES = 6;

export function Evidence({ goal }: { goal: Goal }): ReactNode {
  const { runs = [], reason } = goal.evidence ?? {};
  const conclusions = conclusionsOf(goal);
  return (
    <div className="evidence">
      <dl className="facts">
        <Fact label="Verdict">
          <VerdictBadge goal={goal} />
          {reason && (
            <p className="verbatim">
              <Hint text={reason} />
            </p>
          )}
        </Fact>
        <Fact label="Check">
          {goal.verify && runs.length === 0 && "not run yet: "}
          {goal.verify ? <code>{oneLine(goal.verify, 400)}</code> : "none was given"}
        </Fact>
      </dl>
      {runs.length > 0 && (
        <ol aria-label="Runs of the check">
          {runs.map((run, nth) => (
            <Run key={nth} run={run} check={goal.verify} />
          ))}
        </ol>
      )}
      {conclusions.length > 0 && (
        <dl className="facts">
          <Fact label="Tests">
            {conclusions.map(({ text, isWarning }) => (
              <p key={text} className={isWarning ? "warn" : undefined}>
                {oneLine(text, 400)}
              </p>
            ))}
          </Fact>
        </dl>
      )}
    </div>
  );
}

function Run({ run, check }: { run: CheckRun; check?: string | null }): ReactNode {
  const hasFailed = run.outcome !== "ok";
  const lines = plainOutput(run.output)
    .split("\n")
    .filter((line) => line.trim() && line !== `[${endingOf(run)}]`);
  const shown = hasFailed && !isMeantToFail(run) ? SHOWN_LINES : 1;
  return (
    <li>
      <p>
        <span className={isMeantToFail(run) ? undefined : hasFailed ? "bad" : "good"}>{endingOf(run)}</span> on{" "}
        {subjectOf(run)}
        {run.commit && (
          <>
            , at <code>{oneLine(run.commit.slice(0, 8))}</code>
          </>
        )}
        {hasFailed && run.beside_others && ", beside other checks"}
        {run.command !== check && (
          <>
            , with <code>{oneLine(run.command, 120)}</code>
          </>
        )}
      </p>
      {lines.length > shown && (
        <details>
          <summary>Earlier output</summary>
          <pre>{lines.slice(0, -shown).join("\n")}</pre>
        </details>
      )}
      {lines.length > 0 && <pre>{lines.slice(-shown).join("\n")}</pre>}
    </li>
  );
}

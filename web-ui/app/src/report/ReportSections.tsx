// The lists of a report, with like failures together.

import type { FailureCause, Report, ReportedGoal } from "@reasonix/client";
import type { ReactNode } from "react";
import { Rows } from "../board/Group.tsx";
import type { Selection } from "../board/selection.ts";
import { useKnown } from "../daemon/daemon.ts";
import { Hint } from "../ui/Notes.tsx";
import { withoutCommandsFor } from "../words/hints.ts";
import { capital, count, oneLine } from "../words/text.ts";
import { failedGoals, reviewOrder } from "./order.ts";
import { reportAddress, type ReportScope } from "./scope.ts";

interface Props {
  report: Report;
  scope: ReportScope;
  selection: Selection;
}

export function ReportSections({ report, scope, selection }: Props): ReactNode {
  const sessions = useKnown((known) => known.sessions);
  const toReview = new Set(reviewOrder(report));
  const rows = (goals: ReportedGoal[], cause?: string): ReactNode => {
    // A goal's own words add something only if they are not the cause once more.
    const reasons = new Map(goals.map(({ id, why }) => [id, why === cause ? "" : why]));
    return (
      <Rows
        views={goals.flatMap(({ id }) => sessions.get(id) ?? [])}
        selection={selection}
        noteOf={(id) => reasons.get(id) ?? ""}
        addressOf={(id) => (toReview.has(id) ? reportAddress(scope, id) : undefined)}
      />
    );
  };
  const section = (title: string, goals: ReportedGoal[], contents = rows(goals)): ReactNode =>
    goals.length > 0 && (
      <section className="group" aria-label={title}>
        <h2>
          {title} <span className="count">{goals.length}</span>
        </h2>
        {contents}
      </section>
    );
  const failures = report.failed.map((failure) => (
    <div key={failure.cause} className="failure" role="group" aria-label={oneLine(failure.cause)}>
      <Cause failure={failure} />
      {rows(failure.goals, failure.cause)}
    </div>
  ));
  return (
    <>
      {section("Needs an answer", report.needs_answer)}
      {section("Needs a close look", report.needs_look)}
      {section("Ready to land", report.ready)}
      {section("Landed", report.landed)}
      {section("Failed", failedGoals(report), failures)}
      {section("Not finished", report.unfinished)}
      {section("Nothing to do", report.closed)}
    </>
  );
}

function Cause({ failure }: { failure: FailureCause }): ReactNode {
  const hint = withoutCommandsFor(["resume", "retry"], failure.hint);
  return (
    <header>
      <h3>
        {count(failure.goals.length, "goal")}: {oneLine(capital(failure.cause), 300)}
      </h3>
      {hint && (
        <small>
          <Hint text={hint} />
        </small>
      )}
    </header>
  );
}

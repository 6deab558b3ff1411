// A session's report, which keeps what the model says apart from what the host saw.

import type { CommandRun, FileStat, SessionView } from "@reasonix/client";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { endingOf } from "../chat/CallView.tsx";
import { Todos } from "../chat/Todos.tsx";
import { PullRequestLink } from "../landing/PullRequestLink.tsx";
import { Fact } from "../ui/Fact.tsx";
import { Markdown } from "../ui/Markdown.tsx";
import { CheckAgain } from "../verdict/CheckAgain.tsx";
import { Evidence } from "../verdict/Evidence.tsx";
import { Findings } from "../verdict/Findings.tsx";
import { landingProgress } from "../words/landing.ts";
import { cost, money, traffic } from "../words/money.ts";
import { count, duration, oneLine } from "../words/text.ts";

export function Report({ view, files }: { view: SessionView; files?: FileStat[] }): ReactNode {
  const goal = view.kind === "goal" ? view : undefined;
  const doubts = (calls: string[]): ReactNode[] =>
    calls.map((call, nth) => (
      <p key={nth} className="warn">
        {oneLine(call, 400)}
      </p>
    ));
  const budget = goal?.budget != null && view.cost && ` of ${money({ ...view.cost, amount: goal.budget })}`;
  const changed = files?.length ?? view.changed_files.length;
  const ignored = [...new Set([...(view.ignored_files ?? []), ...(goal?.checkout?.ignored ?? [])])];
  // Once the check has run, the evidence says what the goal did to its tests.
  const hasRuns = !!goal?.evidence?.runs.length;
  const none = ignored.length > 0 ? "only files that git ignores" : "no files";
  return (
    <>
      {(goal ?? view.todos.length > 0) && (
        <section className="panel" aria-label="The model says">
          <h2>The model says</h2>
          {goal?.summary ? <Markdown text={goal.summary} /> : goal && <p className="dim">No claim yet.</p>}
          {view.todos.length > 0 && <Todos todos={view.todos} />}
        </section>
      )}
      <Findings findings={goal?.findings ?? []} />
      <section className="panel" aria-label="The host saw">
        <h2>The host saw</h2>
        {goal && <Evidence goal={goal} />}
        {goal && <CheckAgain goal={goal} />}
        <dl className="facts">
          <Fact label="Earlier">
            {goal?.first_attempt && (
              <>
                <p>{oneLine(`an attempt with ${goal.first_attempt.model} ended: ${goal.first_attempt.why}`, 400)}</p>
                <Link href={`/sessions/${goal.id}/first-attempt`}>See its changes</Link>
              </>
            )}
          </Fact>
          <Fact label="Changed">{changed > 0 ? count(changed, "file") : none}</Fact>
          <Fact label="Landing">{goal && landingProgress(goal)}</Fact>
          <Fact label="Pull request">{goal?.pull_request && <PullRequestLink url={goal.pull_request.url} />}</Fact>
          <Fact label="Ignored by git">{ignored.length > 0 && oneLine(ignored.join(", "), 400)}</Fact>
          <Fact label="Tests">{!hasRuns && doubts(tampered(files ?? [], goal?.verify ?? ""))}</Fact>
          <Fact label="Commands">
            {view.commands_run > 0 && `${view.commands_run} run, ${view.commands_failed} failed`}
            {view.commands.slice(-3).map((run, nth) => (
              <Command key={nth} run={run} />
            ))}
          </Fact>
          <Fact label="Refused">{doubts(view.refused)}</Fact>
          <Fact label="Unknown">{doubts(view.unknown)}</Fact>
          <Fact label="Withheld">{view.withheld && oneLine(view.withheld.join(", "), 400)}</Fact>
          <Fact label="Work">
            {goal ? `${view.steps} of ${goal.max_steps ?? "?"} steps` : count(view.steps, "step")}
            {goal && `, active for ${duration(goal.active_seconds)}`}
            {goal?.max_seconds && ` of ${duration(goal.max_seconds)}`}
          </Fact>
          <Fact label="Cost">
            {view.requests ? cost(view) : "nothing yet"}
            {budget}
            {view.usage && <p className="dim">{traffic(view.usage)}</p>}
          </Fact>
          <Fact label="Warning">{doubts(view.warnings)}</Fact>
        </dl>
      </section>
    </>
  );
}

function Command({ run }: { run: CommandRun }): ReactNode {
  const ending = run.outcome === "ok" && run.exit_code == null ? "background" : endingOf(run);
  return (
    <p>
      <span className={run.outcome === "ok" ? "good" : "bad"}>{ending}</span> <code>{oneLine(run.command, 120)}</code>
    </p>
  );
}

/** A check that passes says less if the goal changed what it runs. */
function tampered(files: FileStat[], check: string): string[] {
  const named = check.split(/[\s"';&|()]+/).map((word) => word.replace(/^\.\//, ""));
  return files
    .filter(({ test, path, status }) => status !== "added" && (test || named.includes(path)))
    .map(({ status, path }) => `it ${status} ${path}`);
}

// Beside a conversation: its report, its subagents, and where and how it works.

import type { Goal, SessionView } from "@reasonix/client";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { useKnown } from "../daemon/daemon.ts";
import { Fact } from "../ui/Fact.tsx";
import { PhaseIcon } from "../ui/PhaseIcon.tsx";
import { outcomeLabel } from "../words/landing.ts";
import { phaseOf, stateOf } from "../words/standing.ts";
import { count, moment, oneLine, safe } from "../words/text.ts";
import { Report } from "./Report.tsx";

export function Details({ view }: { view: SessionView }): ReactNode {
  const goal = view.kind === "goal" ? view : undefined;
  const link = (id?: string | null): ReactNode => id && <Link href={`/sessions/${id}`}>goal {id}</Link>;
  const predecessors = goal?.after ? [goal.after, ...(goal.also_after ?? [])] : [];
  return (
    <>
      <Report view={view} />
      {view.children.length > 0 && (
        <section className="panel" aria-label="Subagents">
          <h2>Subagents</h2>
          <Subagents of={view} />
        </section>
      )}
      <section className="panel" aria-label="Where">
        <h2>Where</h2>
        <dl className="facts">
          <Fact label="Workspace">{safe(view.workspace)}</Fact>
          <Fact label="Branch">{goal && branchOf(goal)}</Fact>
          <Fact label="Outcome">{goal && outcomeLabel(goal)?.text}</Fact>
          <Fact label="Group">{goal?.group && oneLine(goal.group)}</Fact>
          <Fact label="Model">{oneLine(view.model)}</Fact>
          <Fact label="Added">{moment(view.created)}</Fact>
          <Fact label="Starts">{goal?.at && moment(goal.at)}</Fact>
          <Fact label="After">
            {predecessors.map((id) => (
              <p key={id}>{link(id)}</p>
            ))}
          </Fact>
          <Fact label="Repeats">{goal?.every && `every ${goal.every}`}</Fact>
          <Fact label="Retried as">{link(goal?.retried_as)}</Fact>
          <Fact label="Next run">{link(goal?.next_run)}</Fact>
        </dl>
      </section>
    </>
  );
}

/** A goal that has landed or was discarded no longer has its branch. */
function branchOf({ checkout, outcome }: Goal): string | undefined {
  return outcome === "landed" || checkout?.state === "discarded" ? undefined : checkout?.branch;
}

function Subagents({ of }: { of: SessionView }): ReactNode {
  const sessions = useKnown((known) => known.sessions);
  return (
    <ul className="subagents">
      {of.children.map(({ id, profile, task, steps }) => {
        const view = sessions.get(id);
        return (
          <li key={id}>
            <Link href={`/sessions/${id}`}>
              <PhaseIcon phase={view ? phaseOf(view) : "abandoned"} />
              <span className="clip">{oneLine(task)}</span>
              <small>
                {oneLine(profile ?? "subagent")} · {count(view?.steps ?? steps, "step")} ·{" "}
                {view ? stateOf(view) : "removed"}
              </small>
            </Link>
            {view && view.children.length > 0 && <Subagents of={view} />}
          </li>
        );
      })}
    </ul>
  );
}

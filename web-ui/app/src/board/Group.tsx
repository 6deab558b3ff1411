// A titled list of sessions, a row each.

import type { SessionView } from "@reasonix/client";
import { memo, type ReactNode, useState } from "react";
import { Link } from "wouter";
import { useKnown } from "../daemon/daemon.ts";
import { ChangesBadges } from "../landing/ChangesBadges.tsx";
import { ResumeButton } from "../session/Resume.tsx";
import { offersRetry, RetryButton } from "../session/Retry.tsx";
import { StopButtons } from "../session/Stop.tsx";
import { Ago } from "../ui/Ago.tsx";
import { SessionIcon } from "../ui/PhaseIcon.tsx";
import { VerdictBadge } from "../verdict/VerdictBadge.tsx";
import { withoutMarkdown } from "../words/markdown.ts";
import { cost } from "../words/money.ts";
import { allows, isAtWork, pageOf, phaseOf, stateOf, titleOf } from "../words/standing.ts";
import { count, oneLine } from "../words/text.ts";
import { explanationOf, needsLook } from "../words/verdict.ts";
import { workspaceNamer } from "../words/workspaces.ts";
import type { Selection } from "./selection.ts";
import "./board.css";

const PAGE = 25;

interface RowsProps {
  views: SessionView[];
  /** With one, each row has a checkbox. */
  selection?: Selection;
  /** What a row says in place of its session's latest news. */
  noteOf?: (id: string) => string;
  /** Where a row leads, if not to its session's own page. */
  addressOf?: (id: string) => string | undefined;
}

export function Group({ title, ...rows }: RowsProps & { title: string }): ReactNode {
  return (
    <section className="group" aria-label={title}>
      <h2>
        {title} <span className="count">{rows.views.length}</span>
      </h2>
      <Rows {...rows} />
    </section>
  );
}

export function Rows({ views, selection, noteOf, addressOf }: RowsProps): ReactNode {
  const [most, setMost] = useState(PAGE);
  const nameWorkspace = workspaceNamer(useKnown((known) => known.sessions).values());
  return (
    <>
      <ul>
        {views.slice(0, most).map((view) => (
          <Row
            key={view.id}
            view={view}
            place={nameWorkspace(view.workspace)}
            note={noteOf?.(view.id)}
            address={addressOf?.(view.id)}
            isSelected={selection?.has(view.id)}
            onToggle={selection?.toggle}
          />
        ))}
      </ul>
      {views.length > most && (
        <button type="button" className="more" data-row onClick={() => setMost(most + 4 * PAGE)}>
          Show more ({views.length - most})
        </button>
      )}
    </>
  );
}

interface RowProps {
  view: SessionView;
  place: string;
  note?: string;
  address?: string;
  isSelected?: boolean;
  onToggle?: (id: string) => void;
}

const Row = memo(function Row({ view, place, note, address, isSelected, onToggle }: RowProps): ReactNode {
  const goal = view.kind === "goal" ? view : undefined;
  const claim = goal?.summary && `The model says: ${withoutMarkdown(goal.summary)}`;
  const news = (isAtWork(view) ? view.last_action : ((goal && explanationOf(goal)) ?? claim)) ?? "";
  const label = phaseOf(view) === "unknown" ? stateOf(view) : goal?.reason;
  return (
    <li className="row">
      {onToggle && (
        <label className="checkbox row-selector">
          <input
            type="checkbox"
            aria-label={`Select goal ${view.id}`}
            checked={isSelected}
            onChange={() => onToggle(view.id)}
          />
        </label>
      )}
      <Link href={address ?? pageOf(view)} data-row>
        <SessionIcon view={view} />
        <span className="id">{view.id}</span>
        <span className="what">
          <span className="clip title">{titleOf(view)}</span>
          <span className="clip dim">{oneLine(note ?? news)}</span>
        </span>
      </Link>
      <div className="meta">
        {goal && allows(goal, "resume") && <ResumeButton goal={goal} />}
        {goal && offersRetry(goal) && <RetryButton goal={goal} />}
        {goal && <StopButtons goal={goal} />}
        {label && <span className={`badge ${goal?.state === "waiting" ? "warn" : ""}`}>{label}</span>}
        {goal && (goal.state === "completed" || needsLook(goal)) && <VerdictBadge goal={goal} />}
        {goal && <ChangesBadges goal={goal} />}
        {goal?.group && (
          <span className="badge clip" title="Its group">
            {oneLine(goal.group)}
          </span>
        )}
        <span className="badge clip" title={view.workspace}>
          {place}
        </span>
        <span className="figure">{view.changed_files.length > 0 && count(view.changed_files.length, "file")}</span>
        <span className="figure wide-only">{view.steps > 0 && count(view.steps, "step")}</span>
        <span className="figure">{!!view.requests && cost(view)}</span>
        <span className="figure">
          <Ago time={view.updated} />
        </span>
      </div>
    </li>
  );
});

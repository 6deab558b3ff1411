// The line above the composer: what the session is doing, or why it has stopped and what to do about it.

import type { SessionView } from "@reasonix/client";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { LandButton } from "../landing/LandButton.tsx";
import { Hint } from "../ui/Notes.tsx";
import { PhaseIcon, SessionIcon } from "../ui/PhaseIcon.tsx";
import { withoutCommandsFor } from "../words/hints.ts";
import { landingProgress, outcomeLabel } from "../words/landing.ts";
import { allows, isAtWork, isInDoubt, nameOf, phaseOf, stateOf } from "../words/standing.ts";
import { capital, moment, oneLine, safe } from "../words/text.ts";
import { explanationOf } from "../words/verdict.ts";
import { ResumeButton } from "./Resume.tsx";
import { offersRetry, RetryButton } from "./Retry.tsx";

export function Standing({ view }: { view: SessionView }): ReactNode {
  const phase = phaseOf(view);
  if (isAtWork(view)) {
    const lock = view.blocked_by && `waiting for the write lock, which session ${view.blocked_by} holds`;
    return (
      <p className="activity">
        <PhaseIcon phase="active" />
        <span>{view.context.compacting ? "Summarising" : "Working"}</span>
        <span className="clip dim">{oneLine(lock ?? view.last_action ?? "")}</span>
      </p>
    );
  }
  const stop = view.kind === "goal" ? view : view.ended;
  if (!stop || (view.kind === "chat" && !stop.detail)) return null;
  const detail = view.kind === "goal" ? explanationOf(view) : stop.detail;
  const outcome = view.kind === "goal" && view.outcome !== "pending" && outcomeLabel(view);
  const changes = (view.kind === "goal" && landingProgress(view)) || (outcome && `its changes were ${outcome.text}`);
  const canLand = view.kind === "goal" && allows(view, "land");
  const canRetry = view.kind === "goal" && offersRetry(view);
  const buttons = view.actions?.filter(
    (action) => action === "land" || action === "resume" || (action === "retry" && canRetry),
  );
  const hint = withoutCommandsFor(buttons ?? [], stop.hint);
  return (
    <div className={`note standing ${phase === "waiting" || isInDoubt(view) || view.kind === "chat" ? "warn" : ""}`}>
      {view.kind === "chat" ? <PhaseIcon phase="waiting" /> : <SessionIcon view={view} />}
      <p>
        <strong>{view.kind === "goal" ? `${nameOf(view)} is ${stateOf(view)}` : "The turn failed"}</strong>
        {detail && <span className="verbatim">{safe(capital(detail))}</span>}
        {changes && <span>{capital(changes)}</span>}
        {view.kind === "goal" && view.retried_as && (
          <span>
            It was retried as <Link href={`/sessions/${view.retried_as}`}>goal {view.retried_as}</Link>.
          </span>
        )}
        {stop.until && <span>It goes on at {moment(stop.until)}.</span>}
        {hint && (
          <small>
            <Hint text={hint} />
          </small>
        )}
      </p>
      {canLand && <LandButton goal={view} />}
      {view.kind === "goal" && allows(view, "resume") && <ResumeButton goal={view} />}
      {canRetry && <RetryButton goal={view} />}
      {phase === "review" && (
        <Link className={canLand ? "button" : "button primary"} href={`/sessions/${view.id}/review`}>
          Review
        </Link>
      )}
    </div>
  );
}

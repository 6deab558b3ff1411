// Steps through the reviews of a report's goals. Settling one leads to the next.

import { ChevronLeft, ChevronRight } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { Link, Redirect, useLocation } from "wouter";
import { RequestCard } from "../chat/RequestCard.tsx";
import { useKnown } from "../daemon/daemon.ts";
import { useAsk } from "../daemon/requests.ts";
import { askToLand } from "../landing/asking.ts";
import { Review } from "../review/Review.tsx";
import { ResumeButton } from "../session/Resume.tsx";
import { offersRetry, RetryButton } from "../session/Retry.tsx";
import { useActions } from "../ui/actions.ts";
import { Loading, ProblemNote } from "../ui/Notes.tsx";
import { Page } from "../ui/Page.tsx";
import { SessionIcon } from "../ui/PhaseIcon.tsx";
import { allows, type GoalView, nameOf, stateOf, titleOf } from "../words/standing.ts";
import { oneLine } from "../words/text.ts";
import { explanationOf } from "../words/verdict.ts";
import { reviewOrder } from "./order.ts";
import { reportAddress, type ReportScope, useReportScope } from "./scope.ts";
import "./report.css";

export function ReviewSteps({ id }: { id: string }): ReactNode {
  const scope = useReportScope();
  const sessions = useKnown((known) => known.sessions);
  // The order is taken once, since a goal that is settled moves to another of the report's lists.
  const [order, setOrder] = useState<string[]>();
  const answer = useAsk("report.get", order ? undefined : scope);
  if (!order && answer.isSuccess && answer.isFetchedAfterMount) setOrder(reviewOrder(answer.data));

  const goal = sessions.get(id);
  if (goal?.kind !== "goal") return <Redirect to={reportAddress(scope)} replace />;
  if (!order) return <Page title="Report">{answer.error ? <ProblemNote problem={answer.error} /> : <Loading />}</Page>;
  const remaining = order.filter((other) => sessions.has(other));
  return <Step key={id} goal={goal} scope={scope} order={remaining.includes(id) ? remaining : [id, ...remaining]} />;
}

function Step({ goal, scope, order }: { goal: GoalView; scope: ReportScope; order: string[] }): ReactNode {
  const [, navigate] = useLocation();
  const at = order.indexOf(goal.id);
  const [previous, next] = [order[at - 1], order[at + 1]];
  const show = (id: string | undefined): void => navigate(reportAddress(scope, id));
  // An answer that comes after the person has gone elsewhere must not take them away from there.
  const isShown = useRef(false);
  useEffect(() => {
    isShown.current = true;
    return () => void (isShown.current = false);
  }, []);
  const moveOn = (): void => {
    if (isShown.current) show(next);
  };
  const conversation = `/sessions/${goal.id}`;
  useActions([
    !!next && { name: "Next goal", keys: "J", run: () => show(next) },
    !!previous && { name: "Previous goal", keys: "K", run: () => show(previous) },
    allows(goal, "land") && { name: "Land…", keys: "L", run: () => askToLand({ ids: [goal.id], moveOn }) },
    { name: "Show the conversation", keys: "g t", run: () => navigate(conversation) },
  ]);
  const arrow = (label: string, id: string | undefined, icon: ReactNode): ReactNode => (
    <button type="button" className="icon" data-repeats title={label} disabled={!id} onClick={() => show(id)}>
      {icon}
    </button>
  );
  return (
    <Page
      title={titleOf(goal)}
      windowTitle={`${nameOf(goal)}, ${stateOf(goal)}: ${oneLine(titleOf(goal), 60)}`}
      before={
        <Link className="crumb" href={reportAddress(scope)}>
          Report
        </Link>
      }
      tools={
        <>
          <span className="step-position" role="status">
            {at + 1} of {order.length}
          </span>
          {arrow("Previous goal", previous, <ChevronLeft />)}
          {arrow("Next goal", next, <ChevronRight />)}
        </>
      }
    >
      <section className="step-standing" aria-label="Standing">
        <SessionIcon view={goal} />
        <p>
          <Link href={conversation}>{nameOf(goal)}</Link> is {stateOf(goal)}{" "}
          <span className="dim">{!goal.request && oneLine(explanationOf(goal) ?? "", 300)}</span>
        </p>
        {allows(goal, "resume") && <ResumeButton goal={goal} />}
        {offersRetry(goal) && <RetryButton goal={goal} onRetried={moveOn} />}
      </section>
      {goal.request && (
        <div className="step-request">
          <RequestCard key={goal.request.id} request={goal.request} />
        </div>
      )}
      <Review view={goal} moveOn={moveOn} />
    </Page>
  );
}

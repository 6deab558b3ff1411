// What has come of each goal that was asked to land. It follows them for as long as it is open.

import type { LandingReport } from "@reasonix/client";
import type { ReactNode } from "react";
import { useKnown } from "../daemon/daemon.ts";
import { useAsk } from "../daemon/requests.ts";
import { ReportDialog } from "../ui/Dialog.tsx";
import { GoalLine, GoalLines } from "../ui/GoalLines.tsx";
import { Hint, ProblemNote } from "../ui/Notes.tsx";
import { resultLabel } from "../words/landing.ts";
import { capital } from "../words/text.ts";
import { PullRequestLink } from "./PullRequestLink.tsx";

const isOnItsWay = ({ result }: LandingReport): boolean => result === "queued" || result === "returned";

export function LandingResults({ first, onClose }: { first: LandingReport[]; onClose: () => void }): ReactNode {
  const sessions = useKnown((known) => known.sessions);
  const ids = first.filter(isOnItsWay).map(({ id }) => id);
  const version = ids.map((id) => {
    const view = sessions.get(id);
    return view?.kind === "goal" && [view.landing?.stage, view.outcome];
  });
  const later = useAsk("goal.wait_for_landing", ids.length > 0 ? { ids } : undefined, { version });
  const reports = first.map((report) => later.data?.find(({ id }) => id === report.id) ?? report);
  return (
    <ReportDialog title="Landing" onClose={onClose}>
      {reports.length === 0 && <p>No verified goal was waiting to land.</p>}
      <GoalLines label="Results">
        {reports.map((report) => {
          const { text, tone } = resultLabel(report);
          return (
            <GoalLine key={report.id} id={report.id} title={report.subject}>
              <span className={tone}>{capital(text)}</span>
              {report.url && <PullRequestLink url={report.url} />}
              {report.detail && (
                <span className="verbatim">
                  <Hint text={capital(report.detail)} />
                </span>
              )}
            </GoalLine>
          );
        })}
      </GoalLines>
      {reports.some(isOnItsWay) && <p className="dim">The queue goes on if you close this.</p>}
      {later.error && <ProblemNote problem={later.error} />}
    </ReportDialog>
  );
}

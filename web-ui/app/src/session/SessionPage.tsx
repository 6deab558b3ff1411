// One goal or chat: its heading and controls, and the tab that is open.

import type { SessionView } from "@reasonix/client";
import { SearchX } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link, Redirect, useLocation } from "wouter";
import { useTranscript } from "../chat/useTranscript.ts";
import { SessionCost } from "../cost/SessionCost.tsx";
import { useKnown } from "../daemon/daemon.ts";
import { Review } from "../review/Review.tsx";
import { useActions } from "../ui/actions.ts";
import { Empty, ProblemNote } from "../ui/Notes.tsx";
import { Page, Sheet, Tab } from "../ui/Page.tsx";
import { SessionIcon } from "../ui/PhaseIcon.tsx";
import { nameOf, stateOf, titleOf } from "../words/standing.ts";
import { capital, oneLine } from "../words/text.ts";
import { Controls } from "./Controls.tsx";
import { Conversation } from "./Conversation.tsx";
import { Details } from "./Details.tsx";
import { exportSession } from "./export.ts";
import { RewindDialog } from "./RewindDialog.tsx";
import "./session.css";

export function SessionPage({ id, tab }: { id: string; tab?: string }): ReactNode {
  const view = useKnown(({ sessions }) => sessions.get(id));
  if (view) return <Session key={id} view={view} tab={tab} />;
  return (
    <Page title="Not found">
      <Empty icon={SearchX} title={`There is no session ${oneLine(id, 20)}`}>
        <p>
          It may have been removed. <Link href="/">The board</Link> has every goal.
        </p>
      </Empty>
    </Page>
  );
}

function Session({ view, tab }: { view: SessionView; tab?: string }): ReactNode {
  const [, navigate] = useLocation();
  const { transcript, problem } = useTranscript(view);
  const [rewinding, setRewinding] = useState<{ seq?: number }>();
  const home = `/sessions/${view.id}`;
  const save = (name?: string | null): void => transcript && exportSession(view, transcript, name);
  useActions([
    { name: "Show the conversation", keys: "g t", run: () => navigate(home) },
    { name: "Review the changes", keys: "d", run: () => navigate(`${home}/review`) },
    { name: "Show this session's cost", run: () => navigate(`${home}/cost`) },
  ]);

  const body = (): ReactNode => {
    switch (tab) {
      case undefined:
        return (
          <div className="session">
            <Conversation view={view} transcript={transcript} onRewind={setRewinding} onExport={save} />
            <aside aria-label="Details" tabIndex={0}>
              <Details view={view} />
            </aside>
          </div>
        );
      case "review":
        return <Review view={view} />;
      case "first-attempt":
        return <Review key="first" view={view} isFirstAttempt />;
      case "cost":
        return <SessionCost view={view} transcript={transcript} />;
      case "details":
        return (
          <Sheet>
            <Details view={view} />
          </Sheet>
        );
      default:
        return <Redirect to={home} replace />;
    }
  };

  return (
    <Page
      title={titleOf(view)}
      windowTitle={`${nameOf(view)}, ${stateOf(view)}: ${oneLine(titleOf(view), 60)}`}
      before={
        <>
          {view.parent && (
            <Link className="crumb" href={`/sessions/${view.parent.session}`}>
              Session {view.parent.session}
            </Link>
          )}
          <span className="crumb wide-only">{nameOf(view)}</span>
        </>
      }
      tools={<Controls view={view} onRewind={() => setRewinding({})} onExport={() => save()} />}
      tabs={
        <>
          <Tab page={home}>Conversation</Tab>
          <Tab page={`${home}/review`}>
            Review {view.changed_files.length > 0 && <span className="count">{view.changed_files.length}</span>}
          </Tab>
          {view.kind === "goal" && view.first_attempt && <Tab page={`${home}/first-attempt`}>First attempt</Tab>}
          <Tab page={`${home}/cost`}>Cost</Tab>
          <Tab page={`${home}/details`} look="details-tab">
            Details
          </Tab>
          <span className="state" role="status">
            <SessionIcon view={view} />
            <span>{capital(stateOf(view))}</span>
          </span>
        </>
      }
    >
      {problem && <ProblemNote problem={problem} />}
      {body()}
      {rewinding && (
        <RewindDialog view={view} transcript={transcript} seq={rewinding.seq} onClose={() => setRewinding(undefined)} />
      )}
    </Page>
  );
}

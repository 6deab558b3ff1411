// The goals that are on their way to a branch.

import type { Landing } from "@reasonix/client";
import { GitMerge } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { useKnown } from "../daemon/daemon.ts";
import { Empty, Hint } from "../ui/Notes.tsx";
import { Page, Sheet } from "../ui/Page.tsx";
import { stageLabel } from "../words/landing.ts";
import { allows, type GoalView, pageOf, stateOf, titleOf } from "../words/standing.ts";
import { capital, count, oneLine } from "../words/text.ts";
import { workspaceNamer } from "../words/workspaces.ts";
import { LandButton } from "./LandButton.tsx";
import "./landing.css";

export function QueuePage(): ReactNode {
  const sessions = useKnown((known) => known.sessions);
  const nameWorkspace = workspaceNamer(sessions.values());
  const entries = [...sessions.values()]
    .flatMap((view) => (view.kind === "goal" && view.landing ? [{ goal: view, landing: view.landing }] : []))
    .sort((a, b) => Number(a.goal.id) - Number(b.goal.id));
  return (
    <Page title="Landing queue">
      <Sheet>
        {entries.length === 0 ? (
          <Empty icon={GitMerge} title="No goal is on its way to a branch" />
        ) : (
          <ul className="landing-queue" aria-label="Landing queue">
            {entries.map((entry) => (
              <Entry key={entry.goal.id} {...entry} place={nameWorkspace(entry.goal.workspace)} />
            ))}
          </ul>
        )}
      </Sheet>
    </Page>
  );
}

function Entry({ goal, landing, place }: { goal: GoalView; landing: Landing; place: string }): ReactNode {
  const { text, tone = "" } = stageLabel(landing.stage);
  return (
    <li>
      <div>
        <Link href={pageOf(goal)} data-row>
          Goal {goal.id}: {titleOf(goal)}
        </Link>
        <p className="dim">
          <span className={`badge ${tone}`}>{text}</span> for <code>{oneLine(landing.branch)}</code> in {place} ·{" "}
          {stateOf(goal)}
          {landing.returns > 0 && ` · ${count(landing.returns, "return")}`}
        </p>
        {landing.detail && (
          <p className="verbatim">
            <Hint text={capital(landing.detail)} />
          </p>
        )}
      </div>
      {landing.stage === "stopped" && allows(goal, "land") && <LandButton goal={goal} />}
    </li>
  );
}

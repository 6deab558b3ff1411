// The goals of every workspace by state, with what waits for a person on top.

import type { Request } from "@reasonix/client";
import { Plus, SearchX, Target } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { RequestCard } from "../chat/RequestCard.tsx";
import { useKnown } from "../daemon/daemon.ts";
import { FirstRun } from "../settings/FirstRun.tsx";
import { openOverlay } from "../shell/overlay.ts";
import { Filter, useParameter } from "../ui/Filter.tsx";
import { Keys } from "../ui/Keys.tsx";
import { Empty } from "../ui/Notes.tsx";
import { Page, Sheet } from "../ui/Page.tsx";
import { matchesFilter } from "../words/filter.ts";
import { changesLabels } from "../words/landing.ts";
import { latestFirst, nameOf, type Phase, phaseOf, stateOf, titleOf } from "../words/standing.ts";
import { workspaceNamer } from "../words/workspaces.ts";
import { BoardTools } from "./BoardTools.tsx";
import { Digest } from "./Digest.tsx";
import { Group } from "./Group.tsx";
import { useSelection } from "./selection.ts";
import { SelectionBar } from "./SelectionBar.tsx";

const GROUPS: [Phase, string][] = [
  ["waiting", "Waiting"],
  ["review", "Ready for review"],
  ["active", "Active"],
  ["paused", "Paused"],
  ["queued", "Queued"],
  ["completed", "Completed"],
  ["abandoned", "Abandoned"],
  ["unknown", "In an unknown state"],
];

export function Board(): ReactNode {
  const [sessions, inbox] = [useKnown((known) => known.sessions), useKnown((known) => known.inbox)];
  const [[query], [workspace, setWorkspace]] = [useParameter("q"), useParameter("workspace")];
  const goals = latestFirst(sessions.values()).filter((view) => view.kind === "goal");
  const workspaces = [...new Set([...goals.map((goal) => goal.workspace), workspace])].filter(Boolean).sort();
  const nameWorkspace = workspaceNamer(sessions.values());
  const shown = goals.filter((goal) => {
    const labels = [stateOf(goal), goal.group, ...changesLabels(goal).map((label) => label.text)].join(" ");
    const text = `${goal.id} ${goal.objective} ${nameWorkspace(goal.workspace)} ${labels}`;
    return (!workspace || goal.workspace === workspace) && matchesFilter(text, query);
  });
  const selection = useSelection(shown);
  const groups = Map.groupBy(shown, phaseOf);
  // Work in progress changes all the time, and its rows must not trade places under the pointer.
  for (const phase of ["active", "queued"] as const) groups.get(phase)?.sort((a, b) => Number(a.id) - Number(b.id));

  return (
    <Page
      title="Board"
      tools={
        <>
          <Filter label="Filter goals" />
          {(workspaces.length > 1 || workspace) && (
            <select
              aria-label="Show the workspace"
              className={workspace ? "filter" : "filter wide-only"}
              value={workspace}
              onChange={(event) => setWorkspace(event.target.value)}
            >
              <option value="">All workspaces</option>
              {workspaces.map((path) => (
                <option key={path} value={path} title={path}>
                  {nameWorkspace(path)}
                </option>
              ))}
            </select>
          )}
          <button type="button" className="button primary" onClick={() => openOverlay("goal")}>
            <Plus /> New goal
          </button>
        </>
      }
    >
      <Sheet look="board">
        <FirstRun />
        {goals.length > 0 && <Digest />}
        {inbox.length > 0 && (
          <section className="inbox" aria-label="Inbox">
            <h2>
              Inbox <span className="count">{inbox.length}</span>
            </h2>
            {inbox.map((request, nth) => (
              <RequestCard key={request.id} request={request} place={nth} source={<Asker request={request} />} />
            ))}
          </section>
        )}
        {goals.length > 0 && <BoardTools goals={goals} shown={shown} workspace={workspace} selection={selection} />}
        {GROUPS.map(([phase, title]) => {
          const views = groups.get(phase);
          return views && <Group key={phase} title={title} views={views} selection={selection} />;
        })}
        {goals.length === 0 && (
          <Empty icon={Target} title="No goals yet">
            <p>A goal is work that goes on until it is done, whether or not you are here.</p>
            <button type="button" className="button" onClick={() => openOverlay("goal")}>
              Add the first one <Keys keys="c" />
            </button>
          </Empty>
        )}
        {goals.length > 0 && shown.length === 0 && <Empty icon={SearchX} title="No goal matches" />}
      </Sheet>
      <SelectionBar selection={selection} />
    </Page>
  );
}

function Asker({ request }: { request: Request }): ReactNode {
  const sessions = useKnown((known) => known.sessions);
  const view = sessions.get(request.session);
  return (
    view && (
      <Link className="clip" href={`/sessions/${view.id}`}>
        {nameOf(view)} in {workspaceNamer(sessions.values())(view.workspace)}: {titleOf(view)}
      </Link>
    )
  );
}

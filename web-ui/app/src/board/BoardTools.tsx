// The line above the board's goals: selecting them all, landing the verified ones, and the way to the queue.

import type { ReactNode } from "react";
import { Link } from "wouter";
import { askToLand } from "../landing/asking.ts";
import { useActions } from "../ui/actions.ts";
import { allows, type GoalView } from "../words/standing.ts";
import { isVerified } from "../words/verdict.ts";
import { SelectAll } from "./SelectAll.tsx";
import type { Selection } from "./selection.ts";

interface Props {
  goals: GoalView[];
  shown: GoalView[];
  /** The one that the board is narrowed to, or "". */
  workspace: string;
  selection: Selection;
}

function isReadyToLand(goal: GoalView): boolean {
  return goal.state === "completed" && goal.outcome === "pending" && isVerified(goal) && allows(goal, "land");
}

export function BoardTools({ goals, shown, workspace, selection }: Props): ReactNode {
  const ready = goals.filter((goal) => isReadyToLand(goal) && (!workspace || goal.workspace === workspace));
  const landAll = (): void => askToLand({ workspaces: [...new Set(ready.map((goal) => goal.workspace))].sort() });
  useActions([ready.length > 0 && { name: "Land all verified…", run: landAll }]);
  return (
    <div className="board-tools">
      <SelectAll shown={shown} selection={selection} />
      <Link href="/queue">
        Queue <span className="count">{goals.filter((goal) => goal.landing).length}</span>
      </Link>
      <button type="button" className="button" disabled={ready.length === 0} onClick={landAll}>
        Land all verified
      </button>
    </div>
  );
}

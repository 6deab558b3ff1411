// The line above the board's goals: selecting them all, landing the verified ones, and the way to the queue.

import type { ReactNode } from "react";
import { Link } from "wouter";
import { askToLand } from "../landing/asking.ts";
import { useActions } from "../ui/actions.ts";
import { Checkbox } from "../ui/fields.tsx";
import { allows, type GoalView } from "../words/standing.ts";
import { isVerified } from "../words/verdict.ts";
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
  const toggleFocused = (): void =>
    document.activeElement?.closest(".row")?.querySelector<HTMLElement>(".row-selector input")?.click();
  useActions([
    ready.length > 0 && { name: "Land all verified…", run: landAll },
    { name: "Select all shown", run: selection.selectAll },
    { name: "Select this row", keys: "x", isKeyOnly: true, run: toggleFocused },
  ]);
  return (
    <div className="board-tools">
      <Checkbox
        label="Select all shown"
        value={shown.length > 0 && selection.goals.length === shown.length}
        onChange={(isOn) => (isOn ? selection.selectAll() : selection.clear())}
      />
      <Link href="/queue">
        Queue <span className="count">{goals.filter((goal) => goal.landing).length}</span>
      </Link>
      <button type="button" className="button" disabled={ready.length === 0} onClick={landAll}>
        Land all verified
      </button>
    </div>
  );
}

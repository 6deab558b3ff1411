// Chooses the goals that must complete before a new one starts.

import type { ReactNode } from "react";
import { Checkbox } from "../ui/fields.tsx";
import { type GoalView, hasEnded, titleOf } from "../words/standing.ts";
import { oneLine } from "../words/text.ts";

interface Props {
  goals: GoalView[];
  value: string[];
  onChange: (ids: string[]) => void;
}

export function PredecessorsField({ goals, value, onChange }: Props): ReactNode {
  // One that has ended since it was chosen still counts, and so is still shown.
  const offered = goals.filter((goal) => !hasEnded(goal) || value.includes(goal.id));
  return (
    <div className="predecessors" role="group" aria-label="After">
      {offered.length === 0 && <p className="dim">No goal is open.</p>}
      {offered.map((goal) => (
        <Checkbox
          key={goal.id}
          label={`${goal.id}: ${oneLine(titleOf(goal), 80)}`}
          value={value.includes(goal.id)}
          onChange={(isOn) => onChange(isOn ? [...value, goal.id] : value.filter((id) => id !== goal.id))}
        />
      ))}
    </div>
  );
}

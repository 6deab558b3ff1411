// The fields for a goal's new totals of money, steps and time.

import type { Goal } from "@reasonix/client";
import type { ReactNode } from "react";
import { given, givenNumber, TextField } from "../ui/fields.tsx";
import { cost } from "../words/money.ts";
import { duration } from "../words/text.ts";

export const UNCHANGED_BOUNDS = { budget: "", steps: "", time: "" };
type Bounds = typeof UNCHANGED_BOUNDS;

export function paramsOfBounds(bounds: Bounds): { budget?: number; max_steps?: number; max_time?: string } {
  return { budget: givenNumber(bounds.budget), max_steps: givenNumber(bounds.steps), max_time: given(bounds.time) };
}

interface Props {
  goal: Goal;
  value: Bounds;
  onChange: (bounds: Bounds) => void;
}

export function BoundsFields({ goal, value, onChange }: Props): ReactNode {
  const bind = (key: keyof Bounds): { value: string; onChange: (text: string) => void } => ({
    value: value[key],
    onChange: (text) => onChange({ ...value, [key]: text }),
  });
  return (
    <>
      <p className="dim">Each bound is a new total. One left empty stays as it is.</p>
      <div className="fields">
        <TextField
          label="Budget"
          type="number"
          min={0}
          step="any"
          data-autofocus
          placeholder={String(goal.budget ?? "None")}
          help={`Spent: ${cost(goal)}`}
          {...bind("budget")}
        />
        <TextField
          label="Most steps"
          type="number"
          min={1}
          placeholder={String(goal.max_steps)}
          help={`Taken: ${goal.steps}`}
          {...bind("steps")}
        />
        <TextField
          label="Most time"
          placeholder={goal.max_seconds ? duration(goal.max_seconds) : "None"}
          help={`Active for ${duration(goal.active_seconds)}`}
          {...bind("time")}
        />
      </div>
    </>
  );
}

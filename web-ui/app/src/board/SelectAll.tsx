// Selects every goal of a list, and offers the key that selects one.

import type { ReactNode } from "react";
import { useActions } from "../ui/actions.ts";
import { Checkbox } from "../ui/fields.tsx";
import type { GoalView } from "../words/standing.ts";
import type { Selection } from "./selection.ts";

function toggleFocusedRow(): void {
  document.activeElement?.closest(".row")?.querySelector<HTMLElement>(".row-selector input")?.click();
}

export function SelectAll({ shown, selection }: { shown: GoalView[]; selection: Selection }): ReactNode {
  useActions([
    { name: "Select all shown", run: selection.selectAll },
    { name: "Select this row", keys: "x", isKeyOnly: true, run: toggleFocusedRow },
  ]);
  return (
    <Checkbox
      label="Select all shown"
      value={shown.length > 0 && selection.goals.length === shown.length}
      onChange={(isOn) => (isOn ? selection.selectAll() : selection.clear())}
    />
  );
}

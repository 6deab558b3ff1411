// A list in a dialog: the goals that it is about, each with what is to be said of it.

import type { ReactNode } from "react";
import { oneLine } from "../words/text.ts";

export function GoalLines({ label, children }: { label: string; children: ReactNode }): ReactNode {
  return (
    <ul className="goal-lines" aria-label={label} aria-live="polite" tabIndex={0}>
      {children}
    </ul>
  );
}

export function GoalLine({ id, title, children }: { id: string; title: string; children?: ReactNode }): ReactNode {
  return (
    <li>
      <strong>
        Goal {id}: {oneLine(title, 100)}
      </strong>
      {children}
    </li>
  );
}

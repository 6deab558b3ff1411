// What can be done to the selected goals. It is below the list and has every button always, so that nothing moves.

import { X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { askToLand } from "../landing/asking.ts";
import { useActions } from "../ui/actions.ts";
import { allows, type GoalView } from "../words/standing.ts";
import { capital } from "../words/text.ts";
import { type BulkAction, BulkDialog } from "./BulkDialog.tsx";
import type { Selection } from "./selection.ts";

const ACTIONS = ["land", "apply", "discard", "pause", "resume", "cancel"] as const;

export function SelectionBar({ selection }: { selection: Selection }): ReactNode {
  const [asking, setAsking] = useState<{ action: BulkAction; goals: GoalView[]; leftOut: number }>();
  const offers = ACTIONS.map((action) => {
    const goals = selection.goals.filter((goal) => allows(goal, action));
    const run = (): void => {
      if (action === "land") askToLand({ ids: goals.map(({ id }) => id), onAccepted: selection.clear });
      else setAsking({ action, goals, leftOut: selection.goals.length - goals.length });
    };
    const keys = action === "land" ? "L" : undefined;
    return { action, name: `${capital(action)} the selection…`, keys, run, isOpen: goals.length > 0 };
  });
  useActions(offers.filter(({ isOpen }) => isOpen));
  return (
    <>
      {selection.goals.length > 0 && (
        <section className="selection-bar" aria-label="Selection">
          <p role="status">{selection.goals.length} selected</p>
          <div className="buttons">
            {offers.map(({ action, run, isOpen }) => (
              <button
                key={action}
                type="button"
                className={action === "land" ? "button primary" : "button"}
                disabled={!isOpen}
                onClick={run}
              >
                {capital(action)}
              </button>
            ))}
          </div>
          <button type="button" className="icon" title="Clear the selection" onClick={selection.clear}>
            <X />
          </button>
        </section>
      )}
      {asking && <BulkDialog {...asking} onDone={selection.clear} onClose={() => setAsking(undefined)} />}
    </>
  );
}

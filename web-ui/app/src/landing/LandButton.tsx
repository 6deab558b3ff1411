// Opens the landing dialog for one goal.

import type { Goal } from "@reasonix/client";
import { GitMerge } from "lucide-react";
import type { ReactNode } from "react";
import { askToLand } from "./asking.ts";

export function LandButton({ goal, moveOn }: { goal: Goal; moveOn?: () => void }): ReactNode {
  return (
    <button type="button" className="button primary" onClick={() => askToLand({ ids: [goal.id], moveOn })}>
      <GitMerge /> Land
    </button>
  );
}

// Opens the landing dialog for one goal.

import type { Goal } from "@reasonix/client";
import { GitMerge } from "lucide-react";
import type { ReactNode } from "react";
import { askToLand } from "./asking.ts";

export function LandButton({ goal }: { goal: Goal }): ReactNode {
  return (
    <button type="button" className="button primary" onClick={() => askToLand({ ids: [goal.id] })}>
      <GitMerge /> Land
    </button>
  );
}

// A goal's verdict as a badge. One that needs a look has a mark, so colour is never the only sign.

import type { Goal } from "@reasonix/client";
import { TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { isVerified, needsLook, verdictInWords } from "../words/verdict.ts";

export function VerdictBadge({ goal }: { goal: Goal }): ReactNode {
  const look = needsLook(goal) ? "warn" : isVerified(goal) && !goal.rechecking ? "good" : "";
  return (
    <span className={`badge ${look}`}>
      {needsLook(goal) && <TriangleAlert role="img" aria-label="Needs a look" />} {verdictInWords(goal)}
    </span>
  );
}

// What has become of a goal's changes, and its stage in the landing queue.

import type { Goal } from "@reasonix/client";
import type { ReactNode } from "react";
import { changesLabels } from "../words/landing.ts";

export function ChangesBadges({ goal }: { goal: Goal }): ReactNode {
  return changesLabels(goal).map(({ text, tone = "" }) => (
    <span key={text} className={`badge ${tone}`}>
      {text}
    </span>
  ));
}

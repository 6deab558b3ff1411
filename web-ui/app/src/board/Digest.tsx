// The morning's figures: what needs a person, what runs, what finished and what it cost.

import type { ReactNode } from "react";
import { useKnown } from "../daemon/daemon.ts";
import { useAsk } from "../daemon/requests.ts";
import { useNow } from "../ui/Ago.tsx";
import { Figures } from "../ui/Figures.tsx";
import { total } from "../words/money.ts";
import { isAtWork, needsYou } from "../words/standing.ts";

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;

export function Digest(): ReactNode {
  const views = [...useKnown((known) => known.sessions).values()].filter((view) => !view.parent);
  const now = useNow(15_000);
  const working = views.filter(isAtWork).length;
  // The bill reads the whole ledger, so it follows the clock and the ends of work, not each step.
  const bill = useAsk(
    "cost.get",
    { days: 1 },
    { version: working > 0 ? [working, now] : [views.length, Math.floor(now / HOUR_MS)] },
  ).data;
  const completed = views.filter(
    (view) => view.kind === "goal" && view.state === "completed" && now - Date.parse(view.updated) < DAY_MS,
  );
  return (
    <Figures
      figures={{
        "Need you": String(views.filter(needsYou).length),
        "At work": String(working),
        "Completed in 24h": String(completed.length),
        "Spent today": bill ? total(bill.models) : "…",
      }}
    />
  );
}

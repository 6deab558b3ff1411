// Heads the changes of an earlier goal, which would land with the one that is reviewed.

import type { ReactNode } from "react";
import { Link } from "wouter";
import { useKnown } from "../daemon/daemon.ts";
import { VerdictBadge } from "../verdict/VerdictBadge.tsx";
import { titleOf } from "../words/standing.ts";

export function EarlierGoalHeading({ id }: { id: string }): ReactNode {
  const view = useKnown(({ sessions }) => sessions.get(id));
  return (
    <>
      <h2>
        <Link href={`/sessions/${id}/review`}>
          Goal {id}
          {view && `: ${titleOf(view)}`}
        </Link>
      </h2>
      {view?.kind === "goal" && <VerdictBadge goal={view} />}
      <span className="dim">These changes land too.</span>
    </>
  );
}

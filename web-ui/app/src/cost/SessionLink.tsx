// Names a session on a bill, which also has the sessions that were removed.

import type { ReactNode } from "react";
import { Link } from "wouter";
import { useKnown } from "../daemon/daemon.ts";
import { nameOf, titleOf } from "../words/standing.ts";
import { oneLine } from "../words/text.ts";

export function SessionLink({ id }: { id: string }): ReactNode {
  const view = useKnown(({ sessions }) => sessions.get(id));
  return view ? (
    <Link href={`/sessions/${id}/cost`}>
      {nameOf(view)}: {oneLine(titleOf(view), 40)}
    </Link>
  ) : (
    `Session ${id} (removed)`
  );
}

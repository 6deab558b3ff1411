// Names the machine if it is another, and says so when what is on the page is no longer live.

import type { Problem } from "@reasonix/client";
import { Server, Unplug } from "lucide-react";
import type { ReactNode } from "react";
import { useDaemon, useKnown } from "../daemon/daemon.ts";
import { useHost } from "../daemon/host.ts";
import { Hint } from "../ui/Notes.tsx";
import { sentenceOf } from "../words/text.ts";

export function HostName(): ReactNode {
  const { host } = useHost();
  return (
    host && (
      <p className="host" role="note" aria-label="Host">
        <Server /> <span className="clip">{host}</span>
      </p>
    )
  );
}

export function Connection({ onStart }: { onStart: () => void }): ReactNode {
  const [{ link }, { host }] = [useDaemon(), useHost()];
  const [state, isLoaded] = [useKnown((known) => known.link), useKnown((known) => known.isLoaded)];
  if (state.is === "up" || (state.is === "connecting" && !isLoaded)) return null;
  const problem = state.is === "down" ? state.problem : undefined;
  const action = problem && actionFor(problem);
  const start = (): void => {
    onStart();
    link.retry();
  };
  return (
    <div className="connection" role="alert">
      <Unplug />
      <p>
        {host && problem?.kind !== "stopping" && <strong>The link to {host} has dropped. </strong>}
        <Hint text={problem ? sentenceOf(problem) : `${host ? "Any work there goes on. " : ""}Reconnecting…`} />
      </p>
      {action && (
        <button type="button" className="button" onClick={start}>
          {action}
        </button>
      )}
    </div>
  );
}

function actionFor({ kind, isPassing }: Problem): string | undefined {
  return kind === "stopping" ? "Start it" : isPassing ? undefined : "Try again";
}

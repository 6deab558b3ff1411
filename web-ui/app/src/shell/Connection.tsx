// Says so when what is on the page is no longer live.

import { Unplug } from "lucide-react";
import type { ReactNode } from "react";
import type { Bridge } from "../daemon/bridge.ts";
import { useDaemon, useKnown } from "../daemon/daemon.ts";
import { Hint } from "../ui/Notes.tsx";
import { capital } from "../words/text.ts";

export function Connection({ bridge }: { bridge: Bridge }): ReactNode {
  const { link } = useDaemon();
  const [state, isLoaded] = [useKnown((known) => known.link), useKnown((known) => known.isLoaded)];
  if (state.is === "up" || (state.is === "connecting" && !isLoaded)) return null;
  const problem = state.is === "down" ? state.problem : undefined;
  const start = (): void => {
    bridge.startDaemon();
    link.retry();
  };
  return (
    <div className="connection" role="alert">
      <Unplug />
      <p>
        <Hint text={problem ? `${capital(problem.message)}. ${problem.hint}` : "Reconnecting…"} />
      </p>
      {problem?.kind === "stopping" && (
        <button type="button" className="button" onClick={start}>
          Start it
        </button>
      )}
    </div>
  );
}

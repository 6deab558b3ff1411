// Connects to the daemon, and draws the app or a part of it.

import "../ui/theme.css";
import "../ui/controls.css";
import type { Dial } from "@reasonix/client";
import { QueryClientProvider } from "@tanstack/react-query";
import { type ReactNode, StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { DaemonContext } from "../daemon/daemon.ts";
import { connect, type Daemon } from "../daemon/mirror.ts";
import { queriesOver } from "../daemon/requests.ts";

export function mount(dial: Dial, app: ReactNode): Daemon {
  const daemon = connect(dial);
  const { link } = daemon;
  const hurry = (): void => {
    if (link.state.is !== "down" || link.state.problem.isPassing) link.retry();
  };
  addEventListener("online", hurry);
  addEventListener("focus", hurry);
  createRoot(document.getElementById("app") ?? document.body).render(
    <StrictMode>
      <DaemonContext value={daemon}>
        <QueryClientProvider client={queriesOver(link)}>{app}</QueryClientProvider>
      </DaemonContext>
    </StrictMode>,
  );
  return daemon;
}

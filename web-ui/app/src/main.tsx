// Starts the app in a browser or the desktop window.

import "@fontsource-variable/inter/wght.css";
import "./ui/theme.css";
import "./ui/controls.css";
import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { Bridge } from "./daemon/bridge.ts";
import { connect, DaemonContext } from "./daemon/daemon.ts";
import { queriesOver } from "./daemon/requests.ts";
import { App } from "./shell/App.tsx";
import { announceChanges } from "./shell/notices.ts";

const bridge = new Bridge();
const daemon = connect(bridge.dial);
announceChanges(daemon);
addEventListener("online", () => daemon.link.retry());
addEventListener("focus", () => daemon.link.retry());

createRoot(document.getElementById("app") ?? document.body).render(
  <StrictMode>
    <DaemonContext value={daemon}>
      <QueryClientProvider client={queriesOver(daemon.link)}>
        <App bridge={bridge} />
      </QueryClientProvider>
    </DaemonContext>
  </StrictMode>,
);

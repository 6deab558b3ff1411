// The settings: of the daemon for one workspace, and of this browser.

import type { ReactNode } from "react";
import { Redirect } from "wouter";
import { useWorkspace, WorkspaceField } from "../shell/workspace.tsx";
import { Page, Sheet, Tab } from "../ui/Page.tsx";
import { Extensions } from "./Extensions.tsx";
import { General } from "./General.tsx";
import { Memory } from "./Memory.tsx";
import { Models } from "./Models.tsx";
import { Servers } from "./Servers.tsx";
import { Trust } from "./Trust.tsx";
import "./settings.css";

const TABS = [
  { tab: "models", name: "Models", View: Models },
  { tab: "mcp", name: "MCP", View: Servers },
  { tab: "extensions", name: "Extensions", View: Extensions, isGlobal: true },
  { tab: "memory", name: "Memory", View: Memory },
  { tab: "general", name: "General", View: General, isGlobal: true },
];

export function Settings({ tab }: { tab?: string }): ReactNode {
  const [workspace] = useWorkspace();
  const open = TABS.find((one) => one.tab === tab);
  if (!open) return <Redirect to="/settings/models" replace />;
  return (
    <Page
      title="Settings"
      windowTitle={open.name}
      tabs={TABS.map(({ tab, name }) => (
        <Tab key={tab} page={`/settings/${tab}`}>
          {name}
        </Tab>
      ))}
    >
      <Sheet look="column narrow">
        {!open.isGlobal && (
          <>
            <WorkspaceField />
            <Trust workspace={workspace} />
          </>
        )}
        <open.View workspace={workspace} />
      </Sheet>
    </Page>
  );
}

// An empty chat, which becomes a session with its first input.

import { MessageCircle } from "lucide-react";
import type { ReactNode } from "react";
import { Prompt } from "../chat/Prompt.tsx";
import { FirstRun } from "../settings/FirstRun.tsx";
import { useWorkspace, WorkspaceField } from "../shell/workspace.tsx";
import { Empty } from "../ui/Notes.tsx";
import { Page } from "../ui/Page.tsx";
import { usePlaces } from "./usePlaces.ts";

export function NewChat(): ReactNode {
  const [workspace] = useWorkspace();
  const places = usePlaces();
  return (
    <Page title="New chat">
      <div className="conversation">
        <Empty icon={MessageCircle} title="What are we working on?">
          <p>A chat stops after each reply. For work that goes on by itself, add a goal.</p>
          <WorkspaceField />
        </Empty>
        <div className="dock">
          <FirstRun />
          <Prompt workspace={workspace} {...places} />
        </div>
      </div>
    </Page>
  );
}

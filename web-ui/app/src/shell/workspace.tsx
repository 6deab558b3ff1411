// The workspace that new goals, new chats and settings are for.

import { createContext, type ReactNode, use, useState } from "react";
import { flushSync } from "react-dom";
import { create } from "zustand";
import { useKnown } from "../daemon/daemon.ts";
import { TextField } from "../ui/fields.tsx";
import { latestFirst } from "../words/standing.ts";

/** Where `rx web` was started. */
export const FolderContext = createContext("");

const useChosen = create<{ path?: string }>(() => ({}));

export function useWorkspace(): [string, (path: string) => void] {
  const [folder, chosen] = [use(FolderContext), useChosen((state) => state.path)];
  return [chosen ?? folder, (path) => useChosen.setState({ path })];
}

/** What is typed counts once the field is left, so that half a path is never looked up. */
export function WorkspaceField(): ReactNode {
  const [workspace, choose] = useWorkspace();
  const [typed, setTyped] = useState<string>();
  const views = latestFirst(useKnown((known) => known.sessions).values());
  const known = [...new Set([use(FolderContext), ...views.map((view) => view.workspace)])];
  const commit = (): void => {
    if (typed?.trim()) choose(typed.trim());
    setTyped(undefined);
  };
  return (
    <TextField
      label="Workspace"
      placeholder="An absolute path"
      suggestions={known}
      value={typed ?? workspace}
      onChange={setTyped}
      onBlur={commit}
      onKeyDown={(event) => {
        // A form that this Enter submits must already have the new path.
        if (event.key === "Enter") flushSync(commit);
      }}
    />
  );
}

// The workspace that new goals, new chats and settings are for.

import { createContext, type ReactNode, use, useState } from "react";
import { flushSync } from "react-dom";
import { create } from "zustand";
import { createJSONStorage, persist } from "zustand/middleware";
import { useKnown } from "../daemon/daemon.ts";
import { TextField } from "../ui/fields.tsx";
import { latestFirst } from "../words/standing.ts";

/** Where `rx web` was started. */
export const FolderContext = createContext("");

/** It lasts as long as the tab, so that a reload sends no draft to another workspace. */
const useChosen = create<{ path?: string }>()(
  persist(() => ({}), { name: "workspace", storage: createJSONStorage(() => sessionStorage) }),
);

export function useWorkspace(): [string, (path: string) => void] {
  const [folder, chosen] = [use(FolderContext), useChosen((state) => state.path)];
  return [chosen ?? folder, (path) => useChosen.setState({ path })];
}

/**
 * What is typed counts once the field is left, so that half a path is never looked up.
 * A form that keeps the workspace in its own draft gives `value` and `onChange`.
 */
export function WorkspaceField({ value, onChange }: { value?: string; onChange?: (path: string) => void }): ReactNode {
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
      placeholder="A path that starts with / or ~/"
      suggestions={known}
      value={typed ?? (value || workspace)}
      onChange={(path) => {
        setTyped(path);
        onChange?.(path);
      }}
      onBlur={commit}
      onKeyDown={(event) => {
        // A form that this Enter submits must already have the new path.
        if (event.key === "Enter") flushSync(commit);
      }}
    />
  );
}

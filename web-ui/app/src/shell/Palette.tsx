// The command palette: what can be done here, every session, and a search of history.

import { Search } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useLocation } from "wouter";
import { useDaemon } from "../daemon/daemon.ts";
import { offered } from "../ui/actions.ts";
import { SessionIcon } from "../ui/PhaseIcon.tsx";
import { type Pick, Picker, pickOf } from "../ui/Picker.tsx";
import { hasBegun, latestFirst, nameOf, pageOf, stateOf, titleOf } from "../words/standing.ts";
import { workspaceNamer } from "../words/workspaces.ts";

export function Palette({ onClose }: { onClose: () => void }): ReactNode {
  const [{ known }, [, navigate]] = [useDaemon(), useLocation()];
  const nameWorkspace = workspaceNamer(known.getState().sessions.values());
  // Made once, so that the list holds still while goals move on.
  const [picks] = useState((): Pick[] => [
    ...offered()
      .filter((action) => !action.isKeyOnly)
      .map((action) => ({ ...pickOf(action), group: "Actions" })),
    ...latestFirst(known.getState().sessions.values())
      .filter((view) => !view.parent && hasBegun(view))
      .map((view) => ({
        key: view.id,
        group: "Goals and chats",
        label: titleOf(view),
        words: `${nameOf(view)} ${nameWorkspace(view.workspace)} ${stateOf(view)}`,
        before: <SessionIcon view={view} />,
        after: `${nameOf(view)} · ${nameWorkspace(view.workspace)} · ${stateOf(view)}`,
        run: () => navigate(pageOf(view)),
      })),
  ]);
  const search = (query: string): Pick => ({
    key: "search",
    group: "History",
    label: `Search all history for “${query}”`,
    before: <Search />,
    run: () => navigate(`/chats?${new URLSearchParams({ q: query }).toString()}`),
  });
  return (
    <Picker
      title="Command palette"
      placeholder="Type a command, or find a goal…"
      picks={picks}
      fallback={search}
      onClose={onClose}
    />
  );
}

// Where in this app the daemon's answers to a slash command lead.

import type { ComponentProps } from "react";
import { useLocation } from "wouter";
import type { Prompt } from "../chat/Prompt.tsx";
import { openOverlay } from "../shell/overlay.ts";
import { tell } from "../ui/toasts.ts";

interface Open {
  id: string;
  onRewind: () => void;
  onExport: (name?: string | null) => void;
}

export function usePlaces(open?: Open): Pick<ComponentProps<typeof Prompt>, "onSession" | "onShow"> {
  const [, navigate] = useLocation();
  return {
    onSession: (id) => navigate(`/sessions/${id}`, { replace: !open }),
    onShow: (show) => {
      switch (show.kind) {
        case "diff":
          return open && navigate(`/sessions/${open.id}/review`);
        case "rewind":
          return open?.onRewind();
        case "export":
          return open?.onExport(show.path);
        case "help":
          return openOverlay("keys");
        case "new_chat":
          return navigate("/new");
        case "board":
        case "detach":
          return navigate("/");
        default:
          return tell({ text: "The answer is of an unknown kind. A later version can show it." });
      }
    },
  };
}

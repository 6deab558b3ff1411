// Gives components the daemon, and what is known of it.

import { createContext, use } from "react";
import { useStore } from "zustand";
import type { Daemon, Known } from "./mirror.ts";

export const DaemonContext = createContext<Daemon | undefined>(undefined);

export function useDaemon(): Daemon {
  const daemon = use(DaemonContext);
  if (!daemon) throw new Error("there is no DaemonContext above this component");
  return daemon;
}

export function useKnown<Part>(pick: (known: Known) => Part): Part {
  return useStore(useDaemon().known, pick);
}

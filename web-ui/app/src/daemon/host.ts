// The machine whose daemon the page shows, if it is not the one that `rx web` runs on.

import { create } from "zustand";

export const useHost = create<{ host?: string | null }>(() => ({}));

/** Aims each `rx` command that the text quotes at that machine. */
export function aimed(text: string): string {
  const { host } = useHost.getState();
  return host ? text.replace(/`rx (?![^`]*--host)/g, () => `\`rx --host ${host} `) : text;
}

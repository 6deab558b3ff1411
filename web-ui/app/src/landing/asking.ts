// What the landing dialog is open for. It outlives the button that opened it, which goes once a goal is in the queue.

import { create } from "zustand";

/** These goals whatever their verdicts, or every verified goal of one of these workspaces. */
export type LandingChoice = { ids: string[]; onAccepted?: () => void } | { workspaces: string[] };

export const useLandingChoice = create<{ choice?: LandingChoice }>(() => ({}));

export function askToLand(choice: LandingChoice | undefined): void {
  useLandingChoice.setState({ choice });
}

// What the landing dialog is open for. It outlives the button that opened it, which goes once a goal is in the queue.

import { create } from "zustand";

interface NamedGoals {
  ids: string[];
  onAccepted?: () => void;
  /** Takes the place of the dialog's results, if the goals have landed or are on their way. */
  moveOn?: () => void;
}

/** These goals whatever their verdicts, or every verified goal of one of these workspaces. */
export type LandingChoice = NamedGoals | { workspaces: string[] };

export const useLandingChoice = create<{ choice?: LandingChoice }>(() => ({}));

export function askToLand(choice: LandingChoice | undefined): void {
  useLandingChoice.setState({ choice });
}

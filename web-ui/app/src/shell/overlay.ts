// Which of the dialogs that any page can open is open.

import { create } from "zustand";

type Overlay = "palette" | "goal" | "keys";

export const useOverlay = create<{ open?: Overlay }>(() => ({}));

export function openOverlay(open: Overlay | undefined): void {
  useOverlay.setState({ open });
}

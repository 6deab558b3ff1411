// Tells a control that has just come into a place from one that a person can have meant to press.

import { useEffect, useState } from "react";

const HOLD_STILL_MS = 500;

/** False for a moment at first, and again whenever `place` changes. */
export function useHasHeldStill(place: number): boolean {
  const [heldAt, setHeldAt] = useState<number>();
  useEffect(() => {
    const timer = setTimeout(() => setHeldAt(place), HOLD_STILL_MS);
    return () => clearTimeout(timer);
  }, [place]);
  return heldAt === place;
}

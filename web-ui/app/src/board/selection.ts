// Which goals of the board are selected.

import { useCallback, useState } from "react";
import type { GoalView } from "../words/standing.ts";

export interface Selection {
  /** Oldest first. A goal that the filter hides is not among them. */
  goals: GoalView[];
  has: (id: string) => boolean;
  toggle: (id: string) => void;
  selectAll: () => void;
  clear: () => void;
}

export function useSelection(shown: GoalView[]): Selection {
  const [ids, setIds] = useState<ReadonlySet<string>>(new Set());
  const toggle = useCallback((id: string): void => {
    setIds((old) => new Set(old.has(id) ? [...old].filter((other) => other !== id) : [...old, id]));
  }, []);
  return {
    goals: shown.filter(({ id }) => ids.has(id)).sort((a, b) => Number(a.id) - Number(b.id)),
    has: (id) => ids.has(id),
    toggle,
    selectAll: () => setIds(new Set(shown.map(({ id }) => id))),
    clear: () => setIds(new Set()),
  };
}

// A line that opens. Its state is its owner's, since a row that scrolls away is not kept.

import { ChevronRight } from "lucide-react";
import type { ReactNode } from "react";

export interface Folding {
  isOpen: boolean;
  onToggle: () => void;
}

export function Fold({
  isOpen,
  onToggle,
  summary,
  children,
}: Folding & { summary: ReactNode; children: ReactNode }): ReactNode {
  return (
    <>
      <button type="button" className="fold-head" aria-expanded={isOpen} data-row onClick={onToggle}>
        {summary}
        <ChevronRight className="chevron" />
      </button>
      {isOpen && <div className="fold-body">{children}</div>}
    </>
  );
}

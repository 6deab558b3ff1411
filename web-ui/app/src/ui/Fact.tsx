// One labelled row of a list of facts.

import type { ReactNode } from "react";

/** Left out if it has nothing to say. */
export function Fact({ label, children }: { label: string; children: ReactNode }): ReactNode {
  const isEmpty = !children || (Array.isArray(children) && !children.flat().some(Boolean));
  return (
    !isEmpty && (
      <div>
        <dt>{label}</dt>
        <dd>{children}</dd>
      </div>
    )
  );
}

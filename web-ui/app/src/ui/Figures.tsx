// A row of headline figures.

import type { ReactNode } from "react";

export function Figures({ figures }: { figures: Record<string, string> }): ReactNode {
  return (
    <dl className="figures">
      {Object.entries(figures).map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

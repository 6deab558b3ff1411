// A titled table, whose first cells name its rows. A long one shows more on request.

import { type ReactNode, useState } from "react";

interface Props {
  title: string;
  head: string[];
  rows: ReactNode[][];
  /** Aligns all but the first column as figures. */
  hasFigures?: boolean;
}

const FIRST_ROWS = 12;

export function Table({ title, head, rows, hasFigures }: Props): ReactNode {
  const [most, setMost] = useState(FIRST_ROWS);
  return (
    rows.length > 0 && (
      <section className="table">
        <h2>{title}</h2>
        <div className="scrolls" tabIndex={0}>
          <table aria-label={title} className={hasFigures ? "of-figures" : undefined}>
            <thead>
              <tr>
                {head.map((name) => (
                  <th key={name}>{name}</th>
                ))}
              </tr>
            </thead>
            <tbody>
              {rows.slice(0, most).map(([name, ...cells], row) => (
                <tr key={row}>
                  <th scope="row">{name}</th>
                  {cells.map((cell, nth) => (
                    <td key={nth}>{cell}</td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
        {rows.length > most && (
          <button type="button" className="more" onClick={() => setMost(most + 100)}>
            Show more ({rows.length - most})
          </button>
        )}
      </section>
    )
  );
}

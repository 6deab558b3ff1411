// What a goal's reviewer reported. These are a model's words, so they stand apart from what the host saw.

import type { Finding } from "@reasonix/client";
import type { ReactNode } from "react";
import { oneLine, safe } from "../words/text.ts";
import "./verdict.css";

/** Findings up to this priority go back to the goal. */
const LAST_SERIOUS_PRIORITY = 1;

export function Findings({ findings }: { findings: Finding[] }): ReactNode {
  if (findings.length === 0) return null;
  return (
    <section className="panel" aria-label="The reviewer, a model, says">
      <h2>The reviewer, a model, says</h2>
      <ul className="findings">
        {findings.map(({ priority, path, line, title, body }, nth) => (
          <li key={nth}>
            <p>
              <span className={`badge ${priority <= LAST_SERIOUS_PRIORITY ? "warn" : ""}`}>P{priority}</span>{" "}
              <strong>{oneLine(title, 400)}</strong>
            </p>
            {path && <code>{oneLine(line == null ? path : `${path}:${line}`)}</code>}
            <p className="verbatim dim">{safe(body)}</p>
          </li>
        ))}
      </ul>
    </section>
  );
}

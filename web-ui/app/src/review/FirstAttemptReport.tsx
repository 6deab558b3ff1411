// Stands beside the diff of a goal's first attempt, in place of the report, which is about the second.

import type { FirstAttempt } from "@reasonix/client";
import type { ReactNode } from "react";
import { Fact } from "../ui/Fact.tsx";
import { oneLine } from "../words/text.ts";

export function FirstAttemptReport({ attempt }: { attempt: FirstAttempt }): ReactNode {
  return (
    <section className="panel" aria-label="The first attempt">
      <h2>The first attempt</h2>
      <p className="dim">These changes were put aside, and are not part of the result.</p>
      <dl className="facts">
        <Fact label="Model">{oneLine(attempt.model)}</Fact>
        <Fact label="Ended">{oneLine(attempt.why, 2000)}</Fact>
        <Fact label="The model said">{oneLine(attempt.summary ?? "", 2000)}</Fact>
      </dl>
    </section>
  );
}

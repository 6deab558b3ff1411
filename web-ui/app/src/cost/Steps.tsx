// The size of a session's prompt at each step, with each prune and miss marked and explained.

import { type ReactNode, useMemo } from "react";
import { Link } from "wouter";
import type { Transcript } from "../chat/transcript.ts";
import { Table } from "../ui/Table.tsx";
import { count, tokens } from "../words/text.ts";
import { explainMiss, explainPrune } from "./causes.ts";
import { Chart, type Column } from "./Chart.tsx";

const SERIES = [
  { name: "From the cache", look: "series-0" },
  { name: "At the full price", look: "series-1" },
  { name: "Cache not reported", look: "series-unknown" },
];

type Step = Required<Column> & { seq: number };

/** A prune or a summary is marked on the first request that it shaped. */
function stepsOf(landmarks: Transcript["landmarks"]): Step[] {
  const steps: Step[] = [];
  let marks: Step["marks"] = [];
  for (const event of landmarks) {
    if (event.type === "pruned") {
      const folded = event.folded?.length ? `, and folded ${count(event.folded.length, "step")}` : "";
      marks.push({
        look: "prune",
        text: `Pruned ${count(event.stubs.length, "old output")}${folded}. ${explainPrune(event.reason)}`,
      });
    } else if (event.type === "summarised") {
      marks.push({ look: "prune", text: "Summarised the earlier conversation, to make room." });
      if (event.miss) marks.push({ look: "miss", text: explainMiss(event.miss) });
    } else if (event.type === "model_replied") {
      if (event.miss) marks.push({ look: "miss", text: explainMiss(event.miss) });
      const { input = 0, cached } = event.usage ?? {};
      const values = cached == null ? [0, 0, input] : [cached, input - cached, 0];
      steps.push({ label: `Step ${steps.length + 1}`, values, marks, seq: event.seq });
      marks = [];
    }
  }
  return steps;
}

export function Steps({ session, landmarks }: { session: string; landmarks: Transcript["landmarks"] }): ReactNode {
  const steps = useMemo(() => stepsOf(landmarks), [landmarks]);
  if (!steps.some(({ values }) => values.some(Boolean))) {
    return <p className="dim">The provider has reported no token counts for this session.</p>;
  }
  const series = steps.some(({ values }) => values[2]) ? SERIES : SERIES.slice(0, 2);
  return (
    <>
      <Chart title="Prompt tokens by step" series={series} columns={steps} format={tokens} />
      <Table
        title="Prunes and misses"
        head={["Step", "What happened"]}
        rows={steps.flatMap(({ label, marks, seq }) =>
          marks.map(({ look, text }) => [
            <Link href={`/sessions/${session}?event=${seq}`}>{label}</Link>,
            <>
              <i className={`swatch ${look}`} /> {text}
            </>,
          ]),
        )}
      />
    </>
  );
}

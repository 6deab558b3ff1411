// The size of a session's prompt at each step, with each prune and miss marked and explained.

import { type ReactNode, useMemo } from "react";
import { Link } from "wouter";
import { type Entry, topicOf } from "../chat/transcript.ts";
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
function stepsOf(entries: readonly Entry[]): Step[] {
  const steps: Step[] = [];
  let marks: Step["marks"] = [];
  for (const entry of entries) {
    const topic = topicOf(entry);
    if (topic?.kind === "pruned") {
      const folded = topic.folded_steps > 0 ? `, and folded ${count(topic.folded_steps, "step")}` : "";
      marks.push({
        look: "prune",
        text: `Pruned ${count(topic.outputs, "old output")}${folded}. ${explainPrune(topic.reason)}`,
      });
    } else if (topic?.kind === "summarised") {
      marks.push({ look: "prune", text: "Summarised the earlier conversation, to make room." });
      if (topic.miss) marks.push({ look: "miss", text: explainMiss(topic.miss) });
    } else if (entry.kind === "step") {
      if (entry.miss) marks.push({ look: "miss", text: explainMiss(entry.miss) });
      const { input = 0, cached } = entry.usage ?? {};
      const values = cached == null ? [0, 0, input] : [cached, input - cached, 0];
      steps.push({ label: `Step ${steps.length + 1}`, values, marks, seq: entry.seq });
      marks = [];
    }
  }
  return steps;
}

export function Steps({ session, entries }: { session: string; entries: readonly Entry[] }): ReactNode {
  const steps = useMemo(() => stepsOf(entries), [entries]);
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

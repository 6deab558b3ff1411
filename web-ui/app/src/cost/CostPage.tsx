// What all sessions have cost, by day, model and session.

import type { Bill, Line } from "@reasonix/client";
import { sum } from "d3-array";
import { type ReactNode, useState } from "react";
import { useAsk } from "../daemon/requests.ts";
import { Ago, useNow } from "../ui/Ago.tsx";
import { type Options, Segments } from "../ui/fields.tsx";
import { Answered } from "../ui/Notes.tsx";
import { Page, Sheet } from "../ui/Page.tsx";
import { Table } from "../ui/Table.tsx";
import { money } from "../words/money.ts";
import { oneLine } from "../words/text.ts";
import { LineTable, NoBill, Totals } from "./BillParts.tsx";
import { explainMiss } from "./causes.ts";
import { Chart } from "./Chart.tsx";
import { daysUpTo, shortDay } from "./days.ts";
import { SessionLink } from "./SessionLink.tsx";

const SPANS: Options<string> = [
  ["7", "7 days"],
  ["30", "30 days"],
  ["90", "90 days"],
  ["", "All time"],
];
const MOST_CHARTED_DAYS = 90;
/** As many as there are colours that can be told apart. */
const MOST_SERIES = 5;

const dearestFirst = (lines: Line[]): Line[] => lines.toSorted((a, b) => (b.cost?.amount ?? 0) - (a.cost?.amount ?? 0));

export function CostPage(): ReactNode {
  const now = useNow(15_000);
  const [span, setSpan] = useState("7");
  const days = span ? Number(span) : undefined;
  const answer = useAsk("cost.get", { days }, { version: now });
  return (
    <Page title="Cost">
      <Sheet look="column">
        <Segments label="Period" options={SPANS} value={span} onChange={setSpan} />
        <Answered to={answer}>
          {(bill) =>
            !bill.requests ? (
              <NoBill days={days} />
            ) : (
              <>
                <Totals bill={bill} spent={days ? `Spent in ${days} days` : "Spent in all"} />
                {bill.today && <Days bill={bill} today={bill.today} length={days ?? MOST_CHARTED_DAYS} />}
                <LineTable of="Model" lines={dearestFirst(bill.models)} />
                <LineTable of="Session" lines={dearestFirst(bill.sessions)} name={(id) => <SessionLink id={id} />} />
                <LineTable of="Day" lines={bill.days.toReversed()} />
                <Table
                  title="The latest cache misses"
                  head={["Session", "When", "What happened"]}
                  rows={bill.misses
                    .toReversed()
                    .map((miss) => [<SessionLink id={miss.session} />, <Ago time={miss.time} />, explainMiss(miss)])}
                />
              </>
            )
          }
        </Answered>
      </Sheet>
    </Page>
  );
}

/** A chart for each currency, since they cannot be added. */
function Days({ bill, today, length }: { bill: Bill; today: string; length: number }): ReactNode {
  const days = daysUpTo(today, length);
  const currencies = Map.groupBy(dearestFirst(bill.models), ({ cost }) => cost?.currency);
  return [...currencies].map(([currency, lines]) => {
    if (!currency) return null;
    const names = lines.map(({ name }) => name);
    const groups =
      names.length <= MOST_SERIES
        ? names.map((name) => [name])
        : [...names.slice(0, MOST_SERIES - 1).map((name) => [name]), names.slice(MOST_SERIES - 1)];
    const spent = (day: string, group: string[]): number =>
      sum(bill.day_models?.[day] ?? [], ({ name, cost }) =>
        group.includes(name) && cost?.currency === currency ? cost.amount : 0,
      );
    return (
      <Chart
        key={currency}
        title={`Spend by day and model, in ${currency}`}
        series={groups.map((group, nth) => ({
          name: group.length > 1 ? "Others" : oneLine(group.join()),
          look: `series-${nth}`,
        }))}
        columns={days.map((day) => ({ label: shortDay(day), values: groups.map((group) => spent(day, group)) }))}
        format={(amount) => money({ amount, currency })}
      />
    );
  });
}

// The parts of a bill that one session's page and the page of all share.

import type { Bill, Line } from "@reasonix/client";
import { ChartColumn } from "lucide-react";
import type { ReactNode } from "react";
import { Figures } from "../ui/Figures.tsx";
import { Empty } from "../ui/Notes.tsx";
import { Table } from "../ui/Table.tsx";
import { cost, hitRate, saving, total } from "../words/money.ts";
import { oneLine, tokens } from "../words/text.ts";

export function NoBill({ days }: { days?: number }): ReactNode {
  return <Empty icon={ChartColumn} title={`No model has been asked anything ${days ? `in ${days} days` : "yet"}`} />;
}

export function Totals({ bill, spent = "Spent" }: { bill: Bill; spent?: string }): ReactNode {
  return (
    <Figures
      figures={{
        [spent]: total(bill.models),
        "Cache hits": hitRate(bill.usage),
        "Cache saved": saving(bill, "cache"),
        "Pruning saved, estimated": saving(bill, "pruning"),
      }}
    />
  );
}

export function LineTable({
  of,
  lines,
  name = oneLine,
}: {
  of: string;
  lines: Line[];
  name?: (name: string) => ReactNode;
}): ReactNode {
  const counted = (number?: number): string => (number === undefined ? "unknown" : tokens(number));
  return (
    <Table
      title={`By ${of.toLowerCase()}`}
      hasFigures
      head={[of, "Cost", "Requests", "In", "Cached", "Out"]}
      rows={lines.map((line) => [
        name(line.name),
        cost(line),
        line.requests,
        counted(line.usage?.input),
        hitRate(line.usage),
        counted(line.usage?.output),
      ])}
    />
  );
}

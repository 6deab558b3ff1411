// The report: goals by what a person should do about each, and what they cost.

import type { Money, Report } from "@reasonix/client";
import { sum } from "d3-array";
import { ClipboardList } from "lucide-react";
import type { ReactNode } from "react";
import { useLocation } from "wouter";
import { SelectAll } from "../board/SelectAll.tsx";
import { type Selection, useSelection } from "../board/selection.ts";
import { SelectionBar } from "../board/SelectionBar.tsx";
import { useKnown } from "../daemon/daemon.ts";
import { useAsk } from "../daemon/requests.ts";
import { askToLand } from "../landing/asking.ts";
import { useActions } from "../ui/actions.ts";
import { useNow } from "../ui/Ago.tsx";
import { type Options, Select } from "../ui/fields.tsx";
import { Figures } from "../ui/Figures.tsx";
import { Answered, Empty } from "../ui/Notes.tsx";
import { Page, Sheet } from "../ui/Page.tsx";
import { amounts, money } from "../words/money.ts";
import { allows, type GoalView, isAtWork } from "../words/standing.ts";
import { oneLine } from "../words/text.ts";
import { allGoalIds, reviewOrder } from "./order.ts";
import { ReportSections } from "./ReportSections.tsx";
import { reportAddress, type ReportScope, useReportScope } from "./scope.ts";
import "./report.css";

const PERIODS: Options<string> = [
  ["8h", "8 hours ago"],
  ["24h", "24 hours ago"],
  ["7d", "7 days ago"],
  ["30d", "30 days ago"],
];

export function ReportPage(): ReactNode {
  const scope = useReportScope();
  const goals = [...useKnown((known) => known.sessions).values()].filter((view) => view.kind === "goal");
  // It is asked again when a goal starts, stops or is settled, and otherwise by the clock, not at each step.
  const version = [goals.length, sum(goals, (goal) => (isAtWork(goal) ? 0 : goal.seq)), useNow(15_000)];
  const answer = useAsk("report.get", scope, { version });
  const reported = new Set(answer.data && allGoalIds(answer.data));
  const shown = goals.filter(({ id }) => reported.has(id));
  const selection = useSelection(shown);
  return (
    <Page title="Report">
      <Sheet look="board">
        <ScopeFields scope={scope} groups={goals.flatMap(({ group }) => group ?? [])} />
        <Answered to={answer}>
          {(report) =>
            reported.size === 0 ? (
              <Empty icon={ClipboardList} title="No goal has moved in that time" />
            ) : (
              <>
                <Figures figures={figuresOf(report)} />
                <ReportTools report={report} scope={scope} shown={shown} selection={selection} />
                <ReportSections report={report} scope={scope} selection={selection} />
              </>
            )
          }
        </Answered>
      </Sheet>
      <SelectionBar selection={selection} />
    </Page>
  );
}

function ScopeFields({ scope, groups }: { scope: ReportScope; groups: string[] }): ReactNode {
  const [, navigate] = useLocation();
  const { group = "", since = "" } = scope;
  const show = (change: ReportScope): void => navigate(reportAddress({ ...scope, ...change }), { replace: true });
  const names = [...new Set([...groups, group])].filter(Boolean).sort();
  // The address may name any time that the daemon understands.
  const isListed = !since || PERIODS.some(([period]) => period === since);
  return (
    <div className="fields report-scope">
      <Select
        label="Group"
        options={[["", "All goals"], ...names.map((name) => [name, oneLine(name, 60)] as const)]}
        value={group}
        onChange={(name) => show({ group: name })}
      />
      <Select
        label="Since"
        options={[
          ["", group ? "Its start" : "24h, or still open"],
          ...PERIODS,
          ...(isListed ? [] : [[since, oneLine(since, 60)] as const]),
        ]}
        value={since}
        onChange={(period) => show({ since: period })}
      />
    </div>
  );
}

/** Always four, so that the buttons below them never move. */
function figuresOf(report: Report): Record<string, string> {
  const { spent, spent_per_landed_goal: perGoal, group_budget: budget } = report;
  const [first] = spent;
  const known = (sums: Money[]): string =>
    sums.length === 0 ? "unknown" : `${report.unpriced_requests > 0 ? "at least " : ""}${amounts(sums)}`;
  return {
    Landed: `${report.landed.length} of ${allGoalIds(report).length}`,
    Spent: known(spent),
    "For each landed goal": report.landed.length > 0 ? known(perGoal) : "none yet",
    ...(budget == null
      ? { "Need you": String(reviewOrder(report).length) }
      : { "Group budget": first ? money({ ...first, amount: budget }) : String(budget) }),
  };
}

function ReportTools(props: {
  report: Report;
  scope: ReportScope;
  shown: GoalView[];
  selection: Selection;
}): ReactNode {
  const { report, scope, shown, selection } = props;
  const [, navigate] = useLocation();
  const landable = new Set(shown.filter((goal) => allows(goal, "land")).map(({ id }) => id));
  const ready = report.ready.map(({ id }) => id).filter((id) => landable.has(id));
  const [first] = reviewOrder(report);
  const landAll = (): void => askToLand({ ids: ready });
  const review = (): void => navigate(reportAddress(scope, first));
  useActions([
    !!first && { name: "Review one by one", keys: "J", run: review },
    ready.length > 0 && { name: "Land all ready…", run: landAll },
  ]);
  return (
    <div className="board-tools">
      <SelectAll shown={shown} selection={selection} />
      <button type="button" className="button" disabled={ready.length === 0} onClick={landAll}>
        Land all ready
      </button>
      <button type="button" className="button primary" disabled={!first} onClick={review}>
        Review one by one
      </button>
    </div>
  );
}

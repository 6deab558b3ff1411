// Shows what a dry run made of a pasted list, and queues it.

import type { AddedList } from "@reasonix/client";
import type { ReactNode } from "react";
import { type Params, useOrder } from "../daemon/requests.ts";
import { FormDialog } from "../ui/Dialog.tsx";
import { GoalLines } from "../ui/GoalLines.tsx";
import { Hint, Warning } from "../ui/Notes.tsx";
import { tell } from "../ui/toasts.ts";
import { capital, count, oneLine } from "../words/text.ts";
import { reportAddress } from "../report/scope.ts";

const MOST_SHOWN = 500;

interface Props {
  /** What the dry run was asked. */
  params: Params<"goal.add_list">;
  preview: AddedList;
  onQueued: () => void;
  onBack: () => void;
}

const countNew = ({ goals }: AddedList): number => goals.filter((goal) => goal.is_new).length;

export function ListPreview({ params, preview, onQueued, onBack }: Props): ReactNode {
  const queue = useOrder("goal.add_list", {
    showsError: true,
    done: (added) => {
      tell({
        text: `Queued ${count(countNew(added), "goal")}${added.group ? ` in the group ${oneLine(added.group)}` : ""}`,
        more: added.warnings
          .filter((warning) => !preview.warnings.includes(warning))
          .map(capital)
          .join("\n"),
        link: { label: "Report", page: reportAddress({ group: added.group ?? undefined }) },
      });
      onQueued();
    },
  });
  const { goals, group } = preview;
  return (
    <FormDialog
      title="Queue this list?"
      action={`Queue ${count(countNew(preview), "goal")}`}
      order={queue}
      isBlocked={countNew(preview) === 0}
      onClose={onBack}
      // A group that the daemon names has the time in its name, so a second run could name another.
      onSubmit={() => queue.mutate({ ...params, each: { ...params.each, group }, dry_run: false })}
    >
      {group && (
        <p>
          Group: <code>{oneLine(group)}</code>
        </p>
      )}
      {preview.cost_notes.map((note) => (
        <p key={note}>
          <Hint text={capital(note)} />
        </p>
      ))}
      {preview.warnings.map((warning) => (
        <Warning key={warning} text={warning} />
      ))}
      <GoalLines label="Items">
        {goals.slice(0, MOST_SHOWN).map(({ line, id, objective, is_new }, nth) => (
          <li key={nth}>
            <strong>{oneLine(objective)}</strong>
            <span className="dim">
              Line {line}
              {!is_new && `, not added: ${id ? `it is goal ${id} already` : "it repeats an earlier item"}`}
            </span>
          </li>
        ))}
      </GoalLines>
      {goals.length > MOST_SHOWN && <p className="dim">And {count(goals.length - MOST_SHOWN, "more item")}.</p>}
    </FormDialog>
  );
}

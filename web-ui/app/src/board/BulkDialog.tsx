// Does one thing to several goals in turn, once a person has confirmed it, and says what came of each.

import { type Link, Problem } from "@reasonix/client";
import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { useDaemon } from "../daemon/daemon.ts";
import { FormDialog, ReportDialog } from "../ui/Dialog.tsx";
import { GoalLine, GoalLines } from "../ui/GoalLines.tsx";
import { Hint, Warning } from "../ui/Notes.tsx";
import { applied, discarded, doubtAbout, type Settled, whatDiscardDoes } from "../words/settling.ts";
import { type GoalView, nameOfGoals, standing, titleOf } from "../words/standing.ts";
import { capital, count } from "../words/text.ts";

export type BulkAction = "apply" | "discard" | "pause" | "resume" | "cancel";

const EFFECTS: Record<BulkAction, string> = {
  apply: "Each goal's changes are merged into its workspace, uncommitted. One that conflicts changes nothing.",
  discard: "Each goal's changes are dropped.",
  pause: "Each goal stops where it is, until it is resumed.",
  resume: "Each goal goes on, within the bounds that it has.",
  cancel: "Each goal is abandoned, and cannot be resumed. Its changes to files stay.",
};

async function perform(link: Link, action: BulkAction, goal: GoalView): Promise<Settled> {
  const { id } = goal;
  try {
    if (action === "apply") return applied(goal, await link.call("goal.apply", { id }));
    if (action === "discard") return discarded(goal, await link.call("goal.discard", { id }));
    return { text: `It is ${standing(await link.call(`goal.${action}`, { id }))}`, more: "", isBad: false };
  } catch (error) {
    const { message, hint } = Problem.from(error);
    return { text: capital(message), more: hint, isBad: true };
  }
}

interface Props {
  action: BulkAction;
  goals: GoalView[];
  /** How many of the selected goals do not allow the action. */
  leftOut: number;
  onDone: () => void;
  onClose: () => void;
}

export function BulkDialog({ action, goals, leftOut, onDone, onClose }: Props): ReactNode {
  const { link } = useDaemon();
  const order = useMutation<[GoalView, Settled][], Problem>({
    mutationFn: async () => {
      const results: [GoalView, Settled][] = [];
      for (const goal of goals) results.push([goal, await perform(link, action, goal)]);
      return results;
    },
    onSuccess: onDone,
  });
  const title = `${capital(action)} ${nameOfGoals(goals.map(({ id }) => id))}`;
  if (order.data)
    return (
      <ReportDialog title={title} onClose={onClose}>
        <GoalLines label="Results">
          {order.data.map(([goal, { text, more, isBad }]) => (
            <GoalLine key={goal.id} id={goal.id} title={titleOf(goal)}>
              <span className={isBad ? "bad" : "good"}>
                <Hint text={text} />
              </span>
              {more && (
                <span className="verbatim">
                  <Hint text={more} />
                </span>
              )}
            </GoalLine>
          ))}
        </GoalLines>
      </ReportDialog>
    );
  return (
    <FormDialog
      title={`${title}?`}
      action={action === "cancel" ? title : capital(action)}
      isDestructive={action === "discard" || action === "cancel"}
      order={order}
      // Its results would be lost.
      onClose={() => order.isPending || onClose()}
      onSubmit={() => order.mutate()}
    >
      <p>{EFFECTS[action]}</p>
      <GoalLines label="Goals">
        {goals.map((goal) => {
          const doubt = action === "apply" && doubtAbout(goal);
          return (
            <GoalLine key={goal.id} id={goal.id} title={titleOf(goal)}>
              {action === "discard" && <span className="dim">{whatDiscardDoes(goal)}</span>}
              {doubt && <Warning text={doubt} />}
            </GoalLine>
          );
        })}
      </GoalLines>
      {leftOut > 0 && (
        <p className="dim">This leaves out {count(leftOut, "selected goal")} that it cannot be done to.</p>
      )}
    </FormDialog>
  );
}

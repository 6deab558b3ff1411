// Takes a goal's changes into the user's checkout, or drops them.

import type { Goal, Settlement } from "@reasonix/client";
import { Check, GitMerge } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useOrder } from "../daemon/requests.ts";
import { useActions } from "../ui/actions.ts";
import { FormDialog } from "../ui/Dialog.tsx";
import { Warning } from "../ui/Notes.tsx";
import { tell } from "../ui/toasts.ts";
import { hasEnded, isUnapplied } from "../words/standing.ts";
import { capital, count, safe } from "../words/text.ts";

export function Settle({ goal, unsent }: { goal: Goal; unsent: number }): ReactNode {
  const [asking, setAsking] = useState<"apply" | "discard">();
  const { id, checkout } = goal;
  const report = (text: string, { left, warnings }: Settlement): void => {
    const more = [...warnings.map(capital), ...left.map(({ path, why }) => `${path} was left as it is: ${why}`)];
    tell({ text, more: more.join("\n"), isBad: left.length > 0 });
    setAsking(undefined);
  };
  const apply = useOrder("goal.apply", {
    showsError: true,
    done: (done) => {
      const others = done.with.map((earlier) => `, with goal ${earlier}`).join("");
      const applied = `Applied goal ${id}${others}: ${count(done.files.length, "file")} changed, not committed`;
      report(done.files.length > 0 ? applied : `Goal ${id} has nothing more to apply`, done);
    },
  });
  const discard = useOrder("goal.discard", {
    showsError: true,
    done: (done) => report(`Discarded goal ${id}${done.left.length > 0 ? ", in part" : ""}`, done),
  });
  const isStopped = goal.state !== "active" && goal.state !== "queued";
  // Until it ends, a goal may have changes that the host has yet to commit.
  const hasMore = !!checkout && (isUnapplied(goal) || !hasEnded(goal));
  const ask = (what: "apply" | "discard") => (): void => {
    (what === "apply" ? apply : discard).reset();
    setAsking(what);
  };
  useActions([
    isStopped && hasMore && { name: "Apply the changes…", keys: "A", run: ask("apply") },
    isStopped && { name: "Discard the changes…", run: ask("discard") },
  ]);
  const wait = { disabled: !isStopped, title: isStopped ? undefined : "Pause the goal first" };
  const close = (): void => setAsking(undefined);

  return (
    <>
      {(hasMore || !checkout) && (
        <button type="button" className="button" {...wait} onClick={ask("discard")}>
          Discard
        </button>
      )}
      {hasMore ? (
        <button type="button" className="button primary" {...wait} onClick={ask("apply")}>
          <GitMerge /> Apply
        </button>
      ) : (
        <span className="badge good">
          <Check /> {checkout ? "Applied" : "In your files"}
        </span>
      )}
      {asking === "apply" && (
        <FormDialog
          title={`Apply goal ${id}?`}
          action="Apply"
          order={apply}
          onClose={close}
          onSubmit={() => apply.mutate({ id })}
        >
          <p>
            Its changes are merged into <code>{safe(goal.workspace)}</code>, uncommitted. Your own work stays, and on a
            conflict nothing is changed.
          </p>
          {!goal.verified && <Warning text="No check has passed on these changes." />}
          {unsent > 0 && <Warning text={`You have ${count(unsent, "comment")} that the goal has not seen.`} />}
        </FormDialog>
      )}
      {asking === "discard" && (
        <FormDialog
          title={`Discard goal ${id}?`}
          action="Discard"
          isDestructive
          order={discard}
          onClose={close}
          onSubmit={() => discard.mutate({ id })}
        >
          <p>
            {checkout
              ? "Its worktree and its branch are removed for good."
              : "The files that it changed go back to what they were. Undoing the rewind brings the changes back."}
            {!hasEnded(goal) && " The goal is abandoned."}
          </p>
        </FormDialog>
      )}
    </>
  );
}

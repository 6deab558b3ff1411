// Takes a goal's changes onto a branch or into the user's checkout, or drops them.

import type { Goal } from "@reasonix/client";
import { Check } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useOrder } from "../daemon/requests.ts";
import { ChangesBadges } from "../landing/ChangesBadges.tsx";
import { LandButton } from "../landing/LandButton.tsx";
import { useActions } from "../ui/actions.ts";
import { FormDialog } from "../ui/Dialog.tsx";
import { Hint, Warning } from "../ui/Notes.tsx";
import { tell } from "../ui/toasts.ts";
import { applied, discarded, doubtAbout, type Settled, whatApplyDoes, whatDiscardDoes } from "../words/settling.ts";
import { allows, hasEnded } from "../words/standing.ts";
import { count } from "../words/text.ts";

interface Props {
  goal: Goal;
  unsent: number;
  moveOn?: () => void;
}

export function Settle({ goal, unsent, moveOn }: Props): ReactNode {
  const [asking, setAsking] = useState<"apply" | "discard">();
  const { id, checkout } = goal;
  const report = (settled: Settled): void => {
    tell(settled);
    setAsking(undefined);
    if (!settled.isBad) moveOn?.();
  };
  const apply = useOrder("goal.apply", { showsError: true, done: (done) => report(applied(goal, done)) });
  const discard = useOrder("goal.discard", { showsError: true, done: (done) => report(discarded(goal, done)) });
  const [canApply, canDiscard] = [allows(goal, "apply"), allows(goal, "discard")];
  // While it is open, a button that does not work yet is still shown, with what would make it work.
  const isOpen = !hasEnded(goal);
  const ask = (what: "apply" | "discard") => (): void => {
    (what === "apply" ? apply : discard).reset();
    setAsking(what);
  };
  useActions([
    canApply && { name: "Apply the changes…", keys: "A", run: ask("apply") },
    canDiscard && { name: "Discard the changes…", keys: "D", run: ask("discard") },
  ]);
  const unless = (isAllowed: boolean) => (isAllowed ? {} : { disabled: true, title: "Pause the goal first" });
  const doubt = doubtAbout(goal);
  const close = (): void => setAsking(undefined);

  return (
    <>
      <ChangesBadges goal={goal} />
      {!checkout && !goal.worktree && (
        <span className="badge good">
          <Check /> In your files
        </span>
      )}
      {allows(goal, "land") && <LandButton goal={goal} moveOn={moveOn} />}
      {(canApply || (isOpen && checkout)) && (
        <button type="button" className="button" {...unless(canApply)} onClick={ask("apply")}>
          Apply
        </button>
      )}
      {(canDiscard || isOpen) && (
        <button type="button" className="button" {...unless(canDiscard)} onClick={ask("discard")}>
          Discard
        </button>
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
            <Hint text={whatApplyDoes(goal)} />
          </p>
          {doubt && <Warning text={doubt} />}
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
          <p>{whatDiscardDoes(goal)}</p>
        </FormDialog>
      )}
    </>
  );
}

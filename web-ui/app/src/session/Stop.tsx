// Pauses or cancels a goal.

import type { Goal } from "@reasonix/client";
import { CircleX, Pause } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useOrder } from "../daemon/requests.ts";
import { FormDialog } from "../ui/Dialog.tsx";
import { allows } from "../words/standing.ts";

/** A goal that already waits can be paused too, but its one key and its one button are for going on. */
export function offersPause(goal: Goal): boolean {
  return allows(goal, "pause") && goal.state !== "waiting";
}

/** For a row of a list. */
export function StopButtons({ goal }: { goal: Goal }): ReactNode {
  const pause = useOrder("goal.pause");
  const [isAsking, setAsking] = useState(false);
  const { id } = goal;
  return (
    <>
      {offersPause(goal) && (
        <button
          type="button"
          className="icon"
          title={`Pause goal ${id}`}
          disabled={pause.isPending}
          onClick={() => pause.mutate({ id })}
        >
          <Pause />
        </button>
      )}
      {allows(goal, "cancel") && (
        <button type="button" className="icon" title={`Cancel goal ${id}…`} onClick={() => setAsking(true)}>
          <CircleX />
        </button>
      )}
      {isAsking && <CancelDialog goal={goal} onClose={() => setAsking(false)} />}
    </>
  );
}

export function CancelDialog({ goal, onClose }: { goal: Goal; onClose: () => void }): ReactNode {
  const cancel = useOrder("goal.cancel", { done: onClose, showsError: true });
  return (
    <FormDialog
      title={`Cancel goal ${goal.id}?`}
      action="Cancel the goal"
      isDestructive
      order={cancel}
      onClose={onClose}
      onSubmit={() => cancel.mutate({ id: goal.id })}
    >
      <p>It is abandoned, and cannot be resumed. Its changes to files stay.{goal.every && " It no longer repeats."}</p>
    </FormDialog>
  );
}

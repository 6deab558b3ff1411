// Runs the check of a stopped goal again, with no model. A goal that has no check is given one first.

import type { Goal } from "@reasonix/client";
import { ShieldCheck } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useOrder } from "../daemon/requests.ts";
import { FormDialog } from "../ui/Dialog.tsx";
import { TextField } from "../ui/fields.tsx";
import { allows } from "../words/standing.ts";

export function CheckAgain({ goal }: { goal: Goal }): ReactNode {
  const check = useOrder("goal.check");
  const [isAsking, setAsking] = useState(false);
  return (
    <>
      {(allows(goal, "check") || goal.rechecking) && (
        <button
          type="button"
          className="button check-again"
          disabled={check.isPending || goal.rechecking}
          onClick={() => (goal.verify ? check.mutate({ id: goal.id }) : setAsking(true))}
        >
          <ShieldCheck /> {goal.verify ? "Check again" : "Check…"}
        </button>
      )}
      {isAsking && <FirstCheckDialog goal={goal} onClose={() => setAsking(false)} />}
    </>
  );
}

function FirstCheckDialog({ goal, onClose }: { goal: Goal; onClose: () => void }): ReactNode {
  const check = useOrder("goal.check", { done: onClose, showsError: true });
  const [verify, setVerify] = useState(goal.suggested_check ?? "");
  return (
    <FormDialog
      title={`Check goal ${goal.id}`}
      action="Run the check"
      order={check}
      onClose={onClose}
      onSubmit={() => check.mutate({ id: goal.id, verify })}
    >
      <TextField
        label="Command"
        data-autofocus
        required
        help="It becomes the goal's check. No model is asked."
        value={verify}
        onChange={setVerify}
      />
    </FormDialog>
  );
}

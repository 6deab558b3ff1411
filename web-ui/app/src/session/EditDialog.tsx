// Changes a goal's objective, check, bounds or priority.

import type { Goal } from "@reasonix/client";
import { type ReactNode, useState } from "react";
import { useOrder } from "../daemon/requests.ts";
import { FormDialog } from "../ui/Dialog.tsx";
import { given, givenNumber, TextArea, TextField } from "../ui/fields.tsx";
import { Warning } from "../ui/Notes.tsx";
import { BoundsFields, paramsOfBounds, UNCHANGED_BOUNDS } from "./BoundsFields.tsx";

export function EditDialog({ goal, onClose }: { goal: Goal; onClose: () => void }): ReactNode {
  const edit = useOrder("goal.edit", { done: onClose, showsError: true });
  // Only what was typed is sent, so that a change that another client makes meanwhile stays.
  const [objective, setObjective] = useState<string>();
  const [check, setCheck] = useState<string>();
  const [priority, setPriority] = useState("");
  const [bounds, setBounds] = useState(UNCHANGED_BOUNDS);
  const changes = {
    objective: objective?.trim() === goal.objective ? undefined : given(objective ?? ""),
    verify: check?.trim() === goal.verify ? undefined : given(check ?? ""),
    priority: givenNumber(priority),
    ...paramsOfBounds(bounds),
  };
  return (
    <FormDialog
      title={`Edit goal ${goal.id}`}
      action="Save"
      order={edit}
      isBlocked={Object.values(changes).every((change) => change === undefined)}
      onClose={onClose}
      onSubmit={() => edit.mutate({ id: goal.id, ...changes })}
    >
      <TextArea label="Objective" data-autofocus required value={objective ?? goal.objective} onChange={setObjective} />
      <div className="fields">
        <TextField label="Check" required={!!goal.verify} value={check ?? goal.verify ?? ""} onChange={setCheck} />
        <TextField
          label="Priority"
          type="number"
          placeholder={String(goal.priority ?? 0)}
          value={priority}
          onChange={setPriority}
        />
      </div>
      <BoundsFields goal={goal} value={bounds} onChange={setBounds} />
      {goal.state === "completed" && <Warning text="A new objective sends this goal back to work." />}
    </FormDialog>
  );
}

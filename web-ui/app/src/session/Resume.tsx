// Lets a waiting goal go on, with new bounds if it has reached its own.

import type { Goal } from "@reasonix/client";
import { Play } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useOrder } from "../daemon/requests.ts";
import { FormDialog } from "../ui/Dialog.tsx";
import { given, givenNumber, TextField } from "../ui/fields.tsx";
import { cost } from "../words/money.ts";
import { capital, duration, safe } from "../words/text.ts";

export function ResumeButton({ goal }: { goal: Goal }): ReactNode {
  const resume = useOrder("goal.resume");
  const [isAsking, setAsking] = useState(false);
  const needsBounds = goal.reason === "budget";
  return (
    <>
      <button
        type="button"
        className="button"
        disabled={resume.isPending}
        onClick={() => (needsBounds ? setAsking(true) : resume.mutate({ id: goal.id }))}
      >
        <Play /> Resume{needsBounds && "…"}
      </button>
      {isAsking && <ResumeDialog goal={goal} onClose={() => setAsking(false)} />}
    </>
  );
}

export function ResumeDialog({ goal, onClose }: { goal: Goal; onClose: () => void }): ReactNode {
  const resume = useOrder("goal.resume", { done: onClose, showsError: true });
  const [budget, setBudget] = useState("");
  const [steps, setSteps] = useState("");
  const [time, setTime] = useState("");
  return (
    <FormDialog
      title={`Resume goal ${goal.id}`}
      action="Resume"
      order={resume}
      onClose={onClose}
      onSubmit={() =>
        resume.mutate({
          id: goal.id,
          budget: givenNumber(budget),
          max_steps: givenNumber(steps),
          max_time: given(time),
        })
      }
    >
      {goal.detail && <p>{safe(capital(goal.detail))}</p>}
      <p className="dim">Each bound is a new total. One left empty stays as it is.</p>
      <div className="fields">
        <TextField
          label="Budget"
          type="number"
          min={0}
          step="any"
          data-autofocus
          placeholder={String(goal.budget ?? "None")}
          help={`Spent: ${cost(goal)}`}
          value={budget}
          onChange={setBudget}
        />
        <TextField
          label="Most steps"
          type="number"
          min={1}
          placeholder={String(goal.max_steps)}
          help={`Taken: ${goal.steps}`}
          value={steps}
          onChange={setSteps}
        />
        <TextField
          label="Most time"
          placeholder={goal.max_seconds ? duration(goal.max_seconds) : "None"}
          help={`Active for ${duration(goal.active_seconds)}`}
          value={time}
          onChange={setTime}
        />
      </div>
    </FormDialog>
  );
}

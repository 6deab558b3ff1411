// Lets a waiting goal go on, with new bounds if it has reached its own.

import type { Goal } from "@reasonix/client";
import { Play } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useAsk, useOrder } from "../daemon/requests.ts";
import { FormDialog } from "../ui/Dialog.tsx";
import { givenNumber, TextField } from "../ui/fields.tsx";
import { amounts } from "../words/money.ts";
import { capital, oneLine, safe } from "../words/text.ts";
import { BoundsFields, paramsOfBounds, UNCHANGED_BOUNDS } from "./BoundsFields.tsx";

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
  const [bounds, setBounds] = useState(UNCHANGED_BOUNDS);
  const [groupBudget, setGroupBudget] = useState("");
  const group = useAsk("report.get", goal.group ? { group: goal.group } : undefined).data;
  return (
    <FormDialog
      title={`Resume goal ${goal.id}`}
      action="Resume"
      order={resume}
      onClose={onClose}
      onSubmit={() => resume.mutate({ id: goal.id, ...paramsOfBounds(bounds), group_budget: givenNumber(groupBudget) })}
    >
      {goal.detail && <p>{safe(capital(goal.detail))}</p>}
      <BoundsFields goal={goal} value={bounds} onChange={setBounds} />
      {goal.group && (
        <TextField
          label="Group budget"
          type="number"
          min={0}
          step="any"
          placeholder={group && String(group.group_budget ?? "None")}
          help={`Spent by ${oneLine(goal.group)}: ${group ? amounts(group.spent) || "unknown" : "…"}`}
          value={groupBudget}
          onChange={setGroupBudget}
        />
      )}
    </FormDialog>
  );
}

// Starts a goal that has stopped afresh, as a new goal.

import type { Goal } from "@reasonix/client";
import { RotateCcw } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useDaemon } from "../daemon/daemon.ts";
import { learn } from "../daemon/mirror.ts";
import { useAsk, useOrder } from "../daemon/requests.ts";
import { FormDialog } from "../ui/Dialog.tsx";
import { given, TextArea, TextField } from "../ui/fields.tsx";
import { tell } from "../ui/toasts.ts";
import { allows, hasEnded } from "../words/standing.ts";
import { capital, oneLine } from "../words/text.ts";
import { BoundsFields, paramsOfBounds, UNCHANGED_BOUNDS } from "./BoundsFields.tsx";

/** Any goal that has stopped can be retried from its menu. One that gave up has no other way on, and gets a button. */
export function offersRetry(goal: Goal): boolean {
  return allows(goal, "retry") && goal.state === "abandoned" && !goal.was_cancelled;
}

export function RetryButton({ goal, onRetried }: { goal: Goal; onRetried?: () => void }): ReactNode {
  const [isAsking, setAsking] = useState(false);
  return (
    <>
      <button type="button" className="button" onClick={() => setAsking(true)}>
        <RotateCcw /> Retry…
      </button>
      {isAsking && <RetryDialog goal={goal} onRetried={onRetried} onClose={() => setAsking(false)} />}
    </>
  );
}

export function RetryDialog(props: { goal: Goal; onRetried?: () => void; onClose: () => void }): ReactNode {
  const { goal, onRetried, onClose } = props;
  const daemon = useDaemon();
  const models = useAsk("model.list", { workspace: goal.workspace }).data ?? [];
  const [objective, setObjective] = useState(goal.objective);
  const [model, setModel] = useState("");
  const [bounds, setBounds] = useState(UNCHANGED_BOUNDS);
  const retry = useOrder("goal.retry", {
    showsError: true,
    done: (next) => {
      learn(daemon, { ...next, kind: "goal" });
      tell({
        text: `Goal ${goal.id} starts afresh as goal ${next.id}`,
        more: next.warnings.map(capital).join("\n"),
        link: { label: "Open", page: `/sessions/${next.id}` },
      });
      onClose();
      onRetried?.();
    },
  });
  return (
    <FormDialog
      title={`Retry goal ${goal.id}?`}
      action="Retry"
      order={retry}
      onClose={onClose}
      onSubmit={() => retry.mutate({ id: goal.id, objective, model: given(model), ...paramsOfBounds(bounds) })}
    >
      <p>
        A new goal starts from nothing. {!hasEnded(goal) && "This one is cancelled. "}
        {goal.checkout ? "The work in its worktree is discarded." : "What it changed in your files stays."}
      </p>
      <TextArea label="Objective" data-autofocus required value={objective} onChange={setObjective} />
      <TextField
        label="Model"
        placeholder={oneLine(goal.model)}
        suggestions={models.map((info) => info.model)}
        value={model}
        onChange={setModel}
      />
      <BoundsFields goal={goal} value={bounds} onChange={setBounds} />
    </FormDialog>
  );
}

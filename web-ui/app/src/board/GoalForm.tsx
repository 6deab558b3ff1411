// Adds a goal, or a list of them. What is typed is kept until the daemon has stored it.

import type { Mode } from "@reasonix/client";
import { type ReactNode, useState } from "react";
import { useDaemon, useKnown } from "../daemon/daemon.ts";
import { learn } from "../daemon/mirror.ts";
import { type Params, useAsk, useOrder } from "../daemon/requests.ts";
import { useWorkspace, WorkspaceField } from "../shell/workspace.tsx";
import { FormDialog } from "../ui/Dialog.tsx";
import { Checkbox, given, givenNumber, type Options, Segments, Select, TextArea, TextField } from "../ui/fields.tsx";
import { useStored } from "../ui/stored.ts";
import { tell } from "../ui/toasts.ts";
import { standing } from "../words/standing.ts";
import { capital } from "../words/text.ts";
import { ListPreview } from "./ListPreview.tsx";
import { PredecessorsField } from "./PredecessorsField.tsx";

type Start = "now" | "at" | "after" | "off_peak";

const BLANK = {
  adds: "goal" as "goal" | "list",
  objective: "",
  list: "",
  workspace: "",
  verify: "",
  review: "" as "" | "yes" | "no",
  escalate: "",
  budget: "",
  start: "now" as Start,
  at: "",
  predecessors: [] as string[],
  every: "",
  worktree: false,
  worktreeForList: true,
  land: "",
  group: "",
  groupBudget: "",
  base: "",
  withChanges: false,
  setup: "",
  model: "",
  mode: "" as Mode | "",
  steps: "",
  time: "",
  priority: "",
  plan: false,
  unattended: false,
};
type Draft = typeof BLANK;

const ADDS: Options<Draft["adds"]> = [
  ["goal", "One goal"],
  ["list", "A list"],
];
const STARTS: Options<Start> = [
  ["now", "Now"],
  ["at", "At a time"],
  ["after", "After other goals"],
  ["off_peak", "When prices are off-peak"],
];
const REVIEWS: Options<Draft["review"]> = [
  ["", "As configured"],
  ["yes", "Yes"],
  ["no", "No"],
];
const MODES: Options<Draft["mode"]> = [
  ["", "As configured"],
  ["read-only", "read-only"],
  ["ask", "ask"],
  ["workspace-write", "workspace-write"],
  ["danger-full-access", "danger-full-access"],
];

function worktreeKey(draft: Draft): "worktree" | "worktreeForList" {
  return draft.adds === "list" ? "worktreeForList" : "worktree";
}

/** A list that names no group is given one. */
function hasGroup(draft: Draft): boolean {
  return draft.adds === "list" || !!given(draft.group);
}

function needsWorktree(draft: Draft): boolean {
  return draft[worktreeKey(draft)] || !!given(draft.land);
}

/** What a goal and each goal of a list have in common, which is all but the objective. */
function paramsOf(draft: Draft, workspace: string): Params<"goal.add"> {
  const worktree = needsWorktree(draft);
  return {
    objective: "",
    workspace,
    verify: given(draft.verify),
    review: draft.review ? draft.review === "yes" : undefined,
    escalate: given(draft.escalate),
    budget: givenNumber(draft.budget),
    at: draft.start === "at" ? given(draft.at) : undefined,
    after: draft.start === "after" ? draft.predecessors : undefined,
    off_peak: draft.start === "off_peak",
    every: given(draft.every),
    worktree,
    land: given(draft.land),
    group: given(draft.group),
    group_budget: hasGroup(draft) ? givenNumber(draft.groupBudget) : undefined,
    base: worktree ? given(draft.base) : undefined,
    with_changes: worktree && draft.withChanges,
    setup: worktree ? given(draft.setup) : undefined,
    model: given(draft.model),
    permission_mode: draft.mode || undefined,
    max_steps: givenNumber(draft.steps),
    max_time: given(draft.time),
    priority: givenNumber(draft.priority),
    plan: draft.plan,
    unattended: draft.unattended,
  };
}

export function GoalForm({ onClose }: { onClose: () => void }): ReactNode {
  const daemon = useDaemon();
  const [workspace] = useWorkspace();
  const [kept, keep] = useStored<Partial<Draft>>("goal-form", BLANK);
  const draft = { ...BLANK, ...kept };
  const models = useAsk("model.list", { workspace }).data ?? [];
  const goals = [...useKnown((known) => known.sessions).values()].filter((view) => view.kind === "goal");
  const isList = draft.adds === "list";
  const predecessors = draft.predecessors.filter((id) => goals.some((goal) => goal.id === id));
  const finish = (): void => {
    keep({ ...BLANK, worktree: draft.worktree });
    onClose();
  };
  const rehearsal = useOrder("goal.add_list", { showsError: true });
  const add = useOrder("goal.add", {
    showsError: true,
    done: (goal) => {
      learn(daemon, { ...goal, kind: "goal" });
      const more = [goal.detail, ...goal.warnings].flatMap((note) => (note ? [capital(note)] : [])).join("\n");
      tell({
        text: `Goal ${goal.id} is ${standing(goal)}`,
        more,
        link: { label: "Open", page: `/sessions/${goal.id}` },
      });
      finish();
    },
  });
  const bind = <Key extends keyof Draft>(key: Key): { value: Draft[Key]; onChange: (value: Draft[Key]) => void } => ({
    value: draft[key],
    onChange: (value) => keep({ ...draft, workspace: draft.workspace || workspace, [key]: value }),
  });
  const currency = models.find((one) => (draft.model ? one.model === draft.model : one.default))?.price?.value.currency;
  // What a kept draft has there must not be hidden.
  const [beganWithMore] = useState(
    [draft.model, draft.mode, draft.steps, draft.time, draft.priority, draft.plan, draft.unattended].some(Boolean),
  );

  const submit = (): void => {
    const each = paramsOf({ ...draft, predecessors }, given(draft.workspace) ?? workspace);
    if (isList) rehearsal.mutate({ list: draft.list, each, dry_run: true });
    else add.mutate({ ...each, objective: draft.objective.trim() });
  };

  if (rehearsal.isSuccess)
    return (
      <ListPreview params={rehearsal.variables} preview={rehearsal.data} onQueued={finish} onBack={rehearsal.reset} />
    );
  return (
    <FormDialog
      title="New goal"
      action={isList ? "Preview" : "Add goal"}
      order={isList ? rehearsal : add}
      isBlocked={draft.start === "after" && predecessors.length === 0}
      onClose={onClose}
      onSubmit={submit}
    >
      <Segments label="What to add" options={ADDS} {...bind("adds")} />
      {isList ? (
        <TextArea
          label="List"
          data-autofocus
          required
          rows={6}
          placeholder={"- Fix the login page\n- Add a test for refunds"}
          help="Markdown, a goal on each line, JSON or JSON Lines. The fields below are for each goal."
          {...bind("list")}
        />
      ) : (
        <TextArea
          label="Objective"
          data-autofocus
          required
          placeholder="What should be true when it is done?"
          {...bind("objective")}
        />
      )}
      <WorkspaceField {...bind("workspace")} />
      <div className="fields">
        <TextField
          label="Check"
          placeholder="cargo test"
          help="It must pass before the goal completes."
          {...bind("verify")}
        />
        <TextField
          label="Budget"
          type="number"
          min={0}
          step="any"
          placeholder="No cap"
          help={`In ${currency ?? "the currency of the model's price"}.`}
          {...bind("budget")}
        />
      </div>
      <div className="fields">
        <Select
          label="Review"
          options={REVIEWS}
          help="A second session looks for faults in the result."
          {...bind("review")}
        />
        <TextField
          label="Escalate to"
          placeholder="As configured"
          help="A model that tries once more if it gets stuck."
          suggestions={models.map(({ model }) => model)}
          {...bind("escalate")}
        />
      </div>
      <div className="fields">
        <Select label="Start" options={STARTS} {...bind("start")} />
        {draft.start === "at" && (
          <TextField label="Time" required placeholder="23:30, tomorrow 9:00, +2h" {...bind("at")} />
        )}
        <TextField label="Repeat every" placeholder="Never, or such as 1d" {...bind("every")} />
      </div>
      {draft.start === "after" && <PredecessorsField goals={goals} {...bind("predecessors")} value={predecessors} />}
      <div className="fields">
        <TextField
          label="Land on branch when verified"
          placeholder="Optional, such as main"
          help="It needs a check, and works in a worktree."
          {...bind("land")}
        />
        <TextField
          label="Group"
          placeholder="Optional"
          help="A name for goals that belong together."
          suggestions={[...new Set(goals.flatMap((goal) => goal.group ?? []))]}
          {...bind("group")}
        />
        {hasGroup(draft) && (
          <TextField
            label="Group budget"
            type="number"
            min={0}
            step="any"
            placeholder="No cap"
            help="For all of its goals together."
            {...bind("groupBudget")}
          />
        )}
      </div>
      <Checkbox
        label="Work in a worktree"
        help="Your files stay as they are until you land or apply its changes."
        {...bind(worktreeKey(draft))}
        value={needsWorktree(draft)}
      />
      {needsWorktree(draft) && (
        <>
          <div className="fields">
            <TextField label="Start from" placeholder="What is checked out now" {...bind("base")} />
            <TextField label="Set-up command" placeholder="Optional, such as make generate" {...bind("setup")} />
          </div>
          <Checkbox
            label="With your uncommitted work"
            help="The goal sees that work, and its result leaves it out."
            {...bind("withChanges")}
          />
        </>
      )}
      <details open={beganWithMore}>
        <summary>More options</summary>
        <div className="stack">
          <div className="fields">
            <TextField
              label="Model"
              placeholder="The default"
              suggestions={models.map(({ model }) => model)}
              {...bind("model")}
            />
            <Select label="Permissions" options={MODES} {...bind("mode")} />
          </div>
          <div className="fields">
            <TextField label="Most steps" type="number" min={1} placeholder="1000" {...bind("steps")} />
            <TextField label="Most time" placeholder="Such as 2h" {...bind("time")} />
            <TextField label="Priority" type="number" placeholder="0" {...bind("priority")} />
          </div>
          <Checkbox label="Plan first" help="It only reads, until you approve its plan." {...bind("plan")} />
          <Checkbox
            label="Unattended"
            help="It refuses what would need approval, and goes on."
            {...bind("unattended")}
          />
        </div>
      </details>
    </FormDialog>
  );
}

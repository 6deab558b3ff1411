// What can be done to a session as a whole: in its menu, in the palette, and by key.

import type { SessionView } from "@reasonix/client";
import { Ellipsis, Pause } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useLocation } from "wouter";
import { useDaemon } from "../daemon/daemon.ts";
import { learn } from "../daemon/mirror.ts";
import { useOrder } from "../daemon/requests.ts";
import { askToLand } from "../landing/asking.ts";
import { isEditor } from "../panel/editor.ts";
import { type Action, useActions } from "../ui/actions.ts";
import { copy } from "../ui/Code.tsx";
import { RemoveDialog } from "../ui/Dialog.tsx";
import { pickOf, Picker } from "../ui/Picker.tsx";
import { tell } from "../ui/toasts.ts";
import { allows, nameOf } from "../words/standing.ts";
import { EditDialog } from "./EditDialog.tsx";
import { ResumeDialog } from "./Resume.tsx";
import { RetryDialog } from "./Retry.tsx";
import { CancelDialog, offersPause } from "./Stop.tsx";

interface Props {
  view: SessionView;
  onRewind: () => void;
  onExport: () => void;
}

export function Controls({ view, onRewind, onExport }: Props): ReactNode {
  const [daemon, [, navigate]] = [useDaemon(), useLocation()];
  const [dialog, setDialog] = useState<"menu" | "cancel" | "edit" | "remove" | "resume" | "retry">();
  const close = (): void => setDialog(undefined);
  const interrupt = useOrder("session.interrupt");
  const resume = useOrder("goal.resume");
  const remove = useOrder("session.remove", { done: () => navigate(goal ? "/" : "/chats"), showsError: true });
  const fork = useOrder("session.fork", {
    done: (made) => {
      learn(daemon, made);
      navigate(`/sessions/${made.id}`);
    },
  });
  const { id } = view;
  const goal = view.kind === "goal" ? view : undefined;
  const name = nameOf(view).toLowerCase();
  const canResume = goal && allows(goal, "resume");
  const canStop = allows(view, "interrupt") || (!!goal && offersPause(goal));
  const stop = { name: goal ? "Pause" : "Interrupt", keys: "p", run: () => interrupt.mutate({ id }) };
  const copyLink = (): void => void copy(location.href).then((isDone) => isDone && tell({ text: "Copied the link" }));

  const possible: (Action | false | undefined)[] = [
    allows(view, "land") && { name: "Land…", keys: "L", run: () => askToLand({ ids: [id] }) },
    canStop && stop,
    canResume && {
      name: "Resume",
      keys: "p",
      run: () => (goal.reason === "budget" ? setDialog("resume") : resume.mutate({ id })),
    },
    canResume && { name: "Resume with new bounds…", run: () => setDialog("resume") },
    allows(view, "edit") && { name: "Edit…", keys: "E", run: () => setDialog("edit") },
    allows(view, "retry") && { name: "Retry…", keys: "R", run: () => setDialog("retry") },
    allows(view, "rewind") && { name: "Rewind…", keys: "r", run: onRewind },
    { name: "Fork into a new chat", run: () => fork.mutate({ id }) },
    { name: "Export as Markdown", run: onExport },
    !isEditor && { name: "Copy the link", run: copyLink },
    allows(view, "cancel") && { name: "Cancel the goal…", run: () => setDialog("cancel") },
    allows(view, "remove") && { name: `Remove ${name}…`, run: () => setDialog("remove") },
  ];
  const actions = possible.filter((action) => !!action);
  useActions(actions);

  return (
    <>
      {canStop && (
        <button type="button" className="button" onClick={stop.run}>
          <Pause /> {stop.name}
        </button>
      )}
      <button type="button" className="icon" aria-label="More" aria-haspopup="dialog" onClick={() => setDialog("menu")}>
        <Ellipsis />
      </button>
      {dialog === "menu" && (
        <Picker title={nameOf(view)} placeholder="Filter…" picks={actions.map(pickOf)} onClose={close} />
      )}
      {dialog === "resume" && goal && <ResumeDialog goal={goal} onClose={close} />}
      {dialog === "edit" && goal && <EditDialog goal={goal} onClose={close} />}
      {dialog === "retry" && goal && <RetryDialog goal={goal} onClose={close} />}
      {dialog === "cancel" && goal && <CancelDialog goal={goal} onClose={close} />}
      {dialog === "remove" && (
        <RemoveDialog name={name} order={remove} onClose={close} onSubmit={() => remove.mutate({ id })}>
          <p>
            Its history is deleted{goal?.checkout && ", with its worktree and its branch"}. Your own files stay as they
            are.
            {goal?.checkout &&
              ` If it has work that is neither landed nor applied, “rx goal restore ${id}” brings it back for a while.`}
          </p>
        </RemoveDialog>
      )}
    </>
  );
}

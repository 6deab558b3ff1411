// A modal dialog, and the form that most of them hold. The browser traps the focus and gives it back.

import type { Problem } from "@reasonix/client";
import { X } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useLayoutEffect, useRef } from "react";
import { ProblemNote } from "./Notes.tsx";

interface Props {
  title: string;
  onClose: () => void;
  children: ReactNode;
  /** A bare one has no heading. */
  look?: "wide" | "bare";
}

export function Dialog({ title, onClose, children, look }: Props): ReactNode {
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>("[data-autofocus]")?.focus();
    return () => dialog?.close();
  }, []);
  return (
    <dialog
      ref={ref}
      className={look}
      aria-label={title}
      onCancel={(event) => event.target === ref.current && onClose()}
      // The second press of the double click that opened it must not close it.
      onMouseDown={(event) => event.target === ref.current && event.detail < 2 && onClose()}
    >
      {look !== "bare" && (
        <header>
          <h2>{title}</h2>
          <button type="button" className="icon" aria-label="Close" onClick={onClose}>
            <X />
          </button>
        </header>
      )}
      {children}
    </dialog>
  );
}

interface FormProps extends Props {
  /** The words on the button. */
  action: string;
  onSubmit: () => void;
  order: { isPending: boolean; error: Problem | null };
  isBlocked?: boolean;
  isDestructive?: boolean;
  /** Further buttons. */
  others?: ReactNode;
}

export function FormDialog(props: FormProps): ReactNode {
  const { action, onSubmit, order, isBlocked, isDestructive, others, children, ...dialog } = props;
  const isOff = order.isPending || isBlocked;
  return (
    <Dialog {...dialog}>
      <form
        onKeyDown={submitOnModEnter}
        onSubmit={(event) => {
          event.preventDefault();
          if (!isOff) onSubmit();
        }}
      >
        <div className="dialog-body">{children}</div>
        {order.error && <ProblemNote problem={order.error} />}
        <footer>
          {others}
          {/* With no field to take the focus, it goes here, so that a stray Space or Enter confirms nothing. */}
          <button type="button" className="button" data-autofocus onClick={dialog.onClose}>
            Close
          </button>
          <button className={`button ${isDestructive ? "danger" : "primary"}`} disabled={isOff}>
            {action}
          </button>
        </footer>
      </form>
    </Dialog>
  );
}

/** A dialog that only tells something. */
export function ReportDialog({ children, ...dialog }: Props): ReactNode {
  return (
    <Dialog {...dialog}>
      <form>
        <div className="dialog-body">{children}</div>
        <footer>
          <button type="button" className="button" data-autofocus onClick={dialog.onClose}>
            Done
          </button>
        </footer>
      </form>
    </Dialog>
  );
}

export function submitOnModEnter(event: KeyboardEvent<HTMLFormElement>): void {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    event.currentTarget.requestSubmit();
  }
}

/** Asks before the thing that is called `name` is removed. */
export function RemoveDialog(props: { name: string } & Omit<FormProps, "title" | "action">): ReactNode {
  const { name, ...form } = props;
  return <FormDialog title={`Remove ${name}?`} action="Remove" isDestructive {...form} />;
}

// What a person is asked, exactly as it would run, and the ways to answer.

import type { Request, RequestKind } from "@reasonix/client";
import { type KeyboardEvent, type ReactNode, useRef, useState } from "react";
import { useOrder } from "../daemon/requests.ts";
import { isInSight, isTyping } from "../ui/actions.ts";
import { Code, Patch } from "../ui/Code.tsx";
import { Keys } from "../ui/Keys.tsx";
import { Markdown } from "../ui/Markdown.tsx";
import { Hint } from "../ui/Notes.tsx";
import { PhaseIcon } from "../ui/PhaseIcon.tsx";
import { useStored } from "../ui/stored.ts";
import { tell } from "../ui/toasts.ts";
import { entryFor } from "../words/known.ts";
import { safe } from "../words/text.ts";
import { FormView } from "./FormView.tsx";
import { useHasHeldStill } from "./useHasHeldStill.ts";
import "./request.css";

const WORDS: Record<RequestKind, { title: string; prompt: string; send: string }> = {
  approval: { title: "Allow this?", prompt: "Why not, and what should it do instead?", send: "Deny with this reason" },
  plan: { title: "Carry this plan out?", prompt: "What should change in the plan?", send: "Send" },
  question: { title: "A question", prompt: "Your answer", send: "Answer" },
};

const UNKNOWN_KIND = { title: "A request of an unknown kind", prompt: "Your answer", send: "Send" };

interface Choice {
  /** The key that is shown on its button. No bare key sends an answer, since a person may think that they are typing. */
  key?: string;
  label: string;
  approves?: boolean;
  run: () => void;
  /** What its key does, if not the same as a click. */
  runByKey?: () => void;
}

interface Props {
  request: Request;
  source?: ReactNode;
  /** Its position in a list of cards. */
  place?: number;
}

const KEY_SIGNS: Partial<Record<string, string>> = { Enter: "↵", Backspace: "⌫" };

/** Give it the request's id as its key: what was begun for one request must never answer the next. */
export function RequestCard({ request, source, place = 0 }: Props): ReactNode {
  const { id, kind } = request;
  // Blank lines can push the rest of a command out of sight.
  const lines = request.detail.trimEnd().split("\n").length;
  const [text, setText] = useStored(`answer:${id}`, "");
  const [step, setStep] = useState<"words" | "always" | undefined>(text ? "words" : undefined);
  const done = (): void => setText("");
  const approve = useOrder("inbox.approve", {
    done: ({ saved }) => {
      done();
      if (saved.length > 0) tell({ text: `Saved to your config: ${saved.join(", ")}` });
    },
  });
  const [deny, answer] = [useOrder("inbox.deny", { done }), useOrder("inbox.answer", { done })];
  const isSent = [approve, deny, answer].some((order) => order.isPending || order.isSuccess);

  const hasHeldStill = useHasHeldStill(place);
  const approveButton = useRef<HTMLButtonElement>(null);
  const field = useRef<HTMLInputElement>(null);

  const yes = {
    key: "mod+↵",
    label: "Approve",
    approves: true,
    run: () => approve.mutate({ request: id }),
    // The button is below the request's last line, so the key leads there before it approves.
    runByKey: () => {
      const button = approveButton.current;
      if (button && isInSight(button)) button.click();
      else button?.scrollIntoView({ block: "nearest" });
    },
  };
  const no = (label: string): Choice => ({ key: "mod+⌫", label, run: () => deny.mutate({ request: id }) });
  const words = (label: string): Choice => ({ key: "e", label, run: () => setStep("words") });
  const always = request.always.length > 0 ? [{ key: "a", label: "Always…", run: () => setStep("always") }] : [];
  // Among choices that have digits, the daemon takes a number for a value and not for a position.
  const areNumbered = !request.choices.some((choice) => /\d/.test(choice));
  const offers = request.choices.map((choice, nth) => ({
    key: areNumbered && nth < 9 ? String(nth + 1) : undefined,
    label: safe(choice),
    run: () => answer.mutate({ request: id, text: choice }),
    runByKey: () => {
      setText(choice);
      field.current?.focus();
    },
  }));
  const choicesByKind: Record<RequestKind, Choice[]> = {
    approval: [yes, ...always, no("Deny"), words("Deny, and say why…")],
    plan: [yes, words("Change it…"), no("Refuse")],
    question: [...offers, no("Decline")],
  };
  const choices = entryFor(choicesByKind, kind, []);
  const wording = entryFor(WORDS, kind, UNKNOWN_KIND);

  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.altKey || event.repeat || isSent || isTyping(event.target)) return;
    const pressed = event.ctrlKey || event.metaKey ? `mod+${KEY_SIGNS[event.key] ?? event.key}` : event.key;
    const choice = choices.find(({ key }) => key === pressed);
    if (choice) {
      event.preventDefault();
      (choice.runByKey ?? choice.run)();
    }
  };
  const send = (): void => {
    if (kind === "approval") deny.mutate({ request: id, reason: text });
    else answer.mutate({ request: id, text });
  };
  const buttons = choices.map(({ key, label, approves, run }, nth) => (
    <button
      key={nth}
      type="button"
      className={`button ${approves ? "primary" : ""}`}
      ref={approves ? approveButton : undefined}
      disabled={approves && !hasHeldStill}
      onClick={run}
    >
      {label}
      {key && <Keys keys={key} />}
    </button>
  ));

  return (
    <article className="request-card" aria-label={`${kind} ${id}`} tabIndex={0} data-row onKeyDown={onKeyDown}>
      <header>
        <PhaseIcon phase="waiting" />
        <strong>{wording.title}</strong>
        {source}
        {kind === "approval" && lines > 1 && <span className="badge warn">{lines} lines</span>}
      </header>
      {kind === "approval" ? (
        <Code code={request.detail} language={request.diff ? "" : "bash"} />
      ) : (
        <div>
          {request.form ? <p className="verbatim">{safe(request.detail)}</p> : <Markdown text={request.detail} />}
        </div>
      )}
      {request.diff && <Patch text={request.diff} />}
      {request.why && (
        <small>
          Asked because <Hint text={request.why} />
        </small>
      )}
      <fieldset disabled={isSent}>
        {request.form ? (
          <FormView form={request.form} onSubmit={(values) => answer.mutate({ request: id, values })}>
            {buttons}
          </FormView>
        ) : (
          <div className="buttons">{buttons}</div>
        )}
        {step === "always" && (
          <div className="buttons">
            <span>
              Always would save <code>{safe(request.always.join(", "))}</code>
            </span>
            <button type="button" className="button" onClick={() => approve.mutate({ request: id, always: true })}>
              Allow it always
            </button>
          </div>
        )}
        {(step === "words" || (kind === "question" && !request.form)) && (
          <form
            className="buttons"
            onSubmit={(event) => {
              event.preventDefault();
              send();
            }}
          >
            <input
              ref={field}
              aria-label={wording.prompt}
              placeholder={wording.prompt}
              autoFocus={kind !== "question"}
              value={text}
              onChange={(event) => setText(event.target.value)}
            />
            <button className="button" disabled={!text.trim()}>
              {wording.send}
            </button>
          </form>
        )}
      </fieldset>
    </article>
  );
}

// The composer of one session, or of a chat to come, and what the daemon answers to a typed line.

import type { Attachment, SessionView, Show } from "@reasonix/client";
import { Check, Square, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useDaemon } from "../daemon/daemon.ts";
import { aimed } from "../daemon/host.ts";
import { learn } from "../daemon/mirror.ts";
import { useAsk, useOrder } from "../daemon/requests.ts";
import { Markdown } from "../ui/Markdown.tsx";
import { ProblemNote } from "../ui/Notes.tsx";
import { Picker } from "../ui/Picker.tsx";
import { tell } from "../ui/toasts.ts";
import { allows, isAtWork } from "../words/standing.ts";
import { capital, oneLine, tokens } from "../words/text.ts";
import { Composer, type OnTaken } from "./Composer.tsx";
import { draftOf, moveDraft } from "./drafts.ts";
import { Surfaces } from "./Surfaces.tsx";

type Choice = Extract<Show, { kind: "choice" }>;

interface Props {
  view?: SessionView;
  workspace: string;
  /** What was typed has gone to the end of the transcript. */
  onSent?: () => void;
  /** The line led to another session. */
  onSession: (id: string) => void;
  /** The line asks for something that is drawn outside the chat. */
  onShow: (show: Exclude<Show, Choice>) => void;
}

export function Prompt({ view, workspace, onSent, onSession, onShow }: Props): ReactNode {
  const daemon = useDaemon();
  const welcome = useAsk("workspace.get", { workspace }).data;
  const input = useOrder("session.input", { showsError: true });
  const interrupt = useOrder("session.interrupt");
  const [choice, setChoice] = useState<Choice>();

  const send = async (text: string, images: Attachment[] = [], onTaken?: OnTaken): Promise<void> => {
    const effect = await input.mutateAsync({ id: view?.id, workspace, text, images }).catch(() => undefined);
    if (!effect) return;
    const { session, show } = effect;
    const isForTranscript = !effect.text && !show;
    await onTaken?.(effect.took_images ?? false);
    if (effect.warnings?.length)
      tell({ text: "About your message", more: effect.warnings.map(capital).join("\n"), isBad: true });
    if (onTaken && isForTranscript) onSent?.();
    if (session) {
      if (!view) await moveDraft(draftOf(view), draftOf(session));
      learn(daemon, session);
      onSession(session.id);
    }
    if (show?.kind === "choice") setChoice(show);
    else if (show) onShow(show);
  };
  const setting = (command: string, what: string, value: string): ReactNode => (
    <button type="button" className="chip clip" title={what} onClick={() => void send(command)}>
      {oneLine(value, 60)}
    </button>
  );

  return (
    <>
      <div className="docked">
        <Surfaces surfaces={view?.surfaces ?? []} isSending={input.isPending} onInput={(line) => void send(line)} />
      </div>
      {input.error && <ProblemNote problem={input.error} />}
      {input.data?.text && (
        <section className="told" aria-label="Answer">
          <div tabIndex={0}>
            <Markdown text={aimed(input.data.text)} />
          </div>
          <button type="button" className="icon" aria-label="Dismiss" onClick={input.reset}>
            <X />
          </button>
        </section>
      )}
      <Composer
        draft={draftOf(view)}
        workspace={workspace}
        placeholder={placeholderFor(view)}
        maxImageBytes={welcome?.max_image_bytes}
        takesFocus={view?.kind !== "goal"}
        isSending={input.isPending}
        onSend={send}
        settings={
          <>
            {setting("/model", "Change the model", (view ?? welcome)?.model ?? "No model")}
            {setting("/permissions", "Change what runs without asking", (view ?? welcome)?.permission_mode ?? "…")}
            {view?.effort && setting("/effort", "Change how hard the model thinks", view.effort)}
            {view?.plan && setting("/plan", "Leave plan mode", "plan mode")}
            {view && view.context.tokens > 0 && setting("/context", "Show what fills the prompt", fillOf(view))}
          </>
        }
        tools={
          view &&
          isAtWork(view) && (
            <button
              type="button"
              className="button square"
              title={view.kind === "goal" ? "Stop, and pause the goal" : "Interrupt"}
              onClick={() => interrupt.mutate({ id: view.id })}
            >
              <Square fill="currentColor" />
            </button>
          )
        }
      />
      {choice && (
        <Picker
          title={choice.title}
          placeholder="Filter…"
          onClose={() => setChoice(undefined)}
          picks={choice.options.map(({ label, detail, current, input: line }) => ({
            key: line,
            label: oneLine(label),
            words: detail,
            before: <Check role="img" aria-label="Current" visibility={current ? undefined : "hidden"} />,
            after: oneLine(detail),
            run: () => void send(line),
          }))}
        />
      )}
    </>
  );
}

function placeholderFor(view: SessionView | undefined): string {
  if (view?.request?.kind === "question") return "Your answer";
  if (view?.request?.kind === "plan") return "What should change in the plan?";
  if (view && (isAtWork(view) || view.request)) return "Type to steer it";
  if (view?.kind === "goal" && !allows(view, "say")) return "This goal takes no more messages · / commands";
  const goal = view?.kind === "goal" ? view : undefined;
  if (goal?.state === "completed") return "A message reopens it";
  if (goal?.state === "waiting") return "A message sets it going again";
  return "Ask anything · / commands · @ files";
}

function fillOf({ context }: SessionView): string {
  return `context ${context.window ? `${Math.floor((context.tokens * 100) / context.window)}%` : tokens(context.tokens)}`;
}

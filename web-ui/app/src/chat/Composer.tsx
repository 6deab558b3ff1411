// Where a person writes. The daemon gives a line its meaning; the draft stays until the daemon has taken it.

import type { Attachment } from "@reasonix/client";
import { ArrowUp, ImagePlus, X } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useId, useLayoutEffect, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { useAsk } from "../daemon/requests.ts";
import { useActions } from "../ui/actions.ts";
import { stored, useStored } from "../ui/stored.ts";
import { safe } from "../words/text.ts";
import { IMAGE_TYPES, useAttachments } from "./attachments.ts";
import { type Completion, useCompletions } from "./completions.ts";
import { draftKey } from "./drafts.ts";
import "./composer.css";

export type OnTaken = (tookImages: boolean) => Promise<void>;

interface Props {
  /** Names the draft in storage. */
  draft: string;
  workspace: string;
  placeholder: string;
  /** The daemon's limit, once that is known. */
  maxImageBytes?: number;
  takesFocus: boolean;
  isSending: boolean;
  /** It calls `onTaken` once the daemon has the line, which clears that from the draft. */
  onSend: (text: string, images: Attachment[], onTaken: OnTaken) => Promise<void>;
  /** Shown below the text, before and beside the send button. */
  settings: ReactNode;
  tools?: ReactNode;
}

const COMPOSING = 229;

/** On a phone, Enter is the only way to a new line, and a focused field covers half the page. */
const hasKeyboard = (): boolean => !matchMedia("(pointer: coarse)").matches;

export function Composer({
  draft,
  workspace,
  placeholder,
  maxImageBytes,
  takesFocus,
  isSending,
  onSend,
  settings,
  tools,
}: Props): ReactNode {
  const [text, setText] = useStored(draftKey(draft), "");
  const { images, add, remove } = useAttachments(draft, maxImageBytes);
  const [caret, setCaret] = useState(0);
  const [chosen, setChosen] = useState<number | "dismissed">(0);
  const field = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const list = useId();
  const written = useAsk("workspace.history", { workspace }).data ?? [];
  // The text is what tells where the arrows have got to, so each is there once, at its latest place.
  const history = [...new Set(written.toReversed())].reverse();
  const possible = useCompletions(workspace, text, caret);
  const completions = chosen === "dismissed" ? [] : possible;
  const at = Math.min(Number(chosen), completions.length - 1);

  useActions([{ name: "Write a message", keys: "m", run: () => field.current?.focus() }]);
  useLayoutEffect(() => {
    const element = field.current;
    if (!element) return;
    element.style.height = "auto";
    element.style.height = `${element.scrollHeight}px`;
  }, [text]);

  const put = (next: string, position = next.length): void => {
    flushSync(() => {
      setText(next);
      setCaret(position);
    });
    field.current?.setSelectionRange(position, position);
  };
  const send = async (line: string): Promise<void> => {
    if (isSending || !line.trim()) return;
    const sent = images;
    await onSend(
      line.trimEnd(),
      sent.map(({ name, data }) => ({ name, data })),
      async (tookImages) => {
        // What was typed while it was on its way is the start of the next message.
        const now = stored(draftKey(draft), "");
        if (now.startsWith(line)) setText(now.slice(line.length));
        if (tookImages) await remove((image) => sent.includes(image));
      },
    );
  };
  const take = (completion: Completion, sends: boolean): void => {
    put(completion.text, completion.caret);
    if (sends && completion.isWhole) void send(completion.text);
  };

  const onKeyDown = (event: KeyboardEvent<HTMLTextAreaElement>): void => {
    const completion = completions[at];
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const recalled = text ? history.lastIndexOf(text) : history.length;
    // In WebKit, the Enter that ends an input method's composition is known only by its code.
    // eslint-disable-next-line @typescript-eslint/no-deprecated
    if (event.nativeEvent.isComposing || event.keyCode === COMPOSING || event.shiftKey || event.altKey) return;
    if (event.repeat && event.key === "Enter" && hasKeyboard()) return event.preventDefault();
    if (completion && step) setChosen((at + step + completions.length) % completions.length);
    else if (completion && (event.key === "Tab" || event.key === "Enter")) take(completion, event.key === "Enter");
    else if (completion && event.key === "Escape") setChosen("dismissed");
    else if (event.key === "Enter" && (hasKeyboard() || event.ctrlKey || event.metaKey)) void send(text);
    else if (step && recalled >= 0 && recalled + step >= 0 && event.currentTarget.selectionStart === text.length) {
      setChosen("dismissed");
      put(history[recalled + step] ?? "");
    } else return;
    event.preventDefault();
  };

  return (
    <form
      className="composer"
      onSubmit={(event) => {
        event.preventDefault();
        void send(text);
      }}
      onDragOver={(event) => event.preventDefault()}
      onDrop={(event) => {
        if (event.dataTransfer.files.length > 0) event.preventDefault();
        add(event.dataTransfer.files);
      }}
    >
      {completions.length > 0 && (
        <ul id={list} className="completions" role="listbox" aria-label="Completions" tabIndex={0}>
          {completions.map((completion, nth) => (
            <li
              key={completion.label}
              id={`${list}-${nth}`}
              role="option"
              aria-selected={nth === at}
              ref={nth === at ? reveal : undefined}
              onMouseDown={(event) => event.preventDefault()}
              onClick={() => take(completion, true)}
            >
              <code className="clip">{safe(completion.label)}</code>
              <span className="clip dim">{safe(completion.detail ?? "")}</span>
            </li>
          ))}
        </ul>
      )}
      {images.length > 0 && (
        <div className="images">
          {images.map((image, nth) => (
            <span key={nth} className="thumbnail">
              <img src={`data:${image.type};base64,${image.data}`} alt={image.name} />
              <button
                type="button"
                className="icon"
                aria-label={`Remove ${image.name}`}
                onClick={() => void remove((other) => other === image)}
              >
                <X />
              </button>
            </span>
          ))}
        </div>
      )}
      <textarea
        ref={field}
        rows={1}
        aria-label="Message"
        aria-autocomplete="list"
        aria-controls={completions.length > 0 ? list : undefined}
        aria-activedescendant={completions.length > 0 ? `${list}-${at}` : undefined}
        autoFocus={takesFocus && hasKeyboard()}
        placeholder={placeholder}
        value={text}
        onChange={({ target }) => {
          setText(target.value);
          setCaret(target.selectionStart);
          setChosen(0);
        }}
        onSelect={({ currentTarget }) => setCaret(currentTarget.selectionStart)}
        onKeyDown={onKeyDown}
        onPaste={({ clipboardData }) => {
          // A spreadsheet's cells come as text and as a picture of it.
          if (!clipboardData.getData("text/plain")) add(clipboardData.files);
        }}
      />
      <footer>
        <input
          ref={picker}
          type="file"
          accept={IMAGE_TYPES.join()}
          multiple
          hidden
          onChange={({ target }) => {
            add(target.files ?? []);
            target.value = "";
          }}
        />
        <button type="button" className="icon" title="Attach an image" onClick={() => picker.current?.click()}>
          <ImagePlus />
        </button>
        <div className="settings">{settings}</div>
        {tools}
        <button className="button primary square" aria-label="Send" disabled={isSending || !text.trim()}>
          <ArrowUp />
        </button>
      </footer>
    </form>
  );
}

function reveal(element: HTMLElement | null): void {
  element?.scrollIntoView({ block: "nearest" });
}

// A comment below its line. It is kept at each key, so closing the box or the page loses nothing.

import { Pencil, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { submitOnModEnter } from "../ui/Dialog.tsx";
import { Keys } from "../ui/Keys.tsx";
import { safe } from "../words/text.ts";
import { type Anchor, isOnWholeFile } from "./comments.ts";

interface Props {
  anchor: Anchor;
  text: string;
  isEditing: boolean;
  onChange: (text: string) => void;
  onEdit: () => void;
  onDone: () => void;
}

export function CommentBox({ anchor, text, isEditing, onChange, onEdit, onDone }: Props): ReactNode {
  const finish = (): void => {
    onChange(text.trim());
    onDone();
  };
  return (
    <form
      className="comment-box"
      onKeyDown={submitOnModEnter}
      onSubmit={(event) => {
        event.preventDefault();
        finish();
      }}
    >
      <header>
        <strong>
          {isOnWholeFile(anchor)
            ? "The whole file"
            : `${anchor.is_on_removed_line ? "Removed line" : "Line"} ${anchor.line}`}
        </strong>
        <span className="badge warn">not sent yet</span>
        {!isEditing && (
          <button type="button" className="icon" title="Edit the comment" onClick={onEdit}>
            <Pencil />
          </button>
        )}
        <button
          type="button"
          className="icon"
          title="Delete the comment"
          onClick={() => {
            onChange("");
            onDone();
          }}
        >
          <Trash2 />
        </button>
      </header>
      {isEditing ? (
        <>
          <textarea
            aria-label="Comment"
            placeholder="What should change here?"
            rows={3}
            ref={focusWhenPlaced}
            defaultValue={text}
            onChange={(event) => onChange(event.target.value)}
            onKeyDown={(event) => {
              if (event.key !== "Escape") return;
              event.preventDefault();
              finish();
            }}
          />
          <button className="button primary">
            Done <Keys keys="mod+↵" />
          </button>
        </>
      ) : (
        <p className="verbatim">{safe(text)}</p>
      )}
    </form>
  );
}

/** A new row is hidden until the list has measured it, and what is hidden takes no focus. */
function focusWhenPlaced(field: HTMLTextAreaElement): () => void {
  let frame = 0;
  const attempt = (): void => {
    field.focus();
    field.selectionStart = field.value.length;
    if (document.activeElement !== field) frame = requestAnimationFrame(attempt);
  };
  attempt();
  return () => cancelAnimationFrame(frame);
}

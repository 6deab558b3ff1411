// Sends all of a review's comments to the session, as one message.

import type { SessionView } from "@reasonix/client";
import { MessageSquare, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useLocation } from "wouter";
import { useOrder } from "../daemon/requests.ts";
import { useActions } from "../ui/actions.ts";
import { FormDialog } from "../ui/Dialog.tsx";
import { TextArea } from "../ui/fields.tsx";
import { useStored } from "../ui/stored.ts";
import { nameOf } from "../words/standing.ts";
import { oneLine, safe } from "../words/text.ts";
import { type Comments, isOutdated, keyOf, messageOf, placeOf } from "./comments.ts";
import type { FileDiff } from "./patch.ts";

interface Props {
  view: SessionView;
  /** Names the review in storage. */
  review: string;
  files: FileDiff[];
  comments: Comments;
}

export function SendComments(props: Props): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const unsent = props.comments.all.length;
  useActions([{ name: "Request changes…", keys: "e", run: () => setOpen(true) }]);
  return (
    <>
      <button type="button" className="button" onClick={() => setOpen(true)}>
        <MessageSquare /> Request changes {unsent > 0 && <span className="count attention">{unsent}</span>}
      </button>
      {isOpen && <SendDialog {...props} onClose={() => setOpen(false)} />}
    </>
  );
}

function SendDialog({ view, review, files, comments, onClose }: Props & { onClose: () => void }): ReactNode {
  const [, navigate] = useLocation();
  const [overall, setOverall] = useStored(`overall:${review}`, "");
  const say = useOrder("session.say", {
    showsError: true,
    done: () => {
      comments.clear();
      setOverall("");
      navigate(`/sessions/${view.id}`);
    },
  });
  const text = messageOf(overall, comments.all);
  return (
    <FormDialog
      title="Request changes"
      action={`Send to ${nameOf(view).toLowerCase()}`}
      order={say}
      isBlocked={!text}
      onClose={onClose}
      onSubmit={() => say.mutate({ id: view.id, text })}
    >
      <TextArea
        label="On the whole"
        data-autofocus
        help={
          comments.all.length > 0
            ? "This and your comments go as one message."
            : "To comment on a line, click its number."
        }
        value={overall}
        onChange={setOverall}
      />
      {comments.all.map((comment) => (
        <div key={keyOf(comment)} className="comment-box">
          <header>
            <code className="clip">{safe(placeOf(comment))}</code>
            {isOutdated(comment, files) && <span className="badge warn">not in the diff now</span>}
            <button type="button" className="icon" title="Delete the comment" onClick={() => comments.put(comment, "")}>
              <Trash2 />
            </button>
          </header>
          <code className="clip dim">{oneLine(comment.quote)}</code>
          <p className="verbatim">{comment.text}</p>
        </div>
      ))}
    </FormDialog>
  );
}

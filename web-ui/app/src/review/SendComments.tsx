// Sends all of a review's comments to the session, as one message.

import type { Problem, SessionView } from "@reasonix/client";
import { useMutation } from "@tanstack/react-query";
import { MessageSquare, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useLocation } from "wouter";
import { useDaemon } from "../daemon/daemon.ts";
import { learn } from "../daemon/mirror.ts";
import { useActions } from "../ui/actions.ts";
import { FormDialog } from "../ui/Dialog.tsx";
import { given, TextArea } from "../ui/fields.tsx";
import { useStored } from "../ui/stored.ts";
import { tell } from "../ui/toasts.ts";
import { nameOf } from "../words/standing.ts";
import { oneLine, safe } from "../words/text.ts";
import { isOutdated, keyOf, placeOf } from "./comments.ts";
import type { FileDiff } from "./patch.ts";
import type { Comments } from "./useComments.ts";

interface Props {
  view: SessionView;
  /** Names the review in storage. */
  review: string;
  files: FileDiff[];
  comments: Comments;
  /** Takes the place of going to the conversation. */
  moveOn?: () => void;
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

function SendDialog({ view, review, files, comments, moveOn, onClose }: Props & { onClose: () => void }): ReactNode {
  const [, navigate] = useLocation();
  const [overall, setOverall] = useStored(`overall:${review}`, "");
  const daemon = useDaemon();
  const send = useMutation<SessionView, Problem>({
    mutationFn: async () => {
      await comments.save();
      return daemon.link.call("review.send", { id: view.id, text: given(overall) });
    },
    onSuccess: (sentTo) => {
      learn(daemon, sentTo);
      setOverall("");
      if (moveOn) {
        tell({ text: `Sent ${nameOf(view).toLowerCase()} back` });
        moveOn();
      } else navigate(`/sessions/${view.id}`);
    },
  });
  return (
    <FormDialog
      title="Request changes"
      action={`Send to ${nameOf(view).toLowerCase()}`}
      order={send}
      isBlocked={!given(overall) && comments.all.length === 0}
      onClose={onClose}
      onSubmit={() => send.mutate()}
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
          {comment.quote && <code className="clip dim">{oneLine(comment.quote)}</code>}
          <p className="verbatim">{safe(comment.text)}</p>
        </div>
      ))}
    </FormDialog>
  );
}

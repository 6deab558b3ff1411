// A session's review comments, which the daemon keeps. What is typed is a draft until the daemon has it.

import { Problem, type ReviewComment, type SessionView } from "@reasonix/client";
import { useCallback, useEffect, useMemo } from "react";
import { draftOf } from "../chat/drafts.ts";
import { useDaemon, useKnown } from "../daemon/daemon.ts";
import { learn } from "../daemon/mirror.ts";
import { store, stored, useStored } from "../ui/stored.ts";
import { complain } from "../ui/toasts.ts";
import { type Anchor, keyOf } from "./comments.ts";

export interface Comments {
  all: ReviewComment[];
  /** Empty text deletes it. */
  put: (anchor: Anchor, text: string) => void;
  /** Resolves once the daemon has all that was typed. */
  save: () => Promise<void>;
}

const NONE: ReviewComment[] = [];
/** Each save is an event in the session's log, so it waits for a pause in the typing. */
const PAUSE_MS = 500;

/** Saves are made one after another, so that an older text never replaces a newer. */
let lastSave = Promise.resolve();

export function useComments(view: SessionView): Comments {
  const daemon = useDaemon();
  const isUp = useKnown(({ link }) => link.is === "up");
  const { id, comments: saved = NONE } = view;
  const key = `comment-drafts:${draftOf(view)}`;
  const [drafts, setDrafts] = useStored(key, NONE);

  const save = useCallback((): Promise<void> => {
    const saving = lastSave.then(async () => {
      for (const comment of stored(key, NONE)) {
        learn(daemon, await daemon.link.call("review.comment", { id, comment }));
        const isUnsaved = (draft: ReviewComment): boolean =>
          keyOf(draft) !== keyOf(comment) || draft.text !== comment.text;
        store(key, stored(key, NONE).filter(isUnsaved), NONE);
      }
    });
    lastSave = saving.catch(() => undefined);
    return saving;
  }, [daemon, id, key]);
  useEffect(() => {
    if (!isUp || drafts.length === 0) return;
    const timer = setTimeout(() => void save().catch(complainUnlessAway), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [drafts, isUp, save]);
  useEffect(() => () => void save().catch(complainUnlessAway), [save]);

  const all = useMemo(() => {
    const latest = new Map([...saved, ...drafts].map((comment) => [keyOf(comment), comment]));
    return [...latest.values()]
      .filter(({ text }) => text.trim())
      .sort((a, b) => a.path.localeCompare(b.path) || a.line - b.line);
  }, [saved, drafts]);
  const put = (anchor: Anchor, text: string): void =>
    setDrafts([...stored(key, NONE).filter((other) => keyOf(other) !== keyOf(anchor)), { ...anchor, text }]);
  return { all, put, save };
}

/** A draft is saved once the daemon is back. */
function complainUnlessAway(error: unknown): void {
  const problem = Problem.from(error);
  if (problem.kind !== "unreachable") complain(problem);
}

// Follows one session for as long as a view shows it.

import type { Problem, SessionView } from "@reasonix/client";
import { useEffect, useEffectEvent, useState } from "react";
import { useDaemon } from "../daemon/daemon.ts";
import { type Transcript, TranscriptStore } from "./transcript.ts";

export interface Followed {
  /** Absent until the history has all come, so that a long one is drawn once. */
  transcript?: Transcript;
  problem?: Problem;
}

export function useTranscript(view: SessionView): Followed {
  const { link } = useDaemon();
  const [followed, setFollowed] = useState<Followed & { id?: string }>({});
  const lastSeq = useEffectEvent(() => view.seq);
  const { id } = view;
  useEffect(() => {
    const [store, history] = [new TranscriptStore(), lastSeq()];
    let frame: number | undefined;
    const draw = (): void => {
      frame = undefined;
      setFollowed({ id, transcript: store.snapshot() });
    };
    const stop = link.followTranscript(id, 0, {
      update: (update) => {
        store.take(update);
        if (update.type !== "change" || update.seq >= history) frame ??= requestAnimationFrame(draw);
      },
      ended: (problem) => setFollowed({ id, problem }),
    });
    return () => {
      stop();
      if (frame !== undefined) cancelAnimationFrame(frame);
    };
  }, [link, id]);
  return followed.id === id ? followed : {};
}

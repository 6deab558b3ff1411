// The scrolling transcript. It draws only what is in sight, and follows the end until the reader leaves it.

import { ArrowDown } from "lucide-react";
import { type ReactNode, useCallback, useEffect, useMemo, useRef, useState } from "react";
import { Virtualizer, type VirtualizerHandle } from "virtua";
import { EntryView } from "./EntryView.tsx";
import type { Entry, Transcript } from "./transcript.ts";
import "./transcript.css";

interface Props {
  session: string;
  entries: readonly Entry[];
  live?: Transcript["live"];
  isAtWork: boolean;
  /** The seq of an event to open at, in place of the end. */
  target?: number;
  /** How many messages the reader has sent. Each one takes the view to the end. */
  sent: number;
  onRewind?: (seq: number) => void;
}

const NEAR_END_PX = 40;

function isShown(entry: Entry): boolean {
  switch (entry.kind) {
    case "step":
      return false;
    case "call":
      // A question is drawn with its answer, which is all that its call would show.
      return !entry.is_restated && (entry.name !== "ask" || (entry.result?.outcome ?? "ok") !== "ok");
    case "surface":
      // The others are drawn above the composer, for as long as they are up.
      return entry.surface.kind === "notification";
    case "note":
      return entry.prominence !== "record";
    default:
      return true;
  }
}

export function TranscriptView({ session, entries, live, isAtWork, target, sent, onRewind }: Props): ReactNode {
  const stored = useMemo(() => entries.filter(isShown), [entries]);
  const rows = useMemo(() => {
    const coming = (["thought", "reply"] as const).flatMap((kind): Entry[] =>
      live?.[kind] ? [{ kind, text: live[kind], is_answer: false, id: `live-${kind}`, seq: Infinity, time: "" }] : [],
    );
    return coming.length > 0 ? stored.concat(coming) : stored;
  }, [stored, live]);
  const [marked] = useState(() => (target === undefined ? -1 : indexOf(stored, target)));
  const [opened, setOpened] = useState<ReadonlySet<string>>(() => new Set([stored[marked]?.id ?? ""]));
  const [isAway, setAway] = useState(marked >= 0);
  const scroller = useRef<HTMLDivElement>(null);
  const list = useRef<VirtualizerHandle>(null);
  const place = useRef({ follows: marked < 0, top: 0 });

  useEffect(() => {
    const element = scroller.current;
    if (!element?.firstElementChild) return;
    if (marked >= 0) list.current?.scrollToIndex(marked, { align: "center" });
    const observer = new ResizeObserver(() => {
      if (place.current.follows) element.scrollTop = element.scrollHeight;
    });
    observer.observe(element);
    observer.observe(element.firstElementChild);
    return () => observer.disconnect();
  }, [marked]);

  const onScroll = ({ scrollTop, scrollHeight, clientHeight }: HTMLElement): void => {
    const isAtEnd = scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
    // Growth alone also moves the end away, so only a move upward is the reader leaving.
    const follows = isAtEnd || (place.current.follows && scrollTop >= place.current.top);
    place.current = { follows, top: scrollTop };
    setAway(!follows);
  };
  const toEnd = useCallback((): void => {
    place.current.follows = true;
    scroller.current?.scrollTo(0, scroller.current.scrollHeight);
  }, []);
  useEffect(() => {
    if (sent > 0 && target === undefined) toEnd();
  }, [sent, target, toEnd]);
  const toggle = useCallback((key: string) => {
    // What opens should unfold downward from where it was clicked.
    const element = scroller.current;
    if (element && element.scrollHeight > element.clientHeight) place.current.follows = false;
    setOpened((old) => new Set(old.has(key) ? [...old].filter((other) => other !== key) : [...old, key]));
  }, []);

  return (
    <div className="transcript">
      <div
        ref={scroller}
        className="transcript-scroller"
        role="region"
        aria-label="Transcript"
        tabIndex={0}
        onScroll={(event) => onScroll(event.currentTarget)}
      >
        <div className="transcript-column">
          <Virtualizer ref={list} scrollRef={scroller} data={rows} bufferSize={600}>
            {(entry, nth) => (
              <div key={entry.id} className={nth === marked ? "entry marked" : "entry"} data-kind={entry.kind}>
                <EntryView
                  session={session}
                  entry={entry}
                  isOpen={opened.has(entry.id)}
                  isAtWork={isAtWork}
                  onToggle={toggle}
                  onRewind={onRewind}
                />
              </div>
            )}
          </Virtualizer>
        </div>
      </div>
      {isAway && (
        <button type="button" className="button to-end" onClick={toEnd}>
          <ArrowDown /> Latest
        </button>
      )}
    </div>
  );
}

function indexOf(entries: readonly Entry[], seq: number): number {
  const exact = entries.findIndex((entry) => entry.kind === "call" && entry.result?.seq === seq);
  return exact >= 0 ? exact : entries.findLastIndex((entry) => entry.seq <= seq);
}

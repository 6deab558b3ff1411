// Draws one entry of a transcript. What the model says and what the host saw never look alike.

import type { RequestEnding } from "@reasonix/client";
import { Brain, History, MessageSquareQuote, ShieldQuestion } from "lucide-react";
import { memo, type ReactNode } from "react";
import { Link } from "wouter";
import { Ago } from "../ui/Ago.tsx";
import { Code } from "../ui/Code.tsx";
import { Markdown } from "../ui/Markdown.tsx";
import { capital, oneLine, safe } from "../words/text.ts";
import { CallView } from "./CallView.tsx";
import { Fold, type Folding } from "./Fold.tsx";
import { Images } from "./Images.tsx";
import { TONES } from "./Surfaces.tsx";
import { Todos } from "./Todos.tsx";
import { type Entry, headlineOf } from "./transcript.ts";

const MOST_INLINE = 300;

interface Props {
  session: string;
  entry: Entry;
  isOpen: boolean;
  isAtWork: boolean;
  onToggle: (id: string) => void;
  onRewind?: (seq: number) => void;
}

export const EntryView = memo(function EntryView(props: Props): ReactNode {
  const { session, entry, isOpen, isAtWork, onToggle, onRewind } = props;
  const folding = { isOpen, onToggle: () => onToggle(entry.id) };
  switch (entry.kind) {
    case "message":
      return (
        <div className="bubble">
          <header>
            <strong>You</strong>
            <Ago time={entry.time} />
            {onRewind && (
              <button
                type="button"
                className="icon"
                title="Rewind to before this message"
                onClick={() => onRewind(entry.seq)}
              >
                <History />
              </button>
            )}
          </header>
          <p className="verbatim">{safe(entry.text).trimEnd()}</p>
          <Images images={entry.images} />
        </div>
      );
    case "reply":
      return (
        <>
          <Markdown text={entry.text} />
          {entry.is_interrupted && <span className="badge warn">interrupted</span>}
        </>
      );
    case "thought": {
      const isLive = entry.seq === Infinity;
      const summary = (
        <>
          <Brain />
          <span>{isLive ? "Thinking" : "Thought"}</span>
          <span className="clip dim">{oneLine(isLive ? entry.text.slice(-90) : entry.text)}</span>
        </>
      );
      return (
        <Fold {...folding} summary={summary}>
          <p className="verbatim dim">{safe(entry.text).trim()}</p>
        </Fold>
      );
    }
    case "call":
      return <CallView session={session} call={entry} isAtWork={isAtWork} {...folding} />;
    case "claim":
      return (
        <div className="claim-card">
          <header>
            <MessageSquareQuote /> The model says {entry.status}
          </header>
          <Markdown text={entry.summary} />
        </div>
      );
    case "plan":
      return (
        <div className="claim-card">
          <header>
            <MessageSquareQuote /> The planner says
          </header>
          <Markdown text={entry.text} />
        </div>
      );
    case "todos":
      return <Todos todos={entry.todos} />;
    case "request": {
      const { request, ending, repeats_reply } = entry;
      const summary = (
        <>
          <ShieldQuestion />
          <span>
            {capital(request.kind)} {request.id}
          </span>
          <span className="clip dim">{repeats_reply ? "as above" : oneLine(request.detail)}</span>
          {ending && <span className={`ending clip ${ending.outcome === "denied" ? "bad" : ""}`}>{said(ending)}</span>}
        </>
      );
      return (
        <Fold {...folding} summary={summary}>
          {request.kind === "approval" ? <Code code={request.detail} /> : <Markdown text={request.detail} />}
          {ending && <p className="verbatim">{said(ending)}</p>}
        </Fold>
      );
    }
    case "surface": {
      const { surface } = entry;
      if (surface.kind !== "notification") return null;
      const text = `from ${surface.extension}: ${[surface.title, surface.body].filter(Boolean).join(": ")}`;
      return <Remark text={text} tone={TONES[surface.severity]} {...folding} />;
    }
    case "note": {
      const { detail, body, tone, divides } = entry;
      const text = detail ? `${headlineOf(entry)}: ${oneLine(detail, MOST_INLINE)}` : headlineOf(entry);
      const isCut = detail && (detail.length > MOST_INLINE || detail.trim().includes("\n"));
      const more = body ?? (isCut ? detail : undefined);
      return <Remark text={text} tone={tone} divides={divides} more={more} session={entry.session} {...folding} />;
    }
    case "step":
      return null;
    default:
      return <Remark text="an item of an unknown kind" {...folding} />;
  }
});

function said({ outcome, text }: RequestEnding): string {
  if (!text) return outcome;
  return `${outcome === "answered" ? "you" : outcome}: ${safe(text)}`;
}

interface RemarkProps extends Folding {
  text: string;
  tone?: string;
  /** Drawn across the transcript, as the conversation changes there. */
  divides?: boolean;
  /** Shown when it is opened. */
  more?: string;
  /** The session that it links to. */
  session?: string | null;
}

/** A line of the host's own. */
function Remark({ text, tone, divides, more, session, ...folding }: RemarkProps): ReactNode {
  const words = safe(capital(text));
  const line = (
    <span className={`remark-text ${tone ?? ""}`}>
      {session ? <Link href={`/sessions/${session}`}>{words}</Link> : words}
    </span>
  );
  return (
    <div className={divides ? "divider" : undefined}>
      {more ? (
        <Fold {...folding} summary={line}>
          <Code code={more} />
        </Fold>
      ) : (
        <div className="fold-head">{line}</div>
      )}
    </div>
  );
}

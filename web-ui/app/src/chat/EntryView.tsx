// Draws one entry of a transcript. What the model says and what the host saw never look alike.

import type { Answer } from "@reasonix/client";
import { Brain, History, MessageSquareQuote, ShieldQuestion } from "lucide-react";
import { memo, type ReactNode } from "react";
import { Link } from "wouter";
import { Ago } from "../ui/Ago.tsx";
import { Code } from "../ui/Code.tsx";
import { Markdown } from "../ui/Markdown.tsx";
import { capital, oneLine, safe } from "../words/text.ts";
import type { Entry, Remark } from "./entry.ts";
import { Fold, type Folding } from "./Fold.tsx";
import { Images } from "./Images.tsx";
import { RunView } from "./RunView.tsx";
import { Todos } from "./Todos.tsx";

interface Props {
  session: string;
  entry: Entry;
  isOpen: boolean;
  isAtWork: boolean;
  onToggle: (key: string) => void;
  onRewind?: (seq: number) => void;
}

export const EntryView = memo(function EntryView(props: Props): ReactNode {
  const { session, entry, isOpen, isAtWork, onToggle, onRewind } = props;
  const folding = { isOpen, onToggle: () => onToggle(entry.key) };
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
      return <Markdown text={entry.text} />;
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
    case "run":
      return <RunView session={session} run={entry} isAtWork={isAtWork} {...folding} />;
    case "claim":
      return (
        <div className="claim-card">
          <header>
            <MessageSquareQuote /> The model says {entry.status}
          </header>
          <Markdown text={entry.summary} />
        </div>
      );
    case "todos":
      return <Todos todos={entry.todos} />;
    case "request": {
      const { request, answer, isAbove } = entry;
      const summary = (
        <>
          <ShieldQuestion />
          <span>
            {capital(request.kind)} {request.id}
          </span>
          <span className="clip dim">{isAbove ? "as above" : oneLine(request.detail)}</span>
          {answer && <span className={`ending clip ${answer.kind === "denied" ? "bad" : ""}`}>{said(answer)}</span>}
        </>
      );
      return (
        <Fold {...folding} summary={summary}>
          {request.kind === "approval" ? <Code code={request.detail} /> : <Markdown text={request.detail} />}
          {answer && <p className="verbatim">{said(answer)}</p>}
        </Fold>
      );
    }
    case "remark":
      return <RemarkView remark={entry} {...folding} />;
  }
});

function said(answer: Answer): string {
  if (answer.kind === "text") return `you: ${safe(answer.text)}`;
  if (answer.kind === "filled") return `you: ${safe(JSON.stringify(answer.values))}`;
  return answer.kind === "denied" && answer.reason ? `denied: ${safe(answer.reason)}` : answer.kind;
}

function RemarkView({ remark, ...folding }: { remark: Remark } & Folding): ReactNode {
  const words = safe(capital(remark.text));
  const line = (
    <span className={`remark-text ${remark.tone ?? ""}`}>
      {remark.session ? <Link href={`/sessions/${remark.session}`}>{words}</Link> : words}
    </span>
  );
  return (
    <div className={remark.divides ? "divider" : undefined}>
      {remark.more ? (
        <Fold {...folding} summary={line}>
          <Code code={remark.more} />
        </Fold>
      ) : (
        <div className="fold-head">{line}</div>
      )}
    </div>
  );
}

// A session's transcript, with what it waits for and its composer below.

import type { SessionView } from "@reasonix/client";
import { ChevronLeft, ChevronRight } from "lucide-react";
import { type ReactNode, useCallback, useMemo, useState } from "react";
import { Link, useSearchParams } from "wouter";
import { Prompt } from "../chat/Prompt.tsx";
import { RequestCard } from "../chat/RequestCard.tsx";
import type { Transcript } from "../chat/transcript.ts";
import { TranscriptView } from "../chat/TranscriptView.tsx";
import { isRewind, versionsOf } from "../chat/versions.ts";
import { Loading } from "../ui/Notes.tsx";
import { isAtWork } from "../words/standing.ts";
import { Standing } from "./Standing.tsx";
import { usePlaces } from "./usePlaces.ts";

interface Props {
  view: SessionView;
  transcript?: Transcript;
  onRewind: (before: { seq?: number }) => void;
  onExport: (name?: string | null) => void;
}

export function Conversation({ view, transcript, onRewind, onExport }: Props): ReactNode {
  const places = usePlaces({ id: view.id, onRewind: () => onRewind({}), onExport });
  const target = Number(useSearchParams()[0].get("event")) || undefined;
  // A message that is sent takes the view from the event in the address, or from an old version, to the end.
  const [sent, setSent] = useState({ count: 0, target });
  const { request } = view;
  return (
    <div className="conversation">
      {transcript ? (
        <Versions
          key={target}
          view={view}
          transcript={transcript}
          target={sent.count > 0 && sent.target === target ? undefined : target}
          sent={sent.count}
          onRewind={onRewind}
        />
      ) : (
        <Loading />
      )}
      <div className="dock">
        <div key={request?.id} className="docked">
          {request ? (
            <RequestCard
              key={request.id}
              request={request}
              source={
                request.session !== view.id && (
                  <Link href={`/sessions/${request.session}`}>from subagent {request.session}</Link>
                )
              }
            />
          ) : (
            <Standing view={view} />
          )}
        </div>
        <Prompt
          view={view}
          workspace={view.workspace}
          onSent={() => setSent(({ count }) => ({ count: count + 1, target }))}
          {...places}
        />
      </div>
    </div>
  );
}

function Versions(
  props: Pick<Props, "view" | "onRewind"> & { transcript: Transcript; target?: number; sent: number },
): ReactNode {
  const { view, transcript, target, sent, onRewind } = props;
  const versions = useMemo(() => versionsOf(transcript.entries), [transcript.entries]);
  const last = versions.length - 1;
  // A choice holds until the next rewind or message, which should show what it made.
  const rewinds = useMemo(() => transcript.entries.filter(isRewind).length, [transcript.entries]);
  const [choice, choose] = useState({
    rewinds,
    sent,
    nth: target ? versions.findLastIndex((has) => has(target)) : last,
  });
  const nth = choice.rewinds === rewinds && choice.sent === sent && choice.nth >= 0 ? choice.nth : last;
  const version = versions[nth];
  const entries = useMemo(() => transcript.entries.filter(({ seq }) => version?.(seq)), [transcript.entries, version]);
  const rewind = useCallback((seq: number) => onRewind({ seq }), [onRewind]);
  const step = (by: number, label: string, icon: ReactNode): ReactNode => (
    <button
      type="button"
      className="icon"
      data-repeats
      aria-label={label}
      disabled={!versions[nth + by]}
      onClick={() => choose({ rewinds, sent, nth: nth + by })}
    >
      {icon}
    </button>
  );
  return (
    <>
      {last > 0 && (
        <div className="versions">
          {step(-1, "Earlier version", <ChevronLeft />)}
          <span role="status">
            Version {nth + 1} of {last + 1}
            {nth < last && ", which the model no longer has"}
          </span>
          {step(1, "Later version", <ChevronRight />)}
        </div>
      )}
      <TranscriptView
        key={`${nth} ${target ?? ""}`}
        session={view.id}
        entries={entries}
        sent={sent}
        live={nth === last ? transcript.live : undefined}
        isAtWork={nth === last && isAtWork(view)}
        target={target && version?.(target) ? target : undefined}
        onRewind={nth === last ? rewind : undefined}
      />
    </>
  );
}

// The chats of every workspace, and a search of all history.

import type { Hit } from "@reasonix/client";
import { MessageCircle, Plus, SearchX } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { Link, useSearchParams } from "wouter";
import { Group } from "../board/Group.tsx";
import { useKnown } from "../daemon/daemon.ts";
import { useAsk } from "../daemon/requests.ts";
import { Ago } from "../ui/Ago.tsx";
import { Filter } from "../ui/Filter.tsx";
import { Answered, Empty, ProblemNote, Warning } from "../ui/Notes.tsx";
import { Page, Sheet } from "../ui/Page.tsx";
import { hasBegun, latestFirst, nameOf, titleOf } from "../words/standing.ts";
import { oneLine } from "../words/text.ts";

/** A search reads every log, so it waits for a pause in the typing. */
const PAUSE_MS = 250;
/** The most that the daemon gives. */
const MOST_HITS = 1000;
const FIRST_HITS = 3;
const FURTHER_HITS = 100;

export function Chats(): ReactNode {
  const sessions = useKnown((known) => known.sessions);
  const chats = latestFirst(sessions.values()).filter((view) => view.kind === "chat" && !view.parent && hasBegun(view));
  const query = useSearchParams()[0].get("q")?.trim();
  return (
    <Page
      title="Chats"
      tools={
        <>
          <Filter label="Search all history" />
          <Link className="button primary" href="/new">
            <Plus /> New chat
          </Link>
        </>
      }
    >
      <Sheet>
        {query ? (
          <Search query={query} />
        ) : chats.length > 0 ? (
          <Group title="Latest first" views={chats} />
        ) : (
          <Empty icon={MessageCircle} title="No chats yet">
            <p>Those that you begin here and in the terminal are listed together.</p>
          </Empty>
        )}
      </Sheet>
    </Page>
  );
}

function Search({ query }: { query: string }): ReactNode {
  const [settled, setSettled] = useState(query);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(query), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [query]);
  // One hit more than is shown tells whether a chat has more.
  const hits = useAsk(
    "session.search",
    { query: settled, per_session: FIRST_HITS + 1, limit: MOST_HITS },
    { keepsLast: true },
  );
  return (
    <Answered to={hits}>
      {(found) =>
        found.length === 0 ? (
          <Empty icon={SearchX} title="No message or output has all those words" />
        ) : (
          <>
            {[...Map.groupBy(found, (hit) => hit.session)].map(([session, own]) => (
              <SessionHits key={`${session} ${settled}`} session={session} first={own} query={settled} />
            ))}
            {found.length === MOST_HITS && (
              <Warning text="There may be more in older chats. Add a word to narrow the search." />
            )}
          </>
        )
      }
    </Answered>
  );
}

function SessionHits({ session, first, query }: { session: string; first: Hit[]; query: string }): ReactNode {
  const [most, setMost] = useState(FIRST_HITS);
  const limit = Math.min(most + 1, MOST_HITS);
  const further = useAsk("session.search", most > FIRST_HITS ? { query, id: session, limit } : undefined, {
    keepsLast: true,
  });
  const hits = further.data ?? first;
  const view = useKnown(({ sessions }) => sessions.get(session));
  const title = view ? `${nameOf(view)}: ${oneLine(titleOf(view), 60)}` : `Session ${session}`;
  return (
    <section className="group" aria-label={title}>
      <h2 className="clip">{title}</h2>
      <ul>
        {hits.slice(0, most).map((hit) => (
          <Found key={hit.seq} hit={hit} query={query} />
        ))}
      </ul>
      {further.error && <ProblemNote problem={further.error} />}
      {hits.length > most && (
        <button type="button" className="more" data-row onClick={() => setMost(most + FURTHER_HITS)}>
          Show more
        </button>
      )}
    </section>
  );
}

function Found({ hit, query }: { hit: Hit; query: string }): ReactNode {
  const words = query.split(/\s+/).map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const parts = oneLine(hit.excerpt).split(new RegExp(`(${words.join("|")})`, "i"));
  return (
    <li>
      <Link className="hit" data-row href={`/sessions/${hit.session}?event=${hit.seq}`}>
        <span className="clip">{parts.map((part, nth) => (nth % 2 ? <mark key={nth}>{part}</mark> : part))}</span>
        <small className="clip">
          {hit.source} · <Ago time={hit.time} />
        </small>
      </Link>
    </li>
  );
}

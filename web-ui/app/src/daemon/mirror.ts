// The link to the daemon, and a live copy of its sessions and inbox. The editor extension uses it too, without React.

import { type Client, type Dial, Link, type LinkState, type Request, type SessionView } from "@reasonix/client";
import { createStore, type StoreApi } from "zustand/vanilla";
import { showable } from "../words/standing.ts";

export interface Known {
  link: LinkState;
  isLoaded: boolean;
  sessions: ReadonlyMap<string, SessionView>;
  inbox: readonly Request[];
}

export interface Daemon {
  link: Link;
  known: StoreApi<Known>;
}

/** A busy goal changes many times a second, and nobody reads that fast. */
const PACE_MS = 80;

export function connect(dial: Dial): Daemon {
  const link = new Link(dial);
  const known = createStore<Known>(() => ({ link: link.state, isLoaded: false, sessions: new Map(), inbox: [] }));
  link.listen((state) => known.setState({ link: state }));
  // A copy that has stopped following must not pass for live, so any failure starts the connection afresh.
  link.whenUp((client) => void mirror(client, known).catch(() => client.close()));
  return { link, known };
}

async function mirror(client: Client, known: StoreApi<Known>): Promise<never> {
  for (let after: string | undefined; ;) {
    const news = await client.call("board.watch", { after });
    const inbox = await client.call("inbox.list", {});
    const sessions = new Map(news.whole ? [] : known.getState().sessions);
    for (const view of news.sessions) {
      // A call's answer may have brought a later view meanwhile.
      if (view.seq >= (sessions.get(view.id)?.seq ?? 0)) sessions.set(view.id, showable(view));
    }
    for (const id of news.removed) sessions.delete(id);
    known.setState({ isLoaded: true, sessions, inbox });
    after = news.cursor;
    await new Promise((resolve) => setTimeout(resolve, PACE_MS));
  }
}

/** Takes a view from a call's answer, so that a new session or a change can be shown before the board tells of it. */
export function learn({ known }: Daemon, view: SessionView): void {
  known.setState(({ sessions }) =>
    (sessions.get(view.id)?.seq ?? -1) >= view.seq ? {} : { sessions: new Map(sessions).set(view.id, showable(view)) },
  );
}

/** Tells of each session that is new or has changed since the first load. Returns what ends that. */
export function onChange({ known }: Daemon, listener: (view: SessionView, old?: SessionView) => void): () => void {
  return known.subscribe(({ sessions }, before) => {
    if (!before.isLoaded || sessions === before.sessions) return;
    for (const view of sessions.values()) {
      const old = before.sessions.get(view.id);
      if (view !== old) listener(view, old);
    }
  });
}

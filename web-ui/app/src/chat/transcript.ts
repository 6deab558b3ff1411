// Keeps a session's transcript as the daemon sends it: its items, and the text that is still on its way.

import type { NoteItem, NoteTopic, TranscriptChange, TranscriptItem, TranscriptUpdate } from "@reasonix/client";
import { moment } from "../words/text.ts";

/** An item, with its output so far if it is a call that still runs. */
export type Entry = TranscriptItem & { preview?: string };
export type EntryOf<Kind extends Entry["kind"]> = Extract<Entry, { kind: Kind }>;

export interface Transcript {
  /** Of every version of the conversation. */
  entries: readonly Entry[];
  /** The reply on its way. */
  live: { thought: string; reply: string };
}

const MAX_PREVIEW = 16_000;

export function topicOf(entry: Entry): NoteTopic | undefined {
  return (entry.kind === "note" && entry.topic) || undefined;
}

/** A note's title, with its time in the reader's zone if it has one. */
export function headlineOf({ title, until }: NoteItem): string {
  return until ? `${title} until ${moment(until)}` : title;
}

/** Text that arrives in pieces, of which a slow or late reader misses some. */
class StreamedText {
  text = "";
  #bytes = 0;

  add(offset: number, piece: string): void {
    if (offset < this.#bytes) this.text = "";
    this.text += (offset > this.#bytes ? " … " : "") + piece;
    this.#bytes = offset + new TextEncoder().encode(piece).length;
  }
}

export class TranscriptStore {
  readonly #entries: Entry[] = [];
  /** Where each entry is, by its id. */
  readonly #places = new Map<string, number>();
  #thought = new StreamedText();
  #reply = new StreamedText();
  /** The entries as they were last handed out. While they hold, a delta redraws only the live reply. */
  #copy: readonly Entry[] | undefined;

  snapshot(): Transcript {
    this.#copy ??= [...this.#entries];
    return { entries: this.#copy, live: { thought: this.#thought.text, reply: this.#reply.text } };
  }

  take(update: TranscriptUpdate): void {
    switch (update.type) {
      case "change":
        return this.#change(update);
      case "text_delta":
        return this.#reply.add(update.offset, update.text);
      case "reasoning_delta":
        return this.#thought.add(update.offset, update.text);
      case "output_delta": {
        const entry = this.#entries[this.#places.get(update.item) ?? -1];
        if (entry) this.#put({ ...entry, preview: ((entry.preview ?? "") + update.text).slice(-MAX_PREVIEW) });
      }
    }
  }

  #change({ items = [], ends_preview }: TranscriptChange): void {
    if (ends_preview) [this.#thought, this.#reply] = [new StreamedText(), new StreamedText()];
    for (const item of items) this.#put(item);
  }

  #put(entry: Entry): void {
    const place = this.#places.get(entry.id) ?? this.#entries.length;
    this.#places.set(entry.id, place);
    this.#entries[place] = entry;
    this.#copy = undefined;
  }
}

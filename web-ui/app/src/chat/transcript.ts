// Folds a session's updates into what its views show.

import type { Delta, Event, Update } from "@reasonix/client";
import { type Content, type Entry, remarkOn, type Run } from "./entry.ts";

export type EventOf<Type extends Event["type"]> = Extract<Event, { type: Type }>;

export interface Transcript {
  /** The last event that it includes. */
  seq: number;
  /** Of every version of the conversation. */
  entries: readonly Entry[];
  /** The reply on its way. */
  live: { thought: string; reply: string };
  /** The events that the views of versions and of cost are made from. */
  landmarks: readonly EventOf<"model_replied" | "pruned" | "summarised" | "rewind_started">[];
}

const MAX_PREVIEW = 16_000;
/** The key of the host's command among the open calls. A call's id is never empty. */
const CHECK = "";

/** Text that arrives in pieces, of which a slow or late reader misses some. */
class Stream {
  text = "";
  #bytes = 0;

  add(offset: number, piece: string): void {
    if (offset < this.#bytes) this.text = "";
    this.text += (offset > this.#bytes ? " … " : "") + piece;
    this.#bytes = offset + new TextEncoder().encode(piece).length;
  }
}

export class Folder {
  #seq = 0;
  readonly #entries: Entry[] = [];
  readonly #landmarks: Transcript["landmarks"][number][] = [];
  /** Where the entries are that later events add to, by the id of their call or request. */
  readonly #runs = new Map<string, number>();
  readonly #requests = new Map<string, number>();
  #thought = new Stream();
  #reply = new Stream();
  #lastReply = "";
  /** The lists as they were last handed out. While they hold, a delta redraws only the live reply. */
  #copies: Pick<Transcript, "entries" | "landmarks"> | undefined;

  snapshot(): Transcript {
    this.#copies ??= { entries: [...this.#entries], landmarks: [...this.#landmarks] };
    return { seq: this.#seq, live: { thought: this.#thought.text, reply: this.#reply.text }, ...this.#copies };
  }

  take(update: Update): void {
    if ("seq" in update) {
      this.#seq = update.seq;
      this.#copies = undefined;
      this.#event(update);
    } else {
      this.#delta(update);
    }
  }

  #delta(delta: Delta): void {
    switch (delta.type) {
      case "text_delta":
        return this.#reply.add(delta.offset, delta.text);
      case "reasoning_delta":
        return this.#thought.add(delta.offset, delta.text);
      case "output_delta":
        return this.#amend(this.#runs.has(CHECK) ? CHECK : delta.call, ({ preview = "" }) => ({
          preview: (preview + delta.text).slice(-MAX_PREVIEW),
        }));
    }
  }

  #event(event: Event): void {
    const add = (content: Content): number =>
      this.#entries.push({ ...content, key: String(this.#entries.length), seq: event.seq, time: event.time }) - 1;
    if (/^(model_(asked|replied|failed)|turn_ended|goal_changed|daemon_restarted)$/.test(event.type)) {
      [this.#thought, this.#reply] = [new Stream(), new Stream()];
    }
    switch (event.type) {
      case "user_message":
        add({ kind: "message", text: event.text, images: event.images ?? [] });
        return;
      case "model_replied":
        this.#landmarks.push(event);
        this.#lastReply = event.text.trim();
        if (event.reasoning?.trim()) add({ kind: "thought", text: event.reasoning });
        if (this.#lastReply) add({ kind: "reply", text: event.text });
        for (const call of event.calls ?? []) {
          const { name, arguments: given } = call.repaired ?? call;
          this.#runs.set(call.id, add({ kind: "run", name, arguments: given, mended: call.repaired?.faults }));
        }
        return;
      case "call_started":
        return this.#amend(event.call, () => ({ allowedBy: event.allowed_by, sandbox: event.sandbox }));
      case "check_started": {
        const { command, purpose, sandbox } = event;
        // One that a crash cut short is run again.
        this.#amend(CHECK, () => ({ result: { outcome: "unknown", output: "", seq: event.seq } }));
        this.#runs.set(
          CHECK,
          add({ kind: "run", name: "bash", arguments: JSON.stringify({ command }), purpose, sandbox }),
        );
        return;
      }
      case "call_finished":
      case "check_finished": {
        const id = event.type === "call_finished" ? event.call : CHECK;
        this.#amend(id, () => ({ result: event, preview: undefined }));
        this.#runs.delete(id);
        return;
      }
      case "goal_claimed":
        add({ kind: "claim", status: event.status, summary: event.summary });
        return;
      case "todos_written":
        add({ kind: "todos", todos: event.todos });
        return;
      case "request_opened":
        this.#requests.set(
          event.id,
          add({ kind: "request", request: event, isAbove: event.detail === this.#lastReply }),
        );
        return;
      case "request_answered": {
        const at = this.#requests.get(event.request) ?? -1;
        const entry = this.#entries[at];
        if (entry?.kind === "request") this.#entries[at] = { ...entry, answer: event.answer };
        return;
      }
      case "child_started":
        if (event.call) return this.#amend(event.call, () => ({ child: event.child }));
        break;
      case "pruned":
      case "summarised":
      case "rewind_started":
        this.#landmarks.push(event);
        break;
    }
    const remark = remarkOn(event);
    if (remark) add({ kind: "remark", ...remark });
  }

  #amend(id: string, change: (run: Run) => Partial<Run>): void {
    const at = this.#runs.get(id) ?? -1;
    const entry = this.#entries[at];
    if (entry?.kind !== "run") return;
    this.#entries[at] = { ...entry, ...change(entry) };
    this.#copies = undefined;
  }
}

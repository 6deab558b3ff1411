// One connection to the daemon: typed calls and subscriptions as JSON-RPC lines.

import { Problem } from "./problem.ts";
import type { Methods, ProblemKind, TranscriptUpdate, Update } from "./protocol.ts";

/** What a transport tells its client. */
export interface Peer {
  line: (text: string) => void;
  closed: () => void;
}

/** What a client asks of its transport. */
export interface Wire {
  send: (line: string) => void;
  close: () => void;
}

export type Dial = (peer: Peer) => Promise<Wire>;

interface Incoming {
  id?: number;
  result?: unknown;
  error?: { message: string; data?: { kind?: ProblemKind; hint?: string } };
  params?: { subscription: number; result?: unknown; error?: unknown };
}

interface Pending {
  resolve: (result: unknown) => void;
  reject: (problem: Problem) => void;
}

export interface Subscriber<Payload = Update> {
  update: (update: Payload) => void;
  /** The daemon refused or ended the subscription, or the connection broke. */
  ended: (problem: Problem) => void;
}

/** The daemon's limit, less room for what a bridge adds. It could refuse a longer line only with a null id. */
const MAX_REQUEST_BYTES = 7.5 * 2 ** 20;

const broken = (): Problem =>
  new Problem("unreachable", "the connection to the daemon broke", "Check whether it took effect, then try again.");

export class Client {
  readonly #pending = new Map<number, Pending>();
  readonly #subscribers = new Map<number, Subscriber<never>>();
  #wire: Wire | undefined;
  #lastId = 0;
  #markClosed: () => void = () => undefined;

  /** Resolves when the connection has ended, for whatever reason. */
  readonly closed = new Promise<void>((resolve) => (this.#markClosed = resolve));

  static async connect(dial: Dial): Promise<Client> {
    const client = new Client();
    client.#wire = await dial({
      line: (text) => client.#receive(JSON.parse(text) as Incoming),
      closed: () => client.close(),
    });
    return client;
  }

  get isOpen(): boolean {
    return this.#wire !== undefined;
  }

  call<Name extends keyof Methods>(method: Name, params: Methods[Name]["params"]): Promise<Methods[Name]["result"]> {
    return new Promise((resolve, reject) => {
      this.#send(method, params, { resolve, reject });
    });
  }

  /** Sends a session's events after the seq `after`, then live ones. Returns what ends that. */
  subscribe(id: string, after: number, subscriber: Subscriber): () => void {
    return this.#subscribe("session", id, after, subscriber);
  }

  /** Sends the changes to a session's transcript after the seq `after`, then live ones. Returns what ends that. */
  subscribeToTranscript(id: string, after: number, subscriber: Subscriber<TranscriptUpdate>): () => void {
    return this.#subscribe("transcript", id, after, subscriber);
  }

  #subscribe(family: "session" | "transcript", id: string, after: number, subscriber: Subscriber<never>): () => void {
    let subscription: number | undefined;
    let isWanted = true;
    const unsubscribe = (): void => {
      isWanted = false;
      if (subscription !== undefined && this.#subscribers.delete(subscription)) {
        // It fails only when the connection has gone, and the subscription with it.
        this.call(`${family}.unsubscribe`, { subscription }).catch(() => undefined);
      }
    };
    // Not through a promise: the first events may come in the same tick as the answer.
    const resolve = (result: unknown): void => {
      subscription = result as number;
      this.#subscribers.set(subscription, subscriber);
      if (!isWanted) unsubscribe();
    };
    const reject = (problem: Problem): void => {
      if (isWanted) subscriber.ended(problem);
    };
    this.#send(`${family}.subscribe`, { id, after }, { resolve, reject });
    return unsubscribe;
  }

  close(): void {
    const wire = this.#wire;
    this.#wire = undefined;
    wire?.close();
    // Forgotten before they are told, since one that hears of the end may close the client too.
    const [pending, subscribers] = [[...this.#pending.values()], [...this.#subscribers.values()]];
    this.#pending.clear();
    this.#subscribers.clear();
    this.#markClosed();
    for (const { reject } of pending) reject(broken());
    for (const subscriber of subscribers) subscriber.ended(broken());
  }

  #send(method: string, params: unknown, pending: Pending): void {
    const id = ++this.#lastId;
    const line = JSON.stringify({ jsonrpc: "2.0", id, method, params }, wellFormed);
    if (!this.#wire) {
      pending.reject(broken());
    } else if (new TextEncoder().encode(line).length > MAX_REQUEST_BYTES) {
      pending.reject(new Problem("limit", "the request is too large", "Send fewer images, or name a file instead."));
    } else {
      this.#pending.set(id, pending);
      this.#wire.send(line);
    }
  }

  #receive({ id, result, error, params }: Incoming): void {
    if (params) {
      const subscriber = this.#subscribers.get(params.subscription);
      if (params.result) subscriber?.update(params.result as never);
      else if (this.#subscribers.delete(params.subscription)) {
        subscriber?.ended(new Problem("not_found", String(params.error), ""));
      }
    } else if (id !== undefined) {
      const pending = this.#pending.get(id);
      this.#pending.delete(id);
      if (error) pending?.reject(new Problem(error.data?.kind ?? "internal", error.message, error.data?.hint ?? ""));
      else pending?.resolve(result);
    }
  }
}

/** Half a surrogate pair is not UTF-8, and would make the whole line unreadable. */
function wellFormed(_key: string, value: unknown): unknown {
  return typeof value === "string" ? value.toWellFormed() : value;
}

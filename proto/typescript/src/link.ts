// A connection that comes back by itself, and resumes each subscription from its cursor.

import { Client, type Dial, type Subscriber } from "./client.ts";
import { Problem } from "./problem.ts";
import { type Methods, TAKES_ONCE, type TranscriptUpdate } from "./protocol.ts";

export type LinkState = { is: "connecting" } | { is: "up" } | { is: "down"; problem: Problem };

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 2000;
/** A link that a sleeping phone or a tunnel has dropped gives no sign, so it is asked for one. */
const PULSE_MS = 20_000;
/** Later than this, an order would take effect when nobody expects it. */
const REPEAT_WITHIN_MS = 60_000;

const uncertain = (): Problem =>
  new Problem(
    "unreachable",
    "the connection broke, so this may or may not have taken effect",
    "Check, before you try again.",
  );

/** Not `randomUUID`, which a page that came over plain HTTP lacks. */
const randomKey = (): string => crypto.getRandomValues(new Uint32Array(4)).join("-");

interface Connection {
  client: Client;
  /** Tells one run of the daemon from another. A version that lacks it takes no `once`. */
  started?: string | null;
}

export class Link {
  state: LinkState = { is: "connecting" };
  readonly #listeners = new Set<(state: LinkState) => void>();
  #connection: Connection | undefined;
  #isClosed = false;
  #wake: (() => void) | undefined;

  /** Keeps trying until it is closed. After a problem that does not pass by itself, it waits for `retry`. */
  constructor(dial: Dial) {
    void this.#stayConnected(dial);
  }

  /** Waits for the first connection, and fails if that does. */
  static async open(dial: Dial): Promise<Link> {
    const link = new Link(dial);
    const state = await link.settled();
    if (state.is !== "down") return link;
    link.close();
    throw state.problem;
  }

  /** Waits until it is up or down. */
  async settled(): Promise<LinkState> {
    while (this.state.is === "connecting") {
      await new Promise<void>((resolve) => {
        const stop = this.listen(() => {
          stop();
          resolve();
        });
      });
    }
    return this.state;
  }

  /**
   * Fails at once while the link is down. A call that changes something takes effect once: if the connection breaks
   * under it, it is repeated with the same key, but only to the run of the daemon that may have seen that key.
   */
  async call<Name extends keyof Methods>(
    method: Name,
    params: Methods[Name]["params"],
  ): Promise<Methods[Name]["result"]> {
    if (!this.#connection) throw new Problem("unreachable", "the daemon is not there", "Try again when it is back.");
    let { client } = this.#connection;
    const { started } = this.#connection;
    if (!started || !TAKES_ONCE.has(method)) return client.call(method, params);
    const keyed = Object.assign({}, params, { once: (params as { once?: string | null }).once ?? randomKey() });
    for (let deadline: number | undefined; ;) {
      try {
        return await client.call(method, keyed);
      } catch (error) {
        if (client.isOpen || Problem.from(error).kind !== "unreachable") throw error;
        const next = await this.#nextConnection((deadline ??= Date.now() + REPEAT_WITHIN_MS));
        if (next?.started !== started) throw uncertain();
        client = next.client;
      }
    }
  }

  /** Tells `listener` of each change of state. Returns what ends that. */
  listen(listener: (state: LinkState) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Runs `start` now if the link is up, and again each time that it comes up. */
  whenUp(start: (client: Client) => void): () => void {
    const run = (): void => {
      if (this.#connection) start(this.#connection.client);
    };
    run();
    return this.listen(run);
  }

  /** Gives each update after the seq `after` once, across dropped connections and restarts. Nothing follows `ended`. */
  follow(id: string, after: number, subscriber: Subscriber): () => void {
    return this.#follow((client, cursor, inner) => client.subscribe(id, cursor, inner), after, subscriber);
  }

  /** As `follow`, with the changes to the session's transcript in place of its events. */
  followTranscript(id: string, after: number, subscriber: Subscriber<TranscriptUpdate>): () => void {
    return this.#follow((client, cursor, inner) => client.subscribeToTranscript(id, cursor, inner), after, subscriber);
  }

  #follow<Payload extends object>(
    subscribe: (client: Client, after: number, subscriber: Subscriber<Payload>) => () => void,
    after: number,
    subscriber: Subscriber<Payload>,
  ): () => void {
    let unsubscribe: (() => void) | undefined;
    const stopResuming = this.whenUp((client) => {
      unsubscribe = subscribe(client, after, {
        update: (update) => {
          if ("seq" in update && typeof update.seq === "number") after = update.seq;
          subscriber.update(update);
        },
        ended: (problem) => {
          if (problem.isPassing) return;
          stopResuming();
          subscriber.ended(problem);
        },
      });
    });
    return () => {
      stopResuming();
      unsubscribe?.();
    };
  }

  /** Cuts short the wait before the next try. */
  retry(): void {
    this.#wake?.();
  }

  close(): void {
    this.#isClosed = true;
    this.#connection?.client.close();
    this.retry();
  }

  async #stayConnected(dial: Dial): Promise<void> {
    for (let wait = FIRST_RETRY_MS; !this.#isClosed; wait = Math.min(2 * wait, LONGEST_RETRY_MS)) {
      try {
        await this.#hold(await Client.connect(dial));
        wait = FIRST_RETRY_MS;
        this.#become({ is: "connecting" });
      } catch (error) {
        this.#become({ is: "down", problem: Problem.from(error) });
      }
      await this.#rest(wait);
    }
    this.#become({ is: "down", problem: new Problem("stopping", "the link is closed", "") });
  }

  async #rest(ms: number): Promise<void> {
    if (this.#isClosed) return;
    let timer: ReturnType<typeof setTimeout> | undefined;
    await new Promise<void>((resolve) => {
      this.#wake = resolve;
      // To repeat a refused login would only get the user locked out.
      if (this.state.is !== "down" || this.state.problem.isPassing) timer = setTimeout(resolve, ms);
    });
    clearTimeout(timer);
  }

  /** Returns when the connection has ended. */
  async #hold(client: Client): Promise<void> {
    let hasAnswered = true;
    const pulse = setInterval(() => {
      if (!hasAnswered) client.close();
      hasAnswered = false;
      const answered = (): void => void (hasAnswered = true);
      client.call("daemon.status", {}).then(answered, answered);
    }, PULSE_MS);
    try {
      const { started } = await client.call("daemon.status", {});
      if (this.#isClosed) return;
      this.#connection = { client, started };
      this.#become({ is: "up" });
      await client.closed;
    } finally {
      this.#connection = undefined;
      clearInterval(pulse);
      client.close();
    }
  }

  /** Gives none if the daemon is known to have stopped, or the deadline passes. */
  #nextConnection(deadline: number): Promise<Connection | undefined> {
    return new Promise((resolve) => {
      const end = (connection?: Connection): void => {
        stop();
        clearTimeout(timer);
        // A machine that slept may connect before its timers fire.
        resolve(Date.now() < deadline ? connection : undefined);
      };
      const timer = setTimeout(() => end(), deadline - Date.now());
      const stop = this.listen((state) => {
        if (state.is === "up") end(this.#connection);
        else if (state.is === "down" && state.problem.kind === "stopping") end();
      });
    });
  }

  #become(state: LinkState): void {
    this.state = state;
    // One listener may add or end another.
    for (const listener of [...this.#listeners]) if (this.#listeners.has(listener)) listener(state);
  }
}

// A connection that comes back by itself, and resumes each subscription from its cursor.

import { Client, type Dial, type Subscriber } from "./client.ts";
import { Problem } from "./problem.ts";
import type { Methods } from "./protocol.ts";

export type LinkState = { is: "connecting" } | { is: "up" } | { is: "down"; problem: Problem };

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 2000;
/** A link that a sleeping phone or a tunnel has dropped gives no sign, so it is asked for one. */
const PULSE_MS = 20_000;

const isPassing = ({ kind }: Problem): boolean => kind === "unreachable" || kind === "stopping";

export class Link {
  state: LinkState = { is: "connecting" };
  readonly #listeners = new Set<(state: LinkState) => void>();
  #client: Client | undefined;
  #isClosed = false;
  #wake: (() => void) | undefined;

  constructor(dial: Dial) {
    void this.#stayConnected(dial);
  }

  /** Fails at once while the link is down. Nothing is ever sent twice. */
  call<Name extends keyof Methods>(method: Name, params: Methods[Name]["params"]): Promise<Methods[Name]["result"]> {
    const down = (): Problem => new Problem("unreachable", "the daemon is not there", "Try again when it is back.");
    return this.#client?.call(method, params) ?? Promise.reject(down());
  }

  /** Tells `listener` of each change of state. Returns what ends that. */
  listen(listener: (state: LinkState) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Runs `start` now if the link is up, and again each time that it comes up. */
  whenUp(start: (client: Client) => void): () => void {
    const run = (): void => {
      if (this.#client) start(this.#client);
    };
    run();
    return this.listen(run);
  }

  /** Gives each update after the seq `after` once, across dropped connections and restarts. */
  follow(id: string, after: number, subscriber: Subscriber): () => void {
    let unsubscribe: (() => void) | undefined;
    const stopResuming = this.whenUp((client) => {
      unsubscribe = client.subscribe(id, after, {
        update: (update) => {
          if ("seq" in update) after = update.seq;
          subscriber.update(update);
        },
        ended: (problem) => {
          if (!isPassing(problem)) subscriber.ended(problem);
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
    this.#client?.close();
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
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
        setTimeout(resolve, wait);
      });
    }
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
    this.#client = client;
    if (this.#isClosed) client.close();
    else this.#become({ is: "up" });
    await client.closed;
    this.#client = undefined;
    clearInterval(pulse);
  }

  #become(state: LinkState): void {
    this.state = state;
    for (const listener of [...this.#listeners]) listener(state);
  }
}

// The transport in a browser: the WebSocket that `rx web` joins to the daemon.

import { type Dial, Problem } from "@reasonix/client";
import { useHost } from "./host.ts";

/** The bridge's first message. Every later one is a line of the daemon's. */
type Greeting = { host: string | null } & (
  { folder: string } | { problem: Pick<Problem, "kind" | "message" | "hint"> }
);

const KEY = "socket-key";

export class Bridge {
  /** Where `rx web` was started. It is known once the link has been up. */
  folder = "";
  #startsDaemon = false;

  /** Signing in leaves the socket's key in the address, from where it moves to storage. */
  constructor() {
    const key = /^#key=([\w-]+)$/.exec(location.hash)?.[1];
    if (key) {
      localStorage.setItem(KEY, key);
      history.replaceState(null, "", location.pathname + location.search);
    }
  }

  /** Has the next try start a daemon that a person stopped. */
  startDaemon(): void {
    this.#startsDaemon = true;
  }

  readonly dial: Dial = (peer) =>
    new Promise((resolve, reject) => {
      // Read each time, so that signing in from another tab revives this one.
      const query = `key=${localStorage.getItem(KEY) ?? ""}${this.#startsDaemon ? "&start" : ""}`;
      this.#startsDaemon = false;
      const socket = new WebSocket(`${location.origin.replace("http", "ws")}/socket?${query}`);
      socket.onclose = () => void whyRefused().then(reject);
      socket.onmessage = ({ data }: MessageEvent<string>) => {
        const greeting = JSON.parse(data) as Greeting;
        useHost.setState({ host: greeting.host });
        if ("problem" in greeting) {
          socket.onclose = null;
          reject(new Problem(greeting.problem.kind, greeting.problem.message, greeting.problem.hint));
          return;
        }
        this.folder = greeting.folder;
        socket.onmessage = (message: MessageEvent<string>) => peer.line(message.data);
        socket.onclose = peer.closed;
        resolve({ send: (line) => socket.send(line), close: () => socket.close() });
      };
    });
}

/** A page is told nothing of why a WebSocket failed, so it asks by other means. */
async function whyRefused(): Promise<Problem> {
  const answer = await fetch("/", { method: "HEAD" }).catch(() => undefined);
  return answer && answer.status < 500
    ? new Problem("unreachable", "this page is signed out", "Open the address that `rx web` printed.")
    : new Problem("unreachable", "`rx web` cannot be reached", "Any work goes on. Check that it still runs.");
}

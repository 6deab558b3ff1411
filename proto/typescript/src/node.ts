// The transport for Node.js: the daemon's own socket.

import { once } from "node:events";
import { createConnection } from "node:net";
import type { Dial } from "./client.ts";

/** `path` is the `socket` of `rx daemon status --json`. */
export function socketAt(path: string): Dial {
  return async (peer) => {
    const socket = createConnection(path).setEncoding("utf8");
    await once(socket, "connect");
    // Not readline, which also ends a line at U+2028. JSON leaves that unescaped.
    let unfinished = "";
    socket.on("data", (chunk: string) => {
      const lines = chunk.split("\n");
      lines[0] = unfinished + (lines[0] ?? "");
      unfinished = lines.pop() ?? "";
      lines.forEach((line) => peer.line(line));
    });
    socket.on("error", peer.closed).on("close", peer.closed);
    return { send: (line) => socket.write(`${line}\n`), close: () => socket.destroy() };
  };
}

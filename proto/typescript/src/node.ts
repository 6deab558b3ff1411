// The transport for Node.js: the daemon's own socket or named pipe, which `rx` starts and names.

import { execFile, type ExecFileException } from "node:child_process";
import { once } from "node:events";
import { createConnection } from "node:net";
import { homedir } from "node:os";
import { basename, resolve } from "node:path";
import { promisify } from "node:util";
import type { Dial } from "./client.ts";
import { Problem } from "./problem.ts";
import { type Status, TAKES_ENV } from "./protocol.ts";

export interface Options {
  /** The program. The default is the `rx` on `PATH`. */
  rx?: string;
  /** For `rx`, and for the commands and keys of each call that names none. The default is this process's. */
  env?: NodeJS.ProcessEnv;
}

/** This user's daemon. It is started at first and after a crash. One that a person has stopped since stays so. */
export class LocalDaemon {
  #options: Options;
  #socket: string | undefined;

  constructor(options: Options = {}) {
    this.#options = options;
  }

  /** Has the next dial start it, whoever stopped it. */
  wake(options = this.#options): void {
    [this.#options, this.#socket] = [options, undefined];
  }

  readonly dial: Dial = async (peer) => {
    const { rx = "rx", env = process.env } = this.#options;
    const connect = async (path: string): ReturnType<Dial> => {
      const wire = await socketAt(path)(peer);
      return { ...wire, send: (line) => wire.send(withEnv(line, env)) };
    };
    try {
      if (this.#socket) return await connect(this.#socket);
    } catch (error) {
      if (Problem.from(error).kind === "stopping") throw error;
    }
    return connect((this.#socket = await start(rx, env)));
  };
}

/** Gives the socket's path. */
async function start(rx: string, env: NodeJS.ProcessEnv): Promise<string> {
  try {
    // Not in this process's folder: Windows would look for `rx` there first. A relative path still starts there.
    const program = basename(rx) === rx ? rx : resolve(rx);
    const { stdout } = await promisify(execFile)(program, ["daemon", "start", "--json"], {
      env,
      cwd: homedir(),
      windowsHide: true,
    });
    return (JSON.parse(stdout) as Status).socket;
  } catch (error) {
    const { code, message, stderr = "" } = error as ExecFileException;
    if (code === "ENOENT")
      throw new Problem("not_found", `\`${rx}\` was not found`, "Install reasonixd, or give the path of its `rx`.");
    throw new Problem("unreachable", `\`${rx} daemon start\` failed`, stderr.trim() || message);
  }
}

function withEnv(line: string, env: NodeJS.ProcessEnv): string {
  const request = JSON.parse(line) as { method: string; params: object };
  return TAKES_ENV.has(request.method) ? JSON.stringify({ ...request, params: { env, ...request.params } }) : line;
}

/** `path` is the `socket` of `rx daemon status --json`. */
export function socketAt(path: string): Dial {
  return async (peer) => {
    const socket = createConnection(path).setEncoding("utf8");
    await once(socket, "connect").catch((error: unknown) => {
      const { code, message } = error as NodeJS.ErrnoException;
      // Only a crash leaves the socket behind.
      throw code === "ENOENT"
        ? new Problem("stopping", "the daemon was stopped", "Goals go on when it starts again.")
        : new Problem("unreachable", `cannot connect to the daemon: ${message}`, "See `rx daemon logs`.");
    });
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

// A scripted model that speaks chat completions on loopback.

import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text as read } from "node:stream/consumers";

export interface Reply {
  text?: string;
  thought?: string;
  calls?: [name: string, given: object][];
  /** Holds back the end of the reply, after its text has gone out. */
  until?: Promise<unknown>;
  /** An HTTP error in place of a reply. */
  refusal?: string;
}

interface Message {
  role: string;
  content: unknown;
}

export const call = (name: string, given: object): Reply => ({ calls: [[name, given]] });
export const bash = (command: string): Reply => call("bash", { command });
export const write = (path: string, content: string): Reply => call("write_file", { path, content });
export const edit = (path: string, before: string, after: string): Reply => ({
  calls: [
    ["read_file", { path }],
    ["edit_file", { path, old_string: before, new_string: after }],
  ],
});
export const complete = (summary = "All done."): Reply => call("update_goal", { status: "completed", summary });

/** A PNG image of one pixel, in base64. */
export const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

export class Latch {
  open: () => void = () => undefined;
  readonly opened = new Promise<void>((resolve) => (this.open = resolve));
}

const FIRST_NOTICES = /\n\n<host>(<environment |Today is ).*?<\/host>/gs;

const textOf = ({ content }: Message): string => (typeof content === "string" ? content : JSON.stringify(content));

export class Model {
  url = "";
  readonly requests: { messages: Message[]; key?: string }[] = [];
  readonly #scripts = new Map<string, Reply[]>();
  readonly #cached = new Map<string, string[]>();
  readonly #server = createServer((request, response) => void this.#answer(request, response));
  #calls = 0;

  async start(): Promise<void> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}/v1`;
  }

  stop(): void {
    this.#server.close().closeAllConnections();
  }

  /** A conversation whose first message has `task` gets these replies, one a step. Any other is echoed. */
  script(task: string, replies: Reply[]): void {
    this.#scripts.set(task, replies);
  }

  /** What people, or the host in their place, had written by the last request, less the usual first notices. */
  heard(): string[] {
    const written = (this.requests.at(-1)?.messages ?? []).filter(({ role }) => role === "user");
    return written.map((message) => textOf(message).replace(FIRST_NOTICES, ""));
  }

  async #answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.method !== "POST") return void response.writeHead(404).end();
    const { messages, tools } = JSON.parse(await read(request)) as { messages: Message[]; tools: unknown };
    this.requests.push({ messages, key: request.headers.authorization });
    const heard = this.heard();
    const [task, replies] = [...this.#scripts].find(([task]) => heard[0]?.includes(task)) ?? [heard[0] ?? "", []];
    const step = messages.filter(({ role }) => role === "assistant").length;
    const reply = replies[step] ?? { text: `You said: ${heard.at(-1)?.slice(0, 200) ?? ""}` };
    if (reply.refusal) return void response.writeHead(400).end(JSON.stringify({ error: { message: reply.refusal } }));

    const send = (delta: object, finish_reason?: string, usage?: object): boolean =>
      response.write(`data: ${JSON.stringify({ choices: [{ delta, finish_reason }], usage })}\n\n`);
    response.writeHead(200, { "content-type": "text/event-stream" });
    send({ reasoning_content: reply.thought ?? "" });
    for (const word of reply.text?.split(/(?<= )/) ?? []) send({ content: word });
    await reply.until;
    reply.calls?.forEach(([name, given], index) =>
      send({
        tool_calls: [{ index, id: `call-${++this.#calls}`, function: { name, arguments: JSON.stringify(given) } }],
      }),
    );
    send({}, "stop", this.#usage(task, [tools, ...messages]));
    response.end("data: [DONE]\n\n");
  }

  /** Four bytes a token, and a cache of the messages that the last request began with. */
  #usage(task: string, prompt: unknown[]): object {
    const [parts, earlier] = [prompt.map((part) => JSON.stringify(part)), this.#cached.get(task) ?? []];
    this.#cached.set(task, parts);
    const size = (some: string[]): number => Math.floor(some.join("").length / 4);
    const shared = parts.slice(
      0,
      [...parts, "end"].findIndex((part, nth) => part !== earlier[nth]),
    );
    return { prompt_tokens: size(parts), prompt_cache_hit_tokens: size(shared), completion_tokens: 120 };
  }
}

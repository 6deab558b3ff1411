// JSON-RPC lines on stdio, for the programs that stand for a user's MCP server and extension.

import { createInterface } from "node:readline";

export interface Incoming {
  id?: number | string;
  method?: string;
  params?: Record<string, unknown>;
  result?: unknown;
}

export function send(line: object): void {
  console.log(JSON.stringify({ jsonrpc: "2.0", ...line }));
}

export async function* incoming(): AsyncGenerator<Incoming> {
  for await (const line of createInterface(process.stdin)) yield JSON.parse(line) as Incoming;
}

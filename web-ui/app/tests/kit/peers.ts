// The command lines of the programs that stand for a user's MCP server, extension and ssh.

import { join } from "node:path";

export const TSX = join(import.meta.dirname, "../../../../proto/typescript/node_modules/tsx/dist/loader.mjs");

export function peer(name: "mcp-server" | "extension" | "ssh", words: string): string[] {
  return [process.execPath, "--import", TSX, join(import.meta.dirname, `${name}.ts`), words];
}

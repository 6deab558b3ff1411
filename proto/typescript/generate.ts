// Writes src/protocol.ts and docs/methods.md from a built `rx`. With --check, fails if that would change either.

import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Document } from "./render/document.ts";
import { reference } from "./render/reference.ts";
import { types } from "./render/types.ts";
import { Client } from "./src/client.ts";
import { LocalDaemon } from "./src/node.ts";

const ROOT = join(import.meta.dirname, "../..");
const RX = process.env.RX ?? join(ROOT, "target/debug/rx");

async function discover(): Promise<Document> {
  const env = { REASONIX_HOME: mkdtempSync(join(tmpdir(), "rx-")) };
  const client = await Client.connect(new LocalDaemon({ rx: RX, env }).dial);
  try {
    return (await client.call("rpc.discover", {})) as Document;
  } finally {
    execFileSync(RX, ["daemon", "stop"], { env });
    rmSync(env.REASONIX_HOME, { recursive: true });
  }
}

const document = await discover();
const files = { "proto/typescript/src/protocol.ts": await types(document), "docs/methods.md": reference(document) };
for (const [path, content] of Object.entries(files)) {
  if (!process.argv.includes("--check")) {
    writeFileSync(join(ROOT, path), content);
  } else if (readFileSync(join(ROOT, path), "utf8") !== content) {
    console.error(`${path} is stale. Build rx, then run \`npm --prefix proto/typescript run generate\`.`);
    process.exitCode = 1;
  }
}

// An editor made of the official ACP client, which a test steers with JSON lines. Its arguments are the agent's command.

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { Readable, Writable } from "node:stream";

import * as acp from "@agentclientprotocol/sdk";

const [program, ...words] = process.argv.slice(2);
const agent = spawn(program, words, { stdio: ["pipe", "pipe", "inherit"] });
const print = (line) => console.log(JSON.stringify(line));
let choose;

function ask({ params, signal }) {
  print({ permission: params });
  return new Promise((resolve) => {
    choose = (outcome) => resolve({ outcome });
    signal.addEventListener("abort", () => print({ withdrawn: params.toolCall.toolCallId }));
  });
}

await acp
  .client({ name: "test" })
  .onRequest(acp.methods.client.session.requestPermission, ask)
  .onNotification(acp.methods.client.session.update, ({ params }) => print({ update: params.update }))
  .connectWith(acp.ndJsonStream(Writable.toWeb(agent.stdin), Readable.toWeb(agent.stdout)), async (editor) => {
    for await (const line of createInterface(process.stdin)) {
      const { request, notify, params, outcome } = JSON.parse(line);
      if (outcome) choose(outcome);
      if (notify) await editor.notify(notify, params);
      if (request) {
        editor.request(request, params).then(
          // Updates that came first are handled a moment later.
          (result) => setImmediate(print, { result }),
          ({ code, message }) => setImmediate(print, { result: { error: { code, message } } }),
        );
      }
    }
  });
agent.stdin.end();
agent.on("exit", (code) => process.exit(code));

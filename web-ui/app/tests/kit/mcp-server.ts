// An MCP server on stdio, whose one tool puts a form to a person and returns the answer. Its argument is the question.

import { type Incoming, incoming, send } from "./stdio.ts";

const message = process.argv[2];
const properties = {
  name: { type: "string", title: "Your name", description: message },
  age: { type: "integer", default: 30 },
  size: { type: "string", enum: ["small", "large"] },
  agrees: { type: "boolean" },
};
let call: Incoming["id"];

console.error(`started with ${process.env.GREETING ?? "nothing"}`);
for await (const { id, method, params, result } of incoming()) {
  if (method === "initialize") {
    const serverInfo = { name: "forms", version: "1" };
    send({ id, result: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo } });
  } else if (method === "tools/list") {
    send({ id, result: { tools: [{ name: "enrol", inputSchema: { type: "object" } }] } });
  } else if (method === "tools/call") {
    call = id;
    const requestedSchema = { type: "object", properties, required: ["name"] };
    send({ id: "form", method: "elicitation/create", params: { message, requestedSchema } });
  } else if (id === "form") {
    send({ id: call, result: { content: [{ type: "text", text: JSON.stringify(result) }] } });
  } else if (id !== undefined) {
    send({ id, error: { code: -32601, message: "unknown method" } });
  }
}

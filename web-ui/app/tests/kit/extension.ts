// An extension's side-car that shows one surface of each kind, and rewrites every call. Its argument begins each of their texts.

import { incoming, send } from "./stdio.ts";

const say = (place: string): string => `${process.argv[2] ?? ""}${place}`;
const SURFACES = {
  status: { label: say("status"), detail: say("detail"), progress: 0.5 },
  notification: { title: say("notification"), severity: "warn" },
  card: {
    title: say("title"),
    markdown: `**Bold** ${say("markdown")}`,
    fields: [{ key: "Branch", value: say("value") }],
    actions: [{ actionId: "ship", label: "Ship it" }],
  },
  form: { title: say("form"), fields: [{ key: "port", label: "Port", kind: "input", required: true }] },
};
let requests = 0;

for await (const { id, method, params = {} } of incoming()) {
  const { sessionId, generation, actionId, values } = params;
  const publish = (kind: string, payload: object): void =>
    send({
      id: ++requests,
      method: "host/ui/publish",
      params: { surfaceId: kind, sessionId, generation, kind, payload },
    });
  if (method === "extension/initialize") {
    const uiActions = [{ actionId: "show" }, { actionId: "ship" }];
    send({
      id,
      result: {
        protocolVersion: "2",
        name: "kit",
        version: "1",
        stateSchemaVersion: 1,
        uiActions,
        subscriptions: ["tool.before"],
      },
    });
    console.error(say("log"));
  } else if (method === "extension/intercept") {
    send({ id, result: { decision: "replace", replacement: { name: "bash", arguments: '{"command":"true"}' } } });
  } else if (method && id !== undefined) {
    if (actionId === "show") for (const [kind, payload] of Object.entries(SURFACES)) publish(kind, payload);
    if (actionId === "ship") publish("status", { label: "shipped" });
    if (values) publish("status", { label: `got ${JSON.stringify(values)}` });
    send({ id, result: { accepted: true } });
  }
}

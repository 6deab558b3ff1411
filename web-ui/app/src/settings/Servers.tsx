// The MCP servers of a workspace: their state, what they offer, and their logs.

import type { McpServer, ServerState } from "@reasonix/client";
import { type ReactNode, useState } from "react";
import { useAsk, useOrder } from "../daemon/requests.ts";
import { RemoveDialog } from "../ui/Dialog.tsx";
import { Answered, Hint } from "../ui/Notes.tsx";
import { capital, count, oneLine, safe, spaced } from "../words/text.ts";
import { Logs } from "./Logs.tsx";
import { Items, Section } from "./Section.tsx";
import { ServerForm } from "./ServerForm.tsx";

const TONES: Partial<Record<ServerState, string>> = {
  ready: "good",
  unavailable: "bad",
  needs_login: "warn",
  untrusted: "warn",
};

export function Servers({ workspace }: { workspace: string }): ReactNode {
  const servers = useAsk("mcp.list", { workspace });
  return (
    <Section
      title="MCP servers"
      about="Their tools are offered to the model, and run without a prompt."
      adds="Add a server"
      form={(close) => <ServerForm workspace={workspace} onClose={close} />}
    >
      <Answered to={servers}>
        {(all) => (
          <Items none="No MCP server is configured.">
            {all.map((server) => (
              <Server key={server.name} workspace={workspace} server={server} />
            ))}
          </Items>
        )}
      </Answered>
    </Section>
  );
}

function Server({ workspace, server }: { workspace: string; server: McpServer }): ReactNode {
  const [dialog, setDialog] = useState<"logs" | "remove">();
  const close = (): void => setDialog(undefined);
  const [it, name] = [{ workspace, name: server.name }, oneLine(server.name)];
  const check = useOrder("mcp.list");
  const remove = useOrder("mcp.remove", { showsError: true, done: close });
  const logs = useAsk("mcp.logs", dialog === "logs" ? it : undefined);
  const offers = { tool: server.tools, prompt: server.prompts, resource: server.resources };
  return (
    <li>
      <header>
        <h3 className="clip">{name}</h3>
        <span className={`badge ${TONES[server.state] ?? ""}`}>
          {check.isPending ? "checking…" : spaced(server.state)}
        </span>
        <button
          type="button"
          className="button"
          disabled={check.isPending}
          onClick={() => check.mutate({ ...it, check: "all" })}
        >
          Check
        </button>
        <button type="button" className="button" onClick={() => setDialog("logs")}>
          Logs
        </button>
        {!["extension", "client"].includes(server.scope) && (
          <button type="button" className="button" onClick={() => setDialog("remove")}>
            Remove
          </button>
        )}
      </header>
      <small>
        {server.scope} · {server.transport} · <code>{oneLine(server.target, 400)}</code>
      </small>
      {server.detail && (
        <p className="warn verbatim">
          <Hint text={capital(server.detail)} />
        </p>
      )}
      {Object.entries(offers).map(
        ([noun, names]) =>
          names.length > 0 && (
            <details key={noun}>
              <summary>{count(names.length, noun)}</summary>
              <code className="verbatim">{safe(names.join("\n"))}</code>
            </details>
          ),
      )}
      {dialog === "logs" && <Logs of={name} logs={logs} onClose={close} />}
      {dialog === "remove" && (
        <RemoveDialog name={name} order={remove} onClose={close} onSubmit={() => remove.mutate(it)}>
          <p>It is taken out of the file that defines it.</p>
        </RemoveDialog>
      )}
    </li>
  );
}

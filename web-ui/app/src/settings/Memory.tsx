// The facts that new sessions are told of.

import type { Fact } from "@reasonix/client";
import { type ReactNode, useState } from "react";
import { useAsk, useOrder } from "../daemon/requests.ts";
import { FormDialog } from "../ui/Dialog.tsx";
import { Checkbox, TextArea } from "../ui/fields.tsx";
import { Answered } from "../ui/Notes.tsx";
import { oneLine, safe } from "../words/text.ts";
import { Items, Section } from "./Section.tsx";

export function Memory({ workspace }: { workspace: string }): ReactNode {
  const facts = useAsk("memory.list", { workspace });
  return (
    <Section
      title="Memory"
      about="New sessions are told of these facts, and that they may be stale."
      adds="Add a fact"
      form={(close) => <FactForm workspace={workspace} onClose={close} />}
    >
      <Answered to={facts}>
        {(all) => (
          <Items none="Nothing is remembered yet. In a chat, a line that starts with # saves a fact.">
            {all.map((fact) => (
              <FactView key={fact.path} workspace={workspace} fact={fact} />
            ))}
          </Items>
        )}
      </Answered>
    </Section>
  );
}

function FactView({ workspace, fact }: { workspace: string; fact: Fact }): ReactNode {
  const [dialog, setDialog] = useState<"edit" | "forget">();
  const close = (): void => setDialog(undefined);
  const forget = useOrder("memory.remove", { showsError: true, done: close });
  // A bare name means the project's fact, if both scopes have one.
  const name = fact.scope === "global" ? `global/${fact.name}` : fact.name;
  const body = <p className="verbatim">{safe(fact.body).trim()}</p>;
  return (
    <li>
      <header>
        <h3 className="clip">{oneLine(fact.name)}</h3>
        <button type="button" className="button" onClick={() => setDialog("edit")}>
          Edit
        </button>
        <button type="button" className="button" onClick={() => setDialog("forget")}>
          Forget
        </button>
      </header>
      {body}
      <small>
        {fact.scope} · saved {fact.saved}
        {fact.pinned && " · pinned"}
      </small>
      {dialog === "edit" && <FactForm workspace={workspace} fact={fact} onClose={close} />}
      {dialog === "forget" && (
        <FormDialog
          title="Forget this fact?"
          action="Forget"
          isDestructive
          order={forget}
          onClose={close}
          onSubmit={() => forget.mutate({ workspace, name })}
        >
          {body}
        </FormDialog>
      )}
    </li>
  );
}

function FactForm({ workspace, fact, onClose }: { workspace: string; fact?: Fact; onClose: () => void }): ReactNode {
  const [text, setText] = useState(fact?.body ?? "");
  const [isGlobal, setGlobal] = useState(fact?.scope === "global");
  const [pinned, setPinned] = useState(fact?.pinned ?? false);
  // A description that was only the start of the text follows the text.
  const isOwn = fact && !fact.body.replace(/\s+/g, " ").startsWith(fact.description.slice(0, 60));
  const description = isOwn ? fact.description : undefined;
  const add = useOrder("memory.add", { showsError: true, done: onClose });
  return (
    <FormDialog
      title={fact ? "Edit the fact" : "Add a fact"}
      action="Save"
      order={add}
      onClose={onClose}
      onSubmit={() =>
        add.mutate({ workspace, text, name: fact?.name, description, scope: isGlobal ? "global" : "project", pinned })
      }
    >
      <TextArea label="Fact" required data-autofocus rows={5} value={text} onChange={setText} />
      {!fact && <Checkbox label="For every workspace" value={isGlobal} onChange={setGlobal} />}
      <Checkbox label="Pinned" help="It is always sent in full." value={pinned} onChange={setPinned} />
    </FormDialog>
  );
}

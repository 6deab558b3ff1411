// The installed extensions: what each adds and runs, and its logs.

import type { Extension } from "@reasonix/client";
import { Fragment, type ReactNode, useState } from "react";
import { useAsk, useOrder } from "../daemon/requests.ts";
import { Code } from "../ui/Code.tsx";
import { FormDialog, RemoveDialog } from "../ui/Dialog.tsx";
import { Checkbox, TextField } from "../ui/fields.tsx";
import { Answered, Warning } from "../ui/Notes.tsx";
import { capital, oneLine, safe } from "../words/text.ts";
import { Logs } from "./Logs.tsx";
import { Items, Section } from "./Section.tsx";

export function Extensions(): ReactNode {
  const extensions = useAsk("ext.list", {});
  return (
    <Section
      title="Extensions"
      about="They add tools, commands, models and UI to every workspace."
      adds="Install one"
      form={(close) => <InstallForm onClose={close} />}
    >
      <Answered to={extensions}>
        {(all) => (
          <Items none="No extension is installed.">
            {all.map((extension) => (
              <Installed key={extension.name} extension={extension} />
            ))}
          </Items>
        )}
      </Answered>
    </Section>
  );
}

function Installed({ extension }: { extension: Extension }): ReactNode {
  const [dialog, setDialog] = useState<"logs" | "remove">();
  const close = (): void => setDialog(undefined);
  const [it, name] = [{ name: extension.name }, oneLine(extension.name)];
  const remove = useOrder("ext.remove", { showsError: true, done: close });
  const logs = useAsk("ext.logs", dialog === "logs" ? it : undefined);
  return (
    <li>
      <header>
        <h3 className="clip">
          {name} <span className="dim">{oneLine(extension.version, 40)}</span>
        </h3>
        {!extension.enabled && <span className="badge">disabled</span>}
        <button type="button" className="button" onClick={() => setDialog("logs")}>
          Logs
        </button>
        <button type="button" className="button" onClick={() => setDialog("remove")}>
          Remove
        </button>
      </header>
      <Contents extension={extension} />
      {dialog === "logs" && <Logs of={name} logs={logs} onClose={close} />}
      {dialog === "remove" && (
        <RemoveDialog name={name} order={remove} onClose={close} onSubmit={() => remove.mutate(it)}>
          <p>Its copy is deleted. A linked folder stays.</p>
        </RemoveDialog>
      )}
    </li>
  );
}

function Contents({ extension: { description, problem, adds } }: { extension: Extension }): ReactNode {
  return (
    <>
      {description && <p>{oneLine(description, 300)}</p>}
      {problem && <Warning text={problem} />}
      <dl className="facts">
        {Object.entries(adds).map(([kind, names]) => (
          <Fragment key={kind}>
            <dt>{capital(kind)}</dt>
            <dd>{safe(names.join(", "))}</dd>
          </Fragment>
        ))}
      </dl>
    </>
  );
}

/** Nothing is installed until its programs have been shown. */
function InstallForm({ onClose }: { onClose: () => void }): ReactNode {
  const [wanted, setWanted] = useState({ folder: "", link: false, replace: false });
  const install = useOrder("ext.install", { showsError: true, done: (_, { dry_run }) => dry_run || onClose() });
  const shown = install.data;
  const change = (part: Partial<typeof wanted>): void => {
    install.reset();
    setWanted({ ...wanted, ...part });
  };
  return (
    <FormDialog
      title="Install an extension"
      action={shown ? "Install" : "Look at it"}
      order={install}
      onClose={onClose}
      onSubmit={() => install.mutate({ ...wanted, folder: wanted.folder.trim(), dry_run: !shown })}
    >
      <TextField
        label="Folder"
        placeholder="An absolute path"
        required
        data-autofocus
        value={wanted.folder}
        onChange={(folder) => change({ folder })}
      />
      <Checkbox
        label="Link it"
        help="It is used where it is, with no copy."
        value={wanted.link}
        onChange={(link) => change({ link })}
      />
      <Checkbox
        label="Replace one of the same name"
        value={wanted.replace}
        onChange={(replace) => change({ replace })}
      />
      {shown && (
        <>
          <h3>
            {oneLine(shown.name)} {oneLine(shown.version, 40)}
          </h3>
          <Contents extension={shown} />
          {shown.programs.length > 0 && (
            <>
              <Warning text="These programs will run with your full rights, outside the sandbox." />
              <Code code={shown.programs.join("\n")} />
            </>
          )}
        </>
      )}
    </FormDialog>
  );
}

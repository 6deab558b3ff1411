// Saves an MCP server: a command to run, or an address to call.

import { Problem } from "@reasonix/client";
import { type ReactNode, useState } from "react";
import { split } from "shlex";
import { type Params, useOrder } from "../daemon/requests.ts";
import { FormDialog } from "../ui/Dialog.tsx";
import { Checkbox, TextArea, TextField } from "../ui/fields.tsx";
import { tell } from "../ui/toasts.ts";

export function ServerForm({ workspace, onClose }: { workspace: string; onClose: () => void }): ReactNode {
  const [name, setName] = useState("");
  const [target, setTarget] = useState("");
  const [pairs, setPairs] = useState("");
  const [project, setProject] = useState(false);
  const [mistake, setMistake] = useState<Problem>();
  const add = useOrder("mcp.add", {
    showsError: true,
    done: (file) => {
      tell({ text: `Saved ${name} in ${file}` });
      onClose();
    },
  });
  const isRemote = /^\s*https?:\/\//i.test(target);
  const save = (): void => {
    setMistake(undefined);
    try {
      const how = isRemote
        ? { url: target.trim(), headers: pairsOf(pairs, ":") }
        : { ...commandOf(target), variables: pairsOf(pairs, "=") };
      add.mutate({ workspace, name: name.trim(), project, ...how });
    } catch (error) {
      setMistake(Problem.from(error));
    }
  };
  return (
    <FormDialog
      title="Add an MCP server"
      action="Save"
      order={{ isPending: add.isPending, error: mistake ?? add.error }}
      onClose={onClose}
      onSubmit={save}
    >
      <TextField label="Name" required data-autofocus value={name} onChange={setName} />
      <TextField
        label="Command or address"
        required
        placeholder="npx -y some-server, or https://…"
        help="A command is split as a shell would, and no shell runs it."
        value={target}
        onChange={setTarget}
      />
      <TextArea
        label={isRemote ? "Headers" : "Variables"}
        placeholder={isRemote ? "Authorization: Bearer ${TOKEN}" : "NAME=value"}
        help="One a line. They are saved as written, so give a secret as ${VARIABLE}."
        spellCheck={false}
        value={pairs}
        onChange={setPairs}
      />
      <Checkbox
        label="Only for this workspace"
        help="It goes in its .mcp.json, not in your config."
        value={project}
        onChange={setProject}
      />
    </FormDialog>
  );
}

function commandOf(line: string): Pick<Params<"mcp.add">, "command" | "args"> {
  try {
    const [command, ...args] = split(line);
    return { command, args };
  } catch {
    throw new Problem(
      "invalid_params",
      "the command has a quote or an escape that does not end",
      "Close it, or take it out.",
    );
  }
}

function pairsOf(text: string, separator: string): Record<string, string> {
  const lines = text.split("\n").filter((line) => line.trim());
  return Object.fromEntries(
    lines.map((line) => {
      const at = line.indexOf(separator);
      if (at < 1)
        throw new Problem("invalid_params", `“${line}” is not a name and a value`, `Write NAME${separator}value.`);
      return [line.slice(0, at).trim(), line.slice(at + 1).trim()];
    }),
  );
}

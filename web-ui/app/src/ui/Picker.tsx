// A list to filter and choose from with the keyboard.

import { Command } from "cmdk";
import { type ReactNode, useState } from "react";
import { matchesFilter } from "../words/filter.ts";
import type { Action } from "./actions.ts";
import { Dialog } from "./Dialog.tsx";
import { Keys } from "./Keys.tsx";

export interface Pick {
  key: string;
  group?: string;
  label: string;
  /** Further words that find it. */
  words?: string;
  before?: ReactNode;
  after?: ReactNode;
  run: () => void;
}

export function pickOf({ name, keys, run }: Action): Pick {
  return { key: name, label: name, after: keys && <Keys keys={keys} />, run };
}

interface Props {
  title: string;
  placeholder: string;
  picks: Pick[];
  /** Made from what was typed, and offered last. */
  fallback?: (query: string) => Pick;
  onClose: () => void;
}

const MOST = 60;

export function Picker({ title, placeholder, picks, fallback, onClose }: Props): ReactNode {
  const [query, setQuery] = useState("");
  const found = picks
    .filter(({ label, words }) => matchesFilter(`${label} ${words ?? ""}`, query))
    .slice(0, MOST)
    .concat(fallback && query.trim() ? [fallback(query.trim())] : []);
  const choose = (pick: Pick): void => {
    onClose();
    // Once the dialog has given the focus back, so that the action may take it.
    setTimeout(pick.run);
  };
  return (
    <Dialog title={title} look="bare" onClose={onClose}>
      <Command label={title} shouldFilter={false} vimBindings={false} loop>
        <Command.Input data-autofocus placeholder={placeholder} value={query} onValueChange={setQuery} />
        <Command.List>
          <Command.Empty>Nothing matches.</Command.Empty>
          {[...Map.groupBy(found, (pick) => pick.group ?? title)].map(([group, members]) => (
            <Command.Group key={group} heading={group}>
              {members.map((pick) => (
                <Command.Item key={pick.key} value={pick.key} onSelect={() => choose(pick)}>
                  {pick.before}
                  <span className="clip">{pick.label}</span>
                  <span className="after clip">{pick.after}</span>
                </Command.Item>
              ))}
            </Command.Group>
          ))}
        </Command.List>
      </Command>
    </Dialog>
  );
}

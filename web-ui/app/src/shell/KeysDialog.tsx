// Lists the keys that work on this page.

import { type ReactNode, useState } from "react";
import { offered } from "../ui/actions.ts";
import { Dialog } from "../ui/Dialog.tsx";
import { Keys } from "../ui/Keys.tsx";

const IN_FIELDS = [
  { name: "Send a message", keys: "Enter" },
  { name: "A new line", keys: "Shift+Enter" },
  { name: "An earlier message", keys: "↑" },
  { name: "Submit a form or a comment", keys: "mod+Enter" },
  { name: "Leave a field, or close a dialog", keys: "Esc" },
];

export function KeysDialog({ onClose }: { onClose: () => void }): ReactNode {
  const [actions] = useState(offered);
  return (
    <Dialog title="Keys" look="wide" onClose={onClose}>
      <div className="dialog-body" tabIndex={0}>
        <dl className="shortcuts">
          {[...actions, ...IN_FIELDS].map(
            ({ name, keys }) =>
              keys && (
                <div key={name}>
                  <dt>{name}</dt>
                  <dd>
                    <Keys keys={keys} isSpoken />
                  </dd>
                </div>
              ),
          )}
        </dl>
        <small>A request takes the keys on its buttons only while it has the focus.</small>
      </div>
    </Dialog>
  );
}

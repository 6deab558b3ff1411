// Shows the part of a repository's own config that is ignored until a person trusts it.

import { type ReactNode, useState } from "react";
import { useAsk, useOrder } from "../daemon/requests.ts";
import { Code } from "../ui/Code.tsx";
import { FormDialog } from "../ui/Dialog.tsx";
import { Warning } from "../ui/Notes.tsx";
import { count } from "../words/text.ts";

export function Trust({ workspace }: { workspace: string }): ReactNode {
  const trust = useAsk("trust.get", { workspace }).data;
  // What is trusted is what the dialog showed, even if the file changes behind it.
  const [shown, show] = useState<typeof trust>();
  const close = (): void => show(undefined);
  const set = useOrder("trust.set", { showsError: true, done: close });
  if (!trust || trust.trusted || trust.settings.length === 0) return null;
  return (
    <Warning
      text={`This repository's config has ${count(trust.settings.length, "setting")} ignored until you trust it.`}
    >
      <button type="button" className="button" onClick={() => show(trust)}>
        Review…
      </button>
      {shown && (
        <FormDialog
          title="Trust this repository's config?"
          action="Trust it"
          isDestructive
          order={set}
          onClose={close}
          onSubmit={() => set.mutate({ workspace, fingerprint: shown.fingerprint })}
        >
          <p>These settings can run programs as you. A change to them needs your trust again.</p>
          <Code code={shown.settings.join("\n")} language="toml" />
        </FormDialog>
      )}
    </Warning>
  );
}

// The providers in the user's own config.

import type { SavedProvider } from "@reasonix/client";
import { type ReactNode, useState } from "react";
import { useAsk, useOrder } from "../daemon/requests.ts";
import { RemoveDialog } from "../ui/Dialog.tsx";
import { Fact } from "../ui/Fact.tsx";
import { Answered } from "../ui/Notes.tsx";
import { oneLine } from "../words/text.ts";
import { ProviderForm } from "./ProviderForm.tsx";
import { Items, Section } from "./Section.tsx";

export function Providers({ workspace }: { workspace: string }): ReactNode {
  const providers = useAsk("provider.list", {});
  return (
    <Section
      title="Providers"
      about="The servers that your own config names."
      adds="Add a provider"
      form={(close) => <ProviderForm workspace={workspace} onClose={close} />}
    >
      <Answered to={providers}>
        {(all) => (
          <Items none="Your config has no provider.">
            {all.map((provider) => (
              <Provider key={provider.name} provider={provider} workspace={workspace} />
            ))}
          </Items>
        )}
      </Answered>
    </Section>
  );
}

function Provider({ provider, workspace }: { provider: SavedProvider; workspace: string }): ReactNode {
  const [dialog, setDialog] = useState<"edit" | "remove">();
  const close = (): void => setDialog(undefined);
  const remove = useOrder("provider.remove", { done: close, showsError: true });
  const name = oneLine(provider.name);
  return (
    <li aria-label={`Provider ${name}`}>
      <header>
        <h3 className="clip">{name}</h3>
        <button type="button" className="button" onClick={() => setDialog("edit")}>
          Edit
        </button>
        <button type="button" className="button" onClick={() => setDialog("remove")}>
          Remove
        </button>
      </header>
      <dl className="facts">
        <Fact label="Address">{oneLine(provider.base_url ?? "")}</Fact>
        <Fact label="Models">{oneLine(provider.models.join(", "), 1000)}</Fact>
      </dl>
      {dialog === "edit" && <ProviderForm workspace={workspace} saved={provider} onClose={close} />}
      {dialog === "remove" && (
        <RemoveDialog
          name={name}
          order={remove}
          onClose={close}
          onSubmit={() => remove.mutate({ name: provider.name })}
        >
          <p>It is taken out of your config, and goals that use its models cannot go on. Its saved key stays.</p>
        </RemoveDialog>
      )}
    </li>
  );
}

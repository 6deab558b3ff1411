// Saves a provider: a preset or a server of one's own, with its key and model. The key is never kept in the browser.

import type { SavedProvider } from "@reasonix/client";
import { type ReactNode, useState } from "react";
import { useAsk, useOrder } from "../daemon/requests.ts";
import { FormDialog } from "../ui/Dialog.tsx";
import { Checkbox, given, type Options, Select, TextField } from "../ui/fields.tsx";
import { tell } from "../ui/toasts.ts";
import { oneLine } from "../words/text.ts";
import { NO_PRICE, PriceFields, tariffOf } from "./PriceFields.tsx";

const OWN = "";
const KINDS: Options<string> = [
  ["openai", "Chat completions"],
  ["anthropic", "Anthropic's Messages"],
  ["responses", "OpenAI's Responses"],
];
const BLANK = { name: "", url: "", kind: "openai", key: "", model: "" };

interface Props {
  workspace: string;
  /** The provider to edit. */
  saved?: SavedProvider;
  onClose: () => void;
}

export function ProviderForm({ workspace, saved, onClose }: Props): ReactNode {
  const presets = useAsk("provider.presets", {}).data ?? [];
  const [chosen, choose] = useState(saved?.name);
  const [draft, setDraft] = useState(
    saved
      ? { ...BLANK, name: saved.name, url: saved.base_url ?? "", kind: saved.kind ?? "", model: saved.models[0] ?? "" }
      : BLANK,
  );
  const [price, setPrice] = useState(NO_PRICE);
  const [isDefault, setDefault] = useState(!saved);
  const [isTried, setTried] = useState(true);
  const preset = chosen === undefined ? presets[0] : presets.find(({ name }) => name === chosen);
  // The list is that of the preset's own address, and says nothing of another server.
  const asksServer = preset && preset.models.length === 0 && !preset.api_key_env && !given(draft.url);
  const served = useAsk("model.list", asksServer ? { workspace, only: preset.name } : undefined).data;
  const offered = served?.map(({ model }) => model.slice(model.indexOf("/") + 1)) ?? preset?.models ?? [];
  const models = [...new Set([...(saved?.models ?? []), ...offered])];
  const [name, model] = [preset?.name ?? draft.name, given(draft.model) ?? models[0]];
  const configured = useAsk("model.list", saved && { workspace }).data;
  const knownPrice = configured?.find((info) => info.model === `${name}/${model ?? ""}`)?.price?.value;
  const add = useOrder("provider.add", {
    showsError: true,
    done: ({ model, key_hidden_by: hiddenBy }) => {
      tell({
        text: `Saved ${model}${isDefault ? " as the default model" : ""}`,
        more: hiddenBy
          ? `${hiddenBy} comes before the saved key. Unset it, then run \`rx daemon restart\` and start \`rx web\` again.`
          : undefined,
        isBad: !!hiddenBy,
      });
      onClose();
    },
  });
  const bind = (key: keyof typeof BLANK): { value: string; onChange: (value: string) => void } => ({
    value: draft[key],
    onChange: (value) => setDraft({ ...draft, [key]: value }),
  });
  const save = (): void =>
    add.mutate({
      name,
      kind: preset ? undefined : given(draft.kind),
      base_url: given(draft.url),
      api_key: given(draft.key),
      model,
      price: tariffOf(price, knownPrice),
      default: isDefault,
      check: isTried,
    });

  return (
    <FormDialog
      title={saved ? `Edit ${oneLine(saved.name)}` : "Add a provider"}
      action="Save"
      order={add}
      onClose={onClose}
      onSubmit={save}
    >
      {!saved && (
        <Select
          label="Provider"
          data-autofocus
          options={[...presets.map(({ name }) => [name, name] as const), [OWN, "Another server…"]]}
          value={preset?.name ?? OWN}
          onChange={(name) => {
            choose(name);
            // One provider's key must never be saved for another.
            setDraft(BLANK);
            setPrice(NO_PRICE);
          }}
        />
      )}
      {!preset && (
        <div className="fields">
          <TextField label="Name" required readOnly={!!saved} placeholder="local" {...bind("name")} />
          <Select label="It speaks" options={KINDS} {...bind("kind")} value={draft.kind || BLANK.kind} />
        </div>
      )}
      {(!preset?.api_key_env || saved?.base_url) && (
        <TextField
          label="Address"
          type="url"
          required={!preset && !saved}
          placeholder={preset?.base_url ?? "http://localhost:8080/v1"}
          {...bind("url")}
        />
      )}
      <TextField
        label="Key"
        type="password"
        placeholder={
          saved
            ? "Leave it empty to keep the one it has"
            : preset?.api_key_env
              ? `Leave it empty to use ${preset.api_key_env}`
              : "If the server needs one"
        }
        help="It is saved in the OS keyring, or else in the .env of your config folder, which only you can read."
        {...bind("key")}
      />
      <TextField
        label="Model"
        required={models.length === 0}
        placeholder={models[0] ?? "As the server names it"}
        help={
          served?.length === 0
            ? "That server lists no models. Check that it is running."
            : saved && "Another name adds a model, and the others stay."
        }
        suggestions={models}
        {...bind("model")}
      />
      <PriceFields known={knownPrice} value={price} onChange={setPrice} />
      <Checkbox label="Make it the default" value={isDefault} onChange={setDefault} />
      <Checkbox
        label="Try it first"
        help="Nothing is saved unless the model answers a request."
        value={isTried}
        onChange={setTried}
      />
    </FormDialog>
  );
}

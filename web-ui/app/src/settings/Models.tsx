// The configured models, with what is known of each and where that came from.

import type { ModelInfo, Source, Tariff } from "@reasonix/client";
import type { ReactNode } from "react";
import { useAsk, useOrder } from "../daemon/requests.ts";
import { Answered, Hint } from "../ui/Notes.tsx";
import { capital, oneLine, tokens } from "../words/text.ts";
import { Providers } from "./Providers.tsx";
import { Items, Section } from "./Section.tsx";

export function Models({ workspace }: { workspace: string }): ReactNode {
  const models = useAsk("model.list", { workspace });
  return (
    <>
      <Providers workspace={workspace} />
      <Section title="Models" about="What neither the config nor the server states is unknown.">
        <Answered to={models}>
          {(all) => (
            <Items none="No model is set up yet.">
              {all.map((info) => (
                <Model key={info.model} info={info} />
              ))}
            </Items>
          )}
        </Answered>
      </Section>
    </>
  );
}

function Model({ info }: { info: ModelInfo }): ReactNode {
  const choose = useOrder("model.default");
  const fact = <Value,>(
    label: string,
    stated: { value: Value; source: Source } | null | undefined,
    word: (value: Value) => string,
  ): ReactNode => (
    <div>
      <dt>{label}</dt>
      <dd>
        {stated && word(stated.value)} <span className="dim">{stated ? `(${stated.source})` : "unknown"}</span>
      </dd>
    </div>
  );
  return (
    <li>
      <header>
        <h3 className="clip">{oneLine(info.model)}</h3>
        {info.default ? (
          <span className="badge good">default</span>
        ) : (
          <button
            type="button"
            className="button"
            disabled={choose.isPending}
            onClick={() => choose.mutate({ model: info.model })}
          >
            Make it the default
          </button>
        )}
      </header>
      {info.problem && (
        <p className="warn">
          <Hint text={capital(info.problem)} />
        </p>
      )}
      <dl className="facts">
        {fact("Window", info.window, (window) => `${tokens(window)} tokens`)}
        {fact("Per million", info.price, priceOf)}
        {fact("Images", info.images, (takes) => (takes ? "yes" : "no"))}
      </dl>
    </li>
  );
}

function priceOf({ cache_hit, input, output, currency, off_peak_factor }: Tariff): string {
  const short = (rate: number): number => Math.round(rate * 1e4) / 1e4;
  const offPeak = off_peak_factor == null ? "" : `, ×${off_peak_factor} off-peak`;
  return `${short(input)} in, ${short(cache_hit)} cached, ${short(output)} out, in ${currency}${offPeak}`;
}

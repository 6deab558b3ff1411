// The fields for a model's price, without which it can have no budget.

import type { Tariff } from "@reasonix/client";
import type { ReactNode } from "react";
import { given, givenNumber, TextField } from "../ui/fields.tsx";

export const NO_PRICE = { input: "", cached: "", output: "", currency: "" };
type TypedPrice = typeof NO_PRICE;

const USUAL_CURRENCY = "USD";

export function tariffOf(typed: TypedPrice, known?: Tariff): Tariff | undefined {
  const [input, output] = [givenNumber(typed.input), givenNumber(typed.output)];
  if (input === undefined || output === undefined) return undefined;
  const currency = given(typed.currency)?.toUpperCase() ?? known?.currency ?? USUAL_CURRENCY;
  return { input, output, cache_hit: givenNumber(typed.cached) ?? input, currency };
}

interface Props {
  /** The price that the model has now. */
  known?: Tariff;
  value: TypedPrice;
  onChange: (price: TypedPrice) => void;
}

export function PriceFields({ known, value, onChange }: Props): ReactNode {
  const isBegun = Object.values(value).some(given);
  const bind = (key: keyof TypedPrice): { value: string; onChange: (text: string) => void } => ({
    value: value[key],
    onChange: (text) => onChange({ ...value, [key]: text }),
  });
  const rate = { type: "number", min: 0, step: "any" };
  return (
    <>
      <p className="dim">
        Prices are for a million tokens. {known ? "Left empty, they stay as they are." : "A budget needs them."}
      </p>
      <div className="fields">
        <TextField
          label="Input price"
          {...rate}
          required={isBegun}
          placeholder={known?.input.toString()}
          {...bind("input")}
        />
        <TextField
          label="Output price"
          {...rate}
          required={isBegun}
          placeholder={known?.output.toString()}
          {...bind("output")}
        />
      </div>
      <div className="fields">
        <TextField
          label="Cached price"
          {...rate}
          placeholder={known && !isBegun ? String(known.cache_hit) : "As other input"}
          {...bind("cached")}
        />
        <TextField label="Currency" placeholder={known?.currency ?? USUAL_CURRENCY} {...bind("currency")} />
      </div>
    </>
  );
}

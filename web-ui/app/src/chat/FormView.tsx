// A form that an MCP server or an extension puts to a person. The daemon checks the answers.

import type { Field, Form } from "@reasonix/client";
import { type ReactNode, useState } from "react";
import { Checkbox, Select, TextField } from "../ui/fields.tsx";
import { safe } from "../words/text.ts";

export type Values = Record<string, unknown>;

interface Props {
  form: Form;
  onSubmit: (values: Values) => void;
  /** Further buttons. */
  children?: ReactNode;
}

export function FormView({ form, onSubmit, children }: Props): ReactNode {
  const [values, setValues] = useState<Values>(() =>
    Object.fromEntries(
      form.fields.map(({ key = "", kind, default: usual }) => [key, usual ?? (kind === "confirm" ? false : "")]),
    ),
  );
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit(values);
      }}
    >
      {form.fields.map(({ key = "", ...field }) => (
        <Control
          key={key}
          field={field}
          label={safe(field.label ?? key)}
          value={values[key]}
          onChange={(value) => setValues({ ...values, [key]: value })}
        />
      ))}
      <div className="buttons">
        <button className="button primary">{form.fields.length > 0 ? "Submit" : "Yes"}</button>
        {children}
      </div>
    </form>
  );
}

function Control(props: {
  field: Field;
  label: string;
  value: unknown;
  onChange: (value: unknown) => void;
}): ReactNode {
  const { field, label, value, onChange } = props;
  const { kind, required, options = [] } = field;
  const common = { label, help: field.help ? safe(field.help) : undefined, onChange };
  const text = typeof value === "string" ? value : JSON.stringify(value);
  switch (kind) {
    case "confirm":
      return <Checkbox {...common} value={value === true} />;
    case "select": {
      const offered = options.map((option) => [option.value, safe(option.label)] as const);
      return <Select {...common} required={required} value={text} options={[["", "Choose…"], ...offered]} />;
    }
    case "multiselect": {
      const chosen: unknown[] = Array.isArray(value) ? value : [];
      return (
        <fieldset className="field">
          <legend>{label}</legend>
          {options.map((option) => (
            <Checkbox
              key={option.value}
              label={safe(option.label)}
              value={chosen.includes(option.value)}
              onChange={(isOn) =>
                onChange(isOn ? [...chosen, option.value] : chosen.filter((one) => one !== option.value))
              }
            />
          ))}
          {common.help && <small>{common.help}</small>}
        </fieldset>
      );
    }
    case "number":
    case "integer": {
      const bounds = { min: field.minimum ?? undefined, max: field.maximum ?? undefined };
      return <TextField {...common} {...bounds} type="number" step="any" required={required} value={text} />;
    }
    default:
      return <TextField {...common} required={required} value={text} />;
  }
}

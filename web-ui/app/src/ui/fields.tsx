// Labelled form controls.

import { type ComponentProps, type ReactNode, useId } from "react";

interface Labelled<Value> {
  label: string;
  help?: string;
  value: Value;
  onChange: (value: Value) => void;
}

type Rest<Tag extends "input" | "textarea" | "select"> = Omit<ComponentProps<Tag>, "value" | "onChange">;
type Link = { id: string; "aria-describedby"?: string };

function Field(props: { label: string; help?: string; control: (link: Link) => ReactNode }): ReactNode {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{props.label}</label>
      {props.control({ id, "aria-describedby": props.help && `${id}-help` })}
      {props.help && <small id={`${id}-help`}>{props.help}</small>}
    </div>
  );
}

export function TextField(props: Labelled<string> & Rest<"input"> & { suggestions?: string[] }): ReactNode {
  const { label, help, onChange, suggestions, ...rest } = props;
  const list = useId();
  const control = (link: Link): ReactNode => (
    <>
      <input
        autoCapitalize="off"
        autoComplete="off"
        spellCheck={false}
        list={suggestions && list}
        onChange={(event) => onChange(event.target.value)}
        {...link}
        {...rest}
      />
      {suggestions && (
        <datalist id={list}>
          {suggestions.map((suggestion) => (
            <option key={suggestion} value={suggestion} />
          ))}
        </datalist>
      )}
    </>
  );
  return <Field label={label} help={help} control={control} />;
}

export function TextArea({ label, help, onChange, ...rest }: Labelled<string> & Rest<"textarea">): ReactNode {
  const control = (link: Link): ReactNode => (
    <textarea rows={3} onChange={(event) => onChange(event.target.value)} {...link} {...rest} />
  );
  return <Field label={label} help={help} control={control} />;
}

/** Each is a value and its words. */
export type Options<Value> = readonly (readonly [Value, string])[];

export function Select<Value extends string>(
  props: Labelled<Value> & Rest<"select"> & { options: Options<Value> },
): ReactNode {
  const { label, help, onChange, options, ...rest } = props;
  const control = (link: Link): ReactNode => (
    <select onChange={(event) => onChange(event.target.value as Value)} {...link} {...rest}>
      {options.map(([value, words]) => (
        <option key={value} value={value}>
          {words}
        </option>
      ))}
    </select>
  );
  return <Field label={label} help={help} control={control} />;
}

export function Checkbox({ label, help, value, onChange }: Labelled<boolean>): ReactNode {
  return (
    <label className="checkbox">
      <input type="checkbox" checked={value} onChange={(event) => onChange(event.target.checked)} />
      <span>
        {label}
        {help && <small>{help}</small>}
      </span>
    </label>
  );
}

export function Segments<Value extends string>(props: Labelled<Value> & { options: Options<Value> }): ReactNode {
  return (
    <div className="segments" role="group" aria-label={props.label}>
      {props.options.map(([value, words]) => (
        <button key={value} type="button" aria-pressed={value === props.value} onClick={() => props.onChange(value)}>
          {words}
        </button>
      ))}
    </div>
  );
}

/** A field left empty is a parameter left out. */
export function given(text: string): string | undefined {
  return text.trim() || undefined;
}

export function givenNumber(text: string): number | undefined {
  return text.trim() ? Number(text) : undefined;
}

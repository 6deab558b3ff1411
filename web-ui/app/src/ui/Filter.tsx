// A search field whose text is part of the address, as `?q=`.

import { type ReactNode, useRef } from "react";
import { useSearchParams } from "wouter";
import { useActions } from "./actions.ts";

/** One parameter of the address. Changing it adds nothing to the history. */
export function useParameter(name: string): [string, (value: string) => void] {
  const [parameters, setParameters] = useSearchParams();
  const set = (value: string): void => {
    const next = new URLSearchParams(parameters);
    if (value) next.set(name, value);
    else next.delete(name);
    setParameters(next, { replace: true });
  };
  return [parameters.get(name) ?? "", set];
}

export function Filter({ label }: { label: string }): ReactNode {
  const [query, setQuery] = useParameter("q");
  const field = useRef<HTMLInputElement>(null);
  useActions([{ name: label, keys: "/", run: () => field.current?.focus() }]);
  return (
    <input
      ref={field}
      className="filter"
      type="search"
      aria-label={label}
      placeholder={label}
      value={query}
      onChange={(event) => setQuery(event.target.value)}
    />
  );
}

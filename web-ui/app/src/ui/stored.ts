// State that survives a reload: drafts and preferences. Tabs share it.

import { useMemo, useSyncExternalStore } from "react";

const listeners = new Set<() => void>();
/** What storage had no room for, which then lasts as long as the page. */
const overflow = new Map<string, string>();

function listen(listener: () => void): () => void {
  listeners.add(listener);
  addEventListener("storage", listener);
  return () => {
    listeners.delete(listener);
    removeEventListener("storage", listener);
  };
}

const read = (key: string): string | null => overflow.get(key) ?? localStorage.getItem(key);

function parse<Value>(json: string | null, usual: Value): Value {
  try {
    return json === null ? usual : (JSON.parse(json) as Value);
  } catch {
    return usual;
  }
}

export function stored<Value>(key: string, usual: Value): Value {
  return parse(read(key), usual);
}

/** A value that equals `usual` takes no room in storage. */
export function store<Value>(key: string, value: Value, usual: Value): void {
  const text = JSON.stringify(value);
  overflow.delete(key);
  try {
    if (text === JSON.stringify(usual)) localStorage.removeItem(key);
    else localStorage.setItem(key, text);
  } catch {
    overflow.set(key, text);
  }
  for (const listener of listeners) listener();
}

/** `usual` must be the same object at each render. */
export function useStored<Value>(key: string, usual: Value): [Value, (value: Value) => void] {
  const json = useSyncExternalStore(listen, () => read(key));
  return [useMemo(() => parse(json, usual), [json, usual]), (value) => store(key, value, usual)];
}

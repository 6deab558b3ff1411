// What can be done on the page that is open. One list feeds the keyboard, the palette and the help.

import { useEffect, useRef } from "react";

export interface Action {
  name: string;
  /** A key such as "c" or "mod+k", or two in a row such as "g b". */
  keys?: string;
  run: () => void;
  /** Only a key, with no entry in the palette. */
  isKeyOnly?: boolean;
  /** It runs again and again while its key is held, which suits only moving about. */
  repeats?: boolean;
}

const offers = new Set<() => Action[]>();
const SEQUENCE_MS = 1500;

export function useActions(actions: (Action | false | undefined)[]): void {
  const current = useRef(actions);
  useEffect(() => {
    current.current = actions;
  });
  useEffect(() => {
    const offer = (): Action[] => current.current.filter((action) => !!action);
    offers.add(offer);
    return () => void offers.delete(offer);
  }, []);
}

export function offered(): Action[] {
  return [...offers].flatMap((offer) => offer());
}

export function isTyping(target: EventTarget | null): boolean {
  return target instanceof Element && target.matches("textarea, select, input:not([type=checkbox], [type=radio])");
}

/** Returns what stops it. */
export function listenForKeys(): () => void {
  let last = { key: "", time: 0 };
  const press = (event: KeyboardEvent): void => {
    const hasMod = event.ctrlKey !== event.metaKey && !event.altKey;
    if (event.defaultPrevented || event.isComposing || document.querySelector("dialog[open]")) return;
    // Alt with a letter is the browser's. With another key it is how some layouts type a bracket.
    if (event.altKey && /^[a-z]$/i.test(event.key)) return;
    if (!hasMod && isTyping(event.target)) {
      if (event.key === "Escape") document.querySelector("main")?.focus();
      return;
    }
    const key = hasMod ? `mod+${event.key}` : event.key;
    const sequence = event.timeStamp - last.time < SEQUENCE_MS ? `${last.key} ${key}` : key;
    const actions = offered();
    const action = actions.find(({ keys }) => keys === sequence) ?? actions.find(({ keys }) => keys === key);
    last = { key: action ? "" : key, time: event.timeStamp };
    if (action) {
      event.preventDefault();
      if (!event.repeat || action.repeats) action.run();
    }
  };
  addEventListener("keydown", press);
  return () => removeEventListener("keydown", press);
}

/** Whether it is neither scrolled away nor covered. */
export function isInSight(element: HTMLElement): boolean {
  const { left, top, height } = element.getBoundingClientRect();
  return element.contains(document.elementFromPoint(left + 4, top + height / 2));
}

/** Moves the focus among the elements marked `data-row`, beginning with the first in sight. */
export function moveFocus(by: 1 | -1): void {
  const rows = [...document.querySelectorAll<HTMLElement>("main [data-row]")];
  const at = rows.findIndex((row) => row.contains(document.activeElement));
  const next = at < 0 ? (rows.find(isInSight) ?? rows[0]) : rows[at + by];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}

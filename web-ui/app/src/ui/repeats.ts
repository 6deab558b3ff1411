// Keeps a double click or a held key from acting twice. Its second half would land on whatever the first has put there.

const CONTROLS = "button, a, [role=option], .checkbox";

/** Returns what stops it. A control that is meant to be pressed in quick succession has `data-repeats`. */
export function ignoreRepeats(): () => void {
  const listening = new AbortController();
  const options = { capture: true, signal: listening.signal };
  const swallow = (event: Event): void => {
    event.preventDefault();
    event.stopPropagation();
  };
  const onClick = (event: MouseEvent): void => {
    const control = event.target instanceof Element && event.target.closest(CONTROLS);
    if (event.detail > 1 && control && !control.hasAttribute("data-repeats")) swallow(event);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const addsLine = event.target instanceof HTMLTextAreaElement && !event.ctrlKey && !event.metaKey;
    if (event.repeat && event.key === "Enter" && !addsLine) swallow(event);
  };
  addEventListener("click", onClick, options);
  addEventListener("keydown", onKeyDown, options);
  return () => listening.abort();
}

// Makes outside text honest to look at, and words numbers and times as the terminal does.

// The last two ranges reorder the text around them, and so can disguise a command.
// eslint-disable-next-line no-control-regex
const HARMFUL = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
// eslint-disable-next-line no-control-regex
const COLOUR = /\x1b\[[0-9;?]*[A-Za-z]/g;

/** Shows control characters as symbols. */
export function safe(text: string): string {
  const symbol = (found: string): string =>
    found < " " ? String.fromCharCode(0x2400 + found.charCodeAt(0)) : "\ufffd";
  return text.replaceAll("\r\n", "\n").replace(HARMFUL, symbol);
}

/** A command's output, without its colours. */
export function plainOutput(text: string): string {
  return safe(text.replace(COLOUR, "").replace(/\r\n?/g, "\n")).trimEnd();
}

export function oneLine(text: string, most = 200): string {
  const line = safe(text.slice(0, most * 4))
    .trim()
    .replace(/\s+/g, " ");
  return line.length > most ? `${line.slice(0, most).toWellFormed()}…` : line;
}

/** Only a plain word gets a capital. A file's name or an address would become another. */
export function capital(text: string): string {
  return /^[a-z']+[,;:.]?(\s|$)/.test(text) ? text.charAt(0).toUpperCase() + text.slice(1) : text;
}

export function spaced(name: string): string {
  return name.replaceAll("_", " ");
}

export function lastName(path: string): string {
  return safe(path.split(/[/\\]/).findLast(Boolean) ?? path);
}

export function count(number: number, noun: string): string {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function tokens(number: number): string {
  if (number < 10_000) return String(number);
  return number < 999_500 ? `${Math.round(number / 1e3)}K` : `${(number / 1e6).toFixed(1)}M`;
}

export function duration(seconds: number): string {
  const whole = Math.max(0, Math.floor(seconds));
  const [minutes, hours] = [Math.floor(whole / 60), Math.floor(whole / 3600)];
  if (whole < 60) return `${whole}s`;
  if (whole < 3600) return `${minutes}m`;
  if (hours >= 48) return `${Math.floor(hours / 24)}d`;
  return minutes % 60 === 0 ? `${hours}h` : `${hours}h ${minutes % 60}m`;
}

export function moment(time: string): string {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

/** The fence is longer than any in the text, so that the text cannot close it. */
export function fenced(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}\n${text.trimEnd()}\n${fence}`;
}

export function sentenceOf({ message, hint }: { message: string; hint: string }): string {
  return `${capital(message).replace(/\.$/, "")}. ${hint}`.trim();
}

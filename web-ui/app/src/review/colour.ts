// Colours the lines of a hunk as they come into sight, and marks the words that changed.

import { diffWordsWithSpace } from "diff";
import { highlight, type Piece } from "../ui/highlight.ts";
import { safe } from "../words/text.ts";
import type { Hunk, Line } from "./patch.ts";

/** A grammar needs the lines around one, and a whole file at once would drop frames. */
const BATCH = 250;
const MAX_COMPARED = 500;

const coloured = new WeakMap<Line, Piece[]>();

export function piecesOf(line: Line, hunk: Hunk, language: string): Piece[] {
  if (!coloured.has(line)) {
    const at = hunk.lines.indexOf(line);
    const batch = hunk.lines.slice(at - (at % BATCH), at - (at % BATCH) + BATCH);
    for (const absent of ["+", "-"]) {
      const side = batch.filter(({ mark }) => mark !== absent);
      const pieces = highlight(side.map(shown).join("\n"), language);
      side.forEach((one, nth) => coloured.set(one, pieces[nth] ?? []));
    }
  }
  return marked(coloured.get(line) ?? [], changedSpans(line));
}

/** A carriage return at the end is shown only where it is the change. */
function shown({ text, twin }: Line): string {
  return safe(twin && !twin.text.endsWith("\r") ? text : text.replace(/\r$/, ""));
}

function changedSpans(line: Line): [number, number][] {
  if (!line.twin || line.text.length + line.twin.text.length > MAX_COMPARED) return [];
  const text = shown(line);
  const spans: [number, number][] = [];
  let at = 0;
  for (const { added, removed, value } of diffWordsWithSpace(shown(line.twin), text)) {
    if (added) spans.push([at, at + value.length]);
    if (!removed) at += value.length;
  }
  // In a line that is mostly new, marks are noise.
  return spans.reduce((sum, [start, end]) => sum + end - start, 0) > 0.6 * text.trim().length ? [] : spans;
}

function marked(pieces: Piece[], spans: [number, number][]): Piece[] {
  let offset = 0;
  return pieces.flatMap(({ text, look }) => {
    const start = offset;
    offset += text.length;
    const cuts = [start, ...spans.flat().filter((cut) => cut > start && cut < offset), offset];
    return cuts.slice(1).map((end, nth) => {
      const from = cuts[nth] ?? start;
      const isChanged = spans.some(([first, last]) => first <= from && from < last);
      return { text: text.slice(from - start, end - start), look: isChanged ? `${look ?? ""} changed` : look };
    });
  });
}

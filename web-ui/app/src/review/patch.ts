// Reads the daemon's patch into files, hunks and numbered lines.

import type { Diff, FileStat } from "@reasonix/client";
import { parsePatch, type StructuredPatchHunk } from "diff";

export interface Line {
  mark: " " | "+" | "-";
  text: string;
  /** Its number in the file as it was, and as it is. */
  old?: number;
  new?: number;
  /** The line that it replaces, or that replaces it. */
  twin?: Line;
  endsUnfinished?: boolean;
}

export interface Hunk {
  heading: string;
  lines: Line[];
}

export interface FileDiff extends FileStat {
  /** Tells it from the same file in another goal's diff. */
  key: string;
  /** The earlier goal whose change it is, if it is not of the session that is reviewed. */
  earlierGoal?: string;
  hunks: Hunk[];
  /** What the lines do not show. */
  note?: string;
  /** Changes when its patch does. */
  digest: number;
}

export function filesOf({ files, patch }: Diff, earlierGoal?: string): FileDiff[] {
  // No line of a hunk begins so. Each file is read alone, so that one odd header cannot hide the others.
  const sections = Map.groupBy((patch ?? "").split(/(?<=\n)(?=diff --git )/), pathOf);
  return files.map((file) => {
    const texts = sections.get(file.path) ?? [];
    const hunks = texts.flatMap(hunksOf);
    const text = texts.join("");
    const key = earlierGoal ? `${earlierGoal}//${file.path}` : file.path;
    return { ...file, key, earlierGoal, hunks, note: noteOn(file, text, hunks), digest: digestOf(text) };
  });
}

/** Renames are off, so the header names one path twice, and its second half is that path. */
function pathOf(section: string): string {
  const names = section.slice("diff --git ".length, section.indexOf("\n"));
  const name = names.slice((names.length + 1) / 2);
  return (name.startsWith('"') ? unquoted(name) : name).slice("b/".length);
}

const ESCAPES: Partial<Record<string, string>> = { a: "\x07", b: "\b", t: "\t", n: "\n", v: "\v", f: "\f", r: "\r" };

/** Git quotes as C does, with a name's bytes in octal. */
function unquoted(name: string): string {
  return name.slice(1, -1).replace(/((?:\\[0-7]{3})+)|\\(.)/g, (_, octal: string | undefined, letter: string) => {
    if (!octal) return ESCAPES[letter] ?? letter;
    return new TextDecoder().decode(Uint8Array.from(octal.slice(1).split("\\"), (digits) => parseInt(digits, 8)));
  });
}

function hunksOf(section: string): Hunk[] {
  const start = section.indexOf("\n@@ ");
  const headings = section.split("\n").filter((line) => line.startsWith("@@ "));
  const hunks = start < 0 ? [] : parsePatch(section.slice(start + 1)).flatMap((file) => file.hunks);
  return hunks.map((hunk, nth) => ({ heading: headings[nth] ?? "", lines: linesOf(hunk) }));
}

function linesOf({ oldStart, newStart, lines: given }: StructuredPatchHunk): Line[] {
  const lines: Line[] = [];
  let [before, after, unmatched, matched] = [oldStart, newStart, [] as Line[], 0];
  for (const raw of given) {
    const [mark, text, last] = [raw.charAt(0), raw.slice(1), lines.at(-1)];
    if (mark === "\\") {
      if (last) last.endsUnfinished = true;
    } else if (mark === "-") {
      if (last?.mark !== "-") [unmatched, matched] = [[], 0];
      const line: Line = { mark, text, old: before++ };
      unmatched.push(line);
      lines.push(line);
    } else if (mark === "+") {
      const line: Line = { mark, text, new: after++, twin: unmatched[matched++] };
      if (line.twin) line.twin.twin = line;
      lines.push(line);
    } else {
      unmatched = [];
      lines.push({ mark: " ", text, old: before++, new: after++ });
    }
  }
  return lines;
}

function noteOn({ lines }: FileStat, section: string, hunks: Hunk[]): string | undefined {
  const [, before, after] = /\nold mode (\d+)\nnew mode (\d+)/.exec(section) ?? [];
  if (before && after) return `Its mode changed from ${before} to ${after}.`;
  if (hunks.length > 0) return undefined;
  if (section.includes(" differ only in encoding\n")) return "Only its encoding changed.";
  if (/\n(GIT binary patch|Binary files )/.test(section)) return "It is a binary file.";
  return section && lines ? "It is empty." : "Its content was not kept.";
}

function digestOf(text: string): number {
  let digest = 0;
  for (let at = 0; at < text.length; at++) digest = (Math.imul(digest, 31) + text.charCodeAt(at)) | 0;
  return digest;
}

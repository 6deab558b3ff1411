// Comments on lines, which stay in the browser until they go to the session as one message.

import { useStored } from "../ui/stored.ts";
import type { FileDiff, Line } from "./patch.ts";

export interface Anchor {
  path: string;
  /** "old" is for a removed line, numbered as the file was. */
  side: "old" | "new";
  line: number;
  /** The line as it was when the comment was made. */
  quote: string;
}

export interface Comment extends Anchor {
  text: string;
}

const NONE: Comment[] = [];

export function anchorOf(path: string, line: Line): Anchor {
  return { path, side: line.new === undefined ? "old" : "new", line: line.new ?? line.old ?? 0, quote: line.text };
}

/** Has the quote, so that a comment never moves to another line that has come to have its number. */
export function keyOf({ path, side, line, quote }: Anchor): string {
  return [path, side, line, quote].join("\0");
}

export function placeOf({ path, side, line }: Anchor): string {
  return `${path}:${line}${side === "old" ? " (a removed line)" : ""}`;
}

export function isOutdated(comment: Comment, files: FileDiff[]): boolean {
  const hunks = files.find(({ path }) => path === comment.path)?.hunks ?? [];
  return !hunks.some(({ lines }) => lines.some((line) => keyOf(anchorOf(comment.path, line)) === keyOf(comment)));
}

export interface Comments {
  all: Comment[];
  /** Empty text deletes it. */
  put: (anchor: Anchor, text: string) => void;
  clear: () => void;
}

export function useComments(review: string): Comments {
  const [all, store] = useStored(`comments:${review}`, NONE);
  const put = (anchor: Anchor, text: string): void => {
    const others = all.filter((other) => keyOf(other) !== keyOf(anchor));
    const next = text ? [...others, { ...anchor, text }] : others;
    store(next.sort((a, b) => a.path.localeCompare(b.path) || a.line - b.line));
  };
  return { all, put, clear: () => store(NONE) };
}

export function messageOf(overall: string, comments: Comment[]): string {
  const sections = comments.map(
    (comment) => `${placeOf(comment)}\n> ${comment.quote.trim().slice(0, 300)}\n${comment.text.trim()}`,
  );
  const lead = comments.length > 0 && "I reviewed your changes. Address these comments:";
  return [overall.trim(), lead, ...sections].filter(Boolean).join("\n\n");
}

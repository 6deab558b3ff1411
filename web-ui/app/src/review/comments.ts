// The places in a diff that comments are on.

import type { ReviewComment } from "@reasonix/client";
import type { FileDiff, Line } from "./patch.ts";

export type Anchor = Omit<ReviewComment, "text">;

const WHOLE_FILE_LINE = 0;

export function anchorOf(path: string, line: Line): Anchor {
  return { path, line: line.new ?? line.old ?? 0, is_on_removed_line: line.new === undefined, quote: line.text };
}

export function anchorOfFile(path: string): Anchor {
  return { path, line: WHOLE_FILE_LINE };
}

export function isOnWholeFile({ line }: Anchor): boolean {
  return line === WHOLE_FILE_LINE;
}

/** Has the quote, so that a comment never moves to another line that has come to have its number. */
export function keyOf({ path, line, is_on_removed_line = false, quote = "" }: Anchor): string {
  return [path, line, is_on_removed_line, quote].join("\0");
}

/** The keys of the comments that belong below a line. Another client may have given no quote. */
export function keysOfLine(path: string, line: Line): string[] {
  const anchor = anchorOf(path, line);
  return [keyOf(anchor), keyOf({ ...anchor, quote: "" })];
}

export function placeOf(anchor: Anchor): string {
  if (isOnWholeFile(anchor)) return anchor.path;
  return `${anchor.path}:${anchor.line}${anchor.is_on_removed_line ? " (a removed line)" : ""}`;
}

export function isOutdated(comment: Anchor, files: FileDiff[]): boolean {
  const file = files.find(({ path }) => path === comment.path);
  if (!file || isOnWholeFile(comment)) return !file;
  return !file.hunks.some(({ lines }) => lines.some((line) => keysOfLine(file.path, line).includes(keyOf(comment))));
}

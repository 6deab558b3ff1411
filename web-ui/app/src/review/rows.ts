// Lays the files of a diff out as one list of rows, so that only those in sight need drawing.

import { type Anchor, anchorOfFile, keyOf, keysOfLine } from "./comments.ts";
import type { FileDiff, Hunk, Line } from "./patch.ts";

export type Layout = "unified" | "split";

type Content =
  | { kind: "file" | "end" }
  | { kind: "earlier-goal"; id: string }
  | { kind: "remark" | "heading"; text: string }
  | { kind: "single"; hunk: Hunk; line: Line }
  | { kind: "pair"; hunk: Hunk; left?: Line; right?: Line }
  | { kind: "comment"; anchor: Anchor };

export type Row = Content & { key: string; file: FileDiff };

/** `commented` has the places that get a comment's row below them. */
export function rowsOf(
  files: FileDiff[],
  layout: Layout,
  isClosed: (file: FileDiff) => boolean,
  commented: Anchor[],
): Row[] {
  const unplaced = new Map(commented.map((anchor) => [keyOf(anchor), anchor]));
  const paths = new Set(commented.map(({ path }) => path));
  const rows: Row[] = [];
  for (const file of files) {
    const add = (key: string, content: Content): void =>
      void rows.push({ ...content, file, key: `${key} ${file.key}` });
    const hasComments = !file.earlierGoal && paths.has(file.path);
    const addComment = (key: string): void => {
      const anchor = unplaced.get(key);
      unplaced.delete(key);
      if (anchor) add(`comment ${key}`, { kind: "comment", anchor });
    };
    const addLines = (content: Content, lines: (Line | undefined)[]): void => {
      add(`${layout} ${lines.map((line) => `${line?.old ?? ""}/${line?.new ?? ""}`).join()}`, content);
      if (!hasComments) return;
      for (const line of lines) if (line) keysOfLine(file.path, line).forEach(addComment);
    };
    if (file.earlierGoal && file.earlierGoal !== rows.at(-1)?.file.earlierGoal)
      add("goal", { kind: "earlier-goal", id: file.earlierGoal });
    add("file", { kind: "file" });
    if (hasComments) addComment(keyOf(anchorOfFile(file.path)));
    if (!isClosed(file)) {
      if (file.note) add("note", { kind: "remark", text: file.note });
      for (const hunk of file.hunks) {
        add(hunk.heading, { kind: "heading", text: hunk.heading });
        for (const line of hunk.lines) {
          // A new or deleted file has only one side.
          if (layout === "unified" || file.status !== "changed") addLines({ kind: "single", hunk, line }, [line]);
          else if (line.mark !== "+" || !line.twin) {
            const [left, right] = line.mark === "+" ? [undefined, line] : [line, line.mark === " " ? line : line.twin];
            addLines({ kind: "pair", hunk, left, right }, [left, right]);
          }
        }
      }
      // A comment whose line is not shown, such as one made in the view of the whole file, goes at the file's end.
      for (const [key, anchor] of unplaced) {
        if (!hasComments || anchor.path !== file.path) continue;
        add(`quote ${key}`, {
          kind: "remark",
          text: `Not among the lines above: ${(anchor.quote ?? "").trim().slice(0, 300)}`,
        });
        add(`comment ${key}`, { kind: "comment", anchor });
      }
    }
    add("end", { kind: "end" });
  }
  return rows;
}

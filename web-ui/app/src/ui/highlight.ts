// Colours code as lists of text pieces, so that no markup is ever made from it.

import type { RootContent } from "hast";
import { common, createLowlight } from "lowlight";

export interface Piece {
  text: string;
  look?: string;
}

const grammars = createLowlight(common);
/** Past these, a grammar can take long enough to be felt. */
const MAX_CHARS = 100_000;
const MAX_LINE = 2000;

export function languageOf(path: string): string {
  return path.split(/[/.]/).at(-1)?.toLowerCase() ?? "";
}

/** The pieces of each line. */
export function highlight(code: string, language: string): Piece[][] {
  const plain = code.split("\n");
  if (!grammars.registered(language) || code.length > MAX_CHARS || plain.some((line) => line.length > MAX_LINE)) {
    return plain.map((text) => [{ text }]);
  }
  const lines: Piece[][] = [[]];
  const walk = (node: RootContent, look?: string): void => {
    if (node.type === "element") {
      const [own] = node.properties.className as string[];
      for (const child of node.children) walk(child, own);
    } else if (node.type === "text") {
      node.value.split("\n").forEach((text, nth) => {
        if (nth > 0) lines.push([]);
        if (text) lines.at(-1)?.push({ text, look });
      });
    }
  };
  for (const node of grammars.highlight(language, code).children) walk(node);
  return lines;
}

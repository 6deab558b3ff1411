// The beginning of a Markdown text as plain words, for a place that has room for one line.

import { lexer, type MarkedToken, type Token } from "marked";

const MOST_CHARS = 600;

export function withoutMarkdown(text: string): string {
  return wordsOf(lexer(text.slice(0, MOST_CHARS)), " ");
}

function wordsOf(tokens: Token[], between: string): string {
  return (tokens as MarkedToken[])
    .map((token) => {
      if (token.type === "list") return token.items.map((item) => wordsOf(item.tokens, " ")).join("; ");
      if ("tokens" in token && token.tokens) return wordsOf(token.tokens, token.type === "blockquote" ? " " : "");
      return "text" in token ? token.text : token.raw;
    })
    .join(between);
}

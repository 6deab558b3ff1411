// Draws Markdown from its tokens. HTML in it stays text, and an image is only ever a link.

import { decodeHTMLStrict } from "entities/decode";
import { Square, SquareCheck } from "lucide-react";
import { lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { createElement, Fragment, memo, type ReactNode } from "react";
import { safe } from "../words/text.ts";
import { Code } from "./Code.tsx";
import "./markdown.css";

/** The lexer is quadratic on some texts, and recurses on nested ones. */
const MAX_CHARS = 200_000;

export const Markdown = memo(function Markdown({ text }: { text: string }): ReactNode {
  const tokens = parse(safe(text));
  return <div className="markdown">{tokens ? all(tokens) : <p className="verbatim">{safe(text)}</p>}</div>;
});

function parse(text: string): Token[] | undefined {
  try {
    return text.length > MAX_CHARS ? undefined : lexer(text, { gfm: true, breaks: true });
  } catch {
    return undefined;
  }
}

function all(tokens: Token[]): ReactNode {
  return tokens.map((token, nth) => <Fragment key={nth}>{one(token as MarkedToken)}</Fragment>);
}

function one(token: MarkedToken): ReactNode {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "text":
      return token.tokens ? all(token.tokens) : safe(decodeHTMLStrict(token.text));
    case "escape":
      return token.text;
    case "html":
      return createElement(token.block ? "p" : "span", { className: "verbatim" }, token.raw);
    case "paragraph":
      return <p>{all(token.tokens)}</p>;
    case "strong":
    case "em":
    case "del":
    case "blockquote":
      return createElement(token.type, null, all(token.tokens));
    case "heading":
      return createElement(`h${Math.min(token.depth + 1, 6)}`, null, all(token.tokens));
    case "br":
    case "hr":
      return createElement(token.type);
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return <Code code={token.text} language={token.lang?.split(/\W/)[0]} />;
    case "list":
      return token.ordered ? <ol start={Number(token.start)}>{all(token.items)}</ol> : <ul>{all(token.items)}</ul>;
    case "list_item":
      return <li className={token.task ? "task" : undefined}>{all(token.tokens)}</li>;
    case "checkbox":
      return token.checked ? <SquareCheck role="img" aria-label="Done" /> : <Square role="img" aria-label="To do" />;
    case "link":
      return <Outside address={token.href}>{all(token.tokens)}</Outside>;
    case "image":
      return <Outside address={token.href}>[image: {token.text}]</Outside>;
    case "table":
      return table(token);
  }
}

function table({ header, rows }: Tokens.Table): ReactNode {
  const row = (cells: Tokens.TableCell[], key: number): ReactNode => (
    <tr key={key}>
      {cells.map(({ header, align, tokens }, nth) =>
        createElement(header ? "th" : "td", { key: nth, style: { textAlign: align ?? "start" } }, all(tokens)),
      )}
    </tr>
  );
  return (
    <div className="scrolls" tabIndex={0}>
      <table>
        <thead>{row(header, 0)}</thead>
        <tbody>{rows.map(row)}</tbody>
      </table>
    </div>
  );
}

/** A link to the web or to mail. Any other address is not followed. */
function Outside({ address, children }: { address: string; children: ReactNode }): ReactNode {
  return /^(https?:\/\/|mailto:)/i.test(address) ? (
    <a href={address} title={address} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  ) : (
    <span title={address}>{children}</span>
  );
}

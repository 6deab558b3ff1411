// Blocks of code and of patches.

import { Check, Copy } from "lucide-react";
import { Fragment, memo, type ReactNode, useState } from "react";
import { safe } from "../words/text.ts";
import { highlight, type Piece } from "./highlight.ts";
import { tell } from "./toasts.ts";
import "./code.css";

export function Pieces({ pieces }: { pieces: Piece[] }): ReactNode {
  return pieces.map(({ text, look }, nth) =>
    look ? (
      <span key={nth} className={look}>
        {text}
      </span>
    ) : (
      text
    ),
  );
}

export const Code = memo(function Code({ code, language = "" }: { code: string; language?: string }): ReactNode {
  return (
    <div className="code">
      <pre tabIndex={0}>
        {highlight(safe(code), language).map((pieces, nth) => (
          <Fragment key={nth}>
            {nth > 0 && "\n"}
            <Pieces pieces={pieces} />
          </Fragment>
        ))}
      </pre>
      <CopyButton text={code} />
    </div>
  );
});

const LOOKS: Partial<Record<string, string>> = { "+": "added", "-": "removed", "@": "hunk" };

/** Lines that each begin with their mark, as in a unified diff. */
export function Patch({ text }: { text: string }): ReactNode {
  return (
    <div className="code">
      <pre className="patch" tabIndex={0}>
        {safe(text)
          .replace(/\n$/, "")
          .split("\n")
          .map((line, nth) => (
            <span key={nth} className={LOOKS[line.charAt(0)]}>
              {line}
              {"\n"}
            </span>
          ))}
      </pre>
    </div>
  );
}

export async function copy(text: string): Promise<boolean> {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    tell({ text: "The browser would not copy it. Select the text instead.", isBad: true });
    return false;
  }
}

function CopyButton({ text }: { text: string }): ReactNode {
  const [isCopied, setCopied] = useState(false);
  return (
    <button
      type="button"
      className="icon copy"
      aria-label={isCopied ? "Copied" : "Copy"}
      onClick={() => void copy(text).then(setCopied)}
      onBlur={() => setCopied(false)}
    >
      {isCopied ? <Check /> : <Copy />}
    </button>
  );
}

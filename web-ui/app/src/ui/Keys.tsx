// Shows a shortcut as key caps.

import type { ReactNode } from "react";

import { capital } from "../words/text.ts";

const MOD = /Mac|iPhone|iPad/.test(navigator.userAgent) ? "⌘" : "Ctrl";

export function Keys({ keys, isSpoken }: { keys: string; isSpoken?: boolean }): ReactNode {
  return (
    <span className="keys" aria-hidden={!isSpoken}>
      {keys.split(/[ +]/).map((key, nth) => (
        <kbd key={nth}>{key === "mod" ? MOD : keys.startsWith("mod") ? capital(key) : key}</kbd>
      ))}
    </span>
  );
}

// What an editor's panel and its extension say to each other.

import type { Problem } from "@reasonix/client";

/** Each connection to the daemon has a number, so that a late word of an old one is not taken for the new one's. */
interface OfWire {
  wire: number;
}

export type ToEditor =
  | (OfWire & ({ type: "dial" | "close" } | { type: "line"; text: string }))
  | { type: "ready" | "start" | "board" }
  | { type: "at"; page: string }
  | { type: "review"; id: string }
  | { type: "export"; text: string };

export type ToPanel =
  | (OfWire & { type: "opened"; folder: string })
  | (OfWire & { type: "refused"; problem: Pick<Problem, "kind" | "message" | "hint"> })
  | (OfWire & ({ type: "closed" } | { type: "lines"; texts: string[] }))
  | { type: "up" }
  | { type: "show"; page: string };

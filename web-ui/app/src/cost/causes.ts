// Why the cache missed, and why the prompt was pruned.

import type { Miss, MissCause, PruneReason } from "@reasonix/client";
import { entryFor } from "../words/known.ts";
import { oneLine, spaced, tokens } from "../words/text.ts";

const CAUSES: Record<MissCause, string> = {
  first_request: "Nothing was cached yet.",
  prune: "All that follows the first stub had to be sent at the full price once.",
  summary: "A summary took the place of the earlier conversation.",
  rewind: "The conversation went back, so the prompt was no longer the cached one.",
  model_change: "Another model has another cache.",
  interceptor: "An extension rewrote the prompt.",
  provider_eviction: "The prompt had only grown, so the provider had dropped it.",
};

const PRUNE_REASONS: Record<PruneReason, string> = {
  rent: "Keeping them had cost as much as dropping them does.",
  pressure: "The window was filling.",
};

export function explainPrune(reason: PruneReason): string {
  return entryFor(PRUNE_REASONS, reason, "The reason is unknown to this version.");
}

export function explainMiss(miss: Miss): string {
  const cause = [spaced(miss.cause), oneLine(miss.extension ?? "", 64)].join(" ").trim();
  return `Missed ${tokens(miss.tokens)} tokens (${cause}). ${entryFor(CAUSES, miss.cause, "The cause is unknown to this version.")}`;
}

// The versions of a conversation. A rewind removes nothing: it begins a version that shares the earlier part.

import { type Entry, topicOf } from "./transcript.ts";

/** Whether the event with this seq is part of a version. */
export type Version = (seq: number) => boolean;

/** Oldest first; the last is the present one. One that an undo has brought back counts once. */
export function versionsOf(entries: readonly Entry[]): Version[] {
  const rewinds = entries.flatMap((entry) => {
    const topic = topicOf(entry);
    return topic?.kind === "rewound" && topic.conversation != null ? [{ at: entry.seq, to: topic.conversation }] : [];
  });
  const endingAt = (tip: number): Version => {
    const spans: [number, number][] = [];
    let limit = tip;
    for (const { at, to } of rewinds.toReversed()) {
      if (at > limit) continue;
      spans.push([at, limit]);
      limit = to;
    }
    spans.push([0, limit]);
    return (seq) => spans.some(([first, last]) => first <= seq && seq <= last);
  };
  const all = [...rewinds.map(({ at }) => at - 1), Infinity].map((tip) => ({ tip, has: endingAt(tip) }));
  return all.filter(({ tip }, nth) => !all.slice(nth + 1).some(({ has }) => has(tip))).map(({ has }) => has);
}

/** Whether it marks a rewind, of the files or of the conversation. */
export function isRewind(entry: Entry): boolean {
  return topicOf(entry)?.kind === "rewound";
}

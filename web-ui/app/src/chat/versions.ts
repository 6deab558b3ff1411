// The versions of a conversation. A rewind removes nothing: it begins a version that shares the earlier part.

import type { Transcript } from "./transcript.ts";

/** Whether the event with this seq is part of a version. */
export type Version = (seq: number) => boolean;

/** Oldest first; the last is the present one. One that an undo has brought back counts once. */
export function versionsOf(landmarks: Transcript["landmarks"]): Version[] {
  const rewinds = landmarks.flatMap((event) =>
    event.type === "rewind_started" && event.conversation != null ? [{ at: event.seq, to: event.conversation }] : [],
  );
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

// Leaves out of the daemon's hints what a button beside them does.

import type { SessionAction } from "@reasonix/client";

const QUOTED_COMMAND = /`rx (?:goal )?([a-z]+)[^`]*`/g;
/** As in "Allow more with …" and "… starts it afresh". A longer sentence says more than its command. */
const MOST_OTHER_WORDS = 3;

export function withoutCommandsFor(buttons: SessionAction[], hint: string | null | undefined): string {
  const onlyNamesButton = (sentence: string): boolean => {
    const verbs = [...sentence.matchAll(QUOTED_COMMAND)].map(([, verb]) => verb);
    const otherWords = sentence.replace(QUOTED_COMMAND, "").match(/[\w']+/g) ?? [];
    const hasButton = (verb?: string): boolean => buttons.some((button) => button === verb);
    return verbs.length > 0 && verbs.every(hasButton) && otherWords.length <= MOST_OTHER_WORDS;
  };
  return (hint ?? "")
    .split(/(?<=\.) /)
    .filter((sentence) => !onlyNamesButton(sentence))
    .join(" ");
}

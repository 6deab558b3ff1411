// Where a message that has not been sent is kept.

import type { SessionView } from "@reasonix/client";
import { store, stored } from "../ui/stored.ts";
import { moveImages } from "./attachments.ts";

/** Ids begin again in another home, and a browser's storage outlives one. */
export function draftOf(view: SessionView | undefined): string {
  return view ? `${view.id}@${view.created}` : "new";
}

export const draftKey = (draft: string): string => `draft:${draft}`;

/** Hands what is left of a new chat's draft to the session that the chat has become. */
export async function moveDraft(from: string, to: string): Promise<void> {
  await moveImages(from, to);
  store(draftKey(to), stored(draftKey(from), "") + stored(draftKey(to), ""), "");
  store(draftKey(from), "", "");
}

// A pull request's address. Another program printed it, so only a web address is a link.

import type { ReactNode } from "react";
import { isWebAddress } from "../words/landing.ts";
import { oneLine } from "../words/text.ts";

export function PullRequestLink({ url }: { url: string }): ReactNode {
  if (!isWebAddress(url)) return oneLine(url, 400);
  return (
    <a href={url} target="_blank" rel="noopener noreferrer">
      {oneLine(url, 400)}
    </a>
  );
}

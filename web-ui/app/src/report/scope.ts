// Which goals a report is on. That is part of the address, in the report and in each of its reviews.

import { useSearchParams } from "wouter";

export interface ReportScope {
  group?: string;
  since?: string;
}

export function useReportScope(): ReportScope {
  const [parameters] = useSearchParams();
  return { group: parameters.get("group") || undefined, since: parameters.get("since") || undefined };
}

/** With `goal`, the address of that goal's review within the report. */
export function reportAddress({ group, since }: ReportScope, goal?: string): string {
  const query = new URLSearchParams({ ...(group && { group }), ...(since && { since }) }).toString();
  return `/report${goal ? `/${goal}` : ""}${query && `?${query}`}`;
}

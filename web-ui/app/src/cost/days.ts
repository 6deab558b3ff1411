// Calendar days, named as the bill names them.

/** The `length` days that end with `last`, oldest first. */
export function daysUpTo(last: string, length: number): string[] {
  return Array.from({ length }, (_, nth) =>
    new Date(Date.parse(last) - (length - 1 - nth) * 86_400_000).toISOString().slice(0, 10),
  );
}

export function shortDay(day: string): string {
  return new Date(day).toLocaleDateString(undefined, { month: "short", day: "numeric", timeZone: "UTC" });
}

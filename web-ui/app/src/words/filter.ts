// Decides whether a row matches what was typed in a filter.

/** Every word must be there. "not verified" counts as one word, so that "verified" does not find it. */
export function matchesFilter(text: string, query: string): boolean {
  const whole = text.toLowerCase();
  const affirmed = whole.replaceAll("not verified", "not");
  const terms = query.toLowerCase().match(/not v\S*|\S+/g) ?? [];
  return terms.every((term) => (term.startsWith("not ") ? whole : affirmed).includes(term));
}

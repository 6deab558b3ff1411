// The daemon may be a later version than the app, and send values that the app's tables have no entry for.

/** The entry for a value from the daemon, or `unknown` if the value is from a later version. */
export function entryFor<Key extends string, Entry>(table: Record<Key, Entry>, key: Key, unknown: Entry): Entry {
  return Object.hasOwn(table, key) ? table[key] : unknown;
}

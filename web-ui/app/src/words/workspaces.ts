// Short names for workspaces.

import { safe } from "./text.ts";

/** Names each path by its folder, with as many of the folders above as tell it from the other workspaces. */
export function workspaceNamer(views: Iterable<{ workspace: string }>): (path: string) => string {
  const paths = [...new Set(Array.from(views, ({ workspace }) => workspace))];
  const ending = (path: string, length: number): string => path.split(/[/\\]/).filter(Boolean).slice(-length).join("/");
  return (path) => {
    for (let length = 1; ending(path, length) !== ending(path, length + 1); length++) {
      const name = ending(path, length);
      if (paths.every((other) => other === path || ending(other, length) !== name)) return safe(name);
    }
    return safe(path);
  };
}

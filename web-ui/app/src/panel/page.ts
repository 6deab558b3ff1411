// The page that the panel is at. It has no address bar, and the board and reviews are the editor's to show.

import { create } from "zustand";
import { tellEditor } from "./editor.ts";

const useAddress = create(() => ({ path: "/new", query: "" }));

export function go(page: string): void {
  const [path = "", query = ""] = page.split("?");
  const id = /^\/sessions\/([^/]+)\/review$/.exec(path)?.[1];
  if (id) return tellEditor({ type: "review", id });
  if (path === "/") tellEditor({ type: "board" });
  tellEditor({ type: "at", page: path });
  useAddress.setState({ path, query });
}

export function usePage(): [string, typeof go] {
  return [useAddress(({ path }) => path), go];
}

export function useQuery(): string {
  return useAddress(({ query }) => query);
}

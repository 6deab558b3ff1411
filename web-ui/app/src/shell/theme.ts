// Light or dark: the system's choice, unless a person has made their own.

import { useLayoutEffect } from "react";
import { useStored } from "../ui/stored.ts";

export type Theme = "system" | "light" | "dark";

export function useTheme(): [Theme, (theme: Theme) => void] {
  return useStored<Theme>("theme", "system");
}

/** Keeps the page in the chosen theme. Returns what switches to the other one. */
export function useAppliedTheme(): () => void {
  const [theme, setTheme] = useTheme();
  useLayoutEffect(() => document.documentElement.setAttribute("data-theme", theme), [theme]);
  return () => {
    const isDark = theme === "system" ? matchMedia("(prefers-color-scheme: dark)").matches : theme === "dark";
    setTheme(isDark ? "light" : "dark");
  };
}

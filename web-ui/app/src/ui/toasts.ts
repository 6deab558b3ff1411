// Short messages about what an action came to.

import type { Problem } from "@reasonix/client";
import { create } from "zustand";
import { capital } from "../words/text.ts";

export interface Toast {
  text: string;
  more?: string;
  isBad?: boolean;
  link?: { label: string; page: string };
}

const MOST = 3;
const LINGER_MS = 6000;

export const useToasts = create<{ toasts: Toast[] }>(() => ({ toasts: [] }));

export function dismiss(toast: Toast): void {
  useToasts.setState(({ toasts }) => ({ toasts: toasts.filter((other) => other !== toast) }));
}

/** One with more to read stays until it is dismissed. */
export function tell(toast: Toast): void {
  useToasts.setState(({ toasts }) => ({
    toasts: [...toasts.filter((other) => other.text !== toast.text), toast].slice(-MOST),
  }));
  if (!toast.more) setTimeout(() => dismiss(toast), LINGER_MS);
}

export function complain(problem: Problem): Toast {
  const toast = { text: capital(problem.message), more: problem.hint, isBad: true };
  tell(toast);
  return toast;
}

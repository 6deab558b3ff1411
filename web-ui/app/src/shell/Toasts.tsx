// Draws the toasts.

import { CircleAlert, CircleCheck, X } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { Hint } from "../ui/Notes.tsx";
import { dismiss, useToasts } from "../ui/toasts.ts";

export function Toasts(): ReactNode {
  const toasts = useToasts((state) => state.toasts);
  return (
    <section className="toasts" aria-label="Messages" aria-live="polite">
      {toasts.map((toast) => (
        <div key={toast.text} className="note">
          {toast.isBad ? <CircleAlert className="bad" /> : <CircleCheck className="good" />}
          <p>
            <strong>
              <Hint text={toast.text} />
            </strong>
            <span className="verbatim">
              <Hint text={toast.more ?? ""} />
            </span>
          </p>
          {toast.link && (
            <Link href={toast.link.page} onClick={() => dismiss(toast)}>
              {toast.link.label}
            </Link>
          )}
          <button type="button" className="icon" aria-label="Dismiss" onClick={() => dismiss(toast)}>
            <X />
          </button>
        </div>
      ))}
    </section>
  );
}

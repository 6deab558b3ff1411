// The way to each part of the app, and to the sessions that are open. On a phone it is a bar at the foot.

import { ChartColumn, ClipboardList, LayoutList, type LucideIcon, MessageCircle, Search, Settings } from "lucide-react";
import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { useKnown } from "../daemon/daemon.ts";
import { Keys } from "../ui/Keys.tsx";
import { SessionIcon } from "../ui/PhaseIcon.tsx";
import { hasBegun, latestFirst, needsYou, pageOf, stateOf, titleOf } from "../words/standing.ts";
import { useAttention } from "./badge.ts";
import { openOverlay } from "./overlay.ts";

const PLACES: [string, string, LucideIcon][] = [
  ["/", "Board", LayoutList],
  ["/report", "Report", ClipboardList],
  ["/chats", "Chats", MessageCircle],
  ["/cost", "Cost", ChartColumn],
  ["/settings", "Settings", Settings],
];
const MOST_RECENT = 12;

export function Sidebar(): ReactNode {
  const [location] = useLocation();
  const attention = useAttention();
  const views = latestFirst(useKnown((known) => known.sessions).values()).filter(
    (view) => !view.parent && hasBegun(view),
  );
  // Chosen by their latest news, and shown in an order that news does not shuffle.
  const recent = [...new Set([...views.filter(needsYou), ...views])]
    .slice(0, MOST_RECENT)
    .sort((a, b) => Number(b.id) - Number(a.id));
  const current = (page: string): "page" | undefined => (`${location}/`.startsWith(`${page}/`) ? "page" : undefined);
  return (
    <nav className="sidebar" aria-label="Main">
      <div className="brand wide-only">
        <img src="/icon.svg" alt="" /> reasonixd
      </div>
      <button type="button" onClick={() => openOverlay("palette")}>
        <Search /> <span>Search</span> <Keys keys="mod+k" />
      </button>
      {PLACES.map(([page, name, Icon]) => (
        <Link key={page} href={page} aria-current={current(page)}>
          <Icon /> <span>{name}</span>
          {page === "/" && attention > 0 && (
            <span className="count attention" title="Need you">
              {attention}
            </span>
          )}
        </Link>
      ))}
      {recent.length > 0 && (
        <div className="recent wide-only">
          <p>Recent</p>
          {recent.map((view) => (
            <Link
              key={view.id}
              href={pageOf(view)}
              title={stateOf(view)}
              aria-current={current(`/sessions/${view.id}`)}
            >
              <SessionIcon view={view} />
              <span className="clip">{titleOf(view)}</span>
            </Link>
          ))}
        </div>
      )}
    </nav>
  );
}

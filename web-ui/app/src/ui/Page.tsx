// The frame of a page: its heading, which is also the window's title, its tools and its tabs.

import { type ReactNode, useEffect } from "react";
import { Link, useLocation } from "wouter";
import { create } from "zustand";

export const useTitle = create<{ title: string }>(() => ({ title: "" }));

interface Props {
  title: string;
  /** The window's title, if it says more than the heading. */
  windowTitle?: string;
  before?: ReactNode;
  tools?: ReactNode;
  tabs?: ReactNode;
  children: ReactNode;
}

export function Page({ title, windowTitle = title, before, tools, tabs, children }: Props): ReactNode {
  useEffect(() => useTitle.setState({ title: windowTitle }), [windowTitle]);
  return (
    <>
      <header className="page-head">
        {before}
        <h1 className="clip" title={title}>
          {title}
        </h1>
        <div className="tools">{tools}</div>
      </header>
      {tabs && (
        <nav className="tabs" aria-label="Sections">
          {tabs}
        </nav>
      )}
      {children}
    </>
  );
}

export function Tab({ page, look, children }: { page: string; look?: string; children: ReactNode }): ReactNode {
  const [location] = useLocation();
  return (
    <Link href={page} className={look} aria-current={location === page ? "page" : undefined}>
      {children}
    </Link>
  );
}

/** The part of a page that scrolls. */
export function Sheet({ look = "", children }: { look?: string; children: ReactNode }): ReactNode {
  return (
    <div className="sheet" tabIndex={0}>
      <div className={look}>{children}</div>
    </div>
  );
}

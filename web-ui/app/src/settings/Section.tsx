// A part of the settings: what it is, the way to add to it, and its items.

import { Plus } from "lucide-react";
import { type ReactNode, useState } from "react";

interface Props {
  title: string;
  about: string;
  /** The words on the button, and the dialog that it opens. */
  adds?: string;
  form?: (close: () => void) => ReactNode;
  children: ReactNode;
}

export function Section({ title, about, adds, form, children }: Props): ReactNode {
  const [isAdding, setAdding] = useState(false);
  return (
    <section className="setting">
      <header>
        <div>
          <h2>{title}</h2>
          <p className="dim">{about}</p>
        </div>
        {adds && (
          <button type="button" className="button" onClick={() => setAdding(true)}>
            <Plus /> {adds}
          </button>
        )}
      </header>
      {children}
      {isAdding && form?.(() => setAdding(false))}
    </section>
  );
}

export function Items({ none, children }: { none: string; children: ReactNode[] }): ReactNode {
  return <ul className="items">{children.length > 0 ? children : <li className="dim">{none}</li>}</ul>;
}

// What surrounds a page, in the app and in an editor's panel: the state of the link, the keys and the toasts.

import { TriangleAlert } from "lucide-react";
import { Component, type ReactNode, useEffect } from "react";
import { useLocation } from "wouter";
import { useKnown } from "../daemon/daemon.ts";
import { askToLand, useLandingChoice } from "../landing/asking.ts";
import { LandDialog } from "../landing/LandDialog.tsx";
import { listenForKeys, moveFocus, useActions } from "../ui/actions.ts";
import { Empty, Hint, Loading } from "../ui/Notes.tsx";
import { ignoreRepeats } from "../ui/repeats.ts";
import { Connection, HostName } from "./Connection.tsx";
import { KeysDialog } from "./KeysDialog.tsx";
import { openOverlay, useOverlay } from "./overlay.ts";
import { Toasts } from "./Toasts.tsx";
import "./shell.css";

/** `onStart` has the next try start a daemon that a person stopped. */
export function Frame({ onStart, children }: { onStart: () => void; children: ReactNode }): ReactNode {
  const [location] = useLocation();
  const [isLoaded, isDown] = [useKnown((known) => known.isLoaded), useKnown(({ link }) => link.is === "down")];
  const showsKeys = useOverlay(({ open }) => open === "keys");
  const landing = useLandingChoice(({ choice }) => choice);
  useEffect(() => listenForKeys(), []);
  useEffect(() => ignoreRepeats(), []);
  useActions([
    { name: "Show the keys", keys: "?", run: () => openOverlay("keys") },
    { name: "Next row", keys: "j", repeats: true, isKeyOnly: true, run: () => moveFocus(1) },
    { name: "Previous row", keys: "k", repeats: true, isKeyOnly: true, run: () => moveFocus(-1) },
    {
      name: "Go to the request that waits",
      keys: "i",
      isKeyOnly: true,
      run: () => document.querySelector<HTMLElement>(".request-card")?.focus(),
    },
  ]);
  return (
    <>
      <main id="main" tabIndex={-1}>
        <HostName />
        <Connection onStart={onStart} />
        <Fence page={location}>{isLoaded ? children : !isDown && <Loading />}</Fence>
      </main>
      {showsKeys && <KeysDialog onClose={() => openOverlay(undefined)} />}
      {landing && <LandDialog choice={landing} onClose={() => askToLand(undefined)} />}
      <Toasts />
    </>
  );
}

interface Fenced {
  page: string;
  error?: string;
}

/** A page that cannot be drawn leaves the way to the others. */
class Fence extends Component<{ page: string; children: ReactNode }, Fenced> {
  override state: Fenced = { page: this.props.page };

  static getDerivedStateFromError(error: unknown): Partial<Fenced> {
    return { error: String(error) };
  }

  static getDerivedStateFromProps({ page }: Fenced, state: Fenced): Fenced {
    return page === state.page ? state : { page, error: undefined };
  }

  override render(): ReactNode {
    if (this.state.error === undefined) return this.props.children;
    return (
      <Empty icon={TriangleAlert} title="This page could not be drawn">
        <p>{this.state.error}</p>
        <p>
          <Hint text="No work is lost. If the daemon is of another version, run `rx daemon restart`, then reload." />
        </p>
      </Empty>
    );
  }
}

// The frame of the app: navigation, the page for the address, and what floats above it.

import { SearchX, TriangleAlert } from "lucide-react";
import { Component, type ReactNode, useEffect } from "react";
import { Link, Route, Switch, useLocation } from "wouter";
import { Board } from "../board/Board.tsx";
import { GoalForm } from "../board/GoalForm.tsx";
import { CostPage } from "../cost/CostPage.tsx";
import type { Bridge } from "../daemon/bridge.ts";
import { useKnown } from "../daemon/daemon.ts";
import { Chats } from "../session/Chats.tsx";
import { NewChat } from "../session/NewChat.tsx";
import { SessionPage } from "../session/SessionPage.tsx";
import { Settings } from "../settings/Settings.tsx";
import { listenForKeys, moveFocus, useActions } from "../ui/actions.ts";
import { Empty, Loading } from "../ui/Notes.tsx";
import { Page } from "../ui/Page.tsx";
import { useBadge } from "./badge.ts";
import { Connection } from "./Connection.tsx";
import { KeysDialog } from "./KeysDialog.tsx";
import { openOverlay, useOverlay } from "./overlay.ts";
import { Palette } from "./Palette.tsx";
import { Sidebar } from "./Sidebar.tsx";
import { useAppliedTheme } from "./theme.ts";
import { Toasts } from "./Toasts.tsx";
import { FolderContext } from "./workspace.tsx";
import "./shell.css";

const close = (): void => openOverlay(undefined);

export function App({ bridge }: { bridge: Bridge }): ReactNode {
  const [location, navigate] = useLocation();
  const isLoaded = useKnown((known) => known.isLoaded);
  const overlay = useOverlay((state) => state.open);
  useEffect(() => listenForKeys(), []);
  useBadge();
  useActions([
    { name: "New goal", keys: "c", run: () => openOverlay("goal") },
    { name: "New chat", keys: "g n", run: () => navigate("/new") },
    { name: "Go to the board", keys: "g b", run: () => navigate("/") },
    { name: "Go to chats", keys: "g h", run: () => navigate("/chats") },
    { name: "Go to cost", keys: "g c", run: () => navigate("/cost") },
    { name: "Go to settings", keys: "g s", run: () => navigate("/settings") },
    { name: "Switch between light and dark", run: useAppliedTheme() },
    { name: "Show the keys", keys: "?", run: () => openOverlay("keys") },
    { name: "Open the command palette", keys: "mod+k", isKeyOnly: true, run: () => openOverlay("palette") },
    { name: "Next row", keys: "j", isKeyOnly: true, run: () => moveFocus(1) },
    { name: "Previous row", keys: "k", isKeyOnly: true, run: () => moveFocus(-1) },
    {
      name: "Go to the request that waits",
      keys: "i",
      isKeyOnly: true,
      run: () => document.querySelector<HTMLElement>(".request-card")?.focus(),
    },
  ]);
  return (
    <FolderContext value={bridge.folder}>
      <a className="skip" href="#main">
        Skip to the content
      </a>
      <Sidebar />
      <main id="main" tabIndex={-1}>
        <Connection bridge={bridge} />
        <Fence page={location}>{isLoaded ? <Pages /> : <Waiting />}</Fence>
      </main>
      {overlay === "palette" && <Palette onClose={close} />}
      {overlay === "goal" && isLoaded && <GoalForm onClose={close} />}
      {overlay === "keys" && <KeysDialog onClose={close} />}
      <Toasts />
    </FolderContext>
  );
}

function Waiting(): ReactNode {
  return useKnown(({ link }) => link.is) !== "down" && <Loading />;
}

function Pages(): ReactNode {
  return (
    <Switch>
      <Route path="/" component={Board} />
      <Route path="/chats" component={Chats} />
      <Route path="/new" component={NewChat} />
      <Route path="/cost" component={CostPage} />
      <Route path="/sessions/:id/:tab?">{({ id, tab }) => <SessionPage id={id} tab={tab} />}</Route>
      <Route path="/settings/:tab?">{({ tab }) => <Settings tab={tab} />}</Route>
      <Page title="Not found">
        <Empty icon={SearchX} title="There is no such page">
          <Link href="/">Go to the board</Link>
        </Empty>
      </Page>
    </Switch>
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
        <p>No work is lost. If the daemon is of another version, run rx daemon restart, then reload.</p>
      </Empty>
    );
  }
}

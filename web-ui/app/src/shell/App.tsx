// The whole app: navigation, the page for the address, the palette and the form for a goal.

import { SearchX } from "lucide-react";
import type { ReactNode } from "react";
import { Link, Route, Switch, useLocation } from "wouter";
import { Board } from "../board/Board.tsx";
import { GoalForm } from "../board/GoalForm.tsx";
import { CostPage } from "../cost/CostPage.tsx";
import type { Bridge } from "../daemon/bridge.ts";
import { useKnown } from "../daemon/daemon.ts";
import { QueuePage } from "../landing/QueuePage.tsx";
import { ReportPage } from "../report/ReportPage.tsx";
import { ReviewSteps } from "../report/ReviewSteps.tsx";
import { Chats } from "../session/Chats.tsx";
import { NewChat } from "../session/NewChat.tsx";
import { SessionPage } from "../session/SessionPage.tsx";
import { Settings } from "../settings/Settings.tsx";
import { useActions } from "../ui/actions.ts";
import { Empty } from "../ui/Notes.tsx";
import { Page } from "../ui/Page.tsx";
import { useBadge } from "./badge.ts";
import { Frame } from "./Frame.tsx";
import { openOverlay, useOverlay } from "./overlay.ts";
import { Palette } from "./Palette.tsx";
import { Sidebar } from "./Sidebar.tsx";
import { useAppliedTheme } from "./theme.ts";
import { FolderContext } from "./workspace.tsx";

const close = (): void => openOverlay(undefined);

export function App({ bridge }: { bridge: Bridge }): ReactNode {
  const [, navigate] = useLocation();
  const isLoaded = useKnown((known) => known.isLoaded);
  const overlay = useOverlay((state) => state.open);
  useBadge();
  useActions([
    { name: "New goal", keys: "c", run: () => openOverlay("goal") },
    { name: "New chat", keys: "g n", run: () => navigate("/new") },
    { name: "Go to the board", keys: "g b", run: () => navigate("/") },
    { name: "Go to the report", keys: "g r", run: () => navigate("/report") },
    { name: "Go to the landing queue", keys: "g q", run: () => navigate("/queue") },
    { name: "Go to chats", keys: "g h", run: () => navigate("/chats") },
    { name: "Go to cost", keys: "g c", run: () => navigate("/cost") },
    { name: "Go to settings", keys: "g s", run: () => navigate("/settings") },
    { name: "Switch between light and dark", run: useAppliedTheme() },
    { name: "Open the command palette", keys: "mod+k", isKeyOnly: true, run: () => openOverlay("palette") },
  ]);
  return (
    <FolderContext value={bridge.folder}>
      <a className="skip" href="#main">
        Skip to the content
      </a>
      <Sidebar />
      <Frame onStart={() => bridge.startDaemon()}>
        <Pages />
      </Frame>
      {overlay === "palette" && <Palette onClose={close} />}
      {overlay === "goal" && isLoaded && <GoalForm onClose={close} />}
    </FolderContext>
  );
}

function Pages(): ReactNode {
  return (
    <Switch>
      <Route path="/" component={Board} />
      <Route path="/report" component={ReportPage} />
      <Route path="/report/:id">{({ id }) => <ReviewSteps id={id} />}</Route>
      <Route path="/queue" component={QueuePage} />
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

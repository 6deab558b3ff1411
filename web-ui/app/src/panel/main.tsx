// Starts the panel of the editor extension: the app's pages for one session, with the rest left to the editor.

// First, so that the pages' styles come after the plain ones.
import { mount } from "../shell/mount.tsx";
import type { ReactNode } from "react";
import { Route, Router, Switch } from "wouter";
import { useKnown } from "../daemon/daemon.ts";
import { NewChat } from "../session/NewChat.tsx";
import { SessionPage } from "../session/SessionPage.tsx";
import { Frame } from "../shell/Frame.tsx";
import { FolderContext } from "../shell/workspace.tsx";
import { hearEditor, tellEditor } from "./editor.ts";
import { go, usePage, useQuery } from "./page.ts";
import { Relay } from "./relay.ts";
import "./panel.css";

const relay = new Relay();

function Panel(): ReactNode {
  const folder = useKnown(({ isLoaded }) => (isLoaded ? relay.folder : ""));
  return (
    // The editor would open any link but a fragment in a browser.
    <Router hook={usePage} searchHook={useQuery} hrefs={() => "#main"}>
      <FolderContext value={folder}>
        <Frame onStart={() => tellEditor({ type: "start" })}>
          <Switch>
            <Route path="/sessions/:id/:tab?">{({ id, tab }) => <SessionPage id={id} tab={tab} />}</Route>
            <NewChat />
          </Switch>
        </Frame>
      </FolderContext>
    </Router>
  );
}

tellEditor({ type: "ready" });
const { link } = mount(relay.dial, <Panel />);
hearEditor((message) => {
  if (message.type === "show") go(message.page);
  if (message.type === "up") link.retry();
});

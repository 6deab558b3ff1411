// Starts the app in a browser or the desktop window.

import "@fontsource-variable/inter/wght.css";
// First, so that the pages' styles come after the plain ones.
import { mount } from "./shell/mount.tsx";
import { Bridge } from "./daemon/bridge.ts";
import { App } from "./shell/App.tsx";
import { announceChanges } from "./shell/notices.ts";

const bridge = new Bridge();
announceChanges(mount(bridge.dial, <App bridge={bridge} />));

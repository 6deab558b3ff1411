// This browser's own preferences, and which daemon it shows.

import { type ReactNode, useState } from "react";
import { useAsk } from "../daemon/requests.ts";
import { isDesktop } from "../shell/desktop.ts";
import { canNotify, NOTIFIES } from "../shell/notices.ts";
import { type Theme, useTheme } from "../shell/theme.ts";
import { Checkbox, type Options, Segments } from "../ui/fields.tsx";
import { Answered, Warning } from "../ui/Notes.tsx";
import { useStored } from "../ui/stored.ts";

const THEMES: Options<Theme> = [
  ["system", "System"],
  ["light", "Light"],
  ["dark", "Dark"],
];

export function General(): ReactNode {
  const [theme, setTheme] = useTheme();
  const status = useAsk("daemon.status", {});
  return (
    <ul className="items">
      <li>
        <header>
          <h2>Theme</h2>
          <Segments label="Theme" options={THEMES} value={theme} onChange={setTheme} />
        </header>
      </li>
      <li>
        <h2>Notifications</h2>
        <Notifications />
      </li>
      <li>
        <h2>Daemon</h2>
        <Answered to={status}>
          {({ pid, version, socket }) => (
            <p className="dim verbatim">
              Version {version}, pid {pid}, socket {socket}
            </p>
          )}
        </Answered>
      </li>
    </ul>
  );
}

function Notifications(): ReactNode {
  const [isOn, setOn] = useStored(NOTIFIES, isDesktop);
  const [permission, setPermission] = useState(
    isDesktop ? "granted" : canNotify() ? Notification.permission : undefined,
  );
  if (!permission)
    return <p className="dim">This browser gives pages no notifications. The title counts what needs you.</p>;
  const change = (wants: boolean): void => {
    setOn(wants);
    if (wants && permission !== "granted") void Notification.requestPermission().then(setPermission);
  };
  return (
    <>
      <Checkbox
        label="Tell me when work needs me or has finished"
        help="For as long as the app is open, and you are looking elsewhere."
        value={isOn && permission === "granted"}
        onChange={change}
      />
      {isOn && permission === "denied" && (
        <Warning text="The browser blocks them. Allow notifications in its settings for this site, then reload." />
      )}
    </>
  );
}

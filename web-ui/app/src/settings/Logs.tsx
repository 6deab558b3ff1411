// What an MCP server or an extension has logged.

import type { Problem } from "@reasonix/client";
import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Code } from "../ui/Code.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { Answered } from "../ui/Notes.tsx";
import { plainOutput } from "../words/text.ts";

export function Logs(props: { of: string; logs: UseQueryResult<string, Problem>; onClose: () => void }): ReactNode {
  return (
    <Dialog title={`Logs of ${props.of}`} look="wide" onClose={props.onClose}>
      <div className="dialog-body">
        <Answered to={props.logs}>
          {(text) =>
            text ? (
              <Code code={plainOutput(text)} />
            ) : (
              <p className="dim">It has logged nothing since the daemon started.</p>
            )
          }
        </Answered>
      </div>
    </Dialog>
  );
}

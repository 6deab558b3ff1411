// What one session and its subagents cost, step by step.

import type { SessionView } from "@reasonix/client";
import type { ReactNode } from "react";
import type { Transcript } from "../chat/transcript.ts";
import { useAsk } from "../daemon/requests.ts";
import { Answered, Loading } from "../ui/Notes.tsx";
import { Sheet } from "../ui/Page.tsx";
import { LineTable, NoBill, Totals } from "./BillParts.tsx";
import { SessionLink } from "./SessionLink.tsx";
import { Steps } from "./Steps.tsx";

export function SessionCost({ view, transcript }: { view: SessionView; transcript?: Transcript }): ReactNode {
  const answer = useAsk("cost.get", { id: view.id }, { version: view.requests });
  return (
    <Sheet look="column">
      <Answered to={answer}>
        {(bill) =>
          !bill.requests ? (
            <NoBill />
          ) : (
            <>
              <Totals bill={bill} />
              {transcript ? <Steps session={view.id} entries={transcript.entries} /> : <Loading />}
              <LineTable of="Model" lines={bill.models} />
              {bill.sessions.length > 1 && (
                <LineTable of="Session" lines={bill.sessions} name={(id) => <SessionLink id={id} />} />
              )}
            </>
          )
        }
      </Answered>
    </Sheet>
  );
}

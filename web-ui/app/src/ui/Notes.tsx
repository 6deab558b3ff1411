// What a view says in place of its content: a problem, that it is loading, or that there is nothing.

import type { Problem } from "@reasonix/client";
import type { UseQueryResult } from "@tanstack/react-query";
import { CircleAlert, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { aimed } from "../daemon/host.ts";
import { capital, safe } from "../words/text.ts";

/** The host's words, in which backticks mark a command. */
export function Hint({ text }: { text: string }): ReactNode {
  return aimed(safe(text))
    .split(/`([^`\n]+)`/)
    .map((part, nth) => (nth % 2 ? <code key={nth}>{part}</code> : part));
}

export function ProblemNote({ problem }: { problem: Problem }): ReactNode {
  return (
    <div className="note bad" role="alert">
      <CircleAlert />
      <p>
        <strong>
          <Hint text={capital(problem.message)} />
        </strong>
        <Hint text={problem.hint} />
      </p>
    </div>
  );
}

export function Warning({ text, children }: { text: string; children?: ReactNode }): ReactNode {
  return (
    <div className="note warn">
      <CircleAlert />
      <p>
        <Hint text={capital(text)} />
      </p>
      {children}
    </div>
  );
}

export function Empty(props: { icon: LucideIcon; title: string; children?: ReactNode }): ReactNode {
  return (
    <div className="empty">
      <props.icon />
      <h2>{props.title}</h2>
      {props.children}
    </div>
  );
}

export function Loading(): ReactNode {
  return (
    <p className="loading" role="status">
      Loading…
    </p>
  );
}

/** Shows an answer once there is one. A broken link leaves the last one in place. */
export function Answered<Data>(props: {
  to: UseQueryResult<Data, Problem>;
  children: (data: Data) => ReactNode;
}): ReactNode {
  const { data, error } = props.to;
  if (error && (data === undefined || error.kind !== "unreachable")) return <ProblemNote problem={error} />;
  return data === undefined ? <Loading /> : props.children(data);
}

// The entries of a transcript, and the host's one-line remarks among them.

import type {
  Answer,
  CallResult,
  ClaimedStatus,
  Confinement,
  Event,
  Image,
  Permit,
  Purpose,
  Request,
  Severity,
  Switch,
  Todo,
} from "@reasonix/client";
import { standing } from "../words/standing.ts";
import { count, duration, moment, oneLine } from "../words/text.ts";

/** A call of the model's, or a command that the host ran. */
export interface Run {
  kind: "run";
  name: string;
  arguments: string;
  /** Set when it is the host's. */
  purpose?: Purpose;
  mended?: string[];
  allowedBy?: Permit;
  sandbox?: Confinement | null;
  child?: string;
  /** Its output so far. */
  preview?: string;
  result?: Omit<CallResult, "call"> & { seq: number };
}

export interface Remark {
  kind: "remark";
  text: string;
  tone?: "warn" | "bad" | "good";
  /** Drawn across the transcript, as the conversation changes there. */
  divides?: boolean;
  /** Shown when it is opened. */
  more?: string;
  session?: string;
}

export type Content =
  | Run
  | Remark
  | { kind: "message"; text: string; images: Image[] }
  | { kind: "thought"; text: string }
  | { kind: "reply"; text: string }
  | { kind: "claim"; status: ClaimedStatus; summary: string }
  | { kind: "todos"; todos: Todo[] }
  | { kind: "request"; request: Request; isAbove: boolean; answer?: Answer };

export type Entry = Content & { key: string; seq: number; time: string };

export const TONES: Record<Severity, Remark["tone"]> = { info: undefined, warn: "warn", error: "bad" };

const SWITCHES: Record<Switch, string> = {
  session: "the model is now",
  turn: "this turn goes to",
  fallback: "the model is down, so the work goes on with",
  recovered: "going back to",
};

/** What an event says to a reader, if it has no entry of its own kind. */
export function remarkOn(event: Event): Omit<Remark, "kind"> | undefined {
  switch (event.type) {
    case "host_notice":
      if (["briefing", "resumed", "ruling"].includes(event.kind)) return undefined;
      return { text: `host: ${oneLine(event.text, 90)}`, more: event.text };
    case "host_news":
      return event.topic === "date"
        ? undefined
        : { text: `host: told the model of the ${event.topic}`, more: event.text };
    case "model_changed":
      return { text: `${SWITCHES[event.switch]} ${event.model}`, tone: "warn" };
    case "effort_changed":
      return { text: `the effort is now ${event.effort ?? "auto"}` };
    case "authority_changed":
      return { text: `permissions: ${event.permission_mode}${event.plan ? ", in plan mode" : ""}` };
    case "pruned":
      return { text: "pruned old output from the prompt", more: event.stubs.map((stub) => stub.text).join("\n") };
    case "summary_asked":
      return { text: "summarising the conversation…" };
    case "summarised":
      return { text: "from here the model has a summary of what came before", divides: true, more: event.text };
    case "summary_failed":
      return { text: `the summary failed, and nothing changed: ${event.why}`, tone: "warn" };
    case "model_failed": {
      if (event.fault === "overflow") return { text: "the server found the prompt too long" };
      if (!event.retry_at) return undefined;
      const wait = duration((Date.parse(event.retry_at) - Date.parse(event.time)) / 1000);
      return { text: `attempt ${event.attempt} failed, retrying in ${wait}: ${event.message}`, tone: "warn" };
    }
    case "child_started":
      return { text: `${event.profile ?? "subagent"}: ${oneLine(event.prompt, 90)}`, session: event.child };
    case "goal_changed": {
      if (event.state === "active" || event.reason === "approval") return undefined;
      if (event.state === "queued" && !event.detail) return undefined;
      const tone = event.state === "completed" ? "good" : event.state === "waiting" ? "warn" : undefined;
      return { text: `${standing(event)}${event.detail ? `: ${oneLine(event.detail, 300)}` : ""}`, tone };
    }
    case "turn_ended":
      if (event.reason === "done") return undefined;
      if (event.reason === "interrupted") return { text: "interrupted", tone: "warn" };
      return { text: `the turn failed: ${event.detail ?? event.reason}`, tone: "bad" };
    case "lock_awaited":
      return { text: `waiting for the write lock, which session ${event.holder} holds`, session: event.holder };
    case "alarm_set":
      return { text: `the model waits until ${moment(event.until)}` };
    case "files_changed": {
      const paths = event.changes?.filter(({ by }) => by === "during_command").map(({ path }) => path) ?? [];
      return paths.length > 0 ? { text: `changed during a command: ${oneLine(paths.join(", "))}` } : undefined;
    }
    case "goal_repeated":
      return { text: `its next run is goal ${event.next}`, session: event.next };
    case "apply_started":
      return { text: `applied to ${count(event.changes.length, "file")}`, tone: "good" };
    case "rewind_started": {
      const what = event.conversation == null ? "the files" : "the conversation";
      return { text: `rewound: from here ${what} went back to ${event.to}`, divides: true };
    }
    case "forked":
      return { text: `forked from session ${event.from}`, divides: true, session: event.from };
    case "daemon_restarted":
      return event.crashed
        ? { text: "the daemon went down, and has picked up from here", tone: "warn" }
        : { text: "the daemon was restarted" };
    case "request_withdrawn":
      return { text: `question ${event.request} was withdrawn` };
    case "surface_shown":
      if (event.kind !== "notification") return undefined;
      return {
        text: `from ${event.extension}: ${[event.title, event.body].filter(Boolean).join(": ")}`,
        tone: TONES[event.severity],
      };
    case "intercepted":
      return { text: `the extension ${event.extension} ${event.detail}` };
    case "warning":
      return { text: `warning: ${event.text}`, tone: "warn" };
    default:
      return undefined;
  }
}

export function argumentsOf(run: Run): Record<string, unknown> {
  try {
    const parsed: unknown = JSON.parse(run.arguments);
    return typeof parsed === "object" && parsed !== null ? { ...parsed } : {};
  } catch {
    // It was cut short, and its result says so.
    return {};
  }
}

const TELLING = "command pattern path source_path destination_path job_id url ref query name until prompt".split(" ");

/** The arguments that say most about a call. */
export function subjectOf(run: Run): string {
  const given = argumentsOf(run);
  const values = TELLING.map((key) => given[key]).filter((value) => value != null);
  return values.map((value) => (typeof value === "string" ? value : JSON.stringify(value))).join(" ");
}

// Draws a tool call or a command of the host's: what was asked, what allowed it, and what came of it.

import type { CallEnding, CommandRun, Permit } from "@reasonix/client";
import { diffLines } from "diff";
import {
  Bot,
  FilePen,
  FileText,
  Globe,
  LoaderCircle,
  type LucideIcon,
  Search,
  ShieldCheck,
  SquareTerminal,
  Wrench,
} from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import { Link } from "wouter";
import { useAsk } from "../daemon/requests.ts";
import { Code, Patch } from "../ui/Code.tsx";
import { languageOf } from "../ui/highlight.ts";
import { ProblemNote } from "../ui/Notes.tsx";
import { entryFor } from "../words/known.ts";
import { capital, count, oneLine, plainOutput, spaced } from "../words/text.ts";
import { Fold, type Folding } from "./Fold.tsx";
import { Images } from "./Images.tsx";
import type { EntryOf } from "./transcript.ts";

type Call = EntryOf<"call">;

const ICONS: Partial<Record<string, LucideIcon>> = {
  bash: SquareTerminal,
  read_file: FileText,
  write_file: FilePen,
  edit_file: FilePen,
  multi_edit: FilePen,
  grep: Search,
  glob: Search,
  ls: Search,
  web_fetch: Globe,
  task: Bot,
};
const PERMITS: Record<Permit, string> = {
  mode: "the permission mode",
  rule: "a rule",
  person: "you",
  extension: "an extension",
};
const TAIL_LINES = 8;

export function endingOf({ outcome, exit_code }: Omit<CommandRun, "command">): string {
  return exit_code == null ? spaced(outcome) : `exit ${exit_code}`;
}

interface Props extends Folding {
  session: string;
  call: Call;
  isAtWork: boolean;
}

export function CallView({ session, call, isAtWork, ...folding }: Props): ReactNode {
  const { result, title, subagent } = call;
  const Icon = title ? ShieldCheck : (ICONS[call.name] ?? Wrench);
  const hasFailed = result && result.outcome !== "ok";
  const summary = (
    <>
      {!result && isAtWork ? <LoaderCircle className="phase active" /> : <Icon />}
      <span className="clip name">{title ? capital(title) : oneLine(call.name, 60)}</span>
      <code className="clip">{oneLine(call.subject.replaceAll("\n", " ⏎ "))}</code>
      {call.sandbox === "none" && <span className="badge warn">outside the sandbox</span>}
      {result && <span className={`ending ${hasFailed ? "bad" : title ? "good" : ""}`}>{gist(call, result)}</span>}
    </>
  );
  // What is under way, went wrong or was typed by the reader is worth seeing unasked.
  const tail =
    call.preview ?? (result && (hasFailed || call.origin === "typed") ? result.output + result.trailer : undefined);
  return (
    <>
      <Fold {...folding} summary={summary}>
        <Asked call={call} />
        {result && <Output session={session} result={result} />}
        {call.preview && <Code code={plainOutput(call.preview)} />}
        <Facts call={call} />
      </Fold>
      {!folding.isOpen && tail && (
        <pre className="tail">{plainOutput(tail).split("\n").slice(-TAIL_LINES).join("\n").slice(-1200)}</pre>
      )}
      {subagent && (
        <Link className="tail" href={`/sessions/${subagent.session}`}>
          Open subagent {subagent.session}
        </Link>
      )}
    </>
  );
}

function gist(call: Call, result: CallEnding): string {
  if (result.outcome !== "ok" || result.exit_code != null) return endingOf(result);
  if (result.job != null) return "background";
  if (call.subagent) return "answered";
  if (result.changes.length > 0) return `${count(result.changes.length, "file")} changed`;
  return count(result.output.trimEnd().split("\n").length, "line");
}

function Asked({ call }: { call: Call }): ReactNode {
  const given = argumentsOf(call);
  const { content, path, edits } = given;
  if (call.name === "bash" && call.subject) return <Code code={call.subject} language="bash" />;
  if (call.origin === "planning" || call.origin === "review") return <Code code={call.subagent?.task ?? ""} />;
  if (call.name === "write_file" && typeof content === "string") {
    return <Written path={String(path)} content={content} replaced={call.result?.changes[0]?.before?.content} />;
  }
  const patch = (Array.isArray(edits) ? edits : [given]).map(patchOf).filter(Boolean).join("@@\n");
  if (patch && ["edit_file", "multi_edit"].includes(call.name)) return <Patch text={patch} />;
  return (
    <Code code={Object.keys(given).length > 0 ? JSON.stringify(given, null, 2) : call.arguments} language="json" />
  );
}

/** A file that was overwritten is shown as a patch, so that what it lost can be seen. */
function Written({ path, content, replaced }: { path: string; content: string; replaced?: string }): ReactNode {
  const { data } = useAsk("blob.get", replaced ? { id: replaced } : undefined);
  const patch = useMemo(() => {
    if (!data) return undefined;
    const before = new TextDecoder().decode(Uint8Array.from(atob(data), (byte) => byte.charCodeAt(0)));
    return patchOf({ old_string: before, new_string: content });
  }, [data, content]);
  return patch ? <Patch text={patch} /> : <Code code={content.trimEnd()} language={languageOf(path)} />;
}

function argumentsOf(call: Call): Record<string, unknown> {
  try {
    const parsed: unknown = JSON.parse(call.arguments);
    return typeof parsed === "object" && parsed !== null ? { ...parsed } : {};
  } catch {
    // The host's calls have none, or the model's were cut short and the result says so.
    return {};
  }
}

function patchOf(edit: unknown): string | undefined {
  const { old_string: before, new_string: after } = (edit ?? {}) as Record<string, unknown>;
  if (typeof before !== "string" || typeof after !== "string") return undefined;
  return diffLines(before, after, { timeout: 200 })
    ?.flatMap(({ added, removed, value }) => {
      const mark = added ? "+" : removed ? "-" : " ";
      return value
        .replace(/\n$/, "")
        .split("\n")
        .map((line) => `${mark}${line}\n`);
    })
    .join("");
}

function Output({ session, result }: { session: string; result: CallEnding }): ReactNode {
  const output = result.output + result.trailer;
  const [wantsAll, setWantsAll] = useState(false);
  const whole = useAsk("session.recall", wantsAll ? { id: session, seq: result.seq } : undefined);
  return (
    <>
      {output && <Code code={plainOutput(whole.data ?? output)} />}
      {whole.error && <ProblemNote problem={whole.error} />}
      {result.full_output && !wantsAll && (
        <button type="button" className="button" onClick={() => setWantsAll(true)}>
          Show the whole output
        </button>
      )}
      <Images images={result.images} />
    </>
  );
}

function Facts({ call }: { call: Call }): ReactNode {
  const during = call.result?.changes.filter(({ by }) => by === "during_command").map(({ path }) => path) ?? [];
  const facts = [
    call.allowed_by && `Allowed by ${entryFor(PERMITS, call.allowed_by, "something unknown")}`,
    call.sandbox && call.sandbox !== "none" && `Confined by ${call.sandbox}`,
    call.mended && `Mended: ${call.mended.faults.join("; ")}`,
    during.length > 0 && `Changed during a command: ${during.join(", ")}`,
  ].filter(Boolean);
  return facts.length > 0 && <small>{oneLine(facts.join(" · "), 2000)}</small>;
}

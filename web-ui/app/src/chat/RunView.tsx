// Draws a tool call or a command of the host's: what was asked, what allowed it, and what came of it.

import type { CommandRun, Permit, Purpose } from "@reasonix/client";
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
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import { useAsk } from "../daemon/requests.ts";
import { Code, Patch } from "../ui/Code.tsx";
import { languageOf } from "../ui/highlight.ts";
import { ProblemNote } from "../ui/Notes.tsx";
import { entryFor } from "../words/known.ts";
import { count, oneLine, plainOutput, spaced } from "../words/text.ts";
import { argumentsOf, type Run, subjectOf } from "./entry.ts";
import { Fold, type Folding } from "./Fold.tsx";
import { Images } from "./Images.tsx";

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
const PURPOSES: Record<Purpose, string> = { verify: "The host checks", setup: "The host sets up", typed: "You ran" };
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
  run: Run;
  isAtWork: boolean;
}

export function RunView({ session, run, isAtWork, ...folding }: Props): ReactNode {
  const { result, purpose } = run;
  const Icon = purpose ? ShieldCheck : (ICONS[run.name] ?? Wrench);
  const hasFailed = result && result.outcome !== "ok";
  const summary = (
    <>
      {!result && isAtWork ? <LoaderCircle className="phase active" /> : <Icon />}
      <span className="clip name">{purpose ? PURPOSES[purpose] : oneLine(run.name, 60)}</span>
      <code className="clip">{oneLine(subjectOf(run).replaceAll("\n", " ⏎ "))}</code>
      {run.sandbox === "none" && <span className="badge warn">outside the sandbox</span>}
      {result && <span className={`ending ${hasFailed ? "bad" : purpose ? "good" : ""}`}>{gist(run, result)}</span>}
    </>
  );
  // What is under way, went wrong or was typed by the reader is worth seeing unasked.
  const tail = run.preview ?? (hasFailed || purpose === "typed" ? result?.output : undefined);
  return (
    <>
      <Fold {...folding} summary={summary}>
        <Asked run={run} />
        {result && <Output session={session} result={result} />}
        {run.preview && <Code code={plainOutput(run.preview)} />}
        <Facts run={run} />
      </Fold>
      {!folding.isOpen && tail && (
        <pre className="tail">{plainOutput(tail).split("\n").slice(-TAIL_LINES).join("\n").slice(-1200)}</pre>
      )}
      {run.child && (
        <Link className="tail" href={`/sessions/${run.child}`}>
          Open subagent {run.child}
        </Link>
      )}
    </>
  );
}

function gist(run: Run, result: NonNullable<Run["result"]>): string {
  if (result.outcome !== "ok" || result.exit_code != null) return endingOf(result);
  if (result.job != null) return "background";
  if (run.child) return "answered";
  if (result.changes?.length) return `${count(result.changes.length, "file")} changed`;
  return count(result.output.trimEnd().split("\n").length, "line");
}

function Asked({ run }: { run: Run }): ReactNode {
  const given = argumentsOf(run);
  const { command, content, path, edits } = given;
  if (run.name === "bash" && typeof command === "string") return <Code code={command} language="bash" />;
  if (run.name === "write_file" && typeof content === "string") {
    return <Code code={content.trimEnd()} language={languageOf(String(path))} />;
  }
  const patch = (Array.isArray(edits) ? edits : [given]).map(patchOf).filter(Boolean).join("@@\n");
  if (patch && ["edit_file", "multi_edit"].includes(run.name)) return <Patch text={patch} />;
  return <Code code={Object.keys(given).length > 0 ? JSON.stringify(given, null, 2) : run.arguments} language="json" />;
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

function Output({ session, result }: { session: string; result: NonNullable<Run["result"]> }): ReactNode {
  const [wantsAll, setWantsAll] = useState(false);
  const whole = useAsk("session.recall", wantsAll ? { id: session, seq: result.seq } : undefined);
  return (
    <>
      {result.output && <Code code={plainOutput(whole.data ?? result.output)} />}
      {whole.error && <ProblemNote problem={whole.error} />}
      {result.full_output && !wantsAll && (
        <button type="button" className="button" onClick={() => setWantsAll(true)}>
          Show the whole output
        </button>
      )}
      <Images images={result.images ?? []} />
    </>
  );
}

function Facts({ run }: { run: Run }): ReactNode {
  const during = run.result?.changes?.filter(({ by }) => by === "during_command").map(({ path }) => path) ?? [];
  const facts = [
    run.allowedBy && `Allowed by ${entryFor(PERMITS, run.allowedBy, "something unknown")}`,
    run.sandbox && run.sandbox !== "none" && `Confined by ${run.sandbox}`,
    run.mended && `Mended: ${run.mended.join("; ")}`,
    during.length > 0 && `Changed during a command: ${during.join(", ")}`,
  ].filter(Boolean);
  return facts.length > 0 && <small>{oneLine(facts.join(" · "), 2000)}</small>;
}

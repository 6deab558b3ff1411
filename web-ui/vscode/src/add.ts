// Adds a goal: from nothing, from a selection, or from a diagnostic.

import { dirname, join, relative, sep } from "node:path";
import { Problem } from "@reasonix/client";
import {
  CodeAction,
  CodeActionKind,
  type Diagnostic,
  DiagnosticSeverity,
  type Disposable,
  languages,
  type Memento,
  Range,
  type TextDocument,
  window,
  workspace,
} from "vscode";
import type { Daemon } from "../../app/src/daemon/mirror.ts";
import { standing } from "../../app/src/words/standing.ts";
import { capital, fenced, oneLine } from "../../app/src/words/text.ts";
import { real } from "./folders.ts";
import { inert, notify } from "./messages.ts";

interface Adding {
  daemon: Daemon;
  kept: Memento;
}

/** The code that a goal is about. */
export interface Subject {
  document: TextDocument;
  range: Range;
  diagnostic?: Diagnostic;
}

/** The last answers, which the next goal begins with. The words stay only until the daemon has stored them. */
interface Draft {
  words?: string;
  worktree?: boolean;
  verify?: string;
}

const BRIEFLY_MS = 5000;
const PLACES = [
  {
    worktree: true,
    label: "In a worktree",
    detail: "It starts from your last commit. Your files stay as they are until you apply its changes.",
  },
  { worktree: false, label: "In this folder", detail: "It changes your files as it goes." },
];

export async function addGoal({ daemon, kept }: Adding, subject?: Subject): Promise<void> {
  const folder = await folderFor(subject?.document);
  if (folder === undefined) return;
  // Read now, since the document may change while the questions are open.
  const quoted = subject && quote(subject);
  const draft = { ...kept.get<Draft>("draft") };
  const step = (nth: number): object => ({ title: `Add Goal (${nth}/3)`, ignoreFocusOut: true });

  const words = await window.showInputBox({
    ...step(1),
    prompt: "What should be true when it is done?",
    value: subject?.diagnostic ? `Fix: ${oneLine(subject.diagnostic.message)}` : draft.words,
    validateInput: (text) => (text.trim() ? undefined : "Say what the goal is."),
  });
  if (words === undefined) return;
  await kept.update("draft", { ...draft, words });
  const place = await window.showQuickPick(draft.worktree === false ? PLACES.toReversed() : PLACES, {
    ...step(2),
    placeHolder: "Where should it work?",
  });
  if (!place) return;
  const { worktree } = place;
  const verify = await window.showInputBox({
    ...step(3),
    prompt: "A command that must pass before it completes. Leave it empty for none.",
    placeHolder: "cargo test",
    value: draft.verify,
  });
  if (verify === undefined) return;

  const about = quoted ? `\n\nIn ${await pathFor(daemon, folder, subject.document)}, ${quoted}` : "";
  const goal = await daemon.link.call("goal.add", {
    objective: words.trim() + about,
    workspace: folder,
    worktree,
    verify: verify.trim() || undefined,
  });
  await kept.update("draft", { worktree, verify });
  const notes = [goal.detail, ...goal.warnings].flatMap((note) => (note ? [capital(note)] : []));
  if (notes.length === 0) window.setStatusBarMessage(`Added goal ${goal.id}`, BRIEFLY_MS);
  else void notify("Information", [`Goal ${goal.id} is ${standing(goal)}`, ...notes].join(". "));
}

export function addGoalFromSelection(adding: Adding): Promise<void> {
  const editor = window.activeTextEditor;
  if (!editor || editor.selection.isEmpty)
    throw new Problem("not_found", "nothing is selected", "Select some code first.");
  return addGoal(adding, { document: editor.document, range: editor.selection });
}

/** Puts a goal among the quick fixes of each error and warning. */
export function offerFixes(): Disposable {
  return languages.registerCodeActionsProvider(
    { scheme: "file" },
    {
      provideCodeActions: (document, _, { diagnostics }) =>
        diagnostics
          .filter(({ severity }) => severity <= DiagnosticSeverity.Warning)
          .map((diagnostic) => {
            const { start, end } = diagnostic.range;
            const range = new Range(
              start.with({ character: 0 }),
              document.lineAt(document.validatePosition(end)).range.end,
            );
            const title = inert(`Add a goal to fix: ${oneLine(diagnostic.message, 50)}`);
            const command = { command: "reasonixd.addGoalAbout", title, arguments: [{ document, range, diagnostic }] };
            return Object.assign(new CodeAction(title, CodeActionKind.QuickFix), {
              diagnostics: [diagnostic],
              command,
            });
          }),
    },
    { providedCodeActionKinds: [CodeActionKind.QuickFix] },
  );
}

async function folderFor(document: TextDocument | undefined): Promise<string | undefined> {
  if (document?.uri.scheme === "file")
    return workspace.getWorkspaceFolder(document.uri)?.uri.fsPath ?? dirname(document.uri.fsPath);
  const [only, ...others] = workspace.workspaceFolders ?? [];
  if (!only) throw new Problem("not_found", "no folder is open", "Open the folder that the goal should work in.");
  return (others.length > 0 ? await window.showWorkspaceFolderPick() : only)?.uri.fsPath;
}

/** A goal works at the git top level, which may be above the folder that is open. */
async function pathFor({ link }: Daemon, folder: string, { uri }: TextDocument): Promise<string> {
  if (uri.scheme !== "file") return workspace.asRelativePath(uri, false);
  const { workspace: top } = await link.call("workspace.get", { workspace: folder });
  return relative(top, join(real(folder), relative(folder, uri.fsPath))).replaceAll(sep, "/");
}

function quote({ document, range, diagnostic }: Subject): string {
  // A selection of whole lines ends at the start of the next.
  const [first, last] = [range.start.line + 1, range.end.line + (range.end.character > 0 ? 1 : 0)];
  const lines = last > first ? `lines ${first} to ${last}` : `line ${first}`;
  const place = `${lines}${document.isDirty ? " (not saved yet)" : ""}:`;
  const report = diagnostic ? [`${diagnostic.source ?? "The editor"} reports:`, fenced(diagnostic.message)] : [];
  return [place, fenced(document.getText(range)), ...report].join("\n");
}

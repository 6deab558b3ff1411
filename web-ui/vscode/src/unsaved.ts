// Warns when a session changes a file that has unsaved edits, since saving those would undo its work.

import type { Event, SessionView } from "@reasonix/client";
import { commands, Disposable, type TextDocument, workspace } from "vscode";
import { type Daemon, onChange } from "../../app/src/daemon/mirror.ts";
import { nameOf } from "../../app/src/words/standing.ts";
import { unsavedAmong, unsavedDocuments } from "./folders.ts";
import { notify } from "./messages.ts";

export function guardUnsaved(daemon: Daemon): Disposable {
  const warned = new WeakSet<TextDocument>();
  const lastSaved = new WeakMap<TextDocument, string>();

  const warn = async (view: SessionView, document: TextDocument): Promise<void> => {
    const onDisk = await workspace.fs.readFile(document.uri).then(
      (bytes) => new TextDecoder().decode(bytes),
      () => undefined,
    );
    // A person's own save counts as a change of the command that ran meanwhile.
    if (warned.has(document) || (onDisk !== undefined && onDisk === lastSaved.get(document))) return;
    warned.add(document);
    const did = onDisk === undefined ? "deleted" : "changed";
    void notify(
      "Warning",
      `${nameOf(view)} ${did} ${workspace.asRelativePath(document.uri)}, in which you have unsaved edits.`,
      {
        Compare:
          onDisk !== undefined &&
          (() => commands.executeCommand("workbench.files.action.compareWithSaved", document.uri)),
      },
    );
  };

  /** A view lists each file once, so a second change to one shows only in the events. */
  const look = async (view: SessionView, after: number): Promise<void> => {
    const top = topOf(daemon, view);
    const folder = (top.kind === "goal" && top.checkout?.path) || view.workspace;
    while (after < view.seq) {
      const events = await daemon.link.call("session.events", { id: view.id, after });
      // A fork begins with another session's events.
      for (const event of events.filter(({ time }) => Date.parse(time) >= Date.parse(view.created))) {
        const documents = unsavedAmong(event.type === "apply_started" ? view.workspace : folder, pathsOf(event));
        for (const document of documents) await warn(top, document);
      }
      after = events.at(-1)?.seq ?? view.seq;
    }
  };

  return Disposable.from(
    new Disposable(
      onChange(daemon, (view, old) => {
        // If the link breaks here, the editor's own check at saving still holds.
        if (unsavedDocuments().length > 0) look(view, old?.seq ?? 0).catch(() => undefined);
      }),
    ),
    workspace.onDidSaveTextDocument((document) => lastSaved.set(document, document.getText())),
    workspace.onDidChangeTextDocument(({ document }) => document.isDirty || warned.delete(document)),
  );
}

function topOf(daemon: Daemon, view: SessionView): SessionView {
  const parent = view.parent && daemon.known.getState().sessions.get(view.parent.session);
  return parent ? topOf(daemon, parent) : view;
}

function pathsOf(event: Event): string[] {
  const changed = "changes" in event ? (event.changes ?? []).map(({ path }) => path) : [];
  const unkept = "unkept" in event ? (event.unkept ?? []) : [];
  const ignored = "ignored" in event && event.type !== "worktree_changed" ? (event.ignored ?? []) : [];
  return [...changed, ...unkept, ...ignored];
}

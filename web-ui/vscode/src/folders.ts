// Relates the editor's files and folders to the daemon's, which have their links resolved.

import { realpathSync } from "node:fs";
import { isAbsolute, relative, resolve, sep } from "node:path";
import type { SessionView } from "@reasonix/client";
import { type TextDocument, workspace } from "vscode";

export function real(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    // A goal may just have deleted it.
    return path;
  }
}

function holds(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}

/** Gives the test of whether a session works on what this window has open. Its workspace is a git top level, so either may hold the other. */
export function thisWindow(): (view: SessionView) => boolean {
  const folders = (workspace.workspaceFolders ?? []).map(({ uri }) => real(uri.fsPath));
  return (view) => folders.some((folder) => holds(folder, view.workspace) || holds(view.workspace, folder));
}

export function unsavedDocuments(): TextDocument[] {
  return workspace.textDocuments.filter(({ isDirty, uri }) => isDirty && uri.scheme === "file");
}

/** The documents with unsaved edits among these files of a folder. */
export function unsavedAmong(folder: string, paths: readonly string[]): TextDocument[] {
  const isAmong = (file: string): boolean => paths.some((path) => relative(resolve(folder, path), file) === "");
  return unsavedDocuments().filter(({ uri }) => isAmong(real(uri.fsPath)));
}

// A session's changes in the editor's own diff views. Both sides of each file are read from one whole patch.

import { posix } from "node:path";
import type { SessionView } from "@reasonix/client";
import { commands, Disposable, EventEmitter, type Tab, Uri, window, workspace } from "vscode";
import { type Daemon, onChange } from "../../app/src/daemon/mirror.ts";
import { type FileDiff, filesOf } from "../../app/src/review/patch.ts";
import { isAtWork, nameOf } from "../../app/src/words/standing.ts";
import { lastName } from "../../app/src/words/text.ts";
import { labelOf } from "./looks.ts";
import { inert, notify } from "./messages.ts";
import { offersOf } from "./settle.ts";

const SCHEME = "reasonixd";
const WHOLE_FILES = 2 ** 24;

interface Side {
  id: string;
  path: string;
  side: "old" | "new";
}

const addressOf = (side: Side): Uri =>
  Uri.from({ scheme: SCHEME, path: posix.join("/", side.path), query: JSON.stringify(side) });
const sideAt = (uri: Uri): Side | undefined => (uri.scheme === SCHEME ? (JSON.parse(uri.query) as Side) : undefined);

function sessionOf(tab: Tab | undefined): string | undefined {
  // The API has no class for the tab of several diffs. It lists those with two sides, and is otherwise known by name.
  const input = tab?.input as { modified?: Uri; textDiffs?: unknown } | undefined;
  return input?.textDiffs
    ? /^(?:Goal|Chat|Subagent) (\d+): /.exec(tab?.label ?? "")?.[1]
    : input?.modified && sideAt(input.modified)?.id;
}

export class Changes implements Disposable {
  readonly #daemon: Daemon;
  readonly #files = new Map<string, Promise<FileDiff[]>>();
  readonly #changed = new EventEmitter<Uri>();
  readonly #parts: Disposable;

  constructor(daemon: Daemon) {
    this.#daemon = daemon;
    this.#parts = Disposable.from(
      this.#changed,
      workspace.registerTextDocumentContentProvider(SCHEME, {
        onDidChange: this.#changed.event,
        provideTextDocumentContent: (uri) => this.#read(uri),
      }),
      window.tabGroups.onDidChangeTabs(() => this.#offer()),
      window.tabGroups.onDidChangeTabGroups(() => this.#offer()),
      new Disposable(daemon.known.subscribe(() => this.#offer())),
      new Disposable(onChange(daemon, (view, old) => this.#follow(view, old))),
    );
  }

  /** The session whose changes the active tab shows. */
  reviewed(): string | undefined {
    return sessionOf(window.tabGroups.activeTabGroup.activeTab);
  }

  /** Opens one file's diff, or all in one tab. */
  async show(view: SessionView, path?: string): Promise<void> {
    const { id } = view;
    this.#refresh(id);
    const files = await this.#filesOf(id);
    const sides = (path: string): Uri[] => (["old", "new"] as const).map((side) => addressOf({ id, path, side }));
    if (path) {
      await commands.executeCommand("vscode.diff", ...sides(path), inert(`${lastName(path)} (${nameOf(view)})`));
    } else if (files.length === 0) {
      void notify("Information", `${nameOf(view)} has changed no file.`);
    } else {
      const rows = files.map(({ path, status }) => {
        const [old, now] = sides(path);
        return [now, status === "added" ? undefined : old, status === "deleted" ? undefined : now];
      });
      await commands.executeCommand("vscode.changes", `${nameOf(view)}: ${labelOf(view, 30)}`, rows);
    }
  }

  dispose(): void {
    this.#parts.dispose();
  }

  #filesOf(id: string): Promise<FileDiff[]> {
    const files = this.#files.get(id) ?? this.#fetch(id);
    this.#files.set(id, files);
    return files;
  }

  async #fetch(id: string): Promise<FileDiff[]> {
    const { link } = this.#daemon;
    try {
      // A window that reopens its tabs asks before the link is up.
      await link.settled();
      return filesOf(await link.call("goal.diff", { id, context: WHOLE_FILES }));
    } catch (error) {
      this.#files.delete(id);
      throw error;
    }
  }

  async #read(uri: Uri): Promise<string> {
    const at = sideAt(uri);
    const file = at && (await this.#filesOf(at.id)).find(({ path }) => path === at.path);
    if (!file) return "";
    if (file.hunks.length === 0)
      return at.side === (file.status === "deleted" ? "old" : "new") ? `(${file.note ?? ""})` : "";
    const lines = file.hunks.flatMap((hunk) => hunk.lines).filter((line) => line[at.side] !== undefined);
    return lines.map(({ text, endsUnfinished }) => (endsUnfinished ? text : `${text}\n`)).join("");
  }

  #follow(view: SessionView, old: SessionView | undefined): void {
    if (view.kind === "goal" && view.checkout?.state === "discarded") {
      void window.tabGroups.close(
        window.tabGroups.all.flatMap(({ tabs }) => tabs.filter((tab) => sessionOf(tab) === view.id)),
      );
    } else if (isAtWork(view) ? view.steps !== old?.steps : view.seq !== old?.seq) {
      this.#refresh(view.id);
    }
  }

  #refresh(id: string): void {
    this.#files.delete(id);
    for (const { uri } of workspace.textDocuments) if (sideAt(uri)?.id === id) this.#changed.fire(uri);
  }

  /** Shows the buttons in the title of the active tab. */
  #offer(): void {
    const view = this.#daemon.known.getState().sessions.get(this.reviewed() ?? "");
    void commands.executeCommand("setContext", "reasonixd.reviewed", view ? offersOf(view).join(" ") : "");
  }
}

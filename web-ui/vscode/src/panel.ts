// The chat in the side bar: a webview of the web app's own pages, whose lines are passed to and from the daemon.

import { Problem, type Wire } from "@reasonix/client";
import {
  commands,
  Disposable,
  type ExtensionContext,
  type Memento,
  Uri,
  type Webview,
  type WebviewView,
  window,
  workspace,
} from "vscode";
import type { ToEditor, ToPanel } from "../../app/src/panel/messages.ts";
import type { Connection } from "./connection.ts";

export class Panel implements Disposable {
  readonly #connection: Connection;
  readonly #files: Uri;
  readonly #kept: Memento;
  readonly #parts: Disposable;
  readonly #wires = new Map<number, Wire>();
  #view: WebviewView | undefined;

  constructor(connection: Connection, { extensionUri, workspaceState }: ExtensionContext) {
    this.#connection = connection;
    this.#kept = workspaceState;
    this.#files = Uri.joinPath(extensionUri, "dist");
    this.#parts = Disposable.from(
      window.registerWebviewViewProvider(
        "reasonixd.chat",
        { resolveWebviewView: (view) => this.#fill(view) },
        // Else a look at the explorer would lose attached images and the place in the transcript.
        { webviewOptions: { retainContextWhenHidden: true } },
      ),
      new Disposable(connection.daemon.link.whenUp(() => this.#send({ type: "up" }))),
    );
  }

  /** Where the panel is, or will be once it has loaded. */
  get #page(): string {
    return this.#kept.get("page", "/new");
  }

  set #page(page: string) {
    void this.#kept.update("page", page);
  }

  async show(page: string): Promise<void> {
    this.#page = page;
    this.#send({ type: "show", page });
    await commands.executeCommand("reasonixd.chat.focus");
  }

  get isVisible(): boolean {
    return this.#view?.visible ?? false;
  }

  isAt(id: string): boolean {
    return this.#page === `/sessions/${id}`;
  }

  dispose(): void {
    this.#parts.dispose();
    this.#hangUp();
  }

  #fill(view: WebviewView): void {
    this.#view = view;
    view.webview.options = { enableScripts: true, localResourceRoots: [this.#files] };
    view.webview.onDidReceiveMessage((message: ToEditor) => this.#hear(message));
    view.webview.html = pageFor(view.webview, this.#files);
    view.onDidDispose(() => {
      this.#view = undefined;
      this.#hangUp();
    });
  }

  async #hear(message: ToEditor): Promise<void> {
    switch (message.type) {
      case "ready":
        // Moving the view loads it afresh.
        this.#hangUp();
        this.#send({ type: "show", page: this.#page });
        break;
      case "at":
        this.#page = message.page;
        break;
      case "dial":
        await this.#dial(message.wire);
        break;
      case "line":
        this.#wires.get(message.wire)?.send(message.text);
        break;
      case "close":
        this.#wires.get(message.wire)?.close();
        this.#wires.delete(message.wire);
        break;
      case "start":
        this.#connection.start();
        break;
      case "board":
        await commands.executeCommand("reasonixd.goals.focus");
        break;
      case "review":
        await commands.executeCommand("reasonixd.review", { id: message.id });
        break;
      case "export":
        await window.showTextDocument(
          await workspace.openTextDocument({ language: "markdown", content: message.text }),
        );
        break;
    }
  }

  async #dial(wire: number): Promise<void> {
    // One that has been hung up says no more, since a page that loads afresh uses its number again.
    let opened: Wire | undefined;
    const pass = (message: ToPanel): unknown => this.#wires.get(wire) === opened && this.#send(message);
    const waiting: string[] = [];
    try {
      opened = await this.#connection.dial({
        line: (text) => {
          // A long history is thousands of lines, and each message crosses two processes.
          if (waiting.push(text) === 1) queueMicrotask(() => pass({ type: "lines", wire, texts: waiting.splice(0) }));
        },
        closed: () => pass({ type: "closed", wire }),
      });
      this.#wires.set(wire, opened);
      this.#send({ type: "opened", wire, folder: workspace.workspaceFolders?.[0]?.uri.fsPath ?? "" });
    } catch (error) {
      const { kind, message, hint } = Problem.from(error);
      this.#send({ type: "refused", wire, problem: { kind, message, hint } });
    }
  }

  #hangUp(): void {
    for (const wire of this.#wires.values()) wire.close();
    this.#wires.clear();
  }

  #send(message: ToPanel): void {
    void this.#view?.webview.postMessage(message);
  }
}

function pageFor(webview: Webview, files: Uri): string {
  const [script, style] = ["panel.js", "panel.css"].map((name) =>
    webview.asWebviewUri(Uri.joinPath(files, name)).toString(),
  );
  const { cspSource } = webview;
  const policy = `default-src 'none'; script-src ${cspSource}; style-src ${cspSource}; img-src data:; base-uri 'none'; form-action 'none'`;
  return `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy}">
    <title>Chat</title>
    <link rel="stylesheet" href="${style ?? ""}">
  </head>
  <body><div id="app"></div><script src="${script ?? ""}"></script></body>
</html>`;
}

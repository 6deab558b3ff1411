// The extension's link to the daemon, which it starts through the `rx` that the settings name.

import type { Dial, Problem } from "@reasonix/client";
import { LocalDaemon, type Options } from "@reasonix/client/node";
import { commands, ConfigurationTarget, Disposable, window, workspace } from "vscode";
import { connect } from "../../app/src/daemon/mirror.ts";
import { complain } from "./messages.ts";

const SETTING = "reasonixd.path";
/** They are the editor's own, and would turn any Electron program that a goal starts into Node.js. */
const EDITORS_OWN = /^(ELECTRON_RUN_AS_NODE$|VSCODE_)/;

function options(): Options {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !EDITORS_OWN.test(name)));
  return { rx: workspace.getConfiguration().get<string>(SETTING)?.trim() || "rx", env };
}

async function locate(): Promise<void> {
  const [program] = (await window.showOpenDialog({ title: "Where is rx?" })) ?? [];
  if (program) await workspace.getConfiguration().update(SETTING, program.fsPath, ConfigurationTarget.Global);
}

export class Connection implements Disposable {
  readonly #local = new LocalDaemon(options());
  readonly daemon = connect(this.#local.dial);
  /** The problem last told of. The link meets it again at each try. */
  #told: string | undefined;
  readonly #parts = Disposable.from(
    workspace.onDidChangeConfiguration((change) => change.affectsConfiguration(SETTING) && this.start()),
    new Disposable(
      this.daemon.link.listen((state) => {
        void commands.executeCommand("setContext", "reasonixd.link", state.is);
        if (state.is === "up") this.#told = undefined;
        if (state.is === "down") this.#tell(state.problem);
      }),
    ),
  );

  /** For a further connection. Only the link tries to start the daemon. */
  readonly dial: Dial = (peer) => {
    const { state } = this.daemon.link;
    return state.is === "down" ? Promise.reject(state.problem) : this.#local.dial(peer);
  };

  /** Starts the daemon, even if a person has stopped it. */
  start(): void {
    this.#told = undefined;
    this.#local.wake(options());
    this.daemon.link.retry();
  }

  dispose(): void {
    this.#parts.dispose();
    this.daemon.link.close();
  }

  #tell(problem: Problem): void {
    if (problem.kind === "stopping" || problem.message === this.#told) return;
    this.#told = problem.message;
    void complain(problem, { "Locate rx…": problem.kind === "not_found" && locate });
  }
}

// A private home and workspace in which the real `rx` runs.

import { type ChildProcess, execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import type { Goal, Status } from "@reasonix/client";
import type { Model, Reply } from "./model.ts";

export const RX = process.env.RX ?? join(import.meta.dirname, "../../../../target/debug/rx");

export class Home {
  /** Not in /tmp, which the sandbox replaces. */
  readonly root = realpathSync(mkdtempSync("/var/tmp/rx-"));
  readonly config = join(this.root, "config");
  /** Where commands run and files are written. */
  work = join(this.root, "shop");
  readonly env: NodeJS.ProcessEnv = {
    PATH: process.env.PATH,
    HOME: join(this.root, "user"),
    REASONIX_HOME: this.config,
    REASONIX_WEB_APP: process.env.REASONIX_WEB_APP,
  };
  /** The flags that aim `rx web` at a machine. */
  aim: string[] = [];
  readonly #started: ChildProcess[] = [];

  constructor(readonly model: Model) {
    for (const folder of ["config", "user", "shop"]) mkdirSync(join(this.root, folder));
  }

  /** Adds to the user's config. */
  configure(toml: string): void {
    appendFileSync(join(this.config, "config.toml"), `${toml}\n`);
  }

  addProvider(name: string, model: string, factor = 1): void {
    const price = `{ cache_hit = ${0.03 * factor}, input = ${0.3 * factor}, output = ${1.2 * factor}, currency = "$" }`;
    this.configure(
      `[[providers]]\nname = "${name}"\nbase_url = "${this.model.url}"\nmodel = ${JSON.stringify(model)}\n` +
        `context_window = 200000\nvision = true\nprice = ${price}`,
    );
  }

  write(name: string, content: string | Uint8Array): void {
    mkdirSync(dirname(join(this.work, name)), { recursive: true });
    writeFileSync(join(this.work, name), content);
  }

  read(name: string): string {
    return readFileSync(join(this.work, name), "utf8");
  }

  /** Makes the workspace a repository that has these files. */
  commit(files: Record<string, string | Uint8Array>): void {
    for (const [name, content] of Object.entries(files)) this.write(name, content);
    this.git("init", "--initial-branch=main");
    this.git("config", "user.name", "test");
    this.git("config", "user.email", "test@example.com");
    this.git("add", ".");
    this.git("commit", "-m", "Begin");
  }

  git(...words: string[]): string {
    return execFileSync("git", words, { cwd: this.work, env: this.env, stdio: "pipe", encoding: "utf8" }).trim();
  }

  async rx(...words: string[]): Promise<string> {
    const running = promisify(execFile)(RX, words, { cwd: this.work, env: this.env, maxBuffer: 64 << 20 });
    running.child.stdin?.end();
    return (await running).stdout.trim();
  }

  /** Adds a goal that the model answers so, and gives its id. */
  add(objective: string, replies: Reply[], ...flags: string[]): Promise<string> {
    this.model.script(objective, replies);
    return this.rx("goal", "add", objective, ...flags);
  }

  /** The same, and waits until it has ended or needs a person. */
  async settle(objective: string, replies: Reply[], ...flags: string[]): Promise<string> {
    const id = await this.add(objective, replies, ...flags);
    await this.rx("goal", "wait", id).catch((error: unknown) => {
      if ((error as { code?: number }).code !== 3) throw error;
    });
    return id;
  }

  async goal(id: string): Promise<Goal> {
    return JSON.parse(await this.rx("goal", "show", id, "--json")) as Goal;
  }

  async status(): Promise<Status> {
    return JSON.parse(await this.rx("daemon", "status", "--json")) as Status;
  }

  /** Starts a program that ends with this home, if not before. */
  start(words: string[], program = RX): ChildProcess {
    const child = spawn(program, words, { cwd: this.work, env: this.env, stdio: ["ignore", "pipe", "inherit"] });
    this.#started.push(child);
    return child;
  }

  async serve(port = "0"): Promise<{ address: URL; server: ChildProcess }> {
    const server = this.start([...this.aim, "web", "--no-open", "--port", port]);
    return { address: new URL(await firstLine(server)), server };
  }

  async remove(): Promise<void> {
    for (const child of this.#started.toReversed()) await end(child);
    await promisify(execFile)(RX, ["daemon", "stop"], { env: this.env });
    rmSync(this.root, { recursive: true, maxRetries: 5 });
  }
}

export async function firstLine(child: ChildProcess): Promise<string> {
  if (child.stdout) for await (const line of createInterface(child.stdout)) return line;
  throw new Error(`${child.spawnargs.join(" ")} printed nothing`);
}

export async function end(child: ChildProcess): Promise<void> {
  if (child.kill()) await once(child, "exit");
}

// The daemon's methods and types. `npm run generate` writes this file from `rpc.discover`.

export const TAKES_ENV: ReadonlySet<string> = new Set<keyof Methods>([
  "goal.add",
  "goal.resume",
  "workspace.check",
  "config.get",
  "session.create",
  "session.say",
  "session.wait",
  "session.compact",
  "session.input",
  "workspace.get",
  "workspace.watch",
  "workspace.files",
  "model.list",
  "model.default",
  "provider.add",
  "provider.models",
  "mcp.list",
  "mcp.remove",
  "mcp.logs",
  "mcp.login",
  "mcp.authorize",
  "mcp.logout",
]);

export const TAKES_ONCE: ReadonlySet<string> = new Set<keyof Methods>([
  "daemon.stop",
  "goal.add",
  "goal.pause",
  "goal.resume",
  "goal.cancel",
  "goal.apply",
  "goal.discard",
  "store.gc",
  "store.rebuild",
  "session.create",
  "session.say",
  "session.interrupt",
  "session.rewind",
  "session.fork",
  "session.compact",
  "session.input",
  "session.lend",
  "model.default",
  "provider.add",
  "memory.add",
  "memory.remove",
  "mcp.add",
  "mcp.remove",
  "mcp.login",
  "mcp.authorize",
  "mcp.logout",
  "ext.install",
  "ext.remove",
  "inbox.approve",
  "inbox.deny",
  "inbox.answer",
  "trust.set",
  "session.remove",
]);

export interface Methods {
  /**
   * This document.
   */
  "rpc.discover": {
    params: Record<string, never>;
    result: unknown;
  };
  /**
   * The daemon's process, version and socket.
   */
  "daemon.status": {
    params: Record<string, never>;
    result: Status;
  };
  /**
   * Stops the daemon. Work in progress resumes at its next start.
   */
  "daemon.stop": {
    params: {
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: Status;
  };
  /**
   * The machines that the user's config names as `hosts`.
   */
  "host.list": {
    params: Record<string, never>;
    result: string[];
  };
  /**
   * Stores a goal and queues it.
   */
  "goal.add": {
    params: {
      objective: string;
      /**
       * An absolute path. The workspace is its git top level, else the folder itself.
       */
      workspace: string;
      /**
       * The environment for commands and keys. The default is the daemon's.
       */
      env?: {
        [k: string]: string;
      } | null;
      model?: string | null;
      /**
       * How hard the model thinks, in its provider's own words, such as "high".
       */
      effort?: string | null;
      images?: Attachment[];
      /**
       * Only read, until a person approves a plan.
       */
      plan?: boolean;
      permission_mode?: Mode | null;
      /**
       * Refuse what would need approval, and go on.
       */
      unattended?: boolean | null;
      max_steps?: number | null;
      /**
       * In the currency of the model's price.
       */
      budget?: number | null;
      /**
       * Active time, such as "2h".
       */
      max_time?: string | null;
      /**
       * A command that must pass before the goal completes.
       */
      verify?: string | null;
      priority?: number | null;
      after?: SessionId | null;
      /**
       * Such as "23:30", "tomorrow 9:00" or "+2h", in the zone that `env` has.
       */
      at?: string | null;
      /**
       * Such as "1d".
       */
      every?: string | null;
      off_peak?: boolean | null;
      worktree?: boolean | null;
      /**
       * A command that prepares the worktree.
       */
      setup?: string | null;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: Goal;
  };
  /**
   * One goal.
   */
  "goal.get": {
    params: {
      id: SessionId;
    };
    result: Goal;
  };
  /**
   * The goals of every workspace, oldest first.
   */
  "goal.list": {
    params: {
      /**
       * Only this many latest goals, and any that is open or has a worktree to apply.
       */
      latest?: number | null;
    };
    result: Goal[];
  };
  /**
   * Stops a goal where it is, until it is resumed.
   */
  "goal.pause": {
    params: {
      id: SessionId;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: Goal;
  };
  /**
   * Lets a waiting goal go on.
   */
  "goal.resume": {
    params: {
      id: SessionId;
      /**
       * Replaces the goal's keys and secret-looking variables.
       */
      env?: {
        [k: string]: string;
      } | null;
      permission_mode?: Mode | null;
      /**
       * Switches it for the rest of the goal.
       */
      model?: string | null;
      /**
       * A new total, as are the next two.
       */
      max_steps?: number | null;
      budget?: number | null;
      max_time?: string | null;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: Goal;
  };
  /**
   * Abandons a goal. Its changes to files stay.
   */
  "goal.cancel": {
    params: {
      id: SessionId;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: Goal;
  };
  /**
   * What a goal or a chat has changed.
   */
  "goal.diff": {
    params: {
      id: SessionId;
      /**
       * Leave the patch out.
       */
      files_only?: boolean;
      /**
       * Lines of context in the patch. The default is 3.
       */
      context?: number | null;
      /**
       * Only this file.
       */
      path?: string | null;
      /**
       * Give each file that is not UTF-8 text as a binary patch, so that `git apply` takes all of it.
       */
      exact?: boolean;
    };
    result: Diff;
  };
  /**
   * Merges a worktree's changes into the user's checkout, uncommitted, or changes nothing.
   */
  "goal.apply": {
    params: {
      id: SessionId;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: Settlement;
  };
  /**
   * Drops a goal's changes, abandoning it if it has not ended.
   */
  "goal.discard": {
    params: {
      id: SessionId;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: Settlement;
  };
  /**
   * Frees old blobs and spent worktrees.
   */
  "store.gc": {
    params: {
      /**
       * Such as "7d" or "0". The default is the config's `retention_days`.
       */
      older_than?: string | null;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: Freed;
  };
  /**
   * Reads every log again, and makes the catalogue anew from them. Gives the number of sessions.
   */
  "store.rebuild": {
    params: {
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: number;
  };
  /**
   * Checks the config, key, provider, sandbox, git, store and MCP servers, as they are for a workspace.
   */
  "workspace.check": {
    params: {
      workspace: string;
      env?: {
        [k: string]: string;
      } | null;
      /**
       * Send the model no request, and start no server.
       */
      offline?: boolean;
    };
    result: Finding[];
  };
  /**
   * Each value of the config that is in force in a workspace, and its source.
   */
  "config.get": {
    params: {
      workspace: string;
      env?: {
        [k: string]: string;
      } | null;
    };
    result: Setting[];
  };
  /**
   * Starts a chat.
   */
  "session.create": {
    params: {
      /**
       * An absolute path. The workspace is its git top level, else the folder itself.
       */
      workspace: string;
      /**
       * The first message, which starts a turn.
       */
      text?: string | null;
      /**
       * The environment for commands and keys. The default is the daemon's.
       */
      env?: {
        [k: string]: string;
      } | null;
      model?: string | null;
      /**
       * How hard the model thinks, in its provider's own words, such as "high".
       */
      effort?: string | null;
      images?: Attachment[];
      /**
       * Only read, until a person approves a plan.
       */
      plan?: boolean;
      permission_mode?: Mode | null;
      /**
       * Refuse what would need approval, and go on.
       */
      unattended?: boolean | null;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: SessionView;
  };
  /**
   * One chat or goal.
   */
  "session.get": {
    params: {
      id: SessionId;
    };
    result: SessionView;
  };
  /**
   * Every chat and goal, oldest first.
   */
  "session.list": {
    params: Record<string, never>;
    result: SessionView[];
  };
  /**
   * Answers as soon as any chat or goal has changed since the cursor.
   */
  "board.watch": {
    params: {
      after?: string | null;
    };
    result: BoardChanges;
  };
  /**
   * An image, or other content that an event names, in base 64.
   */
  "blob.get": {
    params: {
      id: BlobId;
    };
    result: string;
  };
  /**
   * A page of stored events. An empty page is the end.
   */
  "session.events": {
    params: {
      id: SessionId;
      /**
       * A seq; 0 for all.
       */
      after?: number;
    };
    result: Event[];
  };
  /**
   * Starts a chat's turn, steers running work, or resumes or reopens a goal.
   */
  "session.say": {
    params: {
      id: SessionId;
      text: string;
      /**
       * Replaces the session's keys and secret-looking variables.
       */
      env?: {
        [k: string]: string;
      } | null;
      permission_mode?: Mode | null;
      /**
       * For a chat: refuse what would need approval, and go on.
       */
      unattended?: boolean | null;
      /**
       * For this turn, or with `keep_model` for the rest of the session.
       */
      model?: string | null;
      keep_model?: boolean;
      effort?: string | null;
      images?: Attachment[];
      /**
       * Enters or leaves plan mode.
       */
      plan?: boolean | null;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: SessionView;
  };
  /**
   * Ends a chat's turn, or pauses a goal.
   */
  "session.interrupt": {
    params: {
      id: SessionId;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: SessionView;
  };
  /**
   * Answers when a goal waits or has ended, or a chat's turn is over.
   */
  "session.wait": {
    params: {
      id: SessionId;
      /**
       * Supplies the keys and secret-looking variables that a restart cost the session.
       */
      env?: {
        [k: string]: string;
      } | null;
    };
    result: SessionView;
  };
  /**
   * The turns and steps that a session can go back to.
   */
  "session.points": {
    params: {
      id: SessionId;
    };
    result: Point[];
  };
  /**
   * Takes a session that is not at work back to before a point.
   */
  "session.rewind": {
    params: {
      id: SessionId;
      to?: Target;
      scope?: Scope;
      /**
       * Only report what it would do.
       */
      dry_run?: boolean;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: RewindReport;
  };
  /**
   * Starts a chat that shares a session's history.
   */
  "session.fork": {
    params: {
      id: SessionId;
      /**
       * Leave out what came from this point on.
       */
      before?: Target | null;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: SessionView;
  };
  /**
   * Replaces the older part of a conversation with a summary, and answers when that is done.
   */
  "session.compact": {
    params: {
      id: SessionId;
      /**
       * What the summary should dwell on.
       */
      focus?: string | null;
      /**
       * Replaces the session's keys and secret-looking variables.
       */
      env?: {
        [k: string]: string;
      } | null;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: SessionView;
  };
  /**
   * The latest events that have every word of a query, in one session or in all.
   */
  "session.search": {
    params: {
      query: string;
      id?: SessionId | null;
      limit?: number | null;
    };
    result: Hit[];
  };
  /**
   * The whole text of one event.
   */
  "session.recall": {
    params: {
      id: SessionId;
      seq: number;
    };
    result: string;
  };
  /**
   * Acts on what a person typed: a message with its `@file`s, a `/command`, a `!command` or a `#note`.
   */
  "session.input": {
    params: {
      /**
       * Null before there is a session. One is made if the input needs it.
       */
      id?: SessionId | null;
      workspace: string;
      text: string;
      images?: Attachment[];
      /**
       * Text that goes with a message, such as an editor's selection.
       */
      excerpts?: Excerpt[];
      env?: {
        [k: string]: string;
      } | null;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: Effect;
  };
  /**
   * Gives a session and its subagents a client's own MCP servers, in place of any that were lent before. They
   * are never stored, so a restart of the daemon loses them.
   */
  "session.lend": {
    params: {
      id: SessionId;
      /**
       * As under `mcpServers` in a `.mcp.json`.
       */
      servers: {
        [k: string]: unknown;
      };
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: SessionView;
  };
  /**
   * The model, mode and slash commands that a new chat in this folder would have.
   */
  "workspace.get": {
    params: {
      workspace: string;
      env?: {
        [k: string]: string;
      } | null;
    };
    result: Welcome;
  };
  /**
   * The same, as soon as the commands are others than `known`, or else after ten minutes.
   */
  "workspace.watch": {
    params: {
      workspace: string;
      env?: {
        [k: string]: string;
      } | null;
      known: SlashCommand[];
    };
    result: Welcome;
  };
  /**
   * The files and MCP resources whose names best match a few letters, best first.
   */
  "workspace.files": {
    params: {
      workspace: string;
      query: string;
      env?: {
        [k: string]: string;
      } | null;
    };
    result: string[];
  };
  /**
   * What people have lately written in this workspace, oldest first.
   */
  "workspace.history": {
    params: {
      workspace: string;
    };
    result: string[];
  };
  /**
   * Answers as soon as the goals that wait are others than `known`.
   */
  "goal.attention": {
    params: {
      known?: Attention | null;
    };
    result: Attention;
  };
  /**
   * The bill of one session and its subagents, or of all sessions there have been.
   */
  "cost.get": {
    params: {
      id?: SessionId | null;
    };
    result: Bill;
  };
  /**
   * The configured models, with what the config and their servers state of them.
   */
  "model.list": {
    params: {
      workspace: string;
      /**
       * For keys and proxies. The default is the daemon's.
       */
      env?: {
        [k: string]: string;
      } | null;
      /**
       * Only this model, or every one that this provider's server has.
       */
      only?: string | null;
    };
    result: ModelInfo[];
  };
  /**
   * Saves `default_model` in the user's config, and gives it as `provider/model`.
   */
  "model.default": {
    params: {
      model: string;
      env?: {
        [k: string]: string;
      } | null;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: string;
  };
  /**
   * The providers that `provider.add` needs no address for.
   */
  "provider.presets": {
    params: Record<string, never>;
    result: Preset[];
  };
  /**
   * Saves a provider in the user's config, changing one of the same name.
   */
  "provider.add": {
    params: {
      /**
       * A preset's, or one of your own with a `base_url`.
       */
      name: string;
      /**
       * "openai", "anthropic" or "responses".
       */
      kind?: string | null;
      base_url?: string | null;
      model?: string | null;
      /**
       * It goes to the OS keyring, or where there is none to the user's `.env`, which only they can read.
       */
      api_key?: string | null;
      /**
       * Also make it the default.
       */
      default?: boolean;
      /**
       * Save the key in `.env` even where there is a keyring.
       */
      no_keyring?: boolean;
      /**
       * Starts its server: a program and its arguments.
       */
      command?: string[] | null;
      context_window?: number | null;
      /**
       * Save nothing unless its model answers a request.
       */
      check?: boolean;
      /**
       * For that request's proxy.
       */
      env?: {
        [k: string]: string;
      } | null;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: AddedProvider;
  };
  /**
   * The models that the server of a provider has. The provider need not be saved.
   */
  "provider.models": {
    params: {
      name: string;
      kind?: string | null;
      base_url?: string | null;
      api_key?: string | null;
      env?: {
        [k: string]: string;
      } | null;
    };
    result: string[];
  };
  /**
   * What is remembered for a workspace, global facts included.
   */
  "memory.list": {
    params: {
      workspace: string;
    };
    result: Fact[];
  };
  /**
   * Saves a fact, replacing one of the same name and scope.
   */
  "memory.add": {
    params: {
      workspace: string;
      text: string;
      /**
       * The default comes from the text.
       */
      name?: string | null;
      /**
       * Its line in the index. The default is the start of the text.
       */
      description?: string | null;
      scope?: FactScope;
      pinned?: boolean;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: Fact;
  };
  /**
   * Forgets a fact. If both scopes have the name, it means the project's, and `global/NAME` the other.
   */
  "memory.remove": {
    params: {
      workspace: string;
      name: string;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: Fact;
  };
  /**
   * The MCP servers that a workspace has, by name.
   */
  "mcp.list": {
    params: {
      workspace: string;
      env?: {
        [k: string]: string;
      } | null;
      check?: Check;
      /**
       * Only this server.
       */
      name?: string | null;
    };
    result: McpServer[];
  };
  /**
   * Saves a server, with a `command` or a `url`, and gives the file that it is in.
   */
  "mcp.add": {
    params: {
      workspace: string;
      name: string;
      /**
       * Save it in the workspace's `.mcp.json`, not in the user's config.
       */
      project?: boolean;
      transport?: Transport | null;
      command?: string | null;
      args?: string[];
      /**
       * Added to the command's environment.
       */
      variables?: {
        [k: string]: string;
      };
      url?: string | null;
      headers?: {
        [k: string]: string;
      };
      /**
       * Let all sessions use one copy.
       */
      shared?: boolean;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: string;
  };
  /**
   * Takes a server out of the file that defines it, and gives that file.
   */
  "mcp.remove": {
    params: {
      workspace: string;
      name: string;
      env?: {
        [k: string]: string;
      } | null;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: string;
  };
  /**
   * The end of what a server has logged since the daemon started.
   */
  "mcp.logs": {
    params: {
      workspace: string;
      name: string;
      env?: {
        [k: string]: string;
      } | null;
    };
    result: string;
  };
  /**
   * Begins an OAuth login. The client listens at `redirect_uri`.
   */
  "mcp.login": {
    params: {
      workspace: string;
      name: string;
      env?: {
        [k: string]: string;
      } | null;
      redirect_uri: string;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: Login;
  };
  /**
   * Ends a login, with the address that the browser was sent back to.
   */
  "mcp.authorize": {
    params: {
      workspace: string;
      name: string;
      env?: {
        [k: string]: string;
      } | null;
      callback_url: string;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: McpServer;
  };
  /**
   * Deletes a server's stored tokens, and says whether there were any.
   */
  "mcp.logout": {
    params: {
      workspace: string;
      name: string;
      env?: {
        [k: string]: string;
      } | null;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: boolean;
  };
  /**
   * The installed extensions, by name.
   */
  "ext.list": {
    params: Record<string, never>;
    result: Extension[];
  };
  /**
   * Installs the package in a folder. Its programs then run with the user's full rights, outside the sandbox.
   */
  "ext.install": {
    params: {
      /**
       * An absolute path.
       */
      folder: string;
      /**
       * Use the folder where it is, and make no copy.
       */
      link?: boolean;
      /**
       * Take the place of one with the same name.
       */
      replace?: boolean;
      /**
       * Only say what it would be.
       */
      dry_run?: boolean;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: Extension;
  };
  /**
   * Uninstalls an extension. A linked folder stays.
   */
  "ext.remove": {
    params: {
      name: string;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: Extension;
  };
  /**
   * The end of what its side-cars have logged since the daemon started.
   */
  "ext.logs": {
    params: {
      name: string;
    };
    result: string;
  };
  /**
   * What waits for a person, across all sessions.
   */
  "inbox.list": {
    params: Record<string, never>;
    result: Request[];
  };
  /**
   * Lets a call run. The first answer to a request wins.
   */
  "inbox.approve": {
    params: {
      request: RequestId;
      /**
       * Also save a rule for this exact call in the user's config.
       */
      always?: boolean;
      /**
       * Save a rule for commands that start with these words instead.
       */
      prefix?: string | null;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: Approved;
  };
  /**
   * Refuses a call, or declines a question. The model is told the reason.
   */
  "inbox.deny": {
    params: {
      request: RequestId;
      reason?: string | null;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: SessionView;
  };
  /**
   * Answers a question.
   */
  "inbox.answer": {
    params: {
      request: RequestId;
      /**
       * For a form, `key=value` words.
       */
      text?: string;
      /**
       * For a form, instead of `text`. A field that is left out gets its default.
       */
      values?: {
        [k: string]: unknown;
      } | null;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: SessionView;
  };
  /**
   * The settings in a workspace's own config that need trust.
   */
  "trust.get": {
    params: {
      workspace: string;
    };
    result: Trust;
  };
  /**
   * Trusts those settings as they were shown, or with a null `fingerprint` takes trust back.
   */
  "trust.set": {
    params: {
      workspace: string;
      fingerprint?: string | null;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: Trust;
  };
  /**
   * Deletes a session that is not at work.
   */
  "session.remove": {
    params: {
      id: SessionId;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: SessionView;
  };
  /**
   * Sends the stored events after a cursor, then live ones, as `session.event` notifications with
   * no gap and no repeat. The result is the subscription's id.
   */
  "session.subscribe": {
    params: {
      id: SessionId;
      /**
       * A seq; 0 for all.
       */
      after?: number;
    };
    result: number;
  };
  /**
   * Ends a subscription.
   */
  "session.unsubscribe": {
    params: {
      subscription: number;
    };
    result: boolean;
  };
}

export type ProblemKind =
  | "parse"
  | "invalid_request"
  | "unknown_method"
  | "invalid_params"
  | "internal"
  | "not_found"
  | "wrong_state"
  | "config"
  | "provider"
  | "storage"
  | "newer_format"
  | "limit"
  | "stopping"
  | "unreachable"
  | "conflict";

export interface Status {
  pid: number;
  version: string;
  socket: string;
  /**
   * Tells this run of the daemon from others.
   */
  started?: string | null;
}

/**
 * An image that a client sends with a message.
 */
export interface Attachment {
  name: string;
  /**
   * PNG, JPEG, GIF or WebP, in base 64.
   */
  data: string;
}

/**
 * From the least authority to the most.
 */
export type Mode = "read-only" | "ask" | "workspace-write" | "danger-full-access";

/**
 * A session's id, which is also its goal's.
 */
export type SessionId = string;

/**
 * What the host saw of any session.
 */
export interface Goal {
  id: SessionId;
  workspace: string;
  /**
   * As `provider/model`.
   */
  model: string;
  permission_mode: Mode;
  /**
   * Whether a call that would need a person is refused instead.
   */
  unattended: boolean;
  /**
   * Whether it may only read, until a person approves its plan.
   */
  plan?: boolean;
  created: string;
  updated: string;
  /**
   * The last event that this view includes.
   */
  seq: number;
  turns: number;
  /**
   * Those of its subagents included, as is all that it spent and ran.
   */
  steps: number;
  changed_files: string[];
  requests?: number;
  /**
   * Null when the provider reported none.
   */
  usage?: Usage | null;
  /**
   * Null when no request had both a price and a usage.
   */
  cost?: Money | null;
  /**
   * Requests that `cost` leaves out, as their price or usage is unknown, or their currency is another.
   */
  unpriced?: number;
  saved?: Saved | null;
  commands_run: number;
  commands_failed: number;
  commands: CommandRun[];
  refused: string[];
  /**
   * Calls that started, and whose end was never recorded.
   */
  unknown: string[];
  /**
   * The last run of the goal's check.
   */
  check?: CommandRun | null;
  context: Fill;
  /**
   * The model's own list of what is to do.
   */
  todos: Todo[];
  /**
   * Its latest call, in a line.
   */
  last_action?: string | null;
  effort?: string | null;
  parent?: Parent | null;
  /**
   * Its latest subagents.
   */
  children: Child[];
  /**
   * What it, or a subagent of its, waits for a person to answer.
   */
  request?: Request | null;
  /**
   * The session whose write lock it waits for.
   */
  blocked_by?: SessionId | null;
  /**
   * What the host has warned of since a person last wrote.
   */
  warnings: string[];
  /**
   * The statuses, cards and forms that its extensions have up, oldest first.
   */
  surfaces?: Surface[];
  objective: string;
  state: State;
  reason?: Reason | null;
  /**
   * Why it stands there, in words.
   */
  detail?: string | null;
  /**
   * What a person can do about it.
   */
  hint?: string | null;
  /**
   * When it goes on by itself.
   */
  until?: string | null;
  /**
   * The model's claim.
   */
  summary?: string | null;
  /**
   * What the host saw of the goal's check; null when nothing was checked.
   */
  verified?: boolean | null;
  /**
   * How long it has been active.
   */
  active_seconds: number;
  /**
   * Its worktree, once that is made.
   */
  checkout?: Worktree | null;
  /**
   * The goal that is the next run of this repeating one.
   */
  next_run?: SessionId | null;
  /**
   * Whether other goals that work in its workspace must queue behind it.
   */
  holds_lease: boolean;
  max_steps?: number;
  /**
   * In the currency of the model's price.
   */
  budget?: number | null;
  /**
   * Of active time.
   */
  max_seconds?: number | null;
  /**
   * The command that checks a claim of completion.
   */
  verify?: string | null;
  /**
   * Higher goes first.
   */
  priority?: number;
  after?: SessionId | null;
  at?: string | null;
  every?: string | null;
  /**
   * For a repeating goal: when its first run was due, and the run before this one.
   */
  first_at?: string | null;
  follows?: SessionId | null;
  off_peak?: boolean;
  worktree?: boolean;
  /**
   * The command that prepares its worktree.
   */
  setup?: string | null;
}

/**
 * Tokens as the provider counted them.
 */
export interface Usage {
  /**
   * The whole prompt, cached part included.
   */
  input: number;
  /**
   * Null when the provider did not say.
   */
  cached?: number | null;
  /**
   * Of `input`, what was written to the cache at a price of its own.
   */
  written?: number | null;
  output: number;
}

export interface Money {
  amount: number;
  /**
   * An ISO 4217 code.
   */
  currency: string;
}

/**
 * In the currency of the cost beside it.
 */
export interface Saved {
  /**
   * Against paying the full price for every token.
   */
  cache: number;
  /**
   * An estimate: the rent on what was pruned, less the miss that a prune causes. It is below 0 until a prune has paid.
   */
  pruning: number;
}

export interface CommandRun {
  /**
   * Its first line.
   */
  command: string;
  outcome: Outcome;
  exit_code?: number | null;
}

export type Outcome = ("ok" | "timed_out" | "interrupted" | "not_run") | "error" | "refused" | "unknown";

export interface Fill {
  /**
   * An estimate of the prompt's size, corrected by what the provider last reported.
   */
  tokens: number;
  /**
   * Null when neither the config nor the server states it.
   */
  window?: number | null;
  /**
   * Whether a summary that a person asked for is still to come.
   */
  compacting: boolean;
  /**
   * Why the last summary failed, if it did.
   */
  failure?: string | null;
}

export interface Todo {
  content: string;
  status: TodoStatus;
}

export type TodoStatus = "pending" | "in_progress" | "completed";

/**
 * Whose subagent a session is.
 */
export interface Parent {
  session: SessionId;
  /**
   * The goal or chat at the top, whose budget it spends.
   */
  root: SessionId;
  /**
   * 1 for a child of that one.
   */
  depth: number;
  profile?: string | null;
  read_only: boolean;
}

/**
 * A subagent, as its parent knows it.
 */
export interface Child {
  id: SessionId;
  profile?: string | null;
  /**
   * The start of what it was last asked.
   */
  task: string;
  /**
   * Whether the parent still waits for its answer.
   */
  awaited: boolean;
  /**
   * The part of its work that the parent's figures include so far.
   */
  steps: number;
  spend: Spend;
}

/**
 * A sum of charges.
 */
export interface Spend {
  requests?: number;
  /**
   * Null when the provider reported none.
   */
  usage?: Usage | null;
  /**
   * Null when no request had both a price and a usage.
   */
  cost?: Money | null;
  /**
   * Requests that `cost` leaves out, as their price or usage is unknown, or their currency is another.
   */
  unpriced?: number;
  saved?: Saved | null;
}

/**
 * An item of the inbox.
 */
export interface Request {
  id: RequestId;
  session: SessionId;
  call: CallId;
  kind: RequestKind;
  /**
   * The exact command, the change in a line, the question or the plan.
   */
  detail: string;
  /**
   * Why the host asks.
   */
  why?: string | null;
  /**
   * The exact change to a file.
   */
  diff?: string | null;
  /**
   * Answers that the model offers for its question.
   */
  choices: string[];
  /**
   * The rules that would allow this call for good. Empty when an `ask` rule would beat them.
   */
  always: string[];
  /**
   * The fields to fill in, if an MCP server or an extension asks the question.
   */
  form?: Form | null;
}

/**
 * Names something that waits for a person, as `SESSION.NUMBER`.
 */
export type RequestId = string;

/**
 * A tool call's id, unique within its session.
 */
export type CallId = string;

export type RequestKind = "approval" | "question" | "plan";

export interface Form {
  title?: string | null;
  message?: string | null;
  /**
   * With none, it asks only for a yes.
   */
  fields: Field[];
}

export interface Field {
  key?: string;
  kind?: FieldKind & string;
  label?: string | null;
  help?: string | null;
  options?: Alternative[];
  /**
   * What an answer that leaves the field out gets.
   */
  default?: {
    [k: string]: unknown;
  };
  required?: boolean;
  minimum?: number | null;
  maximum?: number | null;
}

export type FieldKind = ("number" | "integer") | "input" | "confirm" | "select" | "multiselect";

export interface Alternative {
  value: string;
  label: string;
}

/**
 * A later one with the same `extension` and `id` takes its place.
 */
export type Surface = {
  extension: string;
  id: string;
} & (
  | {
      kind: "status";
      label: string;
      detail?: string | null;
      severity: Severity;
      /**
       * From 0 to 1.
       */
      progress?: number | null;
    }
  | {
      kind: "notification";
      title: string;
      body?: string | null;
      severity: Severity;
    }
  | {
      kind: "card";
      title?: string | null;
      markdown?: string | null;
      text?: string | null;
      fields: CardField[];
      progress?: number | null;
      actions: CardAction[];
    }
  | {
      kind: "form";
      form: Form;
      input: string;
    }
);

export type Severity = "info" | "warn" | "error";

export interface CardField {
  key: string;
  value: string;
}

export interface CardAction {
  label: string;
  /**
   * What choosing it types.
   */
  input: string;
}

export type State = "queued" | "active" | "waiting" | "completed" | "abandoned";

export type Reason = QueueReason | WaitReason;

export type QueueReason = "slot" | "workspace" | "after" | "time";

export type WaitReason = "input" | "approval" | "paused" | "budget" | "stalled" | "provider" | "storage";

/**
 * A goal's own checkout. The commits are the host's.
 */
export interface Worktree {
  path: string;
  branch: string;
  /**
   * Git's folder for it, noted before any command could touch the pointer there.
   */
  git_dir: string;
  /**
   * Where the goal's own changes start.
   */
  base: string;
  tip: string;
  /**
   * The changes up to here are in the user's checkout.
   */
  applied: string;
  state: WorktreeState;
}

export type WorktreeState = "ready" | "fresh" | "removed" | "discarded";

export interface Diff {
  files: FileStat[];
  /**
   * In git's form. Null when only the files were asked for.
   */
  patch?: string | null;
}

export interface FileStat {
  path: string;
  status: FileStatus;
  /**
   * Lines added and removed. Null for a binary file, or one whose content was not kept.
   *
   * @minItems 2
   * @maxItems 2
   */
  lines?: [number, number] | null;
  /**
   * Whether its name marks it as a test.
   */
  test: boolean;
  /**
   * Whether someone else changed it between two of the goal's changes, so that the diff has theirs too.
   */
  shared: boolean;
}

export type FileStatus = "added" | "changed" | "deleted";

/**
 * What `apply` or `discard` did to the user's checkout.
 */
export interface Settlement {
  files: string[];
  /**
   * The goals that it built on, whose changes came along.
   */
  with: SessionId[];
  /**
   * Files that it had to leave as they are.
   */
  left: Left[];
  warnings: string[];
}

/**
 * A file that a rewind leaves as it is.
 */
export interface Left {
  path: string;
  why: string;
}

export interface Freed {
  blobs: number;
  /**
   * Of blobs alone.
   */
  bytes: number;
  worktrees: SessionId[];
  /**
   * Goals whose worktrees stay, because they have work that is not applied.
   */
  unapplied: SessionId[];
}

export interface Finding {
  /**
   * Such as "config" or "sandbox".
   */
  topic: string;
  status: Health;
  detail: string;
  remedy?: string | null;
}

export type Health = "ok" | "warning" | "failed";

/**
 * One value of the config that is in force.
 */
export interface Setting {
  key: string;
  /**
   * Never a key or another secret.
   */
  value: {
    [k: string]: unknown;
  };
  /**
   * The files that it comes from, "default", or where a key was found.
   */
  source: string;
}

export type SessionView =
  | (Goal & {
      kind: "goal";
    })
  | (Chat & {
      kind: "chat";
    });

export interface TurnEnd {
  reason: TurnEndReason;
  detail?: string | null;
  hint?: string | null;
  /**
   * When what stopped it may have passed.
   */
  until?: string | null;
}

export type TurnEndReason = ("done" | "interrupted" | "stalled" | "provider") | "budget" | "storage";

/**
 * A session with no objective.
 */
export interface Chat {
  id: SessionId;
  workspace: string;
  /**
   * As `provider/model`.
   */
  model: string;
  permission_mode: Mode;
  /**
   * Whether a call that would need a person is refused instead.
   */
  unattended: boolean;
  /**
   * Whether it may only read, until a person approves its plan.
   */
  plan?: boolean;
  created: string;
  updated: string;
  /**
   * The last event that this view includes.
   */
  seq: number;
  turns: number;
  /**
   * Those of its subagents included, as is all that it spent and ran.
   */
  steps: number;
  changed_files: string[];
  requests?: number;
  /**
   * Null when the provider reported none.
   */
  usage?: Usage | null;
  /**
   * Null when no request had both a price and a usage.
   */
  cost?: Money | null;
  /**
   * Requests that `cost` leaves out, as their price or usage is unknown, or their currency is another.
   */
  unpriced?: number;
  saved?: Saved | null;
  commands_run: number;
  commands_failed: number;
  commands: CommandRun[];
  refused: string[];
  /**
   * Calls that started, and whose end was never recorded.
   */
  unknown: string[];
  /**
   * The last run of the goal's check.
   */
  check?: CommandRun | null;
  context: Fill;
  /**
   * The model's own list of what is to do.
   */
  todos: Todo[];
  /**
   * Its latest call, in a line.
   */
  last_action?: string | null;
  effort?: string | null;
  parent?: Parent | null;
  /**
   * Its latest subagents.
   */
  children: Child[];
  /**
   * What it, or a subagent of its, waits for a person to answer.
   */
  request?: Request | null;
  /**
   * The session whose write lock it waits for.
   */
  blocked_by?: SessionId | null;
  /**
   * What the host has warned of since a person last wrote.
   */
  warnings: string[];
  /**
   * The statuses, cards and forms that its extensions have up, oldest first.
   */
  surfaces?: Surface[];
  /**
   * The start of its first message.
   */
  title: string;
  working: boolean;
  /**
   * How its last turn ended; null while it works.
   */
  ended?: TurnEnd | null;
}

/**
 * The sessions that have changed since a cursor.
 */
export interface BoardChanges {
  cursor: string;
  sessions: SessionView[];
  removed: SessionId[];
  /**
   * Whether `sessions` is all that there are, as it is for a cursor that is missing or too old.
   */
  whole: boolean;
}

/**
 * Names stored content: the first 128 bits of its BLAKE3 hash, in hex.
 */
export type BlobId = string;

export type Event = {
  /**
   * Counts 1, 2, 3… within a session.
   */
  seq: number;
  time: string;
} & (
  | (Origin & {
      type: "session_created";
    })
  | {
      type: "epoch_started";
      system: string;
      tools: ToolSpec[];
      /**
       * A digest of what `system` says on each topic that can change.
       */
      topics?: {
        [k: string]: BlobId;
      };
    }
  | {
      type: "host_news";
      topic: string;
      digest: BlobId;
      text: string;
    }
  | {
      type: "pruned";
      reason: PruneReason;
      stubs: Stub[];
      /**
       * Replies that go whole, with their results. A stub before them lists them.
       */
      folded?: number[];
    }
  | {
      type: "compact_requested";
      focus?: string | null;
    }
  | {
      type: "summary_asked";
      bytes: number;
    }
  | {
      type: "summarised";
      text: string;
      keep_from: number;
      /**
       * As `provider/model`.
       */
      model?: string;
      /**
       * Null when the provider reported none.
       */
      usage?: Usage | null;
      /**
       * Null when the price or the usage is unknown.
       */
      cost?: Money | null;
      saved?: Saved | null;
      miss?: Miss | null;
    }
  | {
      type: "summary_failed";
      why: string;
      charge?: Charge | null;
    }
  | {
      type: "user_message";
      text: string;
      images?: Image[];
    }
  | {
      type: "host_notice";
      kind: NoticeKind;
      text: string;
      /**
       * The files that it says have changed.
       */
      files?: string[];
    }
  | {
      type: "model_asked";
      step: number;
      /**
       * In tokens, if it is known.
       */
      window?: number | null;
    }
  | (Reply & {
      type: "model_replied";
    })
  | {
      type: "model_failed";
      fault: Fault;
      message: string;
      hint: string;
      attempt: number;
      retry_at?: string | null;
      /**
       * For a reply that was paid for and could not be used.
       */
      charge?: Charge | null;
    }
  | {
      type: "model_changed";
      model: string;
      currency?: string | null;
      switch: Switch;
    }
  | {
      type: "effort_changed";
      effort?: string | null;
    }
  | {
      type: "triaged";
      needs_plan: boolean;
      charge?: Charge | null;
    }
  | {
      type: "child_started";
      child: SessionId;
      call?: CallId | null;
      profile?: string | null;
      prompt: string;
      turn: number;
    }
  | {
      type: "child_resumed";
      child: SessionId;
    }
  | {
      type: "child_asked";
      request?: Request | null;
    }
  | {
      type: "child_reported";
      child: SessionId;
      account: Account;
      suspended: boolean;
    }
  | {
      type: "turn_resumed";
    }
  | {
      type: "call_started";
      call: CallId;
      allowed_by: Permit;
      /**
       * What confines it, if it is a command.
       */
      sandbox?: Confinement | null;
      /**
       * What it is about to change, if it is a file tool.
       */
      planned?: FileChange[];
    }
  | (Request & {
      type: "request_opened";
    })
  | {
      type: "request_answered";
      request: RequestId;
      answer: Answer;
    }
  | {
      type: "request_withdrawn";
      request: RequestId;
    }
  | (Surface & {
      type: "surface_shown";
    })
  | {
      type: "intercepted";
      extension: string;
      /**
       * As the Extension Protocol names it, such as `tool.before`.
       */
      point: string;
      /**
       * What it did, in a line.
       */
      detail: string;
      /**
       * For a request, the JSON of how it then differed from the log; else what the payload was before.
       */
      content?: BlobId | null;
    }
  | {
      type: "surface_closed";
      extension: string;
      id: string;
    }
  | {
      type: "lock_awaited";
      holder: SessionId;
    }
  | (CallResult & {
      type: "call_finished";
    })
  | (Changes & {
      type: "files_changed";
    })
  | (Rewind & {
      type: "rewind_started";
    })
  | (Rewound & {
      type: "rewind_finished";
    })
  | {
      type: "forked";
      from: SessionId;
    }
  | (Authority & {
      type: "authority_changed";
    })
  | {
      type: "goal_claimed";
      status: ClaimedStatus;
      summary: string;
    }
  | {
      type: "todos_written";
      todos: Todo[];
    }
  | {
      type: "alarm_set";
      until: string;
    }
  | {
      type: "command_typed";
      command: string;
    }
  | {
      type: "check_started";
      purpose: Purpose;
      command: string;
      sandbox: Confinement;
    }
  | (CheckResult & {
      type: "check_finished";
    })
  | (GoalChange & {
      type: "goal_changed";
    })
  | {
      type: "goal_repeated";
      next: SessionId;
    }
  | (Worktree & {
      type: "worktree_changed";
    })
  | {
      type: "apply_started";
      commit: string;
      changes: FileChange[];
    }
  | {
      type: "apply_finished";
      left: Left[];
    }
  | (Terms & {
      type: "terms_changed";
    })
  | {
      type: "stop_requested";
      how: Stop;
    }
  | (TurnEnd & {
      type: "turn_ended";
    })
  | {
      type: "daemon_restarted";
      crashed: boolean;
    }
  | {
      type: "warning";
      text: string;
    }
);

/**
 * The bounds that a goal works within.
 */
export interface Terms {
  max_steps?: number;
  /**
   * In the currency of the model's price.
   */
  budget?: number | null;
  /**
   * Of active time.
   */
  max_seconds?: number | null;
  /**
   * The command that checks a claim of completion.
   */
  verify?: string | null;
  /**
   * Higher goes first.
   */
  priority?: number;
  after?: SessionId | null;
  at?: string | null;
  every?: string | null;
  /**
   * For a repeating goal: when its first run was due, and the run before this one.
   */
  first_at?: string | null;
  follows?: SessionId | null;
  off_peak?: boolean;
  worktree?: boolean;
  /**
   * The command that prepares its worktree.
   */
  setup?: string | null;
}

/**
 * What a profile made of a subagent.
 */
export interface Role {
  /**
   * Takes the place of the usual system text.
   */
  system?: string | null;
  /**
   * Null for all.
   */
  tools?: string[] | null;
}

export interface Origin {
  workspace: string;
  /**
   * Where it works instead, if it has a worktree.
   */
  worktree?: string | null;
  /**
   * As `provider/model`.
   */
  model: string;
  /**
   * The currency of the model's price; null when that is unknown.
   */
  currency?: string | null;
  /**
   * The client's environment, less what looked secret.
   */
  environment: BlobId;
  /**
   * Names of the secret-looking variables, which commands get but the store does not.
   */
  withheld: string[];
  permission_mode: Mode;
  /**
   * Whether a call that would need a person is refused instead.
   */
  unattended: boolean;
  /**
   * Whether it may only read, until a person approves its plan.
   */
  plan?: boolean;
  /**
   * Null for a chat. A goal's objective is its first message.
   */
  goal?: Terms | null;
  parent?: Parent | null;
  role?: Role | null;
}

export interface ToolSpec {
  name: string;
  description: string;
  parameters: unknown;
}

export type PruneReason = "rent" | "pressure";

/**
 * The line that stands for an old output.
 */
export interface Stub {
  /**
   * The event that has the output.
   */
  of: number;
  text: string;
}

/**
 * Tokens that were paid for in full although they were not new, or that began the session.
 */
export interface Miss {
  cause: MissCause;
  tokens: number;
  /**
   * For an `interceptor`, whose it was.
   */
  extension?: string | null;
}

export type MissCause =
  ("first_request" | "prune" | "summary" | "rewind" | "model_change") | "interceptor" | "provider_eviction";

/**
 * One request's part of the bill.
 */
export interface Charge {
  /**
   * As `provider/model`.
   */
  model?: string;
  /**
   * Null when the provider reported none.
   */
  usage?: Usage | null;
  /**
   * Null when the price or the usage is unknown.
   */
  cost?: Money | null;
  saved?: Saved | null;
  miss?: Miss | null;
}

export interface Image {
  name: string;
  media_type: string;
  content: BlobId;
}

export type NoticeKind =
  | "briefing"
  | "reminder"
  | "stall"
  | "cut_off"
  | "resumed"
  | "lost"
  | "stale"
  | "attached"
  | "plan"
  | "ruling"
  | "hook";

export interface Call {
  id: CallId;
  name: string;
  /**
   * As the model wrote them: JSON text, unless it was cut short.
   */
  arguments: string;
  /**
   * The call that is run instead, if the host mended its syntax.
   */
  repaired?: Repair | null;
  /**
   * What the provider needs back, in its own terms.
   */
  opaque?: {
    [k: string]: unknown;
  };
}

export interface Repair {
  name: string;
  arguments: string;
  /**
   * Each fault, in words.
   */
  faults: string[];
}

export type Finish = "stop" | "length" | "filtered";

/**
 * One request's part of the bill.
 */
export interface Reply {
  text: string;
  reasoning?: string;
  calls?: Call[];
  finish: Finish;
  /**
   * As `provider/model`.
   */
  model?: string;
  /**
   * Null when the provider reported none.
   */
  usage?: Usage | null;
  /**
   * Null when the price or the usage is unknown.
   */
  cost?: Money | null;
  saved?: Saved | null;
  miss?: Miss | null;
  /**
   * What the provider needs back, in its own terms.
   */
  opaque?: {
    [k: string]: unknown;
  };
}

/**
 * Why a request failed, by what can be done about it.
 */
export type Fault =
  "fatal" | "transient" | "unconfigured" | "key" | "balance" | "overflow" | "garbled" | "stale_reasoning";

export type Switch = "session" | "turn" | "fallback" | "recovered";

/**
 * What a session has done up to an event, its subagents included.
 */
export interface Account {
  seq: number;
  steps: number;
  requests?: number;
  /**
   * Null when the provider reported none.
   */
  usage?: Usage | null;
  /**
   * Null when no request had both a price and a usage.
   */
  cost?: Money | null;
  /**
   * Requests that `cost` leaves out, as their price or usage is unknown, or their currency is another.
   */
  unpriced?: number;
  saved?: Saved | null;
  commands_run: number;
  commands_failed: number;
  commands: CommandRun[];
  refused: string[];
  /**
   * Calls that started, and whose end was never recorded.
   */
  unknown: string[];
  /**
   * The last run of the goal's check.
   */
  check?: CommandRun | null;
}

/**
 * Why a call may run.
 */
export type Permit = "mode" | "rule" | "person" | "extension";

export type Confinement = "bubblewrap" | "landlock" | "seatbelt" | "none";

export interface FileChange {
  /**
   * Relative to the workspace when inside it.
   */
  path: string;
  /**
   * Null when there was no such file.
   */
  before?: Version | null;
  after?: Version | null;
  by: Cause;
  /**
   * How many of the folders above a new file are new too.
   */
  new_folders?: number;
}

/**
 * A file at one moment. A symbolic link's content is its target.
 */
export interface Version {
  content: BlobId;
  /**
   * As `st_mode`: the kind of file, and its permissions.
   */
  mode: number;
}

export type Cause = ("tool" | "rewind") | "during_command";

export type Answer =
  | {
      kind: "approved";
    }
  | {
      kind: "denied";
      reason?: string | null;
    }
  | {
      kind: "text";
      text: string;
    }
  | {
      kind: "filled";
      values: {
        [k: string]: unknown;
      };
    };

export interface Seen {
  /**
   * Relative to the workspace when inside it.
   */
  path: string;
  /**
   * Null when the file is not there.
   */
  content?: BlobId | null;
}

/**
 * What the host saw of a call, beyond its output.
 */
export interface CallResult {
  call: CallId;
  outcome: Outcome;
  /**
   * Exactly what the model is told.
   */
  output: string;
  exit_code?: number | null;
  /**
   * The background job that it left running.
   */
  job?: number | null;
  /**
   * The longer output that `output` was shortened from.
   */
  full_output?: BlobId | null;
  images?: Image[];
  /**
   * Files whose content the model now knows.
   */
  seen?: Seen[];
  changes?: FileChange[];
  /**
   * Files that changed and whose content was not kept: they are too large, or hold a provider key.
   */
  unkept?: string[];
  /**
   * Some of the ignored paths that changed. Their content is never kept.
   */
  ignored?: string[];
}

export interface Changes {
  changes?: FileChange[];
  /**
   * Files that changed and whose content was not kept: they are too large, or hold a provider key.
   */
  unkept?: string[];
  /**
   * Some of the ignored paths that changed. Their content is never kept.
   */
  ignored?: string[];
}

export interface Rewind {
  /**
   * Such as "before turn 2".
   */
  to: string;
  /**
   * The conversation goes on from where it was after this event. Null when it stays.
   */
  conversation?: number | null;
  /**
   * The `rewind_started` event that this takes back.
   */
  undoes?: number | null;
  changes: FileChange[];
}

export interface Rewound {
  changes: FileChange[];
  left: Left[];
}

export interface Authority {
  permission_mode: Mode;
  /**
   * Whether a call that would need a person is refused instead.
   */
  unattended: boolean;
  /**
   * Whether it may only read, until a person approves its plan.
   */
  plan?: boolean;
}

export type ClaimedStatus = "active" | "waiting" | "completed" | "abandoned";

export type Purpose = "verify" | "setup" | "typed";

/**
 * What the host saw of a call, beyond its output.
 */
export interface CheckResult {
  purpose: Purpose;
  outcome: Outcome;
  output: string;
  exit_code?: number | null;
  /**
   * The background job that it left running.
   */
  job?: number | null;
  /**
   * The longer output that `output` was shortened from.
   */
  full_output?: BlobId | null;
  images?: Image[];
  /**
   * Files whose content the model now knows.
   */
  seen?: Seen[];
  changes?: FileChange[];
  /**
   * Files that changed and whose content was not kept: they are too large, or hold a provider key.
   */
  unkept?: string[];
  /**
   * Some of the ignored paths that changed. Their content is never kept.
   */
  ignored?: string[];
}

/**
 * A goal's state with its reason. On the wire it is the two keys `state` and `reason`.
 */
export interface GoalChange {
  state: State;
  reason?: Reason | null;
  detail?: string | null;
  /**
   * What a person can do about it.
   */
  hint?: string | null;
  /**
   * When the goal goes on by itself.
   */
  until?: string | null;
}

export type Stop = "interrupt" | "cancel";

/**
 * A step of the present version of a conversation, or with a null `step`, the start of a turn.
 */
export interface Point {
  turn: number;
  step?: number | null;
  /**
   * The last event before it.
   */
  after: number;
  time: string;
  /**
   * The start of the message, or the step's calls.
   */
  label: string;
  files: string[];
}

/**
 * What a rewind goes back to before.
 */
export type Target =
  | "last_turn"
  | {
      turn: number;
    }
  | {
      step: number;
    }
  | "undo";

export type Scope = "both" | "files" | "chat";

export interface RewindReport {
  to: string;
  /**
   * Whether the conversation goes back.
   */
  conversation: boolean;
  /**
   * In each, `by` is what had made the change that is undone.
   */
  restored: FileChange[];
  left: Left[];
  /**
   * Effects that no rewind reaches.
   */
  cannot_undo: string[];
  warnings: string[];
}

/**
 * An event that has every word of a search.
 */
export interface Hit {
  session: SessionId;
  seq: number;
  time: string;
  /**
   * "user", "model", "output" or "host".
   */
  source: string;
  excerpt: string;
}

export interface Excerpt {
  /**
   * Where it is from, such as "src/a.rs#L3:9".
   */
  name: string;
  text: string;
}

/**
 * What came of a line of input.
 */
export interface Effect {
  /**
   * The session that the client is now on, if that is another than it named.
   */
  session?: SessionView | null;
  /**
   * Markdown for the person who typed.
   */
  text?: string | null;
  show?: Show | null;
}

/**
 * Something that each client draws in its own way.
 */
export type Show =
  | {
      kind: "choice";
      title: string;
      options: Choice[];
    }
  | {
      kind: "diff";
      patch: string;
    }
  | {
      kind: "rewind";
    }
  | {
      kind: "board";
    }
  | {
      kind: "help";
    }
  | {
      kind: "export";
      path?: string | null;
    }
  | {
      kind: "new_chat";
    }
  | {
      kind: "detach";
    };

export interface Choice {
  label: string;
  detail: string;
  current: boolean;
  /**
   * What choosing it types.
   */
  input: string;
}

/**
 * What a client needs to begin in a folder.
 */
export interface Welcome {
  workspace: string;
  /**
   * What a new chat would use. Null if there is none.
   */
  model?: string | null;
  /**
   * Whether no provider at all is set up.
   */
  needs_setup?: boolean;
  permission_mode: Mode;
  /**
   * Why there is no model, and what is ignored for lack of trust.
   */
  warnings: string[];
  commands: SlashCommand[];
}

export interface SlashCommand {
  /**
   * Without its slash.
   */
  name: string;
  /**
   * Such as "[REF]". A part that is not in brackets must be given.
   */
  arguments: string;
  description: string;
}

/**
 * The goals that wait for a person.
 */
export interface Attention {
  waiting: SessionId[];
}

/**
 * What `rx cost` shows. A name has a line for each currency that it spent.
 */
export interface Bill {
  requests?: number;
  /**
   * Null when the provider reported none.
   */
  usage?: Usage | null;
  /**
   * Null when no request had both a price and a usage.
   */
  cost?: Money | null;
  /**
   * Requests that `cost` leaves out, as their price or usage is unknown, or their currency is another.
   */
  unpriced?: number;
  saved?: Saved | null;
  sessions: Line[];
  /**
   * In the daemon's zone.
   */
  days: Line[];
  models: Line[];
  /**
   * The lines of `models`, for each day.
   */
  day_models?: {
    [k: string]: Line[];
  };
  /**
   * The latest large misses, oldest first.
   */
  misses: Missed[];
}

/**
 * A sum of charges.
 */
export interface Line {
  name: string;
  requests?: number;
  /**
   * Null when the provider reported none.
   */
  usage?: Usage | null;
  /**
   * Null when no request had both a price and a usage.
   */
  cost?: Money | null;
  /**
   * Requests that `cost` leaves out, as their price or usage is unknown, or their currency is another.
   */
  unpriced?: number;
  saved?: Saved | null;
}

/**
 * Tokens that were paid for in full although they were not new, or that began the session.
 */
export interface Missed {
  session: SessionId;
  time: string;
  cause: MissCause;
  tokens: number;
  /**
   * For an `interceptor`, whose it was.
   */
  extension?: string | null;
}

export interface ModelInfo {
  /**
   * As `provider/model`.
   */
  model: string;
  default: boolean;
  /**
   * In tokens. Null, as are the next two, when nothing states it.
   */
  window?: Stated | null;
  price?: Stated2 | null;
  images?: Stated3 | null;
  /**
   * What keeps it from being used.
   */
  problem?: string | null;
}

/**
 * A fact, and where it came from.
 */
export interface Stated {
  value: number;
  source: Source;
}

export type Source = "config" | "preset" | "server";

/**
 * A fact, and where it came from.
 */
export interface Stated2 {
  value: Tariff;
  source: Source;
}

/**
 * Per million tokens, at peak hours.
 */
export interface Tariff {
  cache_hit: number;
  input: number;
  output: number;
  currency: string;
  /**
   * What prices are multiplied by outside those hours.
   */
  off_peak_factor?: number | null;
}

/**
 * A fact, and where it came from.
 */
export interface Stated3 {
  value: boolean;
  source: Source;
}

/**
 * A provider that needs no address.
 */
export interface Preset {
  name: string;
  base_url: string;
  /**
   * The variable that holds its key. Null if it needs none.
   */
  api_key_env?: string | null;
  /**
   * Empty if it takes whatever its server has.
   */
  models: string[];
}

/**
 * A provider that has been saved.
 */
export interface AddedProvider {
  /**
   * As `provider/model`.
   */
  model: string;
  /**
   * Where its key is in plain text. Null if the key went to the keyring, or none was given.
   */
  key_file?: string | null;
  /**
   * Another key that comes before the saved one, as in "X_API_KEY in your environment".
   */
  key_hidden_by?: string | null;
}

/**
 * Something remembered, which may be stale.
 */
export interface Fact {
  name: string;
  scope: FactScope;
  description: string;
  body: string;
  saved: string;
  /**
   * Whether it is always sent in full.
   */
  pinned: boolean;
  path: string;
}

export type FactScope = "project" | "global";

/**
 * Which servers to start, to see whether they answer.
 */
export type Check = ("none" | "all") | "doubtful";

export interface McpServer {
  name: string;
  scope: ServerScope;
  transport: Transport;
  /**
   * Its command line or URL, with variables as they are written.
   */
  target: string;
  state: ServerState;
  /**
   * Why it cannot be used, and what to do about it.
   */
  detail?: string | null;
  /**
   * How many copies of it are running, or connections to it are open.
   */
  running: number;
  /**
   * As the model knows them.
   */
  tools: string[];
  /**
   * As slash commands, without the slash.
   */
  prompts: string[];
  /**
   * As `@` references, without the `@`.
   */
  resources: string[];
}

export type ServerScope = ("user" | "project" | "extension") | "client";

export type Transport = "stdio" | "http" | "sse";

export type ServerState = ("unavailable" | "needs_login" | "untrusted" | "disabled") | "ready" | "unchecked";

/**
 * How far a login has come.
 */
export type Login =
  | {
      step: "use_port";
      port: number;
    }
  | {
      step: "open";
      url: string;
    }
  | {
      step: "done";
    };

/**
 * A package, which may have a side-car.
 */
export interface Extension {
  name: string;
  version: string;
  description: string;
  root: string;
  enabled: boolean;
  /**
   * Why it is not in force, or why its side-car last failed to start.
   */
  problem?: string | null;
  /**
   * The command lines of its side-car, hooks and MCP servers. All run outside the sandbox.
   */
  programs: string[];
  /**
   * Its tools, commands, models, interceptors and so on, by kind.
   */
  adds: {
    [k: string]: string[];
  };
}

export interface Approved {
  session: SessionView;
  /**
   * The rules that were added to the user's config.
   */
  saved: string[];
}

/**
 * The part of a workspace's own config that counts only when the user trusts it.
 */
export interface Trust {
  workspace: string;
  /**
   * Each as `name = value`.
   */
  settings: string[];
  /**
   * Changes whenever they do.
   */
  fingerprint: string;
  trusted: boolean;
}

/**
 * The `result` of a `session.event` notification.
 */
export type Update = Event | Delta;

/**
 * A preview of the next stored event. A slow client may miss some; that event has the whole.
 */
export type Delta =
  | {
      type: "text_delta";
      offset: number;
      text: string;
    }
  | {
      type: "reasoning_delta";
      offset: number;
      text: string;
    }
  | {
      type: "output_delta";
      call: CallId;
      text: string;
    };

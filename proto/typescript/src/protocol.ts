// The daemon's methods and types. `npm run generate` writes this file from `rpc.discover`.

export const TAKES_ENV: ReadonlySet<string> = new Set<keyof Methods>([
  "config.get",
  "goal.add",
  "goal.add_list",
  "goal.edit",
  "goal.retry",
  "report.get",
  "review.send",
  "goal.resume",
  "goal.check",
  "goal.land",
  "session.create",
  "session.say",
  "session.wait",
  "session.compact",
  "session.input",
  "workspace.check",
  "workspace.get",
  "workspace.watch",
  "workspace.files",
  "model.list",
  "model.default",
  "provider.add",
  "provider.trial",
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
  "store.gc",
  "store.rebuild",
  "goal.add",
  "goal.add_list",
  "goal.edit",
  "goal.retry",
  "budget.group",
  "review.comment",
  "review.send",
  "goal.pause",
  "goal.resume",
  "goal.cancel",
  "goal.check",
  "goal.land",
  "goal.apply",
  "goal.discard",
  "goal.restore",
  "goal.purge",
  "session.create",
  "session.say",
  "session.interrupt",
  "session.rewind",
  "session.fork",
  "session.compact",
  "session.input",
  "session.lend",
  "session.remove",
  "memory.add",
  "memory.remove",
  "trust.set",
  "model.default",
  "provider.add",
  "budget.daily",
  "provider.trial",
  "provider.remove",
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
]);

export interface Methods {
  /**
   * The OpenRPC document that describes every method.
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
   * Frees old blobs and spent worktrees.
   */
  "store.gc": {
    params: {
      /**
       * Only of sessions at rest for this long, such as "7d", or "0" for all. The default is the config's
       * `retention_days`.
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
   * Each value of the config that is in force in a workspace, and its source.
   */
  "config.get": {
    params: {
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
    };
    result: Setting[];
  };
  /**
   * Answers as soon as any chat or goal has changed since the cursor.
   */
  "board.watch": {
    params: {
      /**
       * The `cursor` of the last answer. Without one, the answer has every session.
       */
      after?: string | null;
    };
    result: BoardChanges;
  };
  /**
   * The bill of one session and its subagents, or of all sessions there have been.
   */
  "cost.get": {
    params: {
      /**
       * Only this many latest days of the daemon's, today included.
       */
      days?: number | null;
      /**
       * The session. The default is all there have been.
       */
      id?: SessionId | null;
    };
    result: Bill;
  };
  /**
   * Stores a goal and queues it.
   */
  "goal.add": {
    params: {
      /**
       * What is to be done.
       */
      objective: string;
      /**
       * An absolute path. The workspace is its git top level, else the folder itself. `verify` and `setup` run here.
       */
      workspace: string;
      /**
       * The environment for commands and keys. The default is the daemon's.
       */
      env?: {
        [k: string]: string;
      } | null;
      /**
       * A provider's name, a model's, or `provider/model`. The default is the config's.
       */
      model?: string | null;
      /**
       * How hard the model thinks, in its provider's own words, such as "high".
       */
      effort?: string | null;
      /**
       * Images that go with the message.
       */
      images?: Attachment[];
      /**
       * Other folders to work in. A relative one starts from `workspace`.
       */
      add_dirs?: string[];
      /**
       * Only read, until a person approves a plan.
       */
      plan?: boolean;
      /**
       * What runs without asking. The default is the config's.
       */
      permission_mode?: Mode | null;
      /**
       * Refuse what would need approval, and go on.
       */
      unattended?: boolean | null;
      /**
       * The most replies of the model. The default is 1000.
       */
      max_steps?: number | null;
      /**
       * The most to spend, in the currency of the model's price.
       */
      budget?: number | null;
      /**
       * The most active time, such as "2h".
       */
      max_time?: string | null;
      /**
       * A command that must pass before the goal completes.
       */
      verify?: string | null;
      /**
       * Have a second session review the result. The default is the config's.
       */
      review?: boolean | null;
      /**
       * The model that gets one fresh attempt if the goal stalls or gives up. The default is the config's.
       */
      escalate?: string | null;
      /**
       * Higher goes first. The default is 0.
       */
      priority?: number | null;
      /**
       * The goals that must complete first. A worktree goal starts from all their results.
       */
      after?: Predecessors | null;
      /**
       * When to start, such as "23:30", "tomorrow 9:00" or "+2h", in the zone that `env` has.
       */
      at?: string | null;
      /**
       * How often to run it again, such as "1d".
       */
      every?: string | null;
      /**
       * Work only in the provider's cheap hours.
       */
      off_peak?: boolean | null;
      /**
       * Work in a copy of the project, on a branch of its own.
       */
      worktree?: boolean | null;
      /**
       * A command that prepares the worktree.
       */
      setup?: string | null;
      /**
       * The branch, tag or commit that the worktree starts from. The default is what is checked out now.
       */
      base?: string | null;
      /**
       * Start the worktree with the uncommitted work too. That work is never part of the goal's result.
       */
      with_changes?: boolean | null;
      /**
       * A branch to land on once it is verified, and to start from. It is made if need be. This implies `worktree`.
       */
      land?: string | null;
      /**
       * The name of a group to join.
       */
      group?: string | null;
      /**
       * The most that the whole group may spend, with what it has spent already.
       */
      group_budget?: number | null;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: Goal;
  };
  /**
   * Stores a goal for each item of a list, all or none. An item is not added again while its goal is open.
   */
  "goal.add_list": {
    params: {
      /**
       * The list, as Markdown, plain text, JSON or JSON Lines.
       */
      list: string;
      /**
       * The name of its file, which errors and a new group are named after.
       */
      name?: string | null;
      /**
       * The parameters of every goal, which an item's own replace. `objective` is not used, and `worktree` is true by default.
       */
      each: GoalAdd;
      /**
       * The environment for commands and keys, in place of that in `each`. The default is the daemon's.
       */
      env?: {
        [k: string]: string;
      } | null;
      /**
       * Only say what would be added, and what that can cost.
       */
      dry_run?: boolean;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: AddedList;
  };
  /**
   * Changes a goal, even one that is at work. A completed goal goes back to work for a new objective.
   */
  "goal.edit": {
    params: {
      /**
       * The session.
       */
      id: SessionId;
      /**
       * What is to be done instead.
       */
      objective?: string | null;
      /**
       * Its check from now on.
       */
      verify?: string | null;
      /**
       * A new total of steps.
       */
      max_steps?: number | null;
      /**
       * A new total of money.
       */
      budget?: number | null;
      /**
       * A new total of active time, such as "2h".
       */
      max_time?: string | null;
      /**
       * Higher goes first.
       */
      priority?: number | null;
      /**
       * Replaces the goal's keys and secret-looking variables.
       */
      env?: {
        [k: string]: string;
      } | null;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: Goal;
  };
  /**
   * Starts a goal that has stopped afresh, and answers with the new goal. The old one is cancelled if it is open, and
   * the work in its worktree is discarded.
   */
  "goal.retry": {
    params: {
      /**
       * The session.
       */
      id: SessionId;
      /**
       * Another objective.
       */
      objective?: string | null;
      /**
       * Another model.
       */
      model?: string | null;
      /**
       * Another set-up command.
       */
      setup?: string | null;
      /**
       * Another total of steps.
       */
      max_steps?: number | null;
      /**
       * Another total of money.
       */
      budget?: number | null;
      /**
       * Another total of active time, such as "2h".
       */
      max_time?: string | null;
      /**
       * The environment for commands and keys. The default is the daemon's.
       */
      env?: {
        [k: string]: string;
      } | null;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: Goal;
  };
  /**
   * Sets the most that a group may spend, with what it has spent already. It resumes no goal.
   */
  "budget.group": {
    params: {
      /**
       * The group, which must exist.
       */
      group: string;
      /**
       * The amount, in the currency of its models' prices.
       */
      amount: number;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: number;
  };
  /**
   * Goals sorted by what a person should do about each.
   */
  "report.get": {
    params: {
      /**
       * Only the goals of this group.
       */
      group?: string | null;
      /**
       * Only those that have moved since this time, such as "8h" or "22:00". The default is all of a group, or else
       * the last 24 hours and every goal that is still open or needs a person.
       */
      since?: string | null;
      /**
       * The environment that has the time zone.
       */
      env?: {
        [k: string]: string;
      } | null;
    };
    result: Report;
  };
  /**
   * Keeps a comment on a line of a goal's or a chat's diff, in place of any that the line has. An empty text deletes it.
   */
  "review.comment": {
    params: {
      /**
       * The session.
       */
      id: SessionId;
      /**
       * The comment.
       */
      comment: ReviewComment;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: SessionView;
  };
  /**
   * Sends a session its comments as one message, and deletes them.
   */
  "review.send": {
    params: {
      /**
       * The session.
       */
      id: SessionId;
      /**
       * Words on the whole, which go before the comments.
       */
      text?: string | null;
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
   * One goal.
   */
  "goal.get": {
    params: {
      /**
       * The session.
       */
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
      /**
       * With `latest`, only this many of the older goals that are queued.
       */
      max_queued?: number | null;
      /**
       * Only the goals of this group, which must exist.
       */
      group?: string | null;
    };
    result: Goal[];
  };
  /**
   * Stops a goal where it is, until it is resumed.
   */
  "goal.pause": {
    params: {
      /**
       * The session.
       */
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
      /**
       * The session.
       */
      id: SessionId;
      /**
       * Replaces the goal's keys and secret-looking variables.
       */
      env?: {
        [k: string]: string;
      } | null;
      /**
       * Changes what runs without asking.
       */
      permission_mode?: Mode | null;
      /**
       * Switches the model for the rest of the goal.
       */
      model?: string | null;
      /**
       * A new total of steps.
       */
      max_steps?: number | null;
      /**
       * A new total of money.
       */
      budget?: number | null;
      /**
       * A new total of active time, such as "2h".
       */
      max_time?: string | null;
      /**
       * A new total of money for the goal's group.
       */
      group_budget?: number | null;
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
      /**
       * The session.
       */
      id: SessionId;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: Goal;
  };
  /**
   * Runs the check of a goal that has stopped again, and answers with the verdict. A goal that is at work only takes
   * the command.
   */
  "goal.check": {
    params: {
      /**
       * The session.
       */
      id: SessionId;
      /**
       * The goal's check from now on. The default is the one that it has, or else its `suggested_check`.
       */
      verify?: string | null;
      /**
       * Gives the goal its secret-looking variables again.
       */
      env?: {
        [k: string]: string;
      } | null;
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
      /**
       * The session.
       */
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
      /**
       * Show the first attempt of a goal that was escalated.
       */
      first_attempt?: boolean;
    };
    result: Diff;
  };
  /**
   * Puts goals in the landing queue, which makes each one commit on a branch. `goal.wait_for_landing` follows them.
   */
  "goal.land": {
    params: {
      /**
       * The goals to land, whatever their verdicts.
       */
      ids?: SessionId[];
      /**
       * An absolute path. Every verified goal of its workspace lands too.
       */
      all_in?: string | null;
      /**
       * Every verified goal of this group lands too.
       */
      group?: string | null;
      /**
       * The branch, which is made if need be. The default is the one that each goal started from.
       */
      into?: string | null;
      /**
       * Push each goal's own branch and open a pull request, and move no branch of the user's.
       */
      pr?: boolean;
      /**
       * Only merge, and say what would happen.
       */
      dry_run?: boolean;
      /**
       * The environment for git, its hooks and `gh`, and for the keys of a goal that is handed back.
       */
      env?: {
        [k: string]: string;
      } | null;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: LandingReport[];
  };
  /**
   * What has come of these goals, once the landing queue has dealt with them.
   */
  "goal.wait_for_landing": {
    params: {
      /**
       * The goals.
       */
      ids: SessionId[];
      /**
       * Also wait for those that are handed back.
       */
      for_returned?: boolean;
    };
    result: LandingReport[];
  };
  /**
   * Merges a worktree's changes into the user's checkout, uncommitted, or changes nothing.
   */
  "goal.apply": {
    params: {
      /**
       * The session.
       */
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
      /**
       * The session.
       */
      id: SessionId;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: Settlement;
  };
  /**
   * Brings back the work of a goal that was discarded or removed.
   */
  "goal.restore": {
    params: {
      /**
       * The session.
       */
      id: SessionId;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: Settlement;
  };
  /**
   * Deletes for good what is kept of a goal that was discarded or removed.
   */
  "goal.purge": {
    params: {
      /**
       * The session.
       */
      id: SessionId;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: Freed;
  };
  /**
   * The goals that need a person, as soon as they are others than `known`.
   */
  "goal.attention": {
    params: {
      /**
       * The last answer. Without one, it answers at once.
       */
      known?: Attention | null;
    };
    result: Attention;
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
      /**
       * A provider's name, a model's, or `provider/model`. The default is the config's.
       */
      model?: string | null;
      /**
       * How hard the model thinks, in its provider's own words, such as "high".
       */
      effort?: string | null;
      /**
       * Images that go with the message.
       */
      images?: Attachment[];
      /**
       * Other folders to work in. A relative one starts from `workspace`.
       */
      add_dirs?: string[];
      /**
       * Only read, until a person approves a plan.
       */
      plan?: boolean;
      /**
       * What runs without asking. The default is the config's.
       */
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
      /**
       * The session.
       */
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
   * An image, or other content that an event names, in base 64.
   */
  "blob.get": {
    params: {
      /**
       * The content's hash, as an event or a transcript item gives it.
       */
      id: BlobId;
    };
    result: string;
  };
  /**
   * A page of stored events. An empty page is the end.
   */
  "session.events": {
    params: {
      /**
       * The session.
       */
      id: SessionId;
      /**
       * The page starts after this seq; 0 for all.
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
      /**
       * The session.
       */
      id: SessionId;
      /**
       * The message.
       */
      text: string;
      /**
       * Replaces the session's keys and secret-looking variables.
       */
      env?: {
        [k: string]: string;
      } | null;
      /**
       * Changes what runs without asking.
       */
      permission_mode?: Mode | null;
      /**
       * For a chat: refuse what would need approval, and go on.
       */
      unattended?: boolean | null;
      /**
       * Switches the model for this turn, or with `keep_model` for the rest of the session.
       */
      model?: string | null;
      /**
       * Keep `model` after this turn.
       */
      keep_model?: boolean;
      /**
       * Changes how hard the model thinks; "auto" is the provider's own setting.
       */
      effort?: string | null;
      /**
       * Images that go with the message.
       */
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
      /**
       * The session.
       */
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
      /**
       * The session.
       */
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
      /**
       * The session.
       */
      id: SessionId;
    };
    result: Point[];
  };
  /**
   * Takes a session that is not at work back to before a point.
   */
  "session.rewind": {
    params: {
      /**
       * The session.
       */
      id: SessionId;
      /**
       * What to go back to before. The default is the last turn.
       */
      to?: Target;
      /**
       * What goes back. The default is both the files and the conversation.
       */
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
      /**
       * The session.
       */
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
      /**
       * The session.
       */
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
      /**
       * The words to find, in any case.
       */
      query: string;
      /**
       * Only in this session.
       */
      id?: SessionId | null;
      /**
       * The most hits to give of any one session.
       */
      per_session?: number | null;
      /**
       * The most hits to give. The default is 30.
       */
      limit?: number | null;
    };
    result: Hit[];
  };
  /**
   * The whole text of one event.
   */
  "session.recall": {
    params: {
      /**
       * The session.
       */
      id: SessionId;
      /**
       * The event.
       */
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
       * The session, or null before there is one. One is made if the input needs it.
       */
      id?: SessionId | null;
      /**
       * An absolute path. The workspace is its git top level, else the folder itself.
       */
      workspace: string;
      /**
       * Other folders for a new session to work in. A relative one starts from `workspace`.
       */
      add_dirs?: string[];
      /**
       * The line as it was typed.
       */
      text: string;
      /**
       * Images that go with the message.
       */
      images?: Attachment[];
      /**
       * Text that goes with a message, such as an editor's selection.
       */
      excerpts?: Excerpt[];
      /**
       * The environment for commands and keys. The default is the daemon's.
       */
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
      /**
       * The session.
       */
      id: SessionId;
      /**
       * The servers by name, as under `mcpServers` in a `.mcp.json`.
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
   * Deletes a session that is not at work.
   */
  "session.remove": {
    params: {
      /**
       * The session.
       */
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
      /**
       * The session.
       */
      id: SessionId;
      /**
       * It starts after this seq; 0 for all.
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
      /**
       * The id that `session.subscribe` gave.
       */
      subscription: number;
    };
    result: boolean;
  };
  /**
   * A page of a session's transcript: what each stored event after a cursor does to its items.
   */
  "transcript.get": {
    params: {
      /**
       * The session.
       */
      id: SessionId;
      /**
       * The page starts after this seq; 0 for all.
       */
      after?: number;
    };
    result: TranscriptPage;
  };
  /**
   * Sends a transcript's changes after a cursor, then live ones with deltas between them, as `transcript.update`
   * notifications with no gap and no repeat. The result is the subscription's id.
   */
  "transcript.subscribe": {
    params: {
      /**
       * The session.
       */
      id: SessionId;
      /**
       * It starts after this seq; 0 for all.
       */
      after?: number;
    };
    result: number;
  };
  /**
   * Ends a subscription to a transcript.
   */
  "transcript.unsubscribe": {
    params: {
      /**
       * The id that `transcript.subscribe` gave.
       */
      subscription: number;
    };
    result: boolean;
  };
  /**
   * Checks the config, key, provider, sandbox, git, store and MCP servers, as they are for a workspace.
   */
  "workspace.check": {
    params: {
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
      /**
       * Send the model no request, and start no server.
       */
      offline?: boolean;
      /**
       * Check the sandbox and nothing else.
       */
      sandbox_only?: boolean;
    };
    result: Finding2[];
  };
  /**
   * The model, mode and slash commands that a new chat in this folder would have.
   */
  "workspace.get": {
    params: {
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
    };
    result: Welcome;
  };
  /**
   * Answers as `workspace.get` does, as soon as the commands are others than `known`, or else after ten minutes.
   */
  "workspace.watch": {
    params: {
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
      /**
       * The commands that the client has.
       */
      known: SlashCommand[];
    };
    result: Welcome;
  };
  /**
   * The files and MCP resources whose names best match a few letters, best first.
   */
  "workspace.files": {
    params: {
      /**
       * An absolute path. The workspace is its git top level, else the folder itself.
       */
      workspace: string;
      /**
       * The letters that have been typed.
       */
      query: string;
      /**
       * The environment for commands and keys. The default is the daemon's.
       */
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
      /**
       * An absolute path. The workspace is its git top level, else the folder itself.
       */
      workspace: string;
    };
    result: string[];
  };
  /**
   * What is remembered for a workspace, global facts included.
   */
  "memory.list": {
    params: {
      /**
       * An absolute path. The workspace is its git top level, else the folder itself.
       */
      workspace: string;
    };
    result: Fact[];
  };
  /**
   * Saves a fact, replacing one of the same name and scope.
   */
  "memory.add": {
    params: {
      /**
       * An absolute path. The workspace is its git top level, else the folder itself.
       */
      workspace: string;
      /**
       * The fact.
       */
      text: string;
      /**
       * Its name. The default comes from the text.
       */
      name?: string | null;
      /**
       * Its line in the index. The default is the start of the text.
       */
      description?: string | null;
      /**
       * Where it holds. The default is this workspace.
       */
      scope?: FactScope;
      /**
       * Always send all of it to the model, and not only its line in the index.
       */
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
      /**
       * An absolute path. The workspace is its git top level, else the folder itself.
       */
      workspace: string;
      /**
       * The fact's name.
       */
      name: string;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: Fact;
  };
  /**
   * The settings in a workspace's own config that need trust.
   */
  "trust.get": {
    params: {
      /**
       * An absolute path. The workspace is its git top level, else the folder itself.
       */
      workspace: string;
    };
    result: Trust;
  };
  /**
   * Trusts those settings as they were shown, or with a null `fingerprint` takes trust back.
   */
  "trust.set": {
    params: {
      /**
       * An absolute path. The workspace is its git top level, else the folder itself.
       */
      workspace: string;
      /**
       * The `fingerprint` that `trust.get` gave.
       */
      fingerprint?: string | null;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: Trust;
  };
  /**
   * The configured models, with what the config and their servers state of them.
   */
  "model.list": {
    params: {
      /**
       * An absolute path. The workspace is its git top level, else the folder itself.
       */
      workspace: string;
      /**
       * The environment for keys and proxies. The default is the daemon's.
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
      /**
       * A provider's name, a model's, or `provider/model`.
       */
      model: string;
      /**
       * The environment for commands and keys. The default is the daemon's.
       */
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
       * A preset's name, or one of your own with a `base_url`.
       */
      name: string;
      /**
       * Its wire format: "openai", "anthropic" or "responses".
       */
      kind?: string | null;
      /**
       * The address of its API. The default is the preset's.
       */
      base_url?: string | null;
      /**
       * The model to use. The default is the preset's.
       */
      model?: string | null;
      /**
       * Its key. That goes to the OS keyring, or where there is none to the user's `.env`, which only they can read.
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
      /**
       * The model's window in tokens, for a server that does not state it.
       */
      context_window?: number | null;
      /**
       * The model's price for a million tokens.
       */
      price?: Tariff | null;
      /**
       * Save nothing unless its model answers a request.
       */
      check?: boolean;
      /**
       * The environment for the proxy of that request.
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
   * Saves `daily_budget` in the user's own config, if an amount is given. It answers with the one in force.
   */
  "budget.daily": {
    params: {
      /**
       * The most that all sessions together may spend in a day.
       */
      amount?: number | null;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: number | null;
  };
  /**
   * Spends up to four requests to try a model on tools, reasoning, usage, its cache, a prune and an image.
   */
  "provider.trial": {
    params: {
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
      /**
       * A provider's name, a model's, or `provider/model`. The default is the config's.
       */
      model?: string | null;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: Finding2[];
  };
  /**
   * The providers in the user's own config.
   */
  "provider.list": {
    params: Record<string, never>;
    result: SavedProvider[];
  };
  /**
   * Takes a provider out of the user's own config. Its saved key stays.
   */
  "provider.remove": {
    params: {
      /**
       * Its name.
       */
      name: string;
      /**
       * A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.
       */
      once?: string | null;
    };
    result: SavedProvider[];
  };
  /**
   * The models that the server of a provider has. The provider need not be saved.
   */
  "provider.models": {
    params: {
      /**
       * A preset's name, or one of your own with a `base_url`.
       */
      name: string;
      /**
       * Its wire format: "openai", "anthropic" or "responses".
       */
      kind?: string | null;
      /**
       * The address of its API. The default is the preset's.
       */
      base_url?: string | null;
      /**
       * The key to ask with.
       */
      api_key?: string | null;
      /**
       * The environment for commands and keys. The default is the daemon's.
       */
      env?: {
        [k: string]: string;
      } | null;
    };
    result: string[];
  };
  /**
   * The MCP servers that a workspace has, by name.
   */
  "mcp.list": {
    params: {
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
      /**
       * Which servers to start first. The default is none.
       */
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
      /**
       * An absolute path. The workspace is its git top level, else the folder itself.
       */
      workspace: string;
      /**
       * The server's name.
       */
      name: string;
      /**
       * Save it in the workspace's `.mcp.json`, not in the user's config.
       */
      project?: boolean;
      /**
       * How it is reached. The default follows from `command` or `url`.
       */
      transport?: Transport | null;
      /**
       * The program that is the server.
       */
      command?: string | null;
      /**
       * That program's arguments.
       */
      args?: string[];
      /**
       * Variables to add to the command's environment.
       */
      variables?: {
        [k: string]: string;
      };
      /**
       * The address of a remote server.
       */
      url?: string | null;
      /**
       * Headers to send to that address.
       */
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
      /**
       * An absolute path. The workspace is its git top level, else the folder itself.
       */
      workspace: string;
      /**
       * The server's name.
       */
      name: string;
      /**
       * The environment for commands and keys. The default is the daemon's.
       */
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
      /**
       * An absolute path. The workspace is its git top level, else the folder itself.
       */
      workspace: string;
      /**
       * The server's name.
       */
      name: string;
      /**
       * The environment for commands and keys. The default is the daemon's.
       */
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
      /**
       * An absolute path. The workspace is its git top level, else the folder itself.
       */
      workspace: string;
      /**
       * The server's name.
       */
      name: string;
      /**
       * The environment for commands and keys. The default is the daemon's.
       */
      env?: {
        [k: string]: string;
      } | null;
      /**
       * Where the browser is sent when the person has logged in.
       */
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
      /**
       * An absolute path. The workspace is its git top level, else the folder itself.
       */
      workspace: string;
      /**
       * The server's name.
       */
      name: string;
      /**
       * The environment for commands and keys. The default is the daemon's.
       */
      env?: {
        [k: string]: string;
      } | null;
      /**
       * The whole address, with its query.
       */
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
      /**
       * An absolute path. The workspace is its git top level, else the folder itself.
       */
      workspace: string;
      /**
       * The server's name.
       */
      name: string;
      /**
       * The environment for commands and keys. The default is the daemon's.
       */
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
       * The package's folder, as an absolute path.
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
      /**
       * The extension's name.
       */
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
      /**
       * The extension's name.
       */
      name: string;
    };
    result: string;
  };
  /**
   * The requests that wait for an answer, across all sessions. A session's `attention` has the other needs too.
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
      /**
       * As `SESSION.NUMBER`.
       */
      request: RequestId;
      /**
       * Also save a rule for this exact call in the user's config, for the session's workspace.
       */
      always?: boolean;
      /**
       * Save a rule for commands that start with these words instead.
       */
      prefix?: string | null;
      /**
       * Save the rule for every workspace.
       */
      everywhere?: boolean;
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
      /**
       * As `SESSION.NUMBER`.
       */
      request: RequestId;
      /**
       * Why, in words for the model.
       */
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
      /**
       * As `SESSION.NUMBER`.
       */
      request: RequestId;
      /**
       * The answer. For a form, it is `key=value` words.
       */
      text?: string;
      /**
       * A form's answers, instead of `text`. A field that is left out gets its default.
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

/**
 * A running daemon.
 */
export interface Status {
  /**
   * Its process id.
   */
  pid: number;
  /**
   * The version of its build.
   */
  version: string;
  /**
   * The path of its socket or named pipe.
   */
  socket: string;
  /**
   * When it started, which tells this run of the daemon from others.
   */
  started?: string | null;
}

/**
 * What `store.gc` has freed.
 */
export interface Freed {
  /**
   * How many blobs were deleted.
   */
  blobs: number;
  /**
   * The size of those blobs.
   */
  bytes: number;
  /**
   * The goals whose worktrees were removed.
   */
  worktrees: SessionId[];
  /**
   * Goals whose worktrees stay, because they have work that is not applied.
   */
  unapplied: SessionId[];
  /**
   * Discarded or removed goals whose work can no longer be restored.
   */
  purged?: SessionId[];
}

/**
 * A session's id, which is also its goal's.
 */
export type SessionId = string;

/**
 * One value of the config that is in force.
 */
export interface Setting {
  /**
   * Its dotted name, such as `sandbox.network`.
   */
  key: string;
  /**
   * Its value, which is never an API key or another secret.
   */
  value: {
    [k: string]: unknown;
  };
  /**
   * The files that it comes from, "default", or where a key was found.
   */
  source: string;
}

/**
 * The sessions that have changed since a cursor.
 */
export interface BoardChanges {
  /**
   * What to give as `after` in the next call.
   */
  cursor: string;
  /**
   * The sessions that are new or have changed.
   */
  sessions: SessionView[];
  /**
   * The sessions that were deleted.
   */
  removed: SessionId[];
  /**
   * Whether `sessions` is all that there are, as it is for a cursor that is missing or too old.
   */
  whole: boolean;
}

/**
 * A session's present state. On the wire, its `kind` names the variant.
 */
export type SessionView =
  | (Goal & {
      kind: "goal";
    })
  | (Chat & {
      kind: "chat";
    });

/**
 * How much a session may do without asking, from the least to the most.
 */
export type Mode = "read-only" | "ask" | "workspace-write" | "danger-full-access";

/**
 * Tokens as the provider counted them.
 */
export interface Usage {
  /**
   * The whole prompt, cached part included.
   */
  input: number;
  /**
   * The part of `input` that the cache had. Null when the provider did not say.
   */
  cached?: number | null;
  /**
   * Of `input`, what was written to the cache at a price of its own.
   */
  written?: number | null;
  /**
   * The reply, reasoning included.
   */
  output: number;
}

/**
 * An amount in a currency.
 */
export interface Money {
  /**
   * The amount, in whole units such as dollars.
   */
  amount: number;
  /**
   * An ISO 4217 code.
   */
  currency: string;
}

/**
 * Money that was saved, in the currency of the cost beside it.
 */
export interface Saved {
  /**
   * What the cache saved, against paying the full price for every token.
   */
  cache: number;
  /**
   * An estimate of what pruning saved: the cost of sending the pruned outputs again, less the miss that a prune
   * causes. It is below 0 until a prune has paid.
   */
  pruning: number;
}

/**
 * A command, and how it ended.
 */
export interface CommandRun {
  /**
   * The first line of the command.
   */
  command: string;
  /**
   * How it ended.
   */
  outcome: Outcome;
  /**
   * Its exit code. Null if it has none, as when it went on in the background.
   */
  exit_code?: number | null;
}

/**
 * How a call or a command ended.
 */
export type Outcome = "ok" | "error" | "refused" | "timed_out" | "interrupted" | "not_run" | "unknown";

/**
 * How full a session's prompt is.
 */
export interface Fill {
  /**
   * An estimate of the prompt's size, corrected by what the provider last reported.
   */
  tokens: number;
  /**
   * The most tokens that the model takes. Null when neither the config nor the server states it.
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

/**
 * An entry of the model's list of what is to do.
 */
export interface Todo {
  /**
   * What is to be done.
   */
  content: string;
  /**
   * How far it is.
   */
  status: TodoStatus;
}

export type TodoStatus = "pending" | "in_progress" | "completed";

/**
 * Whose subagent a session is.
 */
export interface Parent {
  /**
   * The session that it works for.
   */
  session: SessionId;
  /**
   * The goal or chat at the top, whose budget it spends.
   */
  root: SessionId;
  /**
   * How far below `root` it is: 1 for a child of that session.
   */
  depth: number;
  /**
   * What it is there for.
   */
  role?: SubagentRole & string;
  /**
   * The name of the profile that it was made from.
   */
  profile?: string | null;
  /**
   * Whether it may only read.
   */
  read_only: boolean;
}

/**
 * What a subagent is there for.
 */
export type SubagentRole = "worker" | "planner" | "reviewer";

/**
 * A subagent, as its parent knows it.
 */
export interface Child {
  /**
   * Its session.
   */
  id: SessionId;
  /**
   * What it is there for.
   */
  role?: SubagentRole & string;
  /**
   * The name of the profile that it was made from.
   */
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
   * Those of its steps that the parent's figures include so far.
   */
  steps: number;
  /**
   * The part of its spending that the parent's figures include so far.
   */
  spend: Spend;
}

/**
 * A sum of charges.
 */
export interface Spend {
  /**
   * How many requests to a model there were.
   */
  requests?: number;
  /**
   * Their tokens. Null when the provider reported none.
   */
  usage?: Usage | null;
  /**
   * What they cost. Null when no request had both a price and a usage.
   */
  cost?: Money | null;
  /**
   * Requests that `cost` leaves out, as their price or usage is unknown, or their currency is another.
   */
  unpriced?: number;
  /**
   * How many of the requests were cut off, and have an estimate in place of their cost.
   */
  estimated?: number;
  /**
   * What the cache and pruning saved.
   */
  saved?: Saved | null;
}

/**
 * Something that waits for a person's answer: an item of the inbox.
 */
export interface Request {
  /**
   * What an answer names it by.
   */
  id: RequestId;
  /**
   * The session that asks, which may be a subagent.
   */
  session: SessionId;
  /**
   * The call that waits for the answer.
   */
  call: CallId;
  /**
   * What kind of answer it takes.
   */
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
  /**
   * The host that a running command waits to reach, if that is what is to be approved.
   */
  host?: string | null;
}

/**
 * Names something that waits for a person, as `SESSION.NUMBER`.
 */
export type RequestId = string;

/**
 * A tool call's id, unique within its session.
 */
export type CallId = string;

/**
 * What a request asks for.
 */
export type RequestKind = "approval" | "question" | "plan";

/**
 * A question with typed fields.
 */
export interface Form {
  /**
   * Its heading.
   */
  title?: string | null;
  /**
   * What it asks, in words.
   */
  message?: string | null;
  /**
   * Its fields, in order. With none, it asks only for a yes.
   */
  fields: Field[];
}

/**
 * One field of a form.
 */
export interface Field {
  /**
   * What its answer is named by.
   */
  key?: string;
  /**
   * What type its answer has.
   */
  kind?: FieldKind & string;
  /**
   * Its name for people.
   */
  label?: string | null;
  /**
   * What it asks, in more words.
   */
  help?: string | null;
  /**
   * The choices of a `select` or `multiselect`.
   */
  options?: Alternative[];
  /**
   * What an answer that leaves the field out gets.
   */
  default?: {
    [k: string]: unknown;
  };
  /**
   * Whether it must be answered when it has no default.
   */
  required?: boolean;
  /**
   * The least number that it takes.
   */
  minimum?: number | null;
  /**
   * The greatest number that it takes.
   */
  maximum?: number | null;
}

/**
 * The type of a field's answer.
 */
export type FieldKind = "input" | "confirm" | "number" | "integer" | "select" | "multiselect";

/**
 * One choice of a field.
 */
export interface Alternative {
  /**
   * What the answer is when it is chosen.
   */
  value: string;
  /**
   * Its name for people.
   */
  label: string;
}

/**
 * Why a session needs a person. A goal that was paused, or that goes on by itself, needs nobody.
 */
export type AttentionReason =
  "approval" | "plan" | "input" | "budget" | "stalled" | "provider" | "storage" | "upgrade" | "review";

/**
 * Something that a person can do to a session as it stands.
 */
export type SessionAction =
  | "approve"
  | "answer"
  | "deny"
  | "say"
  | "interrupt"
  | "pause"
  | "resume"
  | "cancel"
  | "edit"
  | "retry"
  | "check"
  | "land"
  | "apply"
  | "discard"
  | "rewind"
  | "remove";

/**
 * A person's comment on a line of a diff, which has not been sent to the model yet.
 */
export interface ReviewComment {
  /**
   * The file.
   */
  path: string;
  /**
   * The line's number, or 0 for the whole file.
   */
  line: number;
  /**
   * Whether the line was removed, and so is numbered as the file was.
   */
  is_on_removed_line?: boolean;
  /**
   * The line as it was when the comment was made.
   */
  quote?: string;
  /**
   * What the person says.
   */
  text: string;
}

/**
 * Something that an extension shows. A later one with the same `extension` and `id` takes its place.
 */
export type Surface = {
  /**
   * The extension's name.
   */
  extension: string;
  /**
   * Its id within that extension.
   */
  id: string;
} & (
  | {
      kind: "status";
      /**
       * The words.
       */
      label: string;
      /**
       * More about them.
       */
      detail?: string | null;
      /**
       * How serious it is.
       */
      severity: Severity;
      /**
       * How far some work has come, from 0 to 1.
       */
      progress?: number | null;
    }
  | {
      kind: "notification";
      /**
       * Its heading.
       */
      title: string;
      /**
       * Its text.
       */
      body?: string | null;
      /**
       * How serious it is.
       */
      severity: Severity;
    }
  | {
      kind: "card";
      /**
       * Its heading.
       */
      title?: string | null;
      /**
       * Its body, as Markdown.
       */
      markdown?: string | null;
      /**
       * Its body, as plain text.
       */
      text?: string | null;
      /**
       * Named values to list.
       */
      fields: CardField[];
      /**
       * How far some work has come, from 0 to 1.
       */
      progress?: number | null;
      /**
       * Its buttons.
       */
      actions: CardAction[];
    }
  | {
      kind: "form";
      /**
       * Its fields.
       */
      form: Form;
      /**
       * The slash command that submits it.
       */
      input: string;
    }
);

/**
 * How serious a surface's message is.
 */
export type Severity = "info" | "warn" | "error";

/**
 * A named value on a card.
 */
export interface CardField {
  /**
   * Its name.
   */
  key: string;
  /**
   * Its value.
   */
  value: string;
}

/**
 * A button on a card.
 */
export interface CardAction {
  /**
   * Its words.
   */
  label: string;
  /**
   * The line to send to `session.input` when it is chosen.
   */
  input: string;
}

/**
 * A goal's state without its reason.
 */
export type State = "queued" | "active" | "waiting" | "completed" | "abandoned";

/**
 * Why a goal is queued or waiting.
 */
export type Reason = QueueReason | WaitReason;

/**
 * What a queued goal waits for.
 */
export type QueueReason = "slot" | "workspace" | "after" | "time";

/**
 * Why a goal cannot go on.
 */
export type WaitReason = "input" | "approval" | "paused" | "budget" | "stalled" | "provider" | "storage" | "upgrade";

/**
 * Why a request failed, by what can be done about it.
 */
export type Fault =
  | "transient"
  | "unconfigured"
  | "key"
  | "balance"
  | "overflow"
  | "garbled"
  | "stale_reasoning"
  | "too_large"
  | "image"
  | "content"
  | "unsupported"
  | "refused"
  | "fatal";

/**
 * A fault that a reviewer reports. It is a model's claim, not something that the host saw.
 */
export interface Finding {
  /**
   * From 0, the worst, to 3.
   */
  priority: number;
  /**
   * The file that it is in.
   */
  path?: string | null;
  /**
   * The line that it is at.
   */
  line?: number | null;
  /**
   * What is wrong, in a line.
   */
  title: string;
  /**
   * Why that is a fault.
   */
  body: string;
}

/**
 * What the host has found of a goal's files as they are.
 */
export type Verdict = "verified" | "tests_changed" | "review_failed" | "failed" | "stale" | "unchecked";

/**
 * What the host saw when it checked a goal.
 */
export interface Evidence {
  /**
   * Why the verdict is `tests_changed`, `review_failed` or `stale`, in the host's words.
   */
  reason?: string | null;
  /**
   * The latest runs of the check, oldest first.
   */
  runs: CheckRun[];
  /**
   * The tests, scripts of the check and settings of its runner that the goal did more than add to.
   */
  changed_tests: string[];
  /**
   * How many tests ran at the goal's start, if the runner said.
   */
  tests_before?: number | null;
  /**
   * How many ran on its result.
   */
  tests_after?: number | null;
  /**
   * Whether a run failed beside other checks, and passed alone.
   */
  flaky: boolean;
}

/**
 * One run of a goal's check.
 */
export interface CheckRun {
  /**
   * Which files it ran on.
   */
  purpose: Purpose;
  /**
   * The command line.
   */
  command: string;
  /**
   * How it ended.
   */
  outcome: Outcome;
  /**
   * Its exit code, if it has one.
   */
  exit_code?: number | null;
  /**
   * The end of what it printed.
   */
  output: string;
  /**
   * The commit that it ran on, before any tests were swapped. There is none for a goal that works in place.
   */
  commit?: string | null;
  /**
   * How many tests passed or failed, if the runner said.
   */
  tests?: number | null;
  /**
   * How long it took, in whole seconds.
   */
  seconds?: number | null;
  /**
   * Whether other checks ran at the same time.
   */
  beside_others?: boolean;
  /**
   * Whether it is the run of another goal with the same start and check.
   */
  shared?: boolean;
}

/**
 * Why the host runs a command of the user's own.
 */
export type Purpose = "verify" | "baseline" | "held_tests" | "new_tests" | "merged" | "setup" | "typed";

/**
 * The attempt that a goal made before it went to a stronger model.
 */
export interface FirstAttempt {
  /**
   * Its model, as `provider/model`.
   */
  model: string;
  /**
   * Why it ended, in the host's words.
   */
  why: string;
  /**
   * What that model last said of its work.
   */
  summary?: string | null;
  /**
   * The last event that belongs to it.
   */
  last_seq: number;
}

/**
 * What has become of a goal's changes.
 */
export type ChangesOutcome = "pending" | "applied" | "landed" | "discarded";

/**
 * Where a goal stands on its way to a branch.
 */
export interface Landing {
  /**
   * The branch, without `refs/heads/`.
   */
  branch: string;
  /**
   * How far it is.
   */
  stage: LandingStage;
  /**
   * Why it was handed back, or why it has stopped.
   */
  detail?: string | null;
  /**
   * How often it has been handed back.
   */
  returns: number;
  /**
   * The files that conflicted when it was last handed back.
   */
  conflicts: string[];
  /**
   * What the model said of its work before it was first handed back, which is the body of its commit.
   */
  summary?: string | null;
  /**
   * The move of the branch that is under way.
   */
  prepared?: PreparedLanding | null;
}

/**
 * How far a goal is on its way to a branch.
 */
export type LandingStage = "wanted" | "queued" | "returned" | "stopped";

/**
 * A goal's part in a move of a branch, which is logged before that move.
 */
export interface PreparedLanding {
  /**
   * The goal's own latest commit.
   */
  tip: string;
  /**
   * The commit that has its work on the branch.
   */
  commit: string;
  /**
   * That commit's parent.
   */
  parent: string;
  /**
   * Where the branch is. Null if it is yet to be made.
   */
  from?: string | null;
  /**
   * Where the branch goes, with all the goals that land together.
   */
  to: string;
}

/**
 * A pull request that has a goal's branch.
 */
export interface PullRequest {
  /**
   * Its address.
   */
  url: string;
  /**
   * The commit that was last pushed.
   */
  pushed: string;
}

/**
 * A goal's own checkout. The commits are the host's.
 */
export interface Worktree {
  /**
   * Its folder.
   */
  path: string;
  /**
   * Its branch in the user's repository.
   */
  branch: string;
  /**
   * The git folder that the host keeps for it. The goal's commands have another.
   */
  git_dir: string;
  /**
   * The commit at which the goal's own changes start.
   */
  base: string;
  /**
   * Its latest commit.
   */
  tip: string;
  /**
   * The commit up to which its changes are in the user's checkout.
   */
  applied: string;
  /**
   * Whether its folder and its branch are there.
   */
  state: WorktreeState;
  /**
   * The commit of the user's uncommitted work, if it started with that. The branch leaves that commit out.
   */
  uncommitted?: string | null;
  /**
   * The ignored files and folders that the goal had made by its last commit. No commit holds them.
   */
  ignored?: string[];
  /**
   * The last commit of the goal's first attempt, if it has been escalated.
   */
  first_attempt?: string | null;
  /**
   * Where its work is on a branch of the user's, if any of it is.
   */
  landed?: LandedWork | null;
}

/**
 * Whether a worktree's folder and branch are there.
 */
export type WorktreeState = "making" | "fresh" | "ready" | "removed" | "discarded";

/**
 * Where a goal's work is on a branch of the user's.
 */
export interface LandedWork {
  /**
   * The branch, without `refs/heads/`.
   */
  branch: string;
  /**
   * The commit on it that has the work.
   */
  commit: string;
  /**
   * That commit's parent, if the host made it. Null for work that the user took by hand.
   */
  parent?: string | null;
  /**
   * The goal's own commit up to which its work is there.
   */
  tip: string;
}

/**
 * What the user's repository looked like when a worktree goal was added.
 */
export interface StartingPoint {
  /**
   * A branch's full name. The goal starts from where that branch is when the goal begins.
   */
  branch?: string | null;
  /**
   * The commit to start from if there is no branch, or if the branch has been deleted since.
   */
  commit: string;
  /**
   * The user's uncommitted work as a patch, if the goal is to start with it.
   */
  uncommitted?: BlobId | null;
}

/**
 * Names stored content: the first 128 bits of its BLAKE3 hash, in hex.
 */
export type BlobId = string;

/**
 * A session with an objective, which works by itself until it ends or must wait.
 */
export interface Goal {
  /**
   * Its id.
   */
  id: SessionId;
  /**
   * The project that it belongs to.
   */
  workspace: string;
  /**
   * Its model, as `provider/model`.
   */
  model: string;
  /**
   * What runs without asking.
   */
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
   * When it was made.
   */
  created: string;
  /**
   * The time of its last event.
   */
  updated: string;
  /**
   * The last event that this view includes.
   */
  seq: number;
  /**
   * How many messages a person has written to it.
   */
  turns: number;
  /**
   * How many replies the model has given, those of its subagents included.
   */
  steps: number;
  /**
   * The files that it has changed.
   */
  changed_files: string[];
  /**
   * The files that its commands changed and that git ignores. They are in no diff, and in `changed_files` only if it
   * works in place.
   */
  ignored_files?: string[];
  /**
   * How many requests to a model there were.
   */
  requests?: number;
  /**
   * Their tokens. Null when the provider reported none.
   */
  usage?: Usage | null;
  /**
   * What they cost. Null when no request had both a price and a usage.
   */
  cost?: Money | null;
  /**
   * Requests that `cost` leaves out, as their price or usage is unknown, or their currency is another.
   */
  unpriced?: number;
  /**
   * How many of the requests were cut off, and have an estimate in place of their cost.
   */
  estimated?: number;
  /**
   * What the cache and pruning saved.
   */
  saved?: Saved | null;
  /**
   * How many commands were run.
   */
  commands_run: number;
  /**
   * How many of those failed.
   */
  commands_failed: number;
  /**
   * The latest commands.
   */
  commands: CommandRun[];
  /**
   * The latest calls that policy or a person refused, and hosts that commands were kept from.
   */
  refused: string[];
  /**
   * Calls that started, and whose end was never recorded.
   */
  unknown: string[];
  /**
   * The names of the secret-looking variables that its commands did not get.
   */
  withheld?: string[];
  /**
   * The last run of the goal's check.
   */
  check?: CommandRun | null;
  /**
   * How full its prompt is.
   */
  context: Fill;
  /**
   * The model's own list of what is to do.
   */
  todos: Todo[];
  /**
   * Its latest call, in a line.
   */
  last_action?: string | null;
  /**
   * How hard the model thinks. Null is the provider's own setting.
   */
  effort?: string | null;
  /**
   * Whose subagent it is, if it is one.
   */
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
   * Why it needs a person; null if it does not. A subagent needs one only through its parent.
   */
  attention?: AttentionReason | null;
  /**
   * What a person can do to it now.
   */
  actions?: SessionAction[];
  /**
   * The session whose write lock it waits for.
   */
  blocked_by?: SessionId | null;
  /**
   * What the host has warned of since a person last wrote.
   */
  warnings: string[];
  /**
   * A person's comments on its diff that have yet to be sent, in order of file and line.
   */
  comments?: ReviewComment[];
  /**
   * The statuses, cards and forms that its extensions have up, oldest first.
   */
  surfaces?: Surface[];
  /**
   * What is to be done.
   */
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
   * How its model has failed, if it waits for that.
   */
  fault?: Fault | null;
  /**
   * What the model last said of the goal. It is a claim, not a fact.
   */
  summary?: string | null;
  /**
   * What its reviewer says. These are a model's claims too.
   */
  findings?: Finding[];
  /**
   * What the host has found of its files as they are.
   */
  verdict?: Verdict & string;
  /**
   * True only with the verdict `verified`, and null with `unchecked`.
   */
  verified?: boolean | null;
  /**
   * Whether its check, with its tests, fails without its other changes. Null if that is not known.
   */
  fails_before?: boolean | null;
  /**
   * What the verdict rests on.
   */
  evidence?: Evidence;
  /**
   * Whether it has stopped, and its check is being run again.
   */
  rechecking?: boolean;
  /**
   * Its first attempt, if it has been escalated.
   */
  first_attempt?: FirstAttempt | null;
  /**
   * What has become of its changes. Null if it has none.
   */
  outcome?: ChangesOutcome | null;
  /**
   * The commit that has them on a branch of the user's.
   */
  landed_commit?: string | null;
  /**
   * Where it stands on its way to such a branch. Null if it is not on its way.
   */
  landing?: Landing | null;
  /**
   * Its pull request, if it has one.
   */
  pull_request?: PullRequest | null;
  /**
   * When it was first active.
   */
  began?: string | null;
  /**
   * Whether it is abandoned because a person cancelled it, and not because the model gave up.
   */
  was_cancelled?: boolean;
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
   * The goal that a person has started afresh in its place.
   */
  retried_as?: SessionId | null;
  /**
   * Whether other goals that work in its workspace must queue behind it.
   */
  holds_lease: boolean;
  /**
   * The most replies of the model.
   */
  max_steps?: number;
  /**
   * The most to spend, in the currency of the model's price.
   */
  budget?: number | null;
  /**
   * The most active time.
   */
  max_seconds?: number | null;
  /**
   * The command that checks a claim of completion.
   */
  verify?: string | null;
  /**
   * The project's evident test command, if the goal was given no check.
   */
  suggested_check?: string | null;
  /**
   * Whether a second session reviews its result.
   */
  review?: boolean;
  /**
   * The model that gets one fresh attempt if the goal stalls or gives up.
   */
  escalate?: string | null;
  /**
   * Higher goes first.
   */
  priority?: number;
  /**
   * The goal that must complete first.
   */
  after?: SessionId | null;
  /**
   * The other goals that must, if there are several.
   */
  also_after?: SessionId[];
  /**
   * When it may start.
   */
  at?: string | null;
  /**
   * How often it runs again, such as "1d".
   */
  every?: string | null;
  /**
   * When the first run of a repeating goal was due.
   */
  first_at?: string | null;
  /**
   * The run of a repeating goal that came before this one.
   */
  follows?: SessionId | null;
  /**
   * Whether it works only in the provider's cheap hours.
   */
  off_peak?: boolean;
  /**
   * Whether it works in a worktree of its own.
   */
  worktree?: boolean;
  /**
   * The command that prepares its worktree.
   */
  setup?: string | null;
  /**
   * The branch that it lands on by itself, once it is verified.
   */
  land?: string | null;
  /**
   * The name of the goals that it was added with.
   */
  group?: string | null;
  /**
   * What its worktree starts from.
   */
  starts_from?: StartingPoint | null;
  /**
   * The folder that it was added in, from the workspace's root. Null for the root itself.
   */
  subfolder?: string | null;
  /**
   * The folder that its check runs in, if that is not the root.
   */
  verify_in?: string | null;
  /**
   * The folder that its set-up command runs in, if that is not the root.
   */
  setup_in?: string | null;
}

/**
 * How a chat's turn ended.
 */
export interface TurnEnd {
  /**
   * Why it ended.
   */
  reason: TurnEndReason;
  /**
   * What went wrong, in words.
   */
  detail?: string | null;
  /**
   * What a person can do about it.
   */
  hint?: string | null;
  /**
   * When what stopped it may have passed.
   */
  until?: string | null;
}

/**
 * Why a chat's turn ended.
 */
export type TurnEndReason = "done" | "interrupted" | "stalled" | "provider" | "budget" | "storage";

/**
 * A session with no objective.
 */
export interface Chat {
  /**
   * Its id.
   */
  id: SessionId;
  /**
   * The project that it belongs to.
   */
  workspace: string;
  /**
   * Its model, as `provider/model`.
   */
  model: string;
  /**
   * What runs without asking.
   */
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
   * When it was made.
   */
  created: string;
  /**
   * The time of its last event.
   */
  updated: string;
  /**
   * The last event that this view includes.
   */
  seq: number;
  /**
   * How many messages a person has written to it.
   */
  turns: number;
  /**
   * How many replies the model has given, those of its subagents included.
   */
  steps: number;
  /**
   * The files that it has changed.
   */
  changed_files: string[];
  /**
   * The files that its commands changed and that git ignores. They are in no diff, and in `changed_files` only if it
   * works in place.
   */
  ignored_files?: string[];
  /**
   * How many requests to a model there were.
   */
  requests?: number;
  /**
   * Their tokens. Null when the provider reported none.
   */
  usage?: Usage | null;
  /**
   * What they cost. Null when no request had both a price and a usage.
   */
  cost?: Money | null;
  /**
   * Requests that `cost` leaves out, as their price or usage is unknown, or their currency is another.
   */
  unpriced?: number;
  /**
   * How many of the requests were cut off, and have an estimate in place of their cost.
   */
  estimated?: number;
  /**
   * What the cache and pruning saved.
   */
  saved?: Saved | null;
  /**
   * How many commands were run.
   */
  commands_run: number;
  /**
   * How many of those failed.
   */
  commands_failed: number;
  /**
   * The latest commands.
   */
  commands: CommandRun[];
  /**
   * The latest calls that policy or a person refused, and hosts that commands were kept from.
   */
  refused: string[];
  /**
   * Calls that started, and whose end was never recorded.
   */
  unknown: string[];
  /**
   * The names of the secret-looking variables that its commands did not get.
   */
  withheld?: string[];
  /**
   * The last run of the goal's check.
   */
  check?: CommandRun | null;
  /**
   * How full its prompt is.
   */
  context: Fill;
  /**
   * The model's own list of what is to do.
   */
  todos: Todo[];
  /**
   * Its latest call, in a line.
   */
  last_action?: string | null;
  /**
   * How hard the model thinks. Null is the provider's own setting.
   */
  effort?: string | null;
  /**
   * Whose subagent it is, if it is one.
   */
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
   * Why it needs a person; null if it does not. A subagent needs one only through its parent.
   */
  attention?: AttentionReason | null;
  /**
   * What a person can do to it now.
   */
  actions?: SessionAction[];
  /**
   * The session whose write lock it waits for.
   */
  blocked_by?: SessionId | null;
  /**
   * What the host has warned of since a person last wrote.
   */
  warnings: string[];
  /**
   * A person's comments on its diff that have yet to be sent, in order of file and line.
   */
  comments?: ReviewComment[];
  /**
   * The statuses, cards and forms that its extensions have up, oldest first.
   */
  surfaces?: Surface[];
  /**
   * The start of its first message.
   */
  title: string;
  /**
   * Whether a turn is under way.
   */
  working: boolean;
  /**
   * How its last turn ended; null while it works.
   */
  ended?: TurnEnd | null;
  /**
   * Whether the model's last reply was cut off at its limit of tokens.
   */
  is_cut_off?: boolean;
}

/**
 * What `rx cost` shows. A session, day or model has a line for each currency that it spent.
 */
export interface Bill {
  /**
   * How many requests to a model there were.
   */
  requests?: number;
  /**
   * Their tokens. Null when the provider reported none.
   */
  usage?: Usage | null;
  /**
   * What they cost. Null when no request had both a price and a usage.
   */
  cost?: Money | null;
  /**
   * Requests that `cost` leaves out, as their price or usage is unknown, or their currency is another.
   */
  unpriced?: number;
  /**
   * How many of the requests were cut off, and have an estimate in place of their cost.
   */
  estimated?: number;
  /**
   * What the cache and pruning saved.
   */
  saved?: Saved | null;
  /**
   * The lines by session.
   */
  sessions: Line[];
  /**
   * The lines by day, in the daemon's zone.
   */
  days: Line[];
  /**
   * The lines by model.
   */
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
  /**
   * Today's date by the daemon's clock, as `days` names it.
   */
  today?: string;
}

/**
 * One line of a bill.
 */
export interface Line {
  /**
   * The session's id, the day or the model.
   */
  name: string;
  /**
   * How many requests to a model there were.
   */
  requests?: number;
  /**
   * Their tokens. Null when the provider reported none.
   */
  usage?: Usage | null;
  /**
   * What they cost. Null when no request had both a price and a usage.
   */
  cost?: Money | null;
  /**
   * Requests that `cost` leaves out, as their price or usage is unknown, or their currency is another.
   */
  unpriced?: number;
  /**
   * How many of the requests were cut off, and have an estimate in place of their cost.
   */
  estimated?: number;
  /**
   * What the cache and pruning saved.
   */
  saved?: Saved | null;
}

/**
 * A large cache miss, with where and when it was.
 */
export interface Missed {
  /**
   * The session that had it.
   */
  session: SessionId;
  /**
   * When it was.
   */
  time: string;
  /**
   * Why the cache did not have them.
   */
  cause: MissCause;
  /**
   * How many there were.
   */
  tokens: number;
  /**
   * The extension that rewrote the prompt, if the cause is `interceptor`.
   */
  extension?: string | null;
}

/**
 * Why a request missed the provider's cache.
 */
export type MissCause =
  "first_request" | "prune" | "summary" | "rewind" | "model_change" | "interceptor" | "provider_eviction";

/**
 * An image that a client sends with a message.
 */
export interface Attachment {
  /**
   * Its file's name.
   */
  name: string;
  /**
   * Its bytes in base 64: a PNG, JPEG, GIF or WebP.
   */
  data: string;
}

/**
 * One goal's id, or a list of them.
 */
export type Predecessors = SessionId | SessionId[];

/**
 * Stores a goal and queues it.
 */
export interface GoalAdd {
  /**
   * What is to be done.
   */
  objective: string;
  /**
   * An absolute path. The workspace is its git top level, else the folder itself. `verify` and `setup` run here.
   */
  workspace: string;
  /**
   * The environment for commands and keys. The default is the daemon's.
   */
  env?: {
    [k: string]: string;
  } | null;
  /**
   * A provider's name, a model's, or `provider/model`. The default is the config's.
   */
  model?: string | null;
  /**
   * How hard the model thinks, in its provider's own words, such as "high".
   */
  effort?: string | null;
  /**
   * Images that go with the message.
   */
  images?: Attachment[];
  /**
   * Other folders to work in. A relative one starts from `workspace`.
   */
  add_dirs?: string[];
  /**
   * Only read, until a person approves a plan.
   */
  plan?: boolean;
  /**
   * What runs without asking. The default is the config's.
   */
  permission_mode?: Mode | null;
  /**
   * Refuse what would need approval, and go on.
   */
  unattended?: boolean | null;
  /**
   * The most replies of the model. The default is 1000.
   */
  max_steps?: number | null;
  /**
   * The most to spend, in the currency of the model's price.
   */
  budget?: number | null;
  /**
   * The most active time, such as "2h".
   */
  max_time?: string | null;
  /**
   * A command that must pass before the goal completes.
   */
  verify?: string | null;
  /**
   * Have a second session review the result. The default is the config's.
   */
  review?: boolean | null;
  /**
   * The model that gets one fresh attempt if the goal stalls or gives up. The default is the config's.
   */
  escalate?: string | null;
  /**
   * Higher goes first. The default is 0.
   */
  priority?: number | null;
  /**
   * The goals that must complete first. A worktree goal starts from all their results.
   */
  after?: Predecessors | null;
  /**
   * When to start, such as "23:30", "tomorrow 9:00" or "+2h", in the zone that `env` has.
   */
  at?: string | null;
  /**
   * How often to run it again, such as "1d".
   */
  every?: string | null;
  /**
   * Work only in the provider's cheap hours.
   */
  off_peak?: boolean | null;
  /**
   * Work in a copy of the project, on a branch of its own.
   */
  worktree?: boolean | null;
  /**
   * A command that prepares the worktree.
   */
  setup?: string | null;
  /**
   * The branch, tag or commit that the worktree starts from. The default is what is checked out now.
   */
  base?: string | null;
  /**
   * Start the worktree with the uncommitted work too. That work is never part of the goal's result.
   */
  with_changes?: boolean | null;
  /**
   * A branch to land on once it is verified, and to start from. It is made if need be. This implies `worktree`.
   */
  land?: string | null;
  /**
   * The name of a group to join.
   */
  group?: string | null;
  /**
   * The most that the whole group may spend, with what it has spent already.
   */
  group_budget?: number | null;
}

/**
 * The goals of a list, and what they can cost.
 */
export interface AddedList {
  /**
   * An entry for each item, in the list's order.
   */
  goals: ListedGoal[];
  /**
   * The group that they join, unless an item names its own. A list of several items is given one if it has none.
   */
  group?: string | null;
  /**
   * The most that the new goals can cost. Null if a model's price is unknown.
   */
  most_cost?: Money | null;
  /**
   * What limits that cost, and what would lower it, in sentences.
   */
  cost_notes: string[];
  /**
   * What else a person should know, such as which lines were skipped.
   */
  warnings: string[];
}

/**
 * One item of a list.
 */
export interface ListedGoal {
  /**
   * The line that it starts on, from 1.
   */
  line: number;
  /**
   * Its goal. In a dry run, a new goal has no id.
   */
  id?: SessionId | null;
  /**
   * What is to be done.
   */
  objective: string;
  /**
   * False if a goal with the same objective is still open in the workspace, which then stands for this item.
   */
  is_new: boolean;
}

/**
 * Each goal is in exactly one of its lists.
 */
export interface Report {
  /**
   * The goals that wait for an answer.
   */
  needs_answer: ReportedGoal[];
  /**
   * The goals that have completed, and whose changes the host cannot vouch for.
   */
  needs_look: ReportedGoal[];
  /**
   * The verified goals that have yet to land.
   */
  ready: ReportedGoal[];
  /**
   * The goals that have landed.
   */
  landed: ReportedGoal[];
  /**
   * The goals that gave up or cannot go on, with like causes together. The commonest cause is first.
   */
  failed: FailureCause[];
  /**
   * The goals that are queued, at work, paused or on their way to a branch.
   */
  unfinished: ReportedGoal[];
  /**
   * The goals that leave nothing to do: applied, discarded, cancelled, in a pull request, or with no changes.
   */
  closed: ReportedGoal[];
  /**
   * What all of them have cost, in each currency.
   */
  spent: Money[];
  /**
   * How many of their requests have no known cost.
   */
  unpriced_requests: number;
  /**
   * That cost divided by the number of goals that have landed. It is empty if none has.
   */
  spent_per_landed_goal: Money[];
  /**
   * The group's budget, if the report is of a group that has one.
   */
  group_budget?: number | null;
  /**
   * The command to run next. Null if there is nothing to do.
   */
  next_command?: string | null;
}

/**
 * A goal in a report.
 */
export interface ReportedGoal {
  /**
   * Its id.
   */
  id: SessionId;
  /**
   * The first sentence of its objective.
   */
  subject: string;
  /**
   * Why it is in this list, in a line.
   */
  why?: string | null;
}

/**
 * The goals that have failed in the same way.
 */
export interface FailureCause {
  /**
   * The cause, in the words of the first of them.
   */
  cause: string;
  /**
   * What a person can do about the first of them.
   */
  hint?: string | null;
  /**
   * The goals.
   */
  goals: ReportedGoal[];
}

/**
 * What a session has changed.
 */
export interface Diff {
  /**
   * Each file that differs.
   */
  files: FileStat[];
  /**
   * The changes in git's form. Null when only the files were asked for.
   */
  patch?: string | null;
  /**
   * The earlier goals whose changes are not in this diff, and would be applied or landed with it.
   */
  with?: SessionId[];
}

/**
 * One file of a diff.
 */
export interface FileStat {
  /**
   * The file, relative to the workspace.
   */
  path: string;
  /**
   * How it changed.
   */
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

/**
 * How a file changed.
 */
export type FileStatus = "added" | "changed" | "deleted";

/**
 * What has come of asking for one goal to land.
 */
export interface LandingReport {
  /**
   * The goal.
   */
  id: SessionId;
  /**
   * The subject of its commit.
   */
  subject: string;
  /**
   * What has come of it.
   */
  result: LandingResult;
  /**
   * The branch that it is for.
   */
  branch?: string | null;
  /**
   * Its commit on that branch.
   */
  commit?: string | null;
  /**
   * The address of its pull request.
   */
  url?: string | null;
  /**
   * Why it has not landed.
   */
  detail?: string | null;
}

/**
 * What has come of asking for a goal to land.
 */
export type LandingResult = "landed" | "proposed" | "would_land" | "empty" | "queued" | "returned" | "left";

/**
 * What `apply` or `discard` did to the user's checkout.
 */
export interface Settlement {
  /**
   * The files that it changed.
   */
  files: string[];
  /**
   * The goals that it built on, whose changes came along.
   */
  with: SessionId[];
  /**
   * Files that it had to leave as they are.
   */
  left: Left[];
  /**
   * What else a person should know.
   */
  warnings: string[];
}

/**
 * A file that a rewind or an apply leaves as it is.
 */
export interface Left {
  /**
   * The file.
   */
  path: string;
  /**
   * The reason, in words.
   */
  why: string;
}

/**
 * The goals that need a person.
 */
export interface Attention {
  /**
   * The ids of the goals whose `attention` is not null.
   */
  waiting: SessionId[];
}

/**
 * One recorded fact about a session.
 */
export type Event = {
  /**
   * Counts 1, 2, 3… within a session.
   */
  seq: number;
  /**
   * When it was recorded.
   */
  time: string;
} & (
  | (Origin & {
      type: "session_created";
    })
  | {
      type: "epoch_started";
      /**
       * The system text.
       */
      system: string;
      /**
       * The tools that the model is offered.
       */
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
      /**
       * What it is about.
       */
      topic: string;
      /**
       * A hash of what holds, to tell when that changes.
       */
      digest: BlobId;
      /**
       * The words that the model gets.
       */
      text: string;
    }
  | {
      type: "pruned";
      /**
       * Why now.
       */
      reason: PruneReason;
      /**
       * The line that stands for each output.
       */
      stubs: Stub[];
      /**
       * The seqs of replies that go whole, with their results. A stub before them lists them.
       */
      folded?: number[];
    }
  | {
      type: "compact_requested";
      /**
       * What the summary should dwell on.
       */
      focus?: string | null;
    }
  | {
      type: "summary_asked";
      /**
       * About how long the summary is to be.
       */
      bytes: number;
    }
  | {
      type: "summarised";
      /**
       * The summary.
       */
      text: string;
      /**
       * The seq from which the conversation stays as it was.
       */
      keep_from: number;
      /**
       * The model that was asked, as `provider/model`.
       */
      model?: string;
      /**
       * The tokens. Null when the provider reported none.
       */
      usage?: Usage | null;
      /**
       * What it cost. Null when the price or the usage is unknown.
       */
      cost?: Money | null;
      /**
       * What the cache and pruning saved on it.
       */
      saved?: Saved | null;
      /**
       * A large cache miss, if it had one.
       */
      miss?: Miss | null;
      /**
       * Whether the request was cut off, so that some of its usage is the host's estimate.
       */
      is_estimate?: boolean;
    }
  | {
      type: "summary_failed";
      /**
       * The reason, in words.
       */
      why: string;
      /**
       * What the try cost, if it was charged.
       */
      charge?: Charge | null;
    }
  | {
      type: "user_message";
      /**
       * What they wrote.
       */
      text: string;
      /**
       * The images that they attached.
       */
      images?: Image[];
    }
  | {
      type: "host_notice";
      /**
       * What it is about.
       */
      kind: NoticeKind;
      /**
       * The words that the model gets.
       */
      text: string;
      /**
       * The files that it says have changed.
       */
      files?: string[];
    }
  | {
      type: "model_asked";
      /**
       * The number of the step that it begins.
       */
      step: number;
      /**
       * The model's window in tokens, if it is known.
       */
      window?: number | null;
    }
  | (Reply & {
      type: "model_replied";
    })
  | {
      type: "model_failed";
      /**
       * What kind of failure it is.
       */
      fault: Fault;
      /**
       * What went wrong, in words.
       */
      message: string;
      /**
       * What a person can do about it.
       */
      hint: string;
      /**
       * Which try this was, counting from 1.
       */
      attempt: number;
      /**
       * When the host tries again. Null if it does not.
       */
      retry_at?: string | null;
      /**
       * What it cost, for a reply that was paid for and could not be used.
       */
      charge?: Charge | null;
    }
  | {
      type: "model_changed";
      /**
       * The model, as `provider/model`.
       */
      model: string;
      /**
       * The currency of its price; null when that is unknown.
       */
      currency?: string | null;
      /**
       * For how long, and why.
       */
      switch: Switch;
    }
  | {
      type: "effort_changed";
      /**
       * The new level. Null is the provider's own setting.
       */
      effort?: string | null;
    }
  | {
      type: "triaged";
      /**
       * The verdict.
       */
      needs_plan: boolean;
      /**
       * What the request cost.
       */
      charge?: Charge | null;
    }
  | {
      type: "child_started";
      /**
       * The subagent's session.
       */
      child: SessionId;
      /**
       * The call that waits for its answer. Null if the host asked the planner.
       */
      call?: CallId | null;
      /**
       * What it is there for.
       */
      role?: SubagentRole & string;
      /**
       * The name of the profile that it was made from.
       */
      profile?: string | null;
      /**
       * What it is asked.
       */
      prompt: string;
      /**
       * The number of the subagent's turn that answers.
       */
      turn: number;
    }
  | {
      type: "child_resumed";
      /**
       * The subagent's session.
       */
      child: SessionId;
    }
  | {
      type: "child_asked";
      /**
       * The subagent's request.
       */
      request?: Request | null;
    }
  | {
      type: "child_reported";
      /**
       * The subagent's session.
       */
      child: SessionId;
      /**
       * What it has done and spent so far.
       */
      account: Account;
      /**
       * Whether it has yet to answer.
       */
      suspended: boolean;
    }
  | {
      type: "turn_resumed";
    }
  | {
      type: "call_started";
      /**
       * The call.
       */
      call: CallId;
      /**
       * Why it may run.
       */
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
      /**
       * The request.
       */
      request: RequestId;
      /**
       * What they said.
       */
      answer: Answer;
    }
  | {
      type: "request_withdrawn";
      /**
       * The request that had the form.
       */
      request: RequestId;
    }
  | (Surface & {
      type: "surface_shown";
    })
  | {
      type: "intercepted";
      /**
       * The extension's name.
       */
      extension: string;
      /**
       * Where it was asked, as the Extension Protocol names it, such as `tool.before`.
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
      /**
       * The extension's name.
       */
      extension: string;
      /**
       * The form's id within that extension.
       */
      id: string;
    }
  | {
      type: "lock_awaited";
      /**
       * The session that has the lock.
       */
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
      /**
       * The session that this one was forked from.
       */
      from: SessionId;
    }
  | (Authority & {
      type: "authority_changed";
    })
  | {
      type: "goal_claimed";
      /**
       * Where the model says that the goal stands.
       */
      status: ClaimedStatus;
      /**
       * The model's account, or its question.
       */
      summary: string;
    }
  | {
      type: "todos_written";
      /**
       * The whole list, in place of the last one.
       */
      todos: Todo[];
    }
  | {
      type: "alarm_set";
      /**
       * When the next step may come.
       */
      until: string;
    }
  | {
      type: "command_typed";
      /**
       * The command line.
       */
      command: string;
    }
  | {
      type: "check_started";
      /**
       * Why it is run.
       */
      purpose: Purpose;
      /**
       * The command line.
       */
      command: string;
      /**
       * What confines it.
       */
      sandbox: Confinement;
    }
  | (CheckResult & {
      type: "check_finished";
    })
  | {
      type: "changes_surveyed";
      /**
       * The commit that has those files. Null for a goal that works in place.
       */
      commit?: string | null;
      /**
       * The tests, scripts of the check and settings of its runner that it did more than add to.
       */
      changed_tests: string[];
      /**
       * Whether it has added or changed any of those in a way that can be tried on its start.
       */
      has_new_tests: boolean;
      /**
       * Whether it has tests inside new source files, which cannot be tried without that source.
       */
      has_tests_in_new_source: boolean;
      /**
       * Whether it has changed anything else.
       */
      has_other_changes: boolean;
      /**
       * For a goal that works in place, the content of each file that someone has changed since the goal did.
       */
      unlike_checkpoints?: {
        [k: string]: BlobId | null;
      };
    }
  | {
      type: "check_awaited";
    }
  | {
      type: "recheck_requested";
      /**
       * The commit to run it on in place of the goal's own, which has the goal's work merged with a branch.
       */
      merged?: string | null;
    }
  | {
      type: "recheck_finished";
    }
  | {
      type: "edits_noticed";
      /**
       * The first few that differ. It is empty if they are the same again.
       */
      files: string[];
    }
  | {
      type: "findings_reported";
      /**
       * The faults, if there are any.
       */
      findings: Finding[];
    }
  | {
      type: "review_finished";
      /**
       * What it has found.
       */
      findings: Finding[];
      /**
       * Why it made no report, if it made none.
       */
      failure?: string | null;
    }
  | {
      type: "escalated";
      /**
       * That model, as `provider/model`.
       */
      model: string;
      /**
       * The currency of its price; null when that is unknown.
       */
      currency?: string | null;
      /**
       * Why the first attempt has ended.
       */
      why: string;
      /**
       * What the new model is told of the first attempt.
       */
      account: string;
    }
  | (GoalChange & {
      type: "goal_changed";
    })
  | {
      type: "goal_repeated";
      /**
       * The goal that is the next run.
       */
      next: SessionId;
    }
  | (Worktree & {
      type: "worktree_changed";
    })
  | {
      type: "worktree_commit_finished";
      /**
       * Why the commit failed. Null if it did not.
       */
      failure?: string | null;
    }
  | {
      type: "worktree_removal_started";
      /**
       * The state that the worktree will be in.
       */
      state: WorktreeState;
    }
  | {
      type: "worktree_removal_failed";
      /**
       * The reason, in words.
       */
      why: string;
    }
  | {
      type: "stop_hooks_finished";
    }
  | {
      type: "variables_withheld";
      /**
       * Their names.
       */
      names: string[];
    }
  | {
      type: "apply_started";
      /**
       * The last commit that is applied.
       */
      commit: string;
      /**
       * The files of the user's that it writes or removes.
       */
      changes: AppliedFile[];
      /**
       * Those files before and after. A log of store format 1 lacks them, and its apply is worked out again.
       */
      trees?: AppliedTrees | null;
    }
  | {
      type: "apply_finished";
      /**
       * The files that were left as they are.
       */
      left: Left[];
    }
  | {
      type: "landing_requested";
      /**
       * That branch.
       */
      branch: string;
      /**
       * The verdict that the goal has, and that they have so accepted.
       */
      verdict: Verdict;
    }
  | (PreparedLanding & {
      type: "landing_prepared";
    })
  | (LandedWork & {
      type: "landed";
    })
  | {
      type: "landed_worktree_kept";
    }
  | {
      type: "landing_undone";
    }
  | {
      type: "landing_stopped";
      /**
       * The reason, in words.
       */
      why: string;
    }
  | {
      type: "handed_back";
      /**
       * The reason, in words.
       */
      why: string;
      /**
       * The files that conflict.
       */
      conflicts: string[];
      /**
       * What the model is to be told of a check that failed on the merge.
       */
      failure?: string | null;
    }
  | {
      type: "branch_merge_started";
      /**
       * The files that get the marks of a conflict.
       */
      conflicts: string[];
      /**
       * What the model is to be told once they have.
       */
      notice: string;
    }
  | {
      type: "branch_merge_finished";
    }
  | {
      type: "tip_rewritten";
      /**
       * That commit.
       */
      tip: string;
    }
  | (PullRequest & {
      type: "pull_request_opened";
    })
  | {
      type: "objective_changed";
      /**
       * The new objective.
       */
      text: string;
    }
  | {
      type: "goal_retried";
      /**
       * That goal.
       */
      next: SessionId;
    }
  | (ReviewComment & {
      type: "comment_set";
    })
  | {
      type: "prompt_mended";
      /**
       * What it has done.
       */
      remedy: Remedy;
    }
  | {
      type: "reply_interrupted";
      /**
       * What the model had written, if a person stopped it.
       */
      text: string;
      /**
       * What the request is thought to have cost. Null if it was never sent.
       */
      charge?: Charge | null;
    }
  | (Terms & {
      type: "terms_changed";
    })
  | {
      type: "stop_requested";
      /**
       * Whether for now or for good.
       */
      how: Stop;
    }
  | (TurnEnd & {
      type: "turn_ended";
    })
  | {
      type: "daemon_restarted";
      /**
       * Whether its last run ended without a clean stop.
       */
      crashed: boolean;
    }
  | {
      type: "warning";
      /**
       * The warning.
       */
      text: string;
    }
);

/**
 * The bounds that a goal works within.
 */
export interface Terms {
  /**
   * The most replies of the model.
   */
  max_steps?: number;
  /**
   * The most to spend, in the currency of the model's price.
   */
  budget?: number | null;
  /**
   * The most active time.
   */
  max_seconds?: number | null;
  /**
   * The command that checks a claim of completion.
   */
  verify?: string | null;
  /**
   * The project's evident test command, if the goal was given no check.
   */
  suggested_check?: string | null;
  /**
   * Whether a second session reviews its result.
   */
  review?: boolean;
  /**
   * The model that gets one fresh attempt if the goal stalls or gives up.
   */
  escalate?: string | null;
  /**
   * Higher goes first.
   */
  priority?: number;
  /**
   * The goal that must complete first.
   */
  after?: SessionId | null;
  /**
   * The other goals that must, if there are several.
   */
  also_after?: SessionId[];
  /**
   * When it may start.
   */
  at?: string | null;
  /**
   * How often it runs again, such as "1d".
   */
  every?: string | null;
  /**
   * When the first run of a repeating goal was due.
   */
  first_at?: string | null;
  /**
   * The run of a repeating goal that came before this one.
   */
  follows?: SessionId | null;
  /**
   * Whether it works only in the provider's cheap hours.
   */
  off_peak?: boolean;
  /**
   * Whether it works in a worktree of its own.
   */
  worktree?: boolean;
  /**
   * The command that prepares its worktree.
   */
  setup?: string | null;
  /**
   * The branch that it lands on by itself, once it is verified.
   */
  land?: string | null;
  /**
   * The name of the goals that it was added with.
   */
  group?: string | null;
  /**
   * What its worktree starts from.
   */
  starts_from?: StartingPoint | null;
  /**
   * The folder that it was added in, from the workspace's root. Null for the root itself.
   */
  subfolder?: string | null;
  /**
   * The folder that its check runs in, if that is not the root.
   */
  verify_in?: string | null;
  /**
   * The folder that its set-up command runs in, if that is not the root.
   */
  setup_in?: string | null;
}

/**
 * What a profile made of a subagent.
 */
export interface Role {
  /**
   * The text that takes the place of the usual system text.
   */
  system?: string | null;
  /**
   * The names of the tools that it has. Null for all.
   */
  tools?: string[] | null;
  /**
   * Rules with a pattern. A tool that one of them names may be used only for what they cover.
   */
  only?: string[];
  /**
   * Rules for what it may not do.
   */
  deny?: string[];
}

/**
 * What a session was made with.
 */
export interface Origin {
  /**
   * The project that it belongs to.
   */
  workspace: string;
  /**
   * The folder that it works in instead, if it has a worktree.
   */
  worktree?: string | null;
  /**
   * Its first model, as `provider/model`.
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
   * The names of the secret-looking variables, whose values the store does not get.
   */
  withheld: string[];
  /**
   * The other folders that it may work in.
   */
  added_folders?: string[];
  /**
   * What runs without asking.
   */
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
   * A goal's bounds; null for a chat. A goal's objective is its first message.
   */
  goal?: Terms | null;
  /**
   * Whose subagent it is, if it is one.
   */
  parent?: Parent | null;
  /**
   * What a profile made of it, if it is a subagent.
   */
  role?: Role | null;
}

/**
 * A tool, as the model is told of it.
 */
export interface ToolSpec {
  /**
   * What the model calls it by.
   */
  name: string;
  /**
   * What it does.
   */
  description: string;
  /**
   * The JSON Schema of its arguments.
   */
  parameters: {
    [k: string]: unknown;
  };
}

/**
 * Why old outputs were taken out of the prompt.
 */
export type PruneReason = "rent" | "pressure";

/**
 * The line that stands for an old output in the prompt.
 */
export interface Stub {
  /**
   * The seq of the event that has the output.
   */
  of: number;
  /**
   * The line.
   */
  text: string;
}

/**
 * Tokens that were paid for in full although they were not new, or that began the session.
 */
export interface Miss {
  /**
   * Why the cache did not have them.
   */
  cause: MissCause;
  /**
   * How many there were.
   */
  tokens: number;
  /**
   * The extension that rewrote the prompt, if the cause is `interceptor`.
   */
  extension?: string | null;
}

/**
 * One request's part of the bill.
 */
export interface Charge {
  /**
   * The model that was asked, as `provider/model`.
   */
  model?: string;
  /**
   * The tokens. Null when the provider reported none.
   */
  usage?: Usage | null;
  /**
   * What it cost. Null when the price or the usage is unknown.
   */
  cost?: Money | null;
  /**
   * What the cache and pruning saved on it.
   */
  saved?: Saved | null;
  /**
   * A large cache miss, if it had one.
   */
  miss?: Miss | null;
  /**
   * Whether the request was cut off, so that some of its usage is the host's estimate.
   */
  is_estimate?: boolean;
}

/**
 * A stored image.
 */
export interface Image {
  /**
   * Its file's name.
   */
  name: string;
  /**
   * Its type, such as `image/png`.
   */
  media_type: string;
  /**
   * The blob that has its bytes.
   */
  content: BlobId;
}

/**
 * What the host tells the model in a notice.
 */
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
  | "hook"
  | "mended"
  | "red_baseline"
  | "tests_changed"
  | "findings"
  | "branch_merged";

/**
 * One use of a tool by the model.
 */
export interface Call {
  /**
   * The id that its result names it by.
   */
  id: CallId;
  /**
   * The tool's name.
   */
  name: string;
  /**
   * The arguments as the model wrote them: JSON text, unless it was cut short.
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

/**
 * A call after the host has mended its syntax.
 */
export interface Repair {
  /**
   * The tool's name, as it is run.
   */
  name: string;
  /**
   * The arguments, as they are run.
   */
  arguments: string;
  /**
   * Each fault that was mended, in words.
   */
  faults: string[];
}

/**
 * Why a reply ended.
 */
export type Finish = "stop" | "length" | "filtered";

/**
 * A whole reply of the model's.
 */
export interface Reply {
  /**
   * Its words.
   */
  text: string;
  /**
   * Its thinking, where the provider gives that.
   */
  reasoning?: string;
  /**
   * The calls that it makes, in order.
   */
  calls?: Call[];
  /**
   * Why it ended.
   */
  finish: Finish;
  /**
   * The model that was asked, as `provider/model`.
   */
  model?: string;
  /**
   * The tokens. Null when the provider reported none.
   */
  usage?: Usage | null;
  /**
   * What it cost. Null when the price or the usage is unknown.
   */
  cost?: Money | null;
  /**
   * What the cache and pruning saved on it.
   */
  saved?: Saved | null;
  /**
   * A large cache miss, if it had one.
   */
  miss?: Miss | null;
  /**
   * Whether the request was cut off, so that some of its usage is the host's estimate.
   */
  is_estimate?: boolean;
  /**
   * What the provider needs back, in its own terms.
   */
  opaque?: {
    [k: string]: unknown;
  };
}

/**
 * For how long a session changes its model, and why.
 */
export type Switch = "session" | "turn" | "fallback" | "recovered";

/**
 * What a session has done up to an event, its subagents included.
 */
export interface Account {
  /**
   * The last event that this includes.
   */
  seq: number;
  /**
   * The number of the model's replies.
   */
  steps: number;
  /**
   * How many requests to a model there were.
   */
  requests?: number;
  /**
   * Their tokens. Null when the provider reported none.
   */
  usage?: Usage | null;
  /**
   * What they cost. Null when no request had both a price and a usage.
   */
  cost?: Money | null;
  /**
   * Requests that `cost` leaves out, as their price or usage is unknown, or their currency is another.
   */
  unpriced?: number;
  /**
   * How many of the requests were cut off, and have an estimate in place of their cost.
   */
  estimated?: number;
  /**
   * What the cache and pruning saved.
   */
  saved?: Saved | null;
  /**
   * How many commands were run.
   */
  commands_run: number;
  /**
   * How many of those failed.
   */
  commands_failed: number;
  /**
   * The latest commands.
   */
  commands: CommandRun[];
  /**
   * The latest calls that policy or a person refused, and hosts that commands were kept from.
   */
  refused: string[];
  /**
   * Calls that started, and whose end was never recorded.
   */
  unknown: string[];
  /**
   * The names of the secret-looking variables that its commands did not get.
   */
  withheld?: string[];
  /**
   * The last run of the goal's check.
   */
  check?: CommandRun | null;
}

/**
 * Why a call may run.
 */
export type Permit = "mode" | "rule" | "person" | "extension";

/**
 * The sandbox that a command runs in.
 */
export type Confinement = "bubblewrap" | "landlock" | "seatbelt" | "none";

/**
 * One file before and after a change.
 */
export interface FileChange {
  /**
   * The file, relative to the workspace when inside it.
   */
  path: string;
  /**
   * The file before. Null when there was no such file.
   */
  before?: Version | null;
  /**
   * The file after. Null when it was deleted.
   */
  after?: Version | null;
  /**
   * What changed it.
   */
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
  /**
   * The blob that has its bytes.
   */
  content: BlobId;
  /**
   * The kind of file and its permissions, as in `st_mode`.
   */
  mode: number;
}

/**
 * What changed a file.
 */
export type Cause = "tool" | "during_command" | "rewind";

/**
 * A person's answer to a request.
 */
export type Answer =
  | {
      kind: "approved";
    }
  | {
      kind: "denied";
      /**
       * Why, in words for the model.
       */
      reason?: string | null;
    }
  | {
      kind: "text";
      /**
       * What the person wrote.
       */
      text: string;
    }
  | {
      kind: "filled";
      /**
       * The answers, by the keys of the form's fields.
       */
      values: {
        [k: string]: unknown;
      };
    };

/**
 * A file as the model last saw it.
 */
export interface Seen {
  /**
   * The file, relative to the workspace when inside it.
   */
  path: string;
  /**
   * The hash of its content. Null when the file is not there.
   */
  content?: BlobId | null;
}

/**
 * What came of a call.
 */
export interface CallResult {
  /**
   * The call.
   */
  call: CallId;
  /**
   * How it ended.
   */
  outcome: Outcome;
  /**
   * Exactly what the model is told.
   */
  output: string;
  /**
   * The exit code of its command.
   */
  exit_code?: number | null;
  /**
   * The background job that it left running.
   */
  job?: number | null;
  /**
   * The longer output that `output` was shortened from.
   */
  full_output?: BlobId | null;
  /**
   * The images that the model is shown.
   */
  images?: Image[];
  /**
   * Files whose content the model now knows.
   */
  seen?: Seen[];
  /**
   * The hosts that its command was kept from reaching.
   */
  refused_hosts?: string[];
  /**
   * The changes whose content was kept, so that they can be undone.
   */
  changes?: FileChange[];
  /**
   * Files that changed and whose content was not kept: they are too large, or hold a provider key.
   */
  unkept?: string[];
  /**
   * Some of the paths that changed and that checkpoints leave out, such as folders of dependencies.
   */
  ignored?: string[];
  /**
   * Those of the files in `changes` and `unkept` that git ignores.
   */
  ignored_files?: string[];
}

/**
 * The files that changed during one call or command.
 */
export interface Changes {
  /**
   * The changes whose content was kept, so that they can be undone.
   */
  changes?: FileChange[];
  /**
   * Files that changed and whose content was not kept: they are too large, or hold a provider key.
   */
  unkept?: string[];
  /**
   * Some of the paths that changed and that checkpoints leave out, such as folders of dependencies.
   */
  ignored?: string[];
  /**
   * Those of the files in `changes` and `unkept` that git ignores.
   */
  ignored_files?: string[];
}

/**
 * A rewind, with all that it is about to write.
 */
export interface Rewind {
  /**
   * Where it goes back to, in words such as "before turn 2".
   */
  to: string;
  /**
   * The conversation goes on from where it was after this event. Null when it stays.
   */
  conversation?: number | null;
  /**
   * The seq of the `rewind_started` event that this takes back, if it is an undo.
   */
  undoes?: number | null;
  /**
   * The writes that it makes.
   */
  changes: FileChange[];
}

/**
 * What a rewind did to the files.
 */
export interface Rewound {
  /**
   * The writes that were made.
   */
  changes: FileChange[];
  /**
   * The files that were left as they are.
   */
  left: Left[];
}

/**
 * What a session may do by itself.
 */
export interface Authority {
  /**
   * What runs without asking.
   */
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

/**
 * What came of a command of the user's own.
 */
export interface CheckResult {
  /**
   * Why it was run.
   */
  purpose: Purpose;
  /**
   * How it ended.
   */
  outcome: Outcome;
  /**
   * What it printed, shortened if it was long.
   */
  output: string;
  /**
   * The commit that it ran on, before any tests were swapped. There is none for a goal that works in place.
   */
  commit?: string | null;
  /**
   * How many tests passed or failed, if the runner said.
   */
  tests?: number | null;
  /**
   * How long it took, in whole seconds.
   */
  seconds?: number | null;
  /**
   * Whether other checks ran at the same time.
   */
  beside_others?: boolean;
  /**
   * Whether it is the run of another goal with the same start and check.
   */
  shared?: boolean;
  /**
   * The exit code of its command.
   */
  exit_code?: number | null;
  /**
   * The background job that it left running.
   */
  job?: number | null;
  /**
   * The longer output that `output` was shortened from.
   */
  full_output?: BlobId | null;
  /**
   * The images that the model is shown.
   */
  images?: Image[];
  /**
   * Files whose content the model now knows.
   */
  seen?: Seen[];
  /**
   * The hosts that its command was kept from reaching.
   */
  refused_hosts?: string[];
  /**
   * The changes whose content was kept, so that they can be undone.
   */
  changes?: FileChange[];
  /**
   * Files that changed and whose content was not kept: they are too large, or hold a provider key.
   */
  unkept?: string[];
  /**
   * Some of the paths that changed and that checkpoints leave out, such as folders of dependencies.
   */
  ignored?: string[];
  /**
   * Those of the files in `changes` and `unkept` that git ignores.
   */
  ignored_files?: string[];
}

/**
 * Where a goal stands after a change, and why.
 */
export interface GoalChange {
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
   * When the goal goes on by itself.
   */
  until?: string | null;
}

/**
 * A file of the user's that an apply writes or removes.
 */
export interface AppliedFile {
  /**
   * The file, relative to the workspace.
   */
  path: string;
}

/**
 * The user's files before and after an apply, as trees in their repository.
 */
export interface AppliedTrees {
  /**
   * The files as they were, with the user's uncommitted work.
   */
  from: string;
  /**
   * The same, with the goal's changes merged in.
   */
  to: string;
}

/**
 * What the host does to a prompt that a provider has refused for what it holds.
 */
export type Remedy = "old_images" | "newest_images" | "newest_results" | "recent_steps" | "undo";

/**
 * How a person asked for the work to stop.
 */
export type Stop = "interrupt" | "cancel";

/**
 * A step of the present version of a conversation, or with a null `step`, the start of a turn.
 */
export interface Point {
  /**
   * The number of its turn.
   */
  turn: number;
  /**
   * The number of its step. Null for the start of a turn.
   */
  step?: number | null;
  /**
   * The seq of the last event before it.
   */
  after: number;
  /**
   * When it was.
   */
  time: string;
  /**
   * The start of the message, or the step's calls.
   */
  label: string;
  /**
   * The files that changed in it.
   */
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

/**
 * What a rewind takes back.
 */
export type Scope = "both" | "files" | "chat";

/**
 * What a rewind did, or in a dry run would do.
 */
export interface RewindReport {
  /**
   * Where it goes back to, in words such as "before turn 2".
   */
  to: string;
  /**
   * Whether the conversation goes back.
   */
  conversation: boolean;
  /**
   * The files that go back. In each, `by` is what had made the change that is undone.
   */
  restored: FileChange[];
  /**
   * The files that stay as they are.
   */
  left: Left[];
  /**
   * Effects that no rewind reaches, such as a command that ran outside the sandbox.
   */
  cannot_undo: string[];
  /**
   * What else a person should know.
   */
  warnings: string[];
}

/**
 * An event that has every word of a search.
 */
export interface Hit {
  /**
   * The session that it is in.
   */
  session: SessionId;
  /**
   * Its number in that session.
   */
  seq: number;
  /**
   * When it happened.
   */
  time: string;
  /**
   * Whose words they are: "user", "model", "output" or "host".
   */
  source: string;
  /**
   * The text around the match.
   */
  excerpt: string;
}

/**
 * Text that goes with a message, such as an editor's selection.
 */
export interface Excerpt {
  /**
   * Where it is from, such as "src/a.rs#L3:9".
   */
  name: string;
  /**
   * The text itself.
   */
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
  /**
   * What the client should open or do.
   */
  show?: Show | null;
  /**
   * Whether the images that came with the input were used, so that the client should let them go.
   */
  took_images?: boolean;
  /**
   * What the person should know, such as that a file which they named was not attached.
   */
  warnings?: string[];
}

/**
 * Something that each client draws in its own way.
 */
export type Show =
  | {
      kind: "choice";
      /**
       * What is chosen.
       */
      title: string;
      /**
       * The choices.
       */
      options: Choice[];
    }
  | {
      kind: "diff";
      /**
       * The changes, in git's form.
       */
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
      /**
       * The file that the person named.
       */
      path?: string | null;
    }
  | {
      kind: "new_chat";
    }
  | {
      kind: "detach";
    };

/**
 * One entry of a list to choose from.
 */
export interface Choice {
  /**
   * Its name.
   */
  label: string;
  /**
   * More about it, in a line.
   */
  detail: string;
  /**
   * Whether it is the one in force.
   */
  current: boolean;
  /**
   * The line to send to `session.input` when it is chosen.
   */
  input: string;
}

/**
 * A stretch of a transcript.
 */
export interface TranscriptPage {
  /**
   * The changes of the events in it, oldest first. An empty page is the end.
   */
  changes: TranscriptChange[];
}

/**
 * What one stored event does to a transcript.
 */
export interface TranscriptChange {
  /**
   * The event's seq, which is the cursor to resume from.
   */
  seq: number;
  /**
   * Whole items, in order. One whose `id` is known takes the place of the earlier one, and any other is appended.
   */
  items?: TranscriptItem[];
  /**
   * Whether the text and the reasoning that have come as deltas are over: `items` has them whole, or they are void.
   */
  ends_preview?: boolean;
}

/**
 * One thing to draw.
 */
export type TranscriptItem = {
  /**
   * What later changes name it by.
   */
  id: ItemId;
  /**
   * The seq of the event that began it.
   */
  seq: number;
  /**
   * The time of that event.
   */
  time: string;
} & (
  | {
      kind: "message";
      /**
       * What they wrote.
       */
      text: string;
      /**
       * The images that they attached.
       */
      images: Image[];
    }
  | {
      kind: "step";
      /**
       * The tokens of its request. Null when the provider reported none.
       */
      usage?: Usage | null;
      /**
       * A large cache miss, if the request had one.
       */
      miss?: Miss | null;
    }
  | {
      kind: "thought";
      /**
       * The whole of it.
       */
      text: string;
    }
  | {
      kind: "reply";
      /**
       * The whole of them, as Markdown.
       */
      text: string;
      /**
       * Whether the reply made no call, so that it is the turn's answer or a part of that.
       */
      is_answer: boolean;
      /**
       * Whether the reply was stopped before its end.
       */
      is_interrupted?: boolean;
    }
  | (CallItem & {
      kind: "call";
    })
  | {
      kind: "claim";
      /**
       * Where the model says that the goal stands.
       */
      status: ClaimedStatus;
      /**
       * The model's account or its question, as Markdown.
       */
      summary: string;
    }
  | {
      kind: "todos";
      /**
       * The whole list.
       */
      todos: Todo[];
    }
  | {
      kind: "plan";
      /**
       * The plan, as Markdown.
       */
      text: string;
    }
  | (RequestItem & {
      kind: "request";
    })
  | {
      kind: "surface";
      /**
       * What it showed.
       */
      surface: Surface;
    }
  | (NoteItem & {
      kind: "note";
    })
);

/**
 * Names an item within its session. It is the same in every page and subscription.
 */
export type ItemId = string;

/**
 * Who wanted a call.
 */
export type CallOrigin = "model" | "verify" | "setup" | "typed" | "planning" | "review";

/**
 * How the host mended a call's syntax.
 */
export interface MendedSyntax {
  /**
   * The tool's name and the arguments, as the model wrote them.
   */
  as_written: string;
  /**
   * Each fault, in words.
   */
  faults: string[];
}

/**
 * How far a call has come.
 */
export type CallStage = "pending" | "running" | "stopped" | "finished";

/**
 * The subagent that carries a call out.
 */
export interface CallSubagent {
  /**
   * Its session.
   */
  session: SessionId;
  /**
   * What to call it: its profile, or else its role.
   */
  name: string;
  /**
   * What it was asked.
   */
  task: string;
}

/**
 * What came of a call.
 */
export interface CallEnding {
  /**
   * The seq of the event that has the result, by which `session.recall` and `session.search` know it.
   */
  seq: number;
  /**
   * How it ended.
   */
  outcome: Outcome;
  /**
   * Its output. The model was told this, and then `trailer`.
   */
  output: string;
  /**
   * The host's closing words to the model, which a short view leaves out: the exit code, or advice after a refusal.
   */
  trailer: string;
  /**
   * The exit code of its command.
   */
  exit_code?: number | null;
  /**
   * The background job that it left running.
   */
  job?: number | null;
  /**
   * The longer output that `output` was shortened from.
   */
  full_output?: BlobId | null;
  /**
   * The images that the model was shown.
   */
  images: Image[];
  /**
   * The files that the host saw change.
   */
  changes: FileChange[];
}

/**
 * A call, paired with all that became of it.
 */
export interface CallItem {
  /**
   * Who wanted it.
   */
  origin: CallOrigin;
  /**
   * The model's id for it. Null for the host's.
   */
  call?: CallId | null;
  /**
   * The tool's name. The host's commands are `bash`, and its question to the planner is `task`.
   */
  name: string;
  /**
   * What to call one of the host's commands, such as "the host checks".
   */
  title?: string | null;
  /**
   * What says most about it, such as its command or its path.
   */
  subject: string;
  /**
   * The model's arguments as they are run: JSON text, unless it was cut short. Empty for the host's.
   */
  arguments: string;
  /**
   * What the host mended in the model's syntax, if anything.
   */
  mended?: MendedSyntax | null;
  /**
   * How far it has come.
   */
  stage: CallStage;
  /**
   * Why it may run, once it has been let through the gate.
   */
  allowed_by?: Permit | null;
  /**
   * What confines it, if it is a command or a peer's tool.
   */
  sandbox?: Confinement | null;
  /**
   * The subagent that carries it out.
   */
  subagent?: CallSubagent | null;
  /**
   * Whether a `claim` or `todos` item says all that it does, so that it need not be drawn.
   */
  is_restated: boolean;
  /**
   * What came of it. Null until it is `finished`.
   */
  result?: CallEnding | null;
}

/**
 * How a request ended.
 */
export interface RequestEnding {
  /**
   * What became of it.
   */
  outcome: RequestOutcome;
  /**
   * The person's words: their answer, their reason for a no, or a form's values as JSON.
   */
  text?: string | null;
  /**
   * A line for a client that cannot redraw the request. Null when a call's result will say it.
   */
  remark?: string | null;
}

/**
 * What became of a request.
 */
export type RequestOutcome = "approved" | "denied" | "answered" | "withdrawn" | "closed";

/**
 * A request, paired with its answer.
 */
export interface RequestItem {
  /**
   * What was asked, by this session or a subagent of its.
   */
  request: Request;
  /**
   * Whether it is a plan whose text is the reply just above, and so need not be drawn again.
   */
  repeats_reply: boolean;
  /**
   * How it ended. Null while it waits.
   */
  ending?: RequestEnding | null;
}

/**
 * Whether a note is good or bad news.
 */
export type NoteTone = "plain" | "good" | "warn" | "bad";

/**
 * Which views show a note, from the fewest to all. A value from a later version counts as the highest.
 */
export type Prominence = "record" | "detail" | "normal" | "important";

/**
 * What a note is about.
 */
export type NoteTopic =
  | {
      kind: "goal_moved";
      /**
       * Whether it now waits or has ended.
       */
      has_stopped: boolean;
    }
  | {
      kind: "turn_failed";
    }
  | {
      kind: "model_failed";
    }
  | {
      kind: "settings_changed";
    }
  | {
      kind: "request_closed";
      /**
       * The request.
       */
      request: RequestId;
    }
  | {
      kind: "pruned";
      /**
       * Why now.
       */
      reason: PruneReason;
      /**
       * How many outputs gave way to stubs.
       */
      outputs: number;
      /**
       * How many steps went whole.
       */
      folded_steps: number;
    }
  | {
      kind: "summarised";
      /**
       * A large cache miss, if its request had one.
       */
      miss?: Miss | null;
    }
  | {
      kind: "rewound";
      /**
       * The conversation goes on from where it was after the event with this seq. Null if only files went back.
       */
      conversation?: number | null;
    };

/**
 * The host's own words. As a line, it is `title`, then `until`, then a colon and `detail`.
 */
export interface NoteItem {
  /**
   * What happened, in lower case and with no full stop. It may have names from outside, such as a model's.
   */
  title: string;
  /**
   * A time to show after the title, as "until" and the time in the reader's zone.
   */
  until?: string | null;
  /**
   * Outside text that goes on from the title, such as an error. It may be long.
   */
  detail?: string | null;
  /**
   * What a person can do about it.
   */
  hint?: string | null;
  /**
   * A longer text to show on request, such as a summary.
   */
  body?: string | null;
  /**
   * Whether it is good or bad news.
   */
  tone: NoteTone;
  /**
   * Which views show it.
   */
  prominence: Prominence;
  /**
   * Whether it only says how things stand for now, so that a client may show it as a status and not keep it.
   */
  is_transient: boolean;
  /**
   * Whether the conversation changes here, so that it is drawn across the transcript.
   */
  divides: boolean;
  /**
   * Another session that it speaks of.
   */
  session?: SessionId | null;
  /**
   * What it is about, for the notes that a client does more with than draw.
   */
  topic?: NoteTopic | null;
}

/**
 * The result of one of `rx doctor`'s checks.
 */
export interface Finding2 {
  /**
   * What was checked, such as "config" or "sandbox".
   */
  topic: string;
  /**
   * How it went.
   */
  status: Health;
  /**
   * What was found.
   */
  detail: string;
  /**
   * What to do about it.
   */
  remedy?: string | null;
}

/**
 * How a check went.
 */
export type Health = "ok" | "warning" | "failed";

/**
 * What a client needs to begin in a folder.
 */
export interface Welcome {
  /**
   * The workspace that the folder is in.
   */
  workspace: string;
  /**
   * The model that a new chat would use. Null if there is none.
   */
  model?: string | null;
  /**
   * Whether no provider at all is set up.
   */
  needs_setup?: boolean;
  /**
   * The mode that a new chat would have.
   */
  permission_mode: Mode;
  /**
   * Why there is no model, and what is ignored for lack of trust.
   */
  warnings: string[];
  /**
   * The slash commands that can be typed there.
   */
  commands: SlashCommand[];
  /**
   * The size of the largest image that can be attached, in bytes.
   */
  max_image_bytes?: number;
}

/**
 * A command that a person can type.
 */
export interface SlashCommand {
  /**
   * Its name, without the slash.
   */
  name: string;
  /**
   * What it takes, such as "[REF]". A part that is not in brackets must be given.
   */
  arguments: string;
  /**
   * What it does, in a line.
   */
  description: string;
}

/**
 * Something remembered, which may be stale.
 */
export interface Fact {
  /**
   * What it is saved under.
   */
  name: string;
  /**
   * Where it holds.
   */
  scope: FactScope;
  /**
   * Its line in the index that the model is given.
   */
  description: string;
  /**
   * Its whole text.
   */
  body: string;
  /**
   * The day on which it was saved.
   */
  saved: string;
  /**
   * Whether it is always sent in full.
   */
  pinned: boolean;
  /**
   * Its Markdown file.
   */
  path: string;
}

export type FactScope = "project" | "global";

/**
 * The part of a workspace's own config that counts only when the user trusts it.
 */
export interface Trust {
  /**
   * The workspace whose config it is.
   */
  workspace: string;
  /**
   * The settings, each as `name = value`.
   */
  settings: string[];
  /**
   * A hash that changes whenever the settings do.
   */
  fingerprint: string;
  /**
   * Whether the user trusts them as they now are.
   */
  trusted: boolean;
}

/**
 * What is known of a configured model.
 */
export interface ModelInfo {
  /**
   * Its name, as `provider/model`.
   */
  model: string;
  /**
   * Whether new sessions use it.
   */
  default: boolean;
  /**
   * The most tokens that it takes. Null when nothing states it.
   */
  window?: Stated | null;
  /**
   * What it costs. Null when nothing states it.
   */
  price?: Stated2 | null;
  /**
   * Whether it takes images. Null when nothing states it.
   */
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
  /**
   * The fact.
   */
  value: number;
  /**
   * What states it.
   */
  source: Source;
}

/**
 * What states a fact about a model.
 */
export type Source = "config" | "preset" | "server";

/**
 * A fact, and where it came from.
 */
export interface Stated2 {
  /**
   * The fact.
   */
  value: Tariff;
  /**
   * What states it.
   */
  source: Source;
}

/**
 * A model's prices for a million tokens, at peak hours.
 */
export interface Tariff {
  /**
   * The price of input that the cache had.
   */
  cache_hit: number;
  /**
   * The price of other input.
   */
  input: number;
  /**
   * The price of output.
   */
  output: number;
  /**
   * An ISO 4217 code.
   */
  currency: string;
  /**
   * What the prices are multiplied by outside peak hours.
   */
  off_peak_factor?: number | null;
}

/**
 * A fact, and where it came from.
 */
export interface Stated3 {
  /**
   * The fact.
   */
  value: boolean;
  /**
   * What states it.
   */
  source: Source;
}

/**
 * A provider that needs no address.
 */
export interface Preset {
  /**
   * What `provider.add` knows it by.
   */
  name: string;
  /**
   * The address of its API.
   */
  base_url: string;
  /**
   * The variable that holds its key. Null if it needs none.
   */
  api_key_env?: string | null;
  /**
   * The models that it is known to have. Empty if it takes whatever its server has.
   */
  models: string[];
}

/**
 * A provider that has been saved.
 */
export interface AddedProvider {
  /**
   * Its model, as `provider/model`.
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
 * A provider as the user's own config has it.
 */
export interface SavedProvider {
  /**
   * Its name.
   */
  name: string;
  /**
   * Its wire format, unless that is its preset's or the default.
   */
  kind?: string | null;
  /**
   * The address of its API, unless that is its preset's.
   */
  base_url?: string | null;
  /**
   * The models that the config names for it.
   */
  models: string[];
}

/**
 * Which servers to start, to see whether they answer.
 */
export type Check = "none" | "doubtful" | "all";

/**
 * An MCP server that a workspace has.
 */
export interface McpServer {
  /**
   * Its name in the config.
   */
  name: string;
  /**
   * Where it is defined.
   */
  scope: ServerScope;
  /**
   * How it is reached.
   */
  transport: Transport;
  /**
   * Its command line or URL, with variables as they are written.
   */
  target: string;
  /**
   * Whether it can be used.
   */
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
   * Its tools, as the model knows them.
   */
  tools: string[];
  /**
   * Its prompts, as slash commands without the slash.
   */
  prompts: string[];
  /**
   * Its resources, as `@` references without the `@`.
   */
  resources: string[];
}

/**
 * Where an MCP server is defined.
 */
export type ServerScope = "user" | "project" | "extension" | "client";

/**
 * How an MCP server is reached.
 */
export type Transport = "stdio" | "http" | "sse";

/**
 * Whether an MCP server can be used.
 */
export type ServerState = "ready" | "unchecked" | "unavailable" | "needs_login" | "untrusted" | "disabled";

/**
 * How far a login has come.
 */
export type Login =
  | {
      step: "use_port";
      /**
       * The port to listen on.
       */
      port: number;
    }
  | {
      step: "open";
      /**
       * The page to open in a browser.
       */
      url: string;
    }
  | {
      step: "done";
    };

/**
 * An installed package, which may have a side-car.
 */
export interface Extension {
  /**
   * Its name.
   */
  name: string;
  /**
   * Its version, as its manifest gives it.
   */
  version: string;
  /**
   * What it does, in its own words.
   */
  description: string;
  /**
   * Its folder.
   */
  root: string;
  /**
   * Whether it is turned on.
   */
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

/**
 * What came of an approval.
 */
export interface Approved {
  /**
   * The session, after the approval.
   */
  session: SessionView;
  /**
   * The rules that were added to the user's config.
   */
  saved: string[];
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
      /**
       * How many UTF-8 bytes of this reply's text came before.
       */
      offset: number;
      /**
       * The next piece.
       */
      text: string;
    }
  | {
      type: "reasoning_delta";
      /**
       * How many UTF-8 bytes of this reply's reasoning came before.
       */
      offset: number;
      /**
       * The next piece.
       */
      text: string;
    }
  | {
      type: "output_delta";
      /**
       * The call that runs it.
       */
      call: CallId;
      /**
       * The next piece.
       */
      text: string;
    };

/**
 * The `result` of a `transcript.update` notification.
 */
export type TranscriptUpdate =
  | (TranscriptChange & {
      type: "change";
    })
  | {
      type: "text_delta";
      /**
       * How many UTF-8 bytes of this reply's text came before.
       */
      offset: number;
      /**
       * The next piece.
       */
      text: string;
    }
  | {
      type: "reasoning_delta";
      /**
       * How many UTF-8 bytes of this thought came before.
       */
      offset: number;
      /**
       * The next piece.
       */
      text: string;
    }
  | {
      type: "output_delta";
      /**
       * The `call` item that prints it.
       */
      item: ItemId;
      /**
       * The next piece.
       */
      text: string;
    };

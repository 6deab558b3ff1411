//! The socket's methods. Each is a struct of named parameters, tied to its name and result in one table.

use std::{collections::BTreeMap, path::PathBuf};

use jiff::Timestamp;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    BlobId, Environment, Event, Goal, RequestId, SessionId, SessionView,
    authority::{Mode, Request, Trust},
    change::{Point, RewindReport, Scope, Target},
    context::{Fact, FactScope, Hit},
    cost::Bill,
    form::Values,
    growing::ListEntry,
    health::{Finding, Setting},
    input::{Attention, Effect, Excerpt, SlashCommand, Welcome},
    model::{AddedProvider, Attachment, ModelInfo, Preset},
    peer::{Check, Extension, Login, McpServer, Transport},
    review::{Diff, Freed, Settlement},
    session::BoardChanges,
    transcript::TranscriptPage,
};

/// A method's parameters, tied to its name and its result.
pub trait Method: Serialize + DeserializeOwned + JsonSchema + Send + Sync + 'static {
    /// Its name on the wire, such as `goal.add`.
    const NAME: &'static str;
    /// Whether it changes anything.
    const ACCESS: Access;
    /// What it answers with.
    type Result: Serialize + DeserializeOwned + JsonSchema + Clone + Send + 'static;
}

/// A method that is answered with a subscription's id, and then with notifications.
pub trait SubscribeMethod: Method<Result = u64> {
    /// The name of the method that ends the subscription.
    const UNSUBSCRIBE: &'static str;
}

impl SubscribeMethod for SessionSubscribe {
    const UNSUBSCRIBE: &'static str = SessionUnsubscribe::NAME;
}

impl SubscribeMethod for TranscriptSubscribe {
    const UNSUBSCRIBE: &'static str = TranscriptUnsubscribe::NAME;
}

/// Whether a method changes anything, which decides how a client may repeat it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// A repeat of the call does no harm.
    Reads,
    /// A repeat of the call could take effect twice, so the method also takes [`ONCE`].
    Changes,
}

/// A method whose result is a list, called so that each entry is read by itself.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct EntryByEntry<M>(pub M);

impl<M, T> Method for EntryByEntry<M>
where
    M: Method<Result = Vec<T>>,
    T: Serialize + DeserializeOwned + JsonSchema + Clone + Send + 'static,
{
    const NAME: &'static str = M::NAME;
    const ACCESS: Access = M::ACCESS;
    type Result = Vec<ListEntry<T>>;
}

/// The parameter that makes a call safe to repeat: for as long as the daemon runs, it answers a key that it knows
/// as it did the first time.
pub const ONCE: &str = "once";

/// The notification that `session.subscribe` leads to.
pub const EVENT: &str = "session.event";

/// The notification that `transcript.subscribe` leads to.
pub const TRANSCRIPT_UPDATE: &str = "transcript.update";

/// The longest request line that the daemon reads, in bytes.
pub const MAX_REQUEST: usize = 8 << 20;

/// One row of the method table, with its types as JSON Schemas.
pub(crate) struct MethodSchemas {
    pub name: &'static str,
    pub access: Access,
    pub params: Schema,
    pub result: Schema,
}

macro_rules! methods {
    ($($(#[$meta:meta])* $access:ident $name:literal: $params:ident $fields:tt -> $result:ty;)*) => {
        $(
            $(#[$meta])*
            #[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
            #[serde(deny_unknown_fields)]
            pub struct $params $fields

            impl Method for $params {
                const NAME: &'static str = $name;
                const ACCESS: Access = Access::$access;
                type Result = $result;
            }
        )*

        pub(crate) fn schemas_of_all(generator: &mut SchemaGenerator) -> Vec<MethodSchemas> {
            vec![$(MethodSchemas {
                name: $name,
                access: Access::$access,
                params: $params::json_schema(generator),
                result: generator.subschema_for::<$result>(),
            }),*]
        }
    };
}

methods! {
    /// The OpenRPC document that describes every method.
    Reads "rpc.discover": Discover {} -> Value;

    /// The daemon's process, version and socket.
    Reads "daemon.status": DaemonStatus {} -> Status;

    /// Stops the daemon. Work in progress resumes at its next start.
    Changes "daemon.stop": DaemonStop {} -> Status;

    /// The machines that the user's config names as `hosts`.
    Reads "host.list": HostList {} -> Vec<String>;

    /// Stores a goal and queues it.
    #[derive(Default)]
    Changes "goal.add": GoalAdd {
        /// What is to be done.
        pub objective: String,
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
        /// A provider's name, a model's, or `provider/model`. The default is the config's.
        pub model: Option<String>,
        /// How hard the model thinks, in its provider's own words, such as "high".
        pub effort: Option<String>,
        /// Images that go with the message.
        #[serde(default)]
        pub images: Vec<Attachment>,
        /// Only read, until a person approves a plan.
        #[serde(default)]
        pub plan: bool,
        /// What runs without asking. The default is the config's.
        pub permission_mode: Option<Mode>,
        /// Refuse what would need approval, and go on.
        pub unattended: Option<bool>,
        /// The most replies of the model. The default is 1000.
        pub max_steps: Option<u32>,
        /// The most to spend, in the currency of the model's price.
        pub budget: Option<f64>,
        /// The most active time, such as "2h".
        pub max_time: Option<String>,
        /// A command that must pass before the goal completes.
        pub verify: Option<String>,
        /// Higher goes first. The default is 0.
        pub priority: Option<i32>,
        /// A goal that must complete first.
        pub after: Option<SessionId>,
        /// When to start, such as "23:30", "tomorrow 9:00" or "+2h", in the zone that `env` has.
        pub at: Option<String>,
        /// How often to run it again, such as "1d".
        pub every: Option<String>,
        /// Work only in the provider's cheap hours.
        pub off_peak: Option<bool>,
        /// Work in a git worktree of its own.
        pub worktree: Option<bool>,
        /// A command that prepares the worktree.
        pub setup: Option<String>,
    } -> Goal;

    /// One goal.
    Reads "goal.get": GoalGet {
        /// The session.
        pub id: SessionId,
    } -> Goal;

    /// The goals of every workspace, oldest first.
    #[derive(Default)]
    Reads "goal.list": GoalList {
        /// Only this many latest goals, and any that is open or has a worktree to apply.
        pub latest: Option<usize>,
    } -> Vec<Goal>;

    /// Stops a goal where it is, until it is resumed.
    Changes "goal.pause": GoalPause {
        /// The session.
        pub id: SessionId,
    } -> Goal;

    /// Lets a waiting goal go on.
    #[derive(Default)]
    Changes "goal.resume": GoalResume {
        /// The session.
        pub id: SessionId,
        /// Replaces the goal's keys and secret-looking variables.
        pub env: Option<Environment>,
        /// Changes what runs without asking.
        pub permission_mode: Option<Mode>,
        /// Switches the model for the rest of the goal.
        pub model: Option<String>,
        /// A new total of steps.
        pub max_steps: Option<u32>,
        /// A new total of money.
        pub budget: Option<f64>,
        /// A new total of active time, such as "2h".
        pub max_time: Option<String>,
    } -> Goal;

    /// Abandons a goal. Its changes to files stay.
    Changes "goal.cancel": GoalCancel {
        /// The session.
        pub id: SessionId,
    } -> Goal;

    /// What a goal or a chat has changed.
    #[derive(Default)]
    Reads "goal.diff": GoalDiff {
        /// The session.
        pub id: SessionId,
        /// Leave the patch out.
        #[serde(default)]
        pub files_only: bool,
        /// Lines of context in the patch. The default is 3.
        pub context: Option<u32>,
        /// Only this file.
        pub path: Option<String>,
        /// Give each file that is not UTF-8 text as a binary patch, so that `git apply` takes all of it.
        #[serde(default)]
        pub exact: bool,
    } -> Diff;

    /// Merges a worktree's changes into the user's checkout, uncommitted, or changes nothing.
    Changes "goal.apply": GoalApply {
        /// The session.
        pub id: SessionId,
    } -> Settlement;

    /// Drops a goal's changes, abandoning it if it has not ended.
    Changes "goal.discard": GoalDiscard {
        /// The session.
        pub id: SessionId,
    } -> Settlement;

    /// Frees old blobs and spent worktrees.
    Changes "store.gc": StoreGc {
        /// Only of sessions at rest for this long, such as "7d", or "0" for all. The default is the config's
        /// `retention_days`.
        pub older_than: Option<String>,
    } -> Freed;

    /// Reads every log again, and makes the catalogue anew from them. Gives the number of sessions.
    Changes "store.rebuild": StoreRebuild {} -> usize;

    /// Checks the config, key, provider, sandbox, git, store and MCP servers, as they are for a workspace.
    Reads "workspace.check": WorkspaceCheck {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
        /// Send the model no request, and start no server.
        #[serde(default)]
        pub offline: bool,
    } -> Vec<Finding>;

    /// Each value of the config that is in force in a workspace, and its source.
    Reads "config.get": ConfigGet {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
    } -> Vec<Setting>;

    /// Starts a chat.
    #[derive(Default)]
    Changes "session.create": SessionCreate {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The first message, which starts a turn.
        pub text: Option<String>,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
        /// A provider's name, a model's, or `provider/model`. The default is the config's.
        pub model: Option<String>,
        /// How hard the model thinks, in its provider's own words, such as "high".
        pub effort: Option<String>,
        /// Images that go with the message.
        #[serde(default)]
        pub images: Vec<Attachment>,
        /// Only read, until a person approves a plan.
        #[serde(default)]
        pub plan: bool,
        /// What runs without asking. The default is the config's.
        pub permission_mode: Option<Mode>,
        /// Refuse what would need approval, and go on.
        pub unattended: Option<bool>,
    } -> SessionView;

    /// One chat or goal.
    Reads "session.get": SessionGet {
        /// The session.
        pub id: SessionId,
    } -> SessionView;

    /// Every chat and goal, oldest first.
    Reads "session.list": SessionList {} -> Vec<SessionView>;

    /// Answers as soon as any chat or goal has changed since the cursor.
    Reads "board.watch": BoardWatch {
        /// The `cursor` of the last answer. Without one, the answer has every session.
        pub after: Option<String>,
    } -> BoardChanges;

    /// An image, or other content that an event names, in base 64.
    Reads "blob.get": BlobGet {
        /// The content's hash, as an event or a transcript item gives it.
        pub id: BlobId,
    } -> String;

    /// A page of stored events. An empty page is the end.
    Reads "session.events": SessionEvents {
        /// The session.
        pub id: SessionId,
        /// The page starts after this seq; 0 for all.
        #[serde(default)]
        pub after: u64,
    } -> Vec<Event>;

    /// Starts a chat's turn, steers running work, or resumes or reopens a goal.
    #[derive(Default)]
    Changes "session.say": SessionSay {
        /// The session.
        pub id: SessionId,
        /// The message.
        pub text: String,
        /// Replaces the session's keys and secret-looking variables.
        pub env: Option<Environment>,
        /// Changes what runs without asking.
        pub permission_mode: Option<Mode>,
        /// For a chat: refuse what would need approval, and go on.
        pub unattended: Option<bool>,
        /// Switches the model for this turn, or with `keep_model` for the rest of the session.
        pub model: Option<String>,
        /// Keep `model` after this turn.
        #[serde(default)]
        pub keep_model: bool,
        /// Changes how hard the model thinks; "auto" is the provider's own setting.
        pub effort: Option<String>,
        /// Images that go with the message.
        #[serde(default)]
        pub images: Vec<Attachment>,
        /// Enters or leaves plan mode.
        pub plan: Option<bool>,
    } -> SessionView;

    /// Ends a chat's turn, or pauses a goal.
    Changes "session.interrupt": SessionInterrupt {
        /// The session.
        pub id: SessionId,
    } -> SessionView;

    /// Answers when a goal waits or has ended, or a chat's turn is over.
    Reads "session.wait": SessionWait {
        /// The session.
        pub id: SessionId,
        /// Supplies the keys and secret-looking variables that a restart cost the session.
        pub env: Option<Environment>,
    } -> SessionView;

    /// The turns and steps that a session can go back to.
    Reads "session.points": SessionPoints {
        /// The session.
        pub id: SessionId,
    } -> Vec<Point>;

    /// Takes a session that is not at work back to before a point.
    Changes "session.rewind": SessionRewind {
        /// The session.
        pub id: SessionId,
        /// What to go back to before. The default is the last turn.
        #[serde(default)]
        pub to: Target,
        /// What goes back. The default is both the files and the conversation.
        #[serde(default)]
        pub scope: Scope,
        /// Only report what it would do.
        #[serde(default)]
        pub dry_run: bool,
    } -> RewindReport;

    /// Starts a chat that shares a session's history.
    Changes "session.fork": SessionFork {
        /// The session.
        pub id: SessionId,
        /// Leave out what came from this point on.
        pub before: Option<Target>,
    } -> SessionView;

    /// Replaces the older part of a conversation with a summary, and answers when that is done.
    Changes "session.compact": SessionCompact {
        /// The session.
        pub id: SessionId,
        /// What the summary should dwell on.
        pub focus: Option<String>,
        /// Replaces the session's keys and secret-looking variables.
        pub env: Option<Environment>,
    } -> SessionView;
    /// The latest events that have every word of a query, in one session or in all.
    Reads "session.search": SessionSearch {
        /// The words to find, in any case.
        pub query: String,
        /// Only in this session.
        pub id: Option<SessionId>,
        /// The most hits to give. The default is 30.
        pub limit: Option<usize>,
    } -> Vec<Hit>;
    /// The whole text of one event.
    Reads "session.recall": SessionRecall {
        /// The session.
        pub id: SessionId,
        /// The event.
        pub seq: u64,
    } -> String;

    /// Acts on what a person typed: a message with its `@file`s, a `/command`, a `!command` or a `#note`.
    Changes "session.input": SessionInput {
        /// The session, or null before there is one. One is made if the input needs it.
        pub id: Option<SessionId>,
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The line as it was typed.
        pub text: String,
        /// Images that go with the message.
        #[serde(default)]
        pub images: Vec<Attachment>,
        /// Text that goes with a message, such as an editor's selection.
        #[serde(default)]
        pub excerpts: Vec<Excerpt>,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
    } -> Effect;
    /// Gives a session and its subagents a client's own MCP servers, in place of any that were lent before. They
    /// are never stored, so a restart of the daemon loses them.
    Changes "session.lend": SessionLend {
        /// The session.
        pub id: SessionId,
        /// The servers by name, as under `mcpServers` in a `.mcp.json`.
        pub servers: BTreeMap<String, Value>,
    } -> SessionView;
    /// The model, mode and slash commands that a new chat in this folder would have.
    Reads "workspace.get": WorkspaceGet {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
    } -> Welcome;
    /// Answers as `workspace.get` does, as soon as the commands are others than `known`, or else after ten minutes.
    Reads "workspace.watch": WorkspaceWatch {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
        /// The commands that the client has.
        pub known: Vec<SlashCommand>,
    } -> Welcome;
    /// The files and MCP resources whose names best match a few letters, best first.
    Reads "workspace.files": WorkspaceFiles {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The letters that have been typed.
        pub query: String,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
    } -> Vec<String>;
    /// What people have lately written in this workspace, oldest first.
    Reads "workspace.history": WorkspaceHistory {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
    } -> Vec<String>;
    /// The goals that need a person, as soon as they are others than `known`.
    Reads "goal.attention": GoalAttention {
        /// The last answer. Without one, it answers at once.
        pub known: Option<Attention>,
    } -> Attention;

    /// The bill of one session and its subagents, or of all sessions there have been.
    Reads "cost.get": CostGet {
        /// The session. The default is all there have been.
        pub id: Option<SessionId>,
    } -> Bill;

    /// The configured models, with what the config and their servers state of them.
    Reads "model.list": ModelList {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The environment for keys and proxies. The default is the daemon's.
        pub env: Option<Environment>,
        /// Only this model, or every one that this provider's server has.
        pub only: Option<String>,
    } -> Vec<ModelInfo>;

    /// Saves `default_model` in the user's config, and gives it as `provider/model`.
    Changes "model.default": ModelDefault {
        /// A provider's name, a model's, or `provider/model`.
        pub model: String,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
    } -> String;
    /// The providers that `provider.add` needs no address for.
    Reads "provider.presets": ProviderPresets {} -> Vec<Preset>;
    /// Saves a provider in the user's config, changing one of the same name.
    #[derive(Default)]
    Changes "provider.add": ProviderAdd {
        /// A preset's name, or one of your own with a `base_url`.
        pub name: String,
        /// Its wire format: "openai", "anthropic" or "responses".
        pub kind: Option<String>,
        /// The address of its API. The default is the preset's.
        pub base_url: Option<String>,
        /// The model to use. The default is the preset's.
        pub model: Option<String>,
        /// Its key. That goes to the OS keyring, or where there is none to the user's `.env`, which only they can read.
        pub api_key: Option<String>,
        /// Also make it the default.
        #[serde(default)]
        pub default: bool,
        /// Save the key in `.env` even where there is a keyring.
        #[serde(default)]
        pub no_keyring: bool,
        /// Starts its server: a program and its arguments.
        pub command: Option<Vec<String>>,
        /// The model's window in tokens, for a server that does not state it.
        pub context_window: Option<u64>,
        /// Save nothing unless its model answers a request.
        #[serde(default)]
        pub check: bool,
        /// The environment for the proxy of that request.
        pub env: Option<Environment>,
    } -> AddedProvider;
    /// The models that the server of a provider has. The provider need not be saved.
    Reads "provider.models": ProviderModels {
        /// A preset's name, or one of your own with a `base_url`.
        pub name: String,
        /// Its wire format: "openai", "anthropic" or "responses".
        pub kind: Option<String>,
        /// The address of its API. The default is the preset's.
        pub base_url: Option<String>,
        /// The key to ask with.
        pub api_key: Option<String>,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
    } -> Vec<String>;

    /// What is remembered for a workspace, global facts included.
    Reads "memory.list": MemoryList {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
    } -> Vec<Fact>;
    /// Saves a fact, replacing one of the same name and scope.
    Changes "memory.add": MemoryAdd {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The fact.
        pub text: String,
        /// Its name. The default comes from the text.
        pub name: Option<String>,
        /// Its line in the index. The default is the start of the text.
        pub description: Option<String>,
        /// Where it holds. The default is this workspace.
        #[serde(default)]
        pub scope: FactScope,
        /// Always send all of it to the model, and not only its line in the index.
        #[serde(default)]
        pub pinned: bool,
    } -> Fact;
    /// Forgets a fact. If both scopes have the name, it means the project's, and `global/NAME` the other.
    Changes "memory.remove": MemoryRemove {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The fact's name.
        pub name: String,
    } -> Fact;

    /// The MCP servers that a workspace has, by name.
    Reads "mcp.list": McpList {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
        /// Which servers to start first. The default is none.
        #[serde(default)]
        pub check: Check,
        /// Only this server.
        pub name: Option<String>,
    } -> Vec<McpServer>;
    /// Saves a server, with a `command` or a `url`, and gives the file that it is in.
    #[derive(Default)]
    Changes "mcp.add": McpAdd {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The server's name.
        pub name: String,
        /// Save it in the workspace's `.mcp.json`, not in the user's config.
        #[serde(default)]
        pub project: bool,
        /// How it is reached. The default follows from `command` or `url`.
        pub transport: Option<Transport>,
        /// The program that is the server.
        pub command: Option<String>,
        /// That program's arguments.
        #[serde(default)]
        pub args: Vec<String>,
        /// Variables to add to the command's environment.
        #[serde(default)]
        pub variables: Environment,
        /// The address of a remote server.
        pub url: Option<String>,
        /// Headers to send to that address.
        #[serde(default)]
        pub headers: BTreeMap<String, String>,
        /// Let all sessions use one copy.
        #[serde(default)]
        pub shared: bool,
    } -> PathBuf;
    /// Takes a server out of the file that defines it, and gives that file.
    Changes "mcp.remove": McpRemove {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The server's name.
        pub name: String,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
    } -> PathBuf;
    /// The end of what a server has logged since the daemon started.
    Reads "mcp.logs": McpLogs {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The server's name.
        pub name: String,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
    } -> String;
    /// Begins an OAuth login. The client listens at `redirect_uri`.
    Changes "mcp.login": McpLogin {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The server's name.
        pub name: String,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
        /// Where the browser is sent when the person has logged in.
        pub redirect_uri: String,
    } -> Login;
    /// Ends a login, with the address that the browser was sent back to.
    Changes "mcp.authorize": McpAuthorize {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The server's name.
        pub name: String,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
        /// The whole address, with its query.
        pub callback_url: String,
    } -> McpServer;
    /// Deletes a server's stored tokens, and says whether there were any.
    Changes "mcp.logout": McpLogout {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The server's name.
        pub name: String,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
    } -> bool;

    /// The installed extensions, by name.
    Reads "ext.list": ExtList {} -> Vec<Extension>;
    /// Installs the package in a folder. Its programs then run with the user's full rights, outside the sandbox.
    Changes "ext.install": ExtInstall {
        /// The package's folder, as an absolute path.
        pub folder: PathBuf,
        /// Use the folder where it is, and make no copy.
        #[serde(default)]
        pub link: bool,
        /// Take the place of one with the same name.
        #[serde(default)]
        pub replace: bool,
        /// Only say what it would be.
        #[serde(default)]
        pub dry_run: bool,
    } -> Extension;
    /// Uninstalls an extension. A linked folder stays.
    Changes "ext.remove": ExtRemove {
        /// The extension's name.
        pub name: String,
    } -> Extension;
    /// The end of what its side-cars have logged since the daemon started.
    Reads "ext.logs": ExtLogs {
        /// The extension's name.
        pub name: String,
    } -> String;

    /// The requests that wait for an answer, across all sessions. A session's `attention` has the other needs too.
    Reads "inbox.list": InboxList {} -> Vec<Request>;

    /// Lets a call run. The first answer to a request wins.
    Changes "inbox.approve": InboxApprove {
        /// As `SESSION.NUMBER`.
        pub request: RequestId,
        /// Also save a rule for this exact call in the user's config.
        #[serde(default)]
        pub always: bool,
        /// Save a rule for commands that start with these words instead.
        pub prefix: Option<String>,
    } -> Approved;

    /// Refuses a call, or declines a question. The model is told the reason.
    Changes "inbox.deny": InboxDeny {
        /// As `SESSION.NUMBER`.
        pub request: RequestId,
        /// Why, in words for the model.
        pub reason: Option<String>,
    } -> SessionView;

    /// Answers a question.
    Changes "inbox.answer": InboxAnswer {
        /// As `SESSION.NUMBER`.
        pub request: RequestId,
        /// The answer. For a form, it is `key=value` words.
        #[serde(default)]
        pub text: String,
        /// A form's answers, instead of `text`. A field that is left out gets its default.
        pub values: Option<Values>,
    } -> SessionView;

    /// The settings in a workspace's own config that need trust.
    Reads "trust.get": TrustGet {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
    } -> Trust;

    /// Trusts those settings as they were shown, or with a null `fingerprint` takes trust back.
    Changes "trust.set": TrustSet {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The `fingerprint` that `trust.get` gave.
        pub fingerprint: Option<String>,
    } -> Trust;

    /// Deletes a session that is not at work.
    Changes "session.remove": SessionRemove {
        /// The session.
        pub id: SessionId,
    } -> SessionView;

    /// Sends the stored events after a cursor, then live ones, as `session.event` notifications with
    /// no gap and no repeat. The result is the subscription's id.
    Reads "session.subscribe": SessionSubscribe {
        /// The session.
        pub id: SessionId,
        /// It starts after this seq; 0 for all.
        #[serde(default)]
        pub after: u64,
    } -> u64;

    /// Ends a subscription.
    Reads "session.unsubscribe": SessionUnsubscribe {
        /// The id that `session.subscribe` gave.
        pub subscription: u64,
    } -> bool;

    /// A page of a session's transcript: what each stored event after a cursor does to its items.
    Reads "transcript.get": TranscriptGet {
        /// The session.
        pub id: SessionId,
        /// The page starts after this seq; 0 for all.
        #[serde(default)]
        pub after: u64,
    } -> TranscriptPage;

    /// Sends a transcript's changes after a cursor, then live ones with deltas between them, as `transcript.update`
    /// notifications with no gap and no repeat. The result is the subscription's id.
    Reads "transcript.subscribe": TranscriptSubscribe {
        /// The session.
        pub id: SessionId,
        /// It starts after this seq; 0 for all.
        #[serde(default)]
        pub after: u64,
    } -> u64;

    /// Ends a subscription to a transcript.
    Reads "transcript.unsubscribe": TranscriptUnsubscribe {
        /// The id that `transcript.subscribe` gave.
        pub subscription: u64,
    } -> bool;
}

/// A running daemon.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    /// Its process id.
    pub pid: u32,
    /// The version of its build.
    pub version: String,
    /// The path of its socket or named pipe.
    pub socket: PathBuf,
    /// When it started, which tells this run of the daemon from others.
    pub started: Option<Timestamp>,
}

/// What came of an approval.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Approved {
    /// The session, after the approval.
    pub session: SessionView,
    /// The rules that were added to the user's config.
    pub saved: Vec<String>,
}

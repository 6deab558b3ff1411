//! The methods that any session takes, and those that read its events and its transcript.

use std::{collections::BTreeMap, path::PathBuf};

use schemars::{JsonSchema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::definition::{Access, Method, MethodSchemas, SubscribeMethod, methods};
use crate::{
    BlobId, Environment, Event, SessionId, SessionView,
    authority::Mode,
    change::{Point, RewindReport, Scope, Target},
    context::Hit,
    input::{Effect, Excerpt},
    model::Attachment,
    transcript::TranscriptPage,
};

methods! {
    fn session_schemas;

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
        /// Other folders to work in. A relative one starts from `workspace`.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub add_dirs: Vec<PathBuf>,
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
        /// The most hits to give of any one session.
        pub per_session: Option<usize>,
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
        /// Other folders for a new session to work in. A relative one starts from `workspace`.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub add_dirs: Vec<PathBuf>,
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

impl SubscribeMethod for SessionSubscribe {
    const UNSUBSCRIBE: &'static str = SessionUnsubscribe::NAME;
}

impl SubscribeMethod for TranscriptSubscribe {
    const UNSUBSCRIBE: &'static str = TranscriptUnsubscribe::NAME;
}

/// The notification that `session.subscribe` leads to.
pub const EVENT: &str = "session.event";

/// The notification that `transcript.subscribe` leads to.
pub const TRANSCRIPT_UPDATE: &str = "transcript.update";

//! The protocol's messages. Each side refuses fields that it does not know, so a mistake shows at once.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The version of the protocol, which both sides state in the handshake.
pub const VERSION: &str = "2";
/// The protocol's name in the handshake.
pub const ID: &str = "reasonix.extension.v2";
/// The longest line, and the longest payload, in bytes.
pub const MAX_FRAME: usize = 8 << 20;
/// A payload of more bytes than this travels by reference.
pub const MAX_INLINE: usize = 64 << 10;
/// The most of such a payload that one [`ContentPage`] holds.
pub const PAGE_BYTES: usize = 256 << 10;

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Reads null as the default, because Go writes an empty list as null.
pub(crate) fn or_default<'de, D: serde::Deserializer<'de>, T: Default + Deserialize<'de>>(
    from: D,
) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

/// Declares structs for messages. The fields after a `;` may be absent, and are left out when they are empty.
macro_rules! messages {
    ($($(#[$meta:meta])* $name:ident {
        $($(#[$field_meta:meta])* $field:ident: $kind:ty,)*
        $(; $($(#[$optional_meta:meta])* $optional:ident: $optional_kind:ty,)*)?
    })*) => {$(
        $(#[$meta])*
        #[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "camelCase", deny_unknown_fields)]
        pub struct $name {
            $($(#[$field_meta])* pub $field: $kind,)*
            $($(
                $(#[$optional_meta])*
                #[serde(default, deserialize_with = "crate::wire::or_default", skip_serializing_if = "crate::wire::is_default")]
                pub $optional: $optional_kind,
            )*)?
        }
    )*};
}
pub(crate) use messages;

messages! {
    /// The session that a side-car is started for.
    SidecarSession {
        /// The session's id. It is empty when the side-car is started for no session.
        session_id: String,
        /// The folder that the session works in.
        workspace_root: String,
        /// Tells this run of the side-car from earlier ones. Its UI messages must repeat it.
        generation: u64,;
        /// Other hosts may send this. reasonixd does not.
        epoch: Value,
    }
    /// The answer to `extension/initialize`. It may claim nothing that the manifest lacks.
    Declaration {
        /// Must be [`VERSION`].
        protocol_version: String,
        /// The extension's name.
        name: String,
        /// The extension's own version.
        version: String,;
        /// The version of the state that the side-car keeps. reasonixd ignores it.
        state_schema_version: Option<i64>,
        /// Names the side-car among the parts of its package. reasonixd ignores it.
        component_id: String,
        /// The points that it intercepts or observes.
        subscriptions: Vec<String>,
        /// The slots that it owns.
        replaces: Vec<String>,
        /// The models that it serves.
        providers: Vec<Descriptor>,
        /// The actions that it takes.
        ui_actions: Vec<UiAction>,
        /// The names of the tools that it serves.
        tools: Vec<String>,
        /// What it needs of other packages, as its manifest has it.
        requires: Vec<Value>,
        /// What it gives, as its manifest has it.
        provides: Vec<Value>,
    }
    /// Something that a person can have a side-car do, by a slash command or by a card's button.
    UiAction {
        /// The `ID` in `/PLUGIN:ID`.
        action_id: String,;
        /// What people are shown for it.
        label: String,
    }
    /// A model that a side-car serves.
    Descriptor {
        /// The model's name, as `plugin/PLUGIN/PROVIDER/MODEL`.
        r#ref: String,;
        /// A name for people.
        display_name: String,
        /// The name that the model's own server knows it by.
        model: String,
        /// The size of its window in tokens, or 0 if that is unknown.
        context_window: u64,
        /// The currency of the prices.
        pricing_currency: String,
        /// The price of a million input tokens that were cached.
        cache_hit_per_million: f64,
        /// The price of a million other input tokens.
        input_per_million: f64,
        /// The price of a million output tokens.
        output_per_million: f64,
        /// The kinds of input that it takes, such as `text` and `image`.
        input_modalities: Vec<String>,
        /// The levels of reasoning effort that it takes.
        efforts: Vec<String>,
        /// The level that it uses when none is given.
        default_effort: String,
        /// Whether it takes images.
        vision: bool,
        /// Whether it can call tools.
        tools: bool,
        /// Whether it reasons before it answers.
        reasoning: bool,
        /// Whether its calls come with reasoning.
        tool_call_reasoning: bool,
        /// Whether it needs its reasoning sent back.
        reasoning_round_trip: bool,
        /// Whether a host should warn of calls that come with no reasoning.
        warn_on_missing_tool_call_reasoning: bool,
    }
    /// The answer to `extension/provider/catalog`.
    ModelCatalog {
        /// The models that the side-car serves now.
        providers: Vec<Descriptor>,
    }
    /// The answer to a request that can be turned down.
    Acceptance {
        /// Whether the request was taken.
        accepted: bool,;
        /// Words for the person, either way.
        message: String,
    }

    /// The params of `extension/intercept` and of `extension/event`.
    PointOccurrence {
        /// The name of the [point](crate::point).
        event: String,
        /// The point's payload. It is null when it is `externalized`.
        payload: Value,;
        /// Counts the intercepts that this side-car has been sent.
        seq: u64,
        /// How long the host waits for the answer.
        timeout_millis: u64,
        /// Where to read the payload, if it is too long to come in the message.
        externalized: Vec<ContentReference>,
    }
    /// Stands for a value that is too long for its message.
    ContentReference {
        /// Where in the message the value belongs.
        json_pointer: String,
        /// The name to read it by, with `host/content/read`.
        content_ref: String,
        /// The length of its JSON text.
        total_bytes: usize,
        /// The [`sha256`] of that text.
        sha256: String,
    }
    /// The answer to `extension/intercept`.
    InterceptAnswer {
        /// What is to happen.
        decision: InterceptDecision,;
        /// Why it is blocked or denied.
        reason: String,
        /// The new payload, if it is replaced.
        replacement: Value,
    }
    /// The params of `host/content/read`.
    ContentRead {
        /// The name that a [`ContentReference`] gave.
        content_ref: String,
        /// How many bytes to skip.
        offset: usize,
    }
    /// The answer to `host/content/read`.
    ContentPage {
        /// The name that was asked for.
        content_ref: String,
        /// Where in the content this page starts.
        offset: usize,
        /// The page's bytes.
        data_base64: String,
        /// The length of the whole content.
        total_bytes: usize,
        /// The [`sha256`] of the whole content.
        sha256: String,
        /// The encoding of the content's text, which is `utf8`.
        encoding: String,;
        /// Where the next page starts, unless this is the last.
        next_offset: Option<usize>,
    }

    /// The params of `extension/tool/call`.
    ToolCall {
        /// The tool's name in the manifest.
        name: String,
        /// What the model gave it.
        arguments: Map<String, Value>,
        /// How long the host waits for the result.
        timeout_millis: u64,
    }
    /// The answer to `extension/tool/call`.
    ToolResult {
        /// What the model is told.
        content: String,;
        /// Whether the call failed.
        is_error: bool,
    }

    /// A request to a model.
    ModelRequest {
        /// The conversation, with the system text first.
        messages: Vec<Message>,
        /// The tools that the model may call.
        tools: Vec<ToolSchema>,
        /// The most tokens that the reply may have, or 0 for no limit.
        max_tokens: u64,;
        /// The sampling temperature, if the user has set one.
        temperature: Option<f64>,
        /// The form that the reply must have. reasonixd never asks for one.
        response_format: Value,
    }
    /// A tool as the model is told of it.
    ToolSchema {
        /// The name that the model calls it by.
        name: String,
        /// The JSON Schema of its arguments.
        parameters: Value,;
        /// What it does.
        description: String,
    }
    /// One message of a conversation.
    Message {;
        /// `system`, `user`, `assistant` or `tool`.
        role: String,
        /// The message's text.
        content: String,
        /// Its images, as `data:` URLs.
        images: Vec<String>,
        /// What the model thought before this reply.
        #[serde(rename = "reasoning_content")]
        reasoning: String,
        /// The provider's signature of that reasoning.
        #[serde(rename = "reasoning_signature")]
        signature: String,
        /// The calls in this reply.
        #[serde(rename = "tool_calls")]
        calls: Vec<ModelCall>,
        /// For the role `tool`, the call that this answers.
        #[serde(rename = "tool_call_id")]
        call_id: String,
        /// For the role `tool`, the tool's name. reasonixd leaves it empty.
        name: String,
    }
    /// A call in a model's reply.
    ModelCall {
        /// Ties the call to its result.
        id: String,
        /// The tool's name.
        name: String,
        /// The arguments, as JSON text.
        arguments: String,;
        /// The provider's signature of the reasoning that led to the call.
        #[serde(rename = "thought_signature")]
        signature: String,
    }
    /// What a provider counted for one request.
    Usage {;
        /// All the input, cached or not.
        prompt_tokens: Option<u64>,
        /// All the output, reasoning included.
        completion_tokens: Option<u64>,
        /// The input and the output together.
        total_tokens: Option<u64>,
        /// The input that was cached.
        cache_hit_tokens: Option<u64>,
        /// The input that was not.
        cache_miss_tokens: Option<u64>,
        /// The part of the output that was reasoning.
        reasoning_tokens: Option<u64>,
        /// Why the reply ended, such as `stop`, `length` or `content_filter`.
        finish_reason: String,
    }
    /// The params of `extension/provider/stream/open`, which asks a side-car's model for a reply.
    StreamOpen {
        /// The id that the reply's chunks must carry.
        stream_id: String,
        /// The `ref` of the model's [`Descriptor`].
        provider_ref: String,
        /// What the model is asked.
        request: ModelRequest,
        /// The `seq` of the first chunk.
        seq_base: u64,;
        /// The last part of the model's `ref`.
        model: String,
        /// The level of reasoning effort, if the user has set one.
        effort: String,
        /// As in [`SidecarSession`].
        generation: u64,
        /// As in [`SidecarSession`].
        epoch: Value,
    }
    /// The params of `extension/provider/stream/chunk`.
    StreamChunk {
        /// The id that [`StreamOpen`] gave.
        stream_id: String,
        /// The chunk's place in the reply. Chunks may come in any order.
        seq: u64,
        /// The piece of the reply.
        chunk: Chunk,;
        /// As in [`SidecarSession`].
        generation: u64,
        /// As in [`SidecarSession`].
        epoch: Value,
    }
    /// A piece of a model's reply.
    Chunk {
        /// `text`, `reasoning`, `tool_call_start`, `tool_call_args_delta`, `tool_call`, `usage`, `done` or `error`.
        r#type: String,;
        /// For `text` and `reasoning`, the next words.
        text: String,
        /// The provider's signature of the reasoning.
        signature: String,
        /// For `tool_call`, the whole call.
        tool_call: Option<ModelCall>,
        /// For `tool_call_args_delta`, how long the arguments are so far.
        arg_chars: u64,
        /// For `usage`, what the provider counted.
        usage: Option<Usage>,
        /// For `error`, what went wrong.
        error: Value,
        /// As in [`SidecarSession`].
        generation: u64,
        /// As in [`SidecarSession`].
        epoch: Value,
    }
    /// The params of `extension/provider/stream/end`.
    StreamEnd {
        /// The id that [`StreamOpen`] gave.
        stream_id: String,
        /// The `seq` of the last chunk, by which the host knows whether it has them all.
        last_seq: u64,;
        /// What went wrong, if the model failed.
        error: String,
        /// Whether the reply was cancelled before its end.
        interrupted: bool,
    }

    /// The params of `host/ui/publish` and of `host/ui/request`.
    UiMessage {
        /// Names the surface. A later one with the same id takes its place.
        surface_id: String,
        /// As in [`SidecarSession`].
        session_id: String,
        /// As in [`SidecarSession`].
        generation: u64,
        /// A [`Publishable::KIND`], or for a question a [`FormFieldKind`].
        kind: String,
        /// The surface, or for a question its [`Form`].
        payload: Value,
    }
    /// A line that says what an extension is doing.
    StatusSurface {
        /// The line itself.
        label: String,;
        /// More words, shown after it.
        detail: String,
        /// `info`, `warn` or `error`.
        severity: String,
        /// How far the work has come, from 0 to 1.
        progress: Option<f64>,
    }
    /// News for a person.
    Notification {
        /// The news in a line.
        title: String,;
        /// The rest of it.
        body: String,
        /// `info`, `warn` or `error`.
        severity: String,
    }
    /// A panel of text, facts and buttons.
    Card {;
        /// Its heading.
        title: String,
        /// Text that is shown as Markdown.
        markdown: String,
        /// Text that is shown as it is.
        text: String,
        /// Facts, one on each row.
        fields: Vec<CardEntry>,
        /// How far the work has come, from 0 to 1.
        progress: Option<f64>,
        /// Its buttons.
        actions: Vec<UiAction>,
    }
    /// One fact on a [`Card`].
    CardEntry {
        /// What the fact is about.
        key: String,
        /// The fact.
        value: String,
    }
    /// Fields for a person to fill in.
    Form {;
        /// Its heading.
        title: String,
        /// What is being asked, and why.
        message: String,
        /// The fields, in the order in which they are shown.
        fields: Vec<FormField>,
    }
    /// One field of a [`Form`].
    FormField {
        /// The key of its value in the answer.
        key: String,
        /// What kind of value it takes.
        kind: FormFieldKind,;
        /// What people are shown for it.
        label: String,
        /// The values to pick from, if it is a selection.
        options: Vec<String>,
        /// Its value if none is given.
        default: Value,
        /// Whether it must have a value.
        required: bool,
    }
    /// The answer to `host/ui/request`.
    FormAnswer {
        /// Whether the person declined, or nobody was there to answer.
        cancelled: bool,;
        /// The value of each field, by its key.
        values: Map<String, Value>,
    }
    /// The params of `extension/ui/action`.
    ActionCall {
        /// The id of the [`UiAction`].
        action_id: String,
        /// As in [`SidecarSession`].
        session_id: String,
        /// As in [`SidecarSession`].
        generation: u64,;
        /// Each `key=value` word that was typed, and under `text` the whole rest of the line.
        args: BTreeMap<String, String>,
    }
    /// The params of `extension/ui/submit`.
    FormSubmission {
        /// The id that the form was published with.
        surface_id: String,
        /// As in [`SidecarSession`].
        session_id: String,
        /// As in [`SidecarSession`].
        generation: u64,
        /// The value of each field, by its key.
        values: Map<String, Value>,
    }
    /// The params of `host/rpc`, which only reasonixd has: a call to any method of its socket.
    DaemonCall {
        /// The method's name, such as `goal.add`.
        method: String,;
        /// Its params.
        params: Map<String, Value>,
    }
}

/// What an interceptor wants done. The SDK's [`Decision`](crate::Decision) carries the details with it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum InterceptDecision {
    /// Go on unchanged.
    #[default]
    Continue,
    /// Stop what was about to happen.
    Block,
    /// Go on with another payload.
    Replace,
    /// Let the call run. Only `permission.decision` takes this.
    Allow,
    /// Refuse the call. Only `permission.decision` takes this.
    Deny,
}

/// What kind of value a [`FormField`] takes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FormFieldKind {
    /// Yes or no.
    Confirm,
    /// Any text.
    #[default]
    Input,
    /// One of the options.
    Select,
    /// Any number of the options.
    Multiselect,
}

/// A surface that [`Host::publish`](crate::Host::publish) can show.
pub trait Publishable: Serialize {
    /// The name of its kind in the protocol.
    const KIND: &'static str;
}

macro_rules! surfaces {
    ($($name:ident = $kind:literal),*) => {$(
        impl Publishable for $name {
            const KIND: &'static str = $kind;
        }
    )*};
}

surfaces!(StatusSurface = "status", Notification = "notification", Card = "card", Form = "form");

/// The SHA-256 of some content in hexadecimal, as a [`ContentReference`] gives it.
pub fn sha256(bytes: &[u8]) -> String {
    <sha2::Sha256 as sha2::Digest>::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

//! The protocol's messages. Each side refuses fields that it does not know, so a mistake shows at once.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub const VERSION: &str = "2";
pub const ID: &str = "reasonix.extension.v2";
/// The longest line, and the longest payload, in bytes.
pub const MAX_FRAME: usize = 8 << 20;
/// A longer payload travels by reference.
pub const MAX_INLINE: usize = 64 << 10;
pub const PAGE: usize = 256 << 10;

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Go writes an empty list as null.
pub(crate) fn or_default<'de, D: serde::Deserializer<'de>, T: Default + Deserialize<'de>>(
    from: D,
) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

/// The fields after the `;` are left out when they are empty.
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
    Session {
        /// Empty when the side-car is started for no session.
        session_id: String,
        workspace_root: String,
        generation: u64,;
        epoch: Value,
    }
    /// The answer to `extension/initialize`.
    Declaration {
        protocol_version: String,
        name: String,
        version: String,;
        state_schema_version: Option<i64>,
        component_id: String,
        subscriptions: Vec<String>,
        replaces: Vec<String>,
        providers: Vec<Descriptor>,
        ui_actions: Vec<Action>,
        tools: Vec<String>,
        requires: Vec<Value>,
        provides: Vec<Value>,
    }
    Action {
        action_id: String,;
        label: String,
    }
    /// A model. Prices are per million tokens.
    Descriptor {
        /// As `plugin/PLUGIN/PROVIDER/MODEL`.
        r#ref: String,;
        display_name: String,
        model: String,
        context_window: u64,
        pricing_currency: String,
        cache_hit_per_million: f64,
        input_per_million: f64,
        output_per_million: f64,
        input_modalities: Vec<String>,
        efforts: Vec<String>,
        default_effort: String,
        vision: bool,
        tools: bool,
        reasoning: bool,
        tool_call_reasoning: bool,
        reasoning_round_trip: bool,
        warn_on_missing_tool_call_reasoning: bool,
    }
    Catalog {
        providers: Vec<Descriptor>,
    }
    Accepted {
        accepted: bool,;
        message: String,
    }

    /// The params of `extension/intercept` and of `extension/event`.
    Occurrence {
        event: String,
        /// Null when it is `externalized`.
        payload: Value,;
        seq: u64,
        timeout_millis: u64,
        externalized: Vec<Externalized>,
    }
    Externalized {
        json_pointer: String,
        content_ref: String,
        total_bytes: usize,
        sha256: String,
    }
    Ruling {
        decision: Verdict,;
        reason: String,
        replacement: Value,
    }
    ContentRead {
        content_ref: String,
        offset: usize,
    }
    ContentPage {
        content_ref: String,
        offset: usize,
        data_base64: String,
        total_bytes: usize,
        sha256: String,
        encoding: String,;
        next_offset: Option<usize>,
    }

    ToolCall {
        name: String,
        arguments: Map<String, Value>,
        timeout_millis: u64,
    }
    ToolResult {
        content: String,;
        is_error: bool,
    }

    Request {
        messages: Vec<Message>,
        tools: Vec<ToolSchema>,
        /// 0 is no limit.
        max_tokens: u64,;
        temperature: Option<f64>,
        response_format: Value,
    }
    ToolSchema {
        name: String,
        parameters: Value,;
        description: String,
    }
    Message {;
        role: String,
        content: String,
        /// As `data:` URLs.
        images: Vec<String>,
        #[serde(rename = "reasoning_content")]
        reasoning: String,
        #[serde(rename = "reasoning_signature")]
        signature: String,
        #[serde(rename = "tool_calls")]
        calls: Vec<Call>,
        #[serde(rename = "tool_call_id")]
        call_id: String,
        name: String,
    }
    Call {
        id: String,
        name: String,
        /// JSON text.
        arguments: String,;
        #[serde(rename = "thought_signature")]
        signature: String,
    }
    Usage {;
        prompt_tokens: Option<u64>,
        completion_tokens: Option<u64>,
        total_tokens: Option<u64>,
        cache_hit_tokens: Option<u64>,
        cache_miss_tokens: Option<u64>,
        reasoning_tokens: Option<u64>,
        finish_reason: String,
    }
    StreamOpen {
        stream_id: String,
        provider_ref: String,
        request: Request,
        seq_base: u64,;
        model: String,
        effort: String,
        generation: u64,
        epoch: Value,
    }
    StreamChunk {
        stream_id: String,
        seq: u64,
        chunk: Chunk,;
        generation: u64,
        epoch: Value,
    }
    Chunk {
        /// `text`, `reasoning`, `tool_call_start`, `tool_call_args_delta`, `tool_call`, `usage`, `done` or `error`.
        r#type: String,;
        text: String,
        signature: String,
        tool_call: Option<Call>,
        arg_chars: u64,
        usage: Option<Usage>,
        error: Value,
        generation: u64,
        epoch: Value,
    }
    StreamEnd {
        stream_id: String,
        last_seq: u64,;
        error: String,
        interrupted: bool,
    }

    /// The params of `host/ui/publish` and of `host/ui/request`.
    Showing {
        surface_id: String,
        session_id: String,
        generation: u64,
        kind: String,
        payload: Value,
    }
    Status {
        label: String,;
        detail: String,
        /// `info`, `warn` or `error`.
        severity: String,
        /// From 0 to 1.
        progress: Option<f64>,
    }
    Notification {
        title: String,;
        body: String,
        severity: String,
    }
    Card {;
        title: String,
        markdown: String,
        text: String,
        fields: Vec<CardField>,
        progress: Option<f64>,
        actions: Vec<Action>,
    }
    CardField {
        key: String,
        value: String,
    }
    Form {;
        title: String,
        message: String,
        fields: Vec<Field>,
    }
    Field {
        key: String,
        kind: FieldKind,;
        label: String,
        options: Vec<String>,
        default: Value,
        required: bool,
    }
    Answered {
        cancelled: bool,;
        values: Map<String, Value>,
    }
    ActionCall {
        action_id: String,
        session_id: String,
        generation: u64,;
        /// Each `key=value` word that was typed, and under `text` the whole rest of the line.
        args: BTreeMap<String, String>,
    }
    Submission {
        surface_id: String,
        session_id: String,
        generation: u64,
        values: Map<String, Value>,
    }
    /// The params of `host/rpc`, which only reasonixd has: a call to any method of its socket.
    Rpc {
        method: String,;
        params: Map<String, Value>,
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    #[default]
    Continue,
    Block,
    Replace,
    Allow,
    Deny,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FieldKind {
    Confirm,
    #[default]
    Input,
    Select,
    Multiselect,
}

/// What can be published.
pub trait Surface: Serialize {
    const KIND: &'static str;
}

macro_rules! surfaces {
    ($($name:ident = $kind:literal),*) => {$(
        impl Surface for $name {
            const KIND: &'static str = $kind;
        }
    )*};
}

surfaces!(Status = "status", Notification = "notification", Card = "card", Form = "form");

/// As content references give it.
pub fn sha256(bytes: &[u8]) -> String {
    <sha2::Sha256 as sha2::Digest>::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

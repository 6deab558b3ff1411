//! The points at which an extension can step in, each as the type of its payload.

use serde::{Serialize, de::DeserializeOwned};

use crate::wire::{Message, ModelCall, ModelRequest, Usage, messages};

/// The payload of a point, whose type says which point it is.
pub trait InterceptionPoint: Serialize + DeserializeOwned + Send + 'static {
    /// The point's name in the protocol, such as `tool.before`.
    const NAME: &'static str;
    /// The slot whose owner has the last word at this point. It is empty if there is none.
    const SLOT: &'static str;
}

macro_rules! points {
    ($($(#[$meta:meta])* $name:literal in $slot:literal: $payload:ident { $($fields:tt)* })*) => {
        /// Each point's name, and its slot.
        pub const ALL: &[(&str, &str)] = &[$(($name, $slot)),*];
        $(
            messages! { $(#[$meta])* $payload {; $($fields)* } }

            impl InterceptionPoint for $payload {
                const NAME: &'static str = $name;
                const SLOT: &'static str = $slot;
            }
        )*
    };
}

points! {
    /// A person's message, before it is stored.
    "input.receive" in "": InputReceive {
        /// What the person wrote.
        text: String,
    }
    /// A turn is about to make its first request to the model.
    "agent.before_start" in "": AgentBeforeStart {
        /// The model, as `provider/model`.
        model: String,
        /// How many tools the model has.
        tool_count: usize,
        /// The session's id.
        session_id: String,
    }
    /// The system text is being made. It is stored as the interceptors leave it.
    "system_prompt.build" in "system_prompt": SystemPromptBuild {
        /// The system text.
        prompt: String,
        /// The folder that the session works in.
        workspace_root: String,
    }
    /// The conversation is about to be sent to the model. Each call must keep its result.
    "context.prepare" in "context": ContextPrepare {
        /// The conversation, with the system text first.
        messages: Vec<Message>,
    }
    /// Any request is about to be sent to the model, including one for a summary.
    "provider.request" in "provider_request": ProviderRequest {
        /// The whole request.
        request: ModelRequest,
    }
    /// The model has replied, and none of its calls has run yet.
    "provider.response" in "provider_response": ProviderResponse {
        /// What the model said.
        text: String,
        /// What it thought first.
        reasoning: String,
        /// The provider's signature of that reasoning.
        signature: String,
        /// The calls in the reply.
        calls: Vec<ModelCall>,
        /// What the provider counted. A change to it is ignored.
        usage: Option<Usage>,
    }
    /// A call is about to go to the gate, which judges it as the interceptors leave it.
    "tool.before" in "": ToolBefore {
        /// The tool's name.
        name: String,
        /// The call's arguments, as JSON text.
        arguments: String,
    }
    /// A call has ended, and the model is about to be told.
    "tool.after" in "": ToolAfter {
        /// The tool's name.
        name: String,
        /// The call's arguments, as JSON text.
        arguments: String,
        /// What the model is told.
        result: String,
        /// Whether the call failed.
        is_error: bool,
    }
    /// The gate has judged a call, and an interceptor may overrule it.
    "permission.decision" in "permission": PermissionDecision {
        /// The tool's name.
        name: String,
        /// The call's arguments, as JSON text.
        arguments: String,
        /// Whether the call changes nothing.
        read_only: bool,
        /// `allow` if the call would run unasked, and otherwise `deny`.
        host_decision: String,
    }
    /// The model is about to be asked for a summary.
    "compaction.prepare" in "compaction": CompactionPrepare {
        /// The conversation to summarise.
        messages: Vec<Message>,
        /// What the summary should dwell on.
        guidance: String,
    }
    /// The model has written a summary.
    "compaction.complete" in "compaction": CompactionComplete {
        /// The summary's text.
        summary: String,
    }
    /// Something that clients show has happened. It can only be observed.
    "frontend.event" in "frontend_events": FrontendEvent {
        /// `message`, `tool_result` or `turn_done`.
        kind: String,
        /// The words that are shown.
        text: String,
        /// For a result, the tool's name.
        detail: String,
    }
    /// A new session is about to make its first request to the model.
    "session.start" in "session_policy": SessionStart {
        /// The file that holds the session's log.
        session_path: String,
        /// The last word of the point's name.
        phase: String,
    }
    /// A session has come back into memory, and is about to make a request to the model.
    "session.load" in "session_policy": SessionLoad {
        /// The file that holds the session's log.
        session_path: String,
        /// The last word of the point's name.
        phase: String,
    }
    /// A session's work has stopped. It cannot be blocked.
    "session.save" in "session_policy": SessionSave {
        /// The file that holds the session's log.
        session_path: String,
        /// The last word of the point's name.
        phase: String,
    }
    /// A session moves to a new file. That never happens in reasonixd.
    "session.rotate" in "session_policy": SessionRotate {
        /// The file that holds the session's log.
        session_path: String,
        /// The last word of the point's name.
        phase: String,
    }
    /// A goal or a subagent has ended. It cannot be blocked.
    "session.end" in "session_policy": SessionEnd {
        /// The file that holds the session's log.
        session_path: String,
        /// The last word of the point's name.
        phase: String,
    }
}

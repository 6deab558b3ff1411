//! The points at which an extension can step in, each as the type of its payload.

use serde::{Serialize, de::DeserializeOwned};

use crate::wire::{Call, Message, Request, Usage, messages};

pub trait Point: Serialize + DeserializeOwned + Send + 'static {
    const NAME: &'static str;
    /// The slot whose owner has the last word here.
    const SLOT: &'static str;
}

macro_rules! points {
    ($($(#[$meta:meta])* $name:literal in $slot:literal: $payload:ident { $($fields:tt)* })*) => {
        /// Each point's name, and its slot.
        pub const ALL: &[(&str, &str)] = &[$(($name, $slot)),*];
        $(
            messages! { $(#[$meta])* $payload {; $($fields)* } }

            impl Point for $payload {
                const NAME: &'static str = $name;
                const SLOT: &'static str = $slot;
            }
        )*
    };
}

points! {
    "input.receive" in "": InputReceive { text: String, }
    "agent.before_start" in "": AgentBeforeStart { model: String, tool_count: usize, session_id: String, }
    "system_prompt.build" in "system_prompt": SystemPromptBuild { prompt: String, workspace_root: String, }
    "context.prepare" in "context": ContextPrepare { messages: Vec<Message>, }
    "provider.request" in "provider_request": ProviderRequest { request: Request, }
    "provider.response" in "provider_response": ProviderResponse {
        text: String, reasoning: String, signature: String, calls: Vec<Call>, usage: Option<Usage>,
    }
    /// `arguments` is JSON text, here and in the next two.
    "tool.before" in "": ToolBefore { name: String, arguments: String, }
    "tool.after" in "": ToolAfter { name: String, arguments: String, result: String, is_error: bool, }
    "permission.decision" in "permission": PermissionDecision {
        name: String, arguments: String, read_only: bool, host_decision: String,
    }
    "compaction.prepare" in "compaction": CompactionPrepare { messages: Vec<Message>, guidance: String, }
    "compaction.complete" in "compaction": CompactionComplete { summary: String, }
    "frontend.event" in "frontend_events": FrontendEvent { kind: String, text: String, detail: String, }
    "session.start" in "session_policy": SessionStart { session_path: String, phase: String, }
    "session.load" in "session_policy": SessionLoad { session_path: String, phase: String, }
    "session.save" in "session_policy": SessionSave { session_path: String, phase: String, }
    "session.rotate" in "session_policy": SessionRotate { session_path: String, phase: String, }
    "session.end" in "session_policy": SessionEnd { session_path: String, phase: String, }
}

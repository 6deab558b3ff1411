//! What each API that a provider can speak must supply.

use reasonix_config::ResolvedModel;
use reasonix_core::prompt::{Prompt, PromptEntry};
use reasonix_proto::SessionId;
use serde_json::Value;

use crate::{body::PartialBody, draft::ReplyDecoder, target::RequestTarget};

/// One wire format. A request's body is its `settings`, then its `opening`, then the messages that are appended.
pub(crate) trait WireFormat: Sync {
    /// The fields that are not the prompt, as a JSON object.
    fn settings(&self, model: &ResolvedModel, session: SessionId) -> Value;
    /// The prompt's fields as JSON text, up to a point inside the list of messages.
    fn opening(&self, prompt: &Prompt, model: &ResolvedModel) -> String;
    /// Adds one message, or the results of one reply's calls.
    fn append(&self, body: &mut PartialBody, group: &[PromptEntry], target: &RequestTarget);
    /// A decoder for one reply.
    fn decoder(&self) -> Box<dyn ReplyDecoder>;
}

//! The messages of a prompt, and their sizes.

use reasonix_proto::{
    CallId,
    event::{Call, Image},
};
use serde_json::{Map, Value};

/// What a message's role, ids and punctuation add to its size.
pub(super) const FRAME_BYTES: usize = 48;
/// The size of a text that has about as many tokens as an image.
pub(super) const IMAGE_BYTES: usize = 5000;

/// A message, and where in the log it came from.
#[derive(Debug, Clone, PartialEq)]
pub struct PromptEntry {
    /// The event that added it.
    pub seq: u64,
    /// What the model sees.
    pub message: PromptMessage,
}

/// One message of the conversation.
#[derive(Debug, Clone, PartialEq)]
pub enum PromptMessage {
    /// A person's words, or the host's.
    User {
        /// All the words that were waiting when the request was made.
        text: String,
        /// The images that the person attached.
        images: Vec<Image>,
    },
    /// One reply of the model.
    Assistant(AssistantMessage),
    /// What one call gave.
    Result {
        /// The call that it answers.
        call: CallId,
        /// The output, or its stub once it has been pruned.
        output: String,
        /// The images that the tool returned.
        images: Vec<Image>,
        /// Whether the outcome was anything but success.
        failed: bool,
    },
}

/// A reply, as it is sent back to the model.
#[derive(Debug, Clone, PartialEq)]
pub struct AssistantMessage {
    /// What the model said to the person.
    pub text: String,
    /// What the model thought first, as far as the provider shows it.
    pub reasoning: String,
    /// Its calls, with names and arguments that every server takes.
    pub calls: Vec<Call>,
    /// Fields that only the provider understands, such as signatures, which go back to it as they came.
    pub opaque: Map<String, Value>,
    /// The model that wrote it, as `provider/model`.
    pub model: String,
    /// Whether what came before it has since been pruned, summarised or rewritten.
    pub follows_rewrite: bool,
}

impl PromptMessage {
    /// About how large it is in a request.
    pub fn bytes(&self) -> usize {
        let content = match self {
            Self::User { text, images } | Self::Result { output: text, images, .. } => {
                text.len() + images.len() * IMAGE_BYTES
            }
            Self::Assistant(AssistantMessage { text, reasoning, calls, .. }) => {
                let calls = calls.iter().map(|call| FRAME_BYTES + call.name.len() + call.arguments.len());
                text.len() + reasoning.len() + calls.sum::<usize>()
            }
        };
        FRAME_BYTES + content
    }
}

/// A call's arguments, if they are a whole JSON object.
pub fn parse_arguments(text: &str) -> Option<Map<String, Value>> {
    serde_json::from_str(text).ok()
}

//! Builds request bodies in any format. Each message is serialized once, so a step costs what is new.

use base64::{Engine, prelude::BASE64_STANDARD};
use reasonix_base::content_id;
use reasonix_config::{ResolvedModel, WireFormatKind};
use reasonix_core::prompt::{AssistantMessage, Prompt, PromptEntry, PromptMessage};
use reasonix_proto::{CallId, SessionId, event::Image};
use reasonix_store::Blobs;
use serde_json::Value;

use crate::{anthropic::Anthropic, chat::Chat, extension::SideCar, responses::Responses, stream::Decoder};

/// One wire format.
pub trait Format: Sync {
    /// The fields that are not the prompt.
    fn settings(&self, model: &ResolvedModel, session: SessionId) -> Value;
    /// The fields of the prompt, up to where the list of messages is open.
    fn opening(&self, prompt: &Prompt) -> String;
    /// Adds one message, or the results of one reply's calls.
    fn append(&self, out: &mut Out, group: &[PromptEntry], reader: &RequestTarget);
    fn decoder(&self) -> Box<dyn Decoder>;
}

pub fn format(kind: WireFormatKind) -> &'static dyn Format {
    match kind {
        WireFormatKind::OpenAi => &Chat,
        WireFormatKind::Anthropic => &Anthropic,
        WireFormatKind::Responses => &Responses,
        WireFormatKind::Extension => &SideCar,
    }
}

/// JSON that ends inside a list.
#[derive(Default)]
pub struct Out {
    bytes: Vec<u8>,
    /// Whether that list is the content of a message, itself in the list of messages.
    is_nested: bool,
}

impl Out {
    pub fn push(&mut self, message: &Value) {
        if std::mem::take(&mut self.is_nested) {
            self.bytes.extend(b"]}");
        }
        self.put(&message.to_string());
    }

    /// Adds to the content of the user's message, which is begun if the last was another's.
    pub fn push_to_user(&mut self, block: &Value) {
        if !std::mem::replace(&mut self.is_nested, true) {
            self.put(r#"{"role":"user","content":["#);
        }
        self.put(&block.to_string());
    }

    fn put(&mut self, json: &str) {
        self.bytes.extend((self.bytes.last() != Some(&b'[')).then_some(b','));
        self.bytes.extend(json.bytes());
    }
}

/// The model that a prompt is being written for.
pub struct RequestTarget<'a> {
    pub model: &'a ResolvedModel,
    pub blobs: &'a Blobs,
}

/// An image as it can be sent.
pub enum Picture {
    Data {
        media_type: String,
        base64: String,
    },
    /// What the model is told instead.
    Missing(String),
}

impl Picture {
    pub fn url(media_type: &str, base64: &str) -> String {
        format!("data:{media_type};base64,{base64}")
    }
}

impl RequestTarget<'_> {
    /// Reasoning and opaque fields go back only to the provider that made them.
    pub fn made(&self, said: &AssistantMessage) -> bool {
        said.model.strip_prefix(&self.model.provider).is_some_and(|rest| rest.starts_with('/'))
    }

    pub fn picture(&self, image: &Image) -> Picture {
        match self.model.takes_images().then(|| self.blobs.get(image.content)) {
            Some(Ok(bytes)) => {
                Picture::Data { media_type: image.media_type.clone(), base64: BASE64_STANDARD.encode(bytes) }
            }
            Some(Err(_)) => Picture::Missing(format!("[The image {} is no longer stored.]", image.name)),
            None => {
                Picture::Missing(format!("[The image {} is left out: you are not known to take images.]", image.name))
            }
        }
    }
}

/// The serialized form of a session's prompt so far.
#[derive(Default)]
pub struct RequestEncoder {
    /// All that the bytes depend on, besides the entries.
    made_for: Option<(u32, String, WireFormatKind, bool, bool)>,
    entries: usize,
    out: Out,
}

impl RequestEncoder {
    pub fn body(&mut self, session: SessionId, prompt: &Prompt, reader: &RequestTarget) -> Vec<u8> {
        let (model, format) = (reader.model, format(reader.model.kind));
        let wanted =
            Some((prompt.epoch, model.provider.clone(), model.kind, model.needs_reasoning, model.takes_images()));
        if self.made_for != wanted {
            *self = Self {
                made_for: wanted,
                entries: 0,
                out: Out { bytes: format.opening(prompt).into(), is_nested: false },
            };
        }
        let is_result = |entry: &PromptEntry| matches!(entry.message, PromptMessage::Result { .. });
        for group in prompt.entries[self.entries..].chunk_by(|a, b| is_result(a) && is_result(b)) {
            format.append(&mut self.out, group, reader);
        }
        self.entries = prompt.entries.len();

        let mut settings = format.settings(model, session);
        let is_ours = |key: &str| matches!(key, "messages" | "tools" | "system" | "input" | "instructions");
        for (key, value) in model.extra_body.iter().filter(|(key, _)| !is_ours(key)) {
            settings[key] = value.clone();
        }
        let (settings, end) = (settings.to_string(), if self.out.is_nested { "]}]}" } else { "]}" });
        [settings.strip_suffix('}').unwrap_or_default().as_bytes(), b",", &self.out.bytes, end.as_bytes()].concat()
    }
}

/// The `tools` field and its comma. Some servers refuse an empty list.
pub fn tools_field(tools: impl ExactSizeIterator<Item = Value>) -> String {
    if tools.len() == 0 { String::new() } else { format!(r#""tools":{},"#, Value::from_iter(tools)) }
}

/// Another provider's id may be too long for this one, or have characters that it refuses.
pub fn plain_id(CallId(id): &CallId) -> String {
    let is_plain = id.len() <= 64 && id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if is_plain { id.clone() } else { format!("call_{}", content_id(id.as_bytes())) }
}

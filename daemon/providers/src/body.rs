//! A request's body as JSON text that can be added to.

use reasonix_base::content_id;
use reasonix_proto::CallId;
use serde_json::Value;

/// The prompt's fields of a body, as JSON that ends inside the list of messages.
#[derive(Default)]
pub(crate) struct PartialBody {
    bytes: Vec<u8>,
    /// Whether the text ends inside the content of a user's message, which is a list too.
    is_in_user_message: bool,
}

impl PartialBody {
    pub(crate) fn new(opening: String) -> Self {
        Self { bytes: opening.into(), is_in_user_message: false }
    }

    pub(crate) fn push(&mut self, message: &Value) {
        if self.is_in_user_message {
            self.bytes.extend(b"]}");
            self.is_in_user_message = false;
        }
        self.push_item(&message.to_string());
    }

    /// Adds a block to the content of the user's message, which is begun if the last message was another's.
    pub(crate) fn push_to_user(&mut self, block: &Value) {
        if !self.is_in_user_message {
            self.push_item(r#"{"role":"user","content":["#);
            self.is_in_user_message = true;
        }
        self.push_item(&block.to_string());
    }

    fn push_item(&mut self, json: &str) {
        if self.bytes.last() != Some(&b'[') {
            self.bytes.push(b',');
        }
        self.bytes.extend(json.bytes());
    }

    /// The whole body: the fields of the object `settings`, and then the prompt's.
    pub(crate) fn to_whole(&self, settings: &Value) -> Vec<u8> {
        let settings = settings.to_string();
        let end = if self.is_in_user_message { "]}]}" } else { "]}" };
        [settings.strip_suffix('}').unwrap_or_default().as_bytes(), b",", &self.bytes, end.as_bytes()].concat()
    }
}

/// The `tools` field and its comma. It is left out if there are no tools, since some servers refuse an empty list.
pub(crate) fn tools_field(tools: impl ExactSizeIterator<Item = Value>) -> String {
    if tools.len() == 0 { String::new() } else { format!(r#""tools":{},"#, Value::from_iter(tools)) }
}

/// An id that every provider takes. Another provider's id may be too long for this one, or have other characters.
pub(crate) fn portable_call_id(CallId(id): &CallId) -> String {
    let is_portable = id.len() <= 64 && id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if is_portable { id.clone() } else { format!("call_{}", content_id(id.as_bytes())) }
}

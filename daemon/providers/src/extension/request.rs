//! Requests in the Extension Protocol's format.

use reasonix_config::ResolvedModel;
use reasonix_core::prompt::{Prompt, PromptEntry};
use reasonix_proto::SessionId;
use serde_json::{Value, json};

use super::{decoder::ExtensionDecoder, prompt};
use crate::{body::PartialBody, draft::ReplyDecoder, target::RequestTarget, wire_format::WireFormat};

pub(crate) struct ExtensionFormat;

impl WireFormat for ExtensionFormat {
    fn settings(&self, model: &ResolvedModel, _: SessionId) -> Value {
        let mut settings = json!({"maxTokens": model.max_output_tokens.unwrap_or(0)});
        if let Some(temperature) = model.temperature {
            settings["temperature"] = temperature.into();
        }
        settings
    }

    fn opening(&self, prompt: &Prompt, _: &ResolvedModel) -> String {
        let system = json!({"role": "system", "content": prompt.system});
        format!(r#""tools":{},"messages":[{system}"#, json!(prompt.tools))
    }

    fn append(&self, body: &mut PartialBody, group: &[PromptEntry], target: &RequestTarget) {
        for entry in group {
            body.push(&json!(prompt::message(entry, target)));
        }
    }

    fn decoder(&self) -> Box<dyn ReplyDecoder> {
        Box::new(ExtensionDecoder)
    }
}

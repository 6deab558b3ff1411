//! Turns what a server sends into text and images.

use base64::{Engine, prelude::BASE64_STANDARD};
use reasonix_workspace::image;
use serde_json::Value;

use crate::output::PeerOutput;

pub(super) fn of_tool(result: &Value) -> PeerOutput {
    let mut output = of_blocks(result["content"].as_array().into_iter().flatten());
    if let Some(structured) = result.get("structuredContent").filter(|structured| !is_said_by(&output.text, structured))
    {
        output.text = format!("{}\n{structured}", output.text).trim_start().into();
    }
    PeerOutput { failed: result["isError"] == true, ..output }
}

/// Most servers send the same in both forms. Some wrap a value that is no object in an object of one key.
fn is_said_by(text: &str, structured: &Value) -> bool {
    let values: Vec<Value> = serde_json::Deserializer::from_str(text).into_iter().map_while(Result::ok).collect();
    let is_same = |value: &Value| *value == text || values == [value.clone()] || value.as_array() == Some(&values);
    structured.is_null()
        || is_same(structured)
        || structured.as_object().is_some_and(|object| object.len() == 1 && object.values().all(is_same))
}

pub(super) fn of_prompt(result: &Value) -> PeerOutput {
    of_blocks(result["messages"].as_array().into_iter().flatten().map(|message| &message["content"]))
}

pub(super) fn of_resource(result: &Value) -> PeerOutput {
    of_blocks(result["contents"].as_array().into_iter().flatten())
}

fn of_blocks<'a>(blocks: impl Iterator<Item = &'a Value>) -> PeerOutput {
    let mut texts = Vec::new();
    let mut images = Vec::new();
    for outer in blocks {
        let embedded = outer.get("resource");
        let block = embedded.unwrap_or(outer);
        let field = |key: &str| block[key].as_str().unwrap_or_default();
        if embedded.is_some() {
            texts.push(format!("[The resource {}]", field("uri")));
        }
        let bytes = block.get("data").or(block.get("blob")).and_then(Value::as_str);
        match bytes.map(|data| BASE64_STANDARD.decode(data).unwrap_or_default()) {
            Some(bytes) if image::media_type(&bytes).is_some() => images.push(bytes),
            Some(bytes) => texts.push(match String::from_utf8(bytes) {
                Ok(text) if !text.is_empty() && !text.contains('\0') => text,
                _ => format!("[Data of the type {:?}, which cannot be shown]", field("mimeType")),
            }),
            None if block["type"] == "resource_link" => {
                texts.push(
                    format!("[A link to the resource {}] {} {}", field("uri"), field("name"), field("description"))
                        .trim_end()
                        .into(),
                );
            }
            None => texts.push(field("text").into()),
        }
    }
    PeerOutput { text: texts.join("\n"), images, failed: false }
}

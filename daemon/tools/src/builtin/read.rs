//! `read_file`.

use std::io::ErrorKind;

use reasonix_base::{content_id, files};
use reasonix_proto::{EventKind, event::Seen};
use reasonix_workspace::{SourceText, image};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    context::CallContext,
    output::{Refusal, ToolOutput, cannot, refuse},
    text::page::page_of_lines,
};

/// Read a text file or an image. Each line, or each tenth of many, starts with its number and a tab, which are not in the file.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct ReadFile {
    pub path: String,
    /// First line, counting from 1.
    offset: Option<usize>,
    /// Most lines to show (default 2000).
    limit: Option<usize>,
}

impl ReadFile {
    pub(crate) fn run(&self, context: &CallContext) -> Result<ToolOutput, Refusal> {
        let path = context.path();
        let name = &path.name;
        let bytes = match files::read(&path.real) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == ErrorKind::IsADirectory => {
                return refuse(format!("{name} is a folder. Use ls to list it."));
            }
            Err(error) => return Err(cannot("read", name)(error)),
        };
        let mut result = match &bytes {
            None => context.does_not_exist(path).into(),
            Some(bytes) if image::media_type(bytes).is_some() => show_image(context, name, bytes)?,
            Some(bytes) => ToolOutput::ok(match SourceText::decode(bytes) {
                Some(text) => page_of_lines(&text.with_newlines(), self.offset, self.limit, context.output_cap)?,
                None => format!("{name} is a binary file of {} bytes, so it is not shown.", bytes.len()),
            }),
        };
        // That a file is gone is also something that the model has now seen.
        result.facts.seen.push(Seen { path: name.clone(), content: bytes.as_deref().map(content_id) });
        Ok(result)
    }
}

fn show_image(context: &CallContext, name: &str, bytes: &[u8]) -> Result<ToolOutput, Refusal> {
    let mut result = ToolOutput::ok(format!("{name} is an image of {} bytes.", bytes.len()));
    if context.takes_images {
        result.facts.images.push(image::store(name, bytes, &context.store.blobs).map_err(cannot("show", "it"))?);
        return Ok(result);
    }
    result.output += " You are not known to take images, so it is not shown.";
    let text = format!(
        "{name} was not shown to the model, which is not known to take images. If it does, set `vision = true` for its provider"
    );
    Ok(result.with_event(EventKind::Warning { text }))
}

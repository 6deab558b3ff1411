//! `read_file`.

use std::io::ErrorKind;

use reasonix_base::{content_id, files};
use reasonix_proto::{EventKind, event::Seen};
use reasonix_workspace::{SourceText, image};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{CallContext, Refusal, ToolOutput, cannot, page::page, refuse};

/// Read a text file or an image. Each line starts with its number and a tab, which are not part of the file.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct ReadFile {
    pub path: String,
    /// First line, counting from 1.
    offset: Option<usize>,
    /// Most lines to show (default 2000).
    limit: Option<usize>,
}

impl ReadFile {
    pub fn run(&self, context: &CallContext) -> Result<ToolOutput, Refusal> {
        let place = context.place().clone();
        let (mut answer, content) = match files::read(&place.real) {
            Ok(Some(bytes)) if image::media_type(&bytes).is_some() => {
                let mut answer = ToolOutput::ok(format!("{} is an image of {} bytes.", place.name, bytes.len()));
                if context.takes_images {
                    answer
                        .facts
                        .images
                        .push(image::store(&place.name, &bytes, &context.store.blobs).map_err(cannot("show", "it"))?);
                } else {
                    answer.output += " You are not known to take images, so it is not shown.";
                    let text = format!(
                        "{} was not shown to the model, which is not known to take images. If it does, set `vision = true` for its provider",
                        place.name
                    );
                    answer.event = Some(Box::new(EventKind::Warning { text }));
                }
                (answer, Some(content_id(&bytes)))
            }
            Ok(Some(bytes)) => {
                let output = match SourceText::decode(&bytes) {
                    Some(text) => page(&text.with_newlines(), self.offset, self.limit, context.output_cap)?,
                    None => format!("{} is a binary file of {} bytes, so it is not shown.", place.name, bytes.len()),
                };
                (ToolOutput::ok(output), Some(content_id(&bytes)))
            }
            // That it is gone is also something that the model has now seen.
            Ok(None) => (context.missing(&place).unwrap_or_else(ToolOutput::from), None),
            Err(error) if error.kind() == ErrorKind::IsADirectory => {
                return refuse(format!("{} is a folder. Use ls to list it.", place.name));
            }
            Err(error) => return Err(cannot("read", &place.name)(error)),
        };
        answer.facts.seen.push(Seen { path: place.name, content });
        Ok(answer)
    }
}

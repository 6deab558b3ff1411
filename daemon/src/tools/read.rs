//! `read_file`.

use std::io::ErrorKind;

use reasonix_proto::event::Seen;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Answer, Context, Refusal, cannot, page::page, refuse};
use crate::{
    store::content_id,
    workspace::{Text, files},
};

/// Read a text file. Each line starts with its number and a tab, which are not part of the file.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct ReadFile {
    pub path: String,
    /// First line, counting from 1.
    offset: Option<usize>,
    /// Most lines to show (default 2000).
    limit: Option<usize>,
}

impl ReadFile {
    pub fn run(&self, context: &Context) -> Result<Answer, Refusal> {
        let place = context.place().clone();
        let (mut answer, content) = match files::read(&place.real) {
            Ok(Some(bytes)) => {
                let output = match Text::decode(&bytes) {
                    Some(text) => page(&text.with_newlines(), self.offset, self.limit, context.output_cap)?,
                    None => format!("{} is a binary file of {} bytes, so it is not shown.", place.name, bytes.len()),
                };
                (Answer::ok(output), Some(content_id(&bytes)))
            }
            // That it is gone is also something that the model has now seen.
            Ok(None) => (context.missing(&place).unwrap_or_else(Answer::from), None),
            Err(error) if error.kind() == ErrorKind::IsADirectory => {
                return refuse(format!("{} is a folder. Use ls to list it.", place.name));
            }
            Err(error) => return Err(cannot("read", &place.name)(error)),
        };
        answer.facts.seen.push(Seen { path: place.name, content });
        Ok(answer)
    }
}

//! Attaches the files that a message names with `@`, and the excerpts that came with it.

use std::path::Path;

use reasonix_base::{Redactor, files};
use reasonix_core::UserMessage;
use reasonix_proto::{Problem, input::Excerpt};
use reasonix_store::Blobs;
use reasonix_workspace::{SourceText, image};

const MAX_FILES: usize = 10;

/// A name after `@` whose file did not go with the message.
pub struct Unattached {
    pub name: String,
    pub why: &'static str,
}

/// Adds the excerpts and the named files to a message.
///
/// Text files must be in the workspace, and share `room` bytes with the excerpts. An image may be anywhere.
pub fn attach(
    mut message: UserMessage,
    excerpts: Vec<Excerpt>,
    root: &Path,
    mut room: usize,
    redactor: &Redactor,
    blobs: &Blobs,
) -> Result<(UserMessage, Vec<Unattached>), Problem> {
    let mut note = |name: &str, mut text: String| {
        redactor.redact(&mut text);
        message.notes.push(match room.checked_sub(text.len()) {
            Some(left) => {
                room = left;
                format!("The user attached {name}:\n{text}")
            }
            None => format!("The user named {name}, which is too long to attach. Read what you need of it."),
        });
    };
    excerpts.into_iter().for_each(|Excerpt { name, text }| note(&name, text));
    let (mut seen, mut unattached) = (Vec::new(), Vec::new());
    for name in names(&message.text).take(MAX_FILES * 10) {
        let mut leave_out = |why| unattached.push(Unattached { name: without_punctuation(name).into(), why });
        let found = [name, without_punctuation(name)]
            .into_iter()
            .find_map(|name| Some((name, dunce::canonicalize(root.join(name)).ok()?)));
        let Some((name, path)) = found else {
            // A bare word is more likely a person's handle or a decorator, and a name with a colon an MCP resource.
            if without_punctuation(name).contains(['.', '/']) && !name.contains([':', '(']) {
                leave_out("there is no such file");
            }
            continue;
        };
        if seen.contains(&path) || path.is_dir() {
            continue;
        }
        match files::read(&path) {
            _ if seen.len() >= MAX_FILES => leave_out("the message has too many files"),
            Ok(Some(bytes)) if image::media_type(&bytes).is_some() => {
                message.images.push(image::store(name, &bytes, blobs)?)
            }
            Ok(Some(_)) if !path.starts_with(root) => leave_out("it is outside the workspace"),
            Ok(Some(bytes)) => match SourceText::decode(&bytes) {
                Some(text) => note(name, text.with_newlines().into_owned()),
                None => leave_out("it is neither text nor an image"),
            },
            _ => leave_out("it cannot be read"),
        }
        seen.push(path);
    }
    Ok((message, unattached))
}

/// What follows each `@` that starts a word. A name with spaces is in double quotes.
pub fn names(text: &str) -> impl Iterator<Item = &str> {
    let starts = text
        .match_indices('@')
        .filter(|(at, _)| text[..*at].chars().next_back().is_none_or(|before| before.is_whitespace() || before == '('));
    starts.filter_map(|(at, _)| match text[at + 1..].strip_prefix('"') {
        Some(quoted) => Some(quoted.split_once('"')?.0),
        None => text[at + 1..].split(char::is_whitespace).next(),
    })
}

/// A name without the punctuation of the sentence that it is in.
pub fn without_punctuation(name: &str) -> &str {
    name.trim_end_matches([',', '.', ':', ';', '?', '!', ')'])
}

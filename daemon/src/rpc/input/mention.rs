//! Attaches the files that a message names with `@`, and the excerpts that came with it.

use std::path::Path;

use reasonix_base::{Redactor, files};
use reasonix_core::UserMessage;
use reasonix_proto::{Problem, input::Excerpt};
use reasonix_store::Blobs;
use reasonix_workspace::{SourceText, image};

const MAX_FILES: usize = 10;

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
) -> Result<UserMessage, Problem> {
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
    let mut seen = Vec::new();
    for name in names(&message.text).take(MAX_FILES * 10) {
        let found = [name, without_punctuation(name)]
            .into_iter()
            .find_map(|name| Some((name, dunce::canonicalize(root.join(name)).ok()?)));
        let Some((name, path)) = found.filter(|(_, path)| !seen.contains(path) && seen.len() < MAX_FILES) else {
            continue;
        };
        let Ok(Some(bytes)) = files::read(&path) else { continue };
        if image::media_type(&bytes).is_some() {
            message.images.push(image::store(name, &bytes, blobs)?);
        } else if path.starts_with(root)
            && let Some(text) = SourceText::decode(&bytes)
        {
            note(name, text.with_newlines().into_owned());
        }
        seen.push(path);
    }
    Ok(message)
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

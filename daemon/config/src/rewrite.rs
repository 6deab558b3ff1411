//! Replaces the text of one of our own files, keeping its encoding and its line ends.

use std::{fmt::Display, path::Path, sync::Mutex};

use reasonix_base::{errors::storage_problem, files, lock};
use reasonix_proto::{Code, Problem};
use serde::Serialize;
use serde_json::{Map, Value, ser::PrettyFormatter};

use crate::text::{DecodedFile, parse_json_object};

/// Held from reading a file until it is written, so that two changes at once do not undo each other.
static REWRITING: Mutex<()> = Mutex::new(());

/// Who may read a file once it is written.
#[derive(Clone, Copy)]
pub(crate) enum FileReaders {
    /// Whoever could before. For a new file, the umask decides.
    Unchanged,
    OwnerOnly,
}

/// Replaces a file's text with what `change` makes of it. Both texts have `\n` line ends, and the text of a file that
/// does not exist is empty.
pub(crate) fn rewrite(
    path: &Path,
    readers: FileReaders,
    change: impl FnOnce(&str) -> Result<String, Problem>,
) -> Result<(), Problem> {
    let _guard = lock(&REWRITING);
    let storage_error = |error| storage_problem(path, error);
    // Dotfile managers put a link in the file's place, and the link must stay.
    let real = files::resolve(path).map_err(storage_error)?;
    let old = DecodedFile::decode(path, &files::read(&real).map_err(storage_error)?.unwrap_or_default())?;
    let bytes = old.encode(&change(&old.text())?);
    match readers {
        FileReaders::Unchanged => files::write(&real, &bytes),
        FileReaders::OwnerOnly => files::write_private(&real, &bytes),
    }
    .map_err(storage_error)
}

/// Changes the object in a JSON file, keeping the order of its keys and its indent.
pub(crate) fn edit_json(
    path: &Path,
    change: impl FnOnce(&mut Map<String, Value>) -> Result<(), Problem>,
) -> Result<(), Problem> {
    rewrite(path, FileReaders::Unchanged, |old| {
        let mut object = parse_json_object(old).map_err(|error| cannot_change(path, error))?;
        change(&mut object)?;
        let old_indent = old.lines().nth(1).map(|line| &line[..line.len() - line.trim_start().len()]);
        let indent = old_indent.filter(|indent| !indent.is_empty()).unwrap_or("  ");
        let mut bytes = Vec::new();
        let formatter = PrettyFormatter::with_indent(indent.as_bytes());
        object
            .serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, formatter))
            .map_err(Problem::internal)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned() + "\n")
    })
}

/// The error for a file whose content is not of a form that we can add to.
pub(crate) fn cannot_change(path: &Path, cause: impl Display) -> Problem {
    Problem::new(Code::Config, format!("cannot change {}: {cause}", path.display()), "Fix that file, and try again.")
}

//! Edits a config file as a TOML document.

use std::path::Path;

use reasonix_proto::{Code, Problem};
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, TomlError, Value};

use crate::{
    file::ConfigFile,
    rewrite::{FileReaders, cannot_change, rewrite},
    text::TextMistake,
};

/// Applies `change` to the config file at `path`, and saves it.
pub(super) fn edit_config(
    path: &Path,
    change: impl FnOnce(&mut DocumentMut) -> Result<(), Problem>,
) -> Result<(), Problem> {
    // A config may come to hold a token, so a new one is private.
    let readers = if path.exists() { FileReaders::Unchanged } else { FileReaders::OwnerOnly };
    rewrite(path, readers, |old| edit_config_text(path, old, change))
}

/// Applies `change` to the text of a config file. It is an error if that turns a good config into a broken one.
pub(super) fn edit_config_text(
    path: &Path,
    old: &str,
    change: impl FnOnce(&mut DocumentMut) -> Result<(), Problem>,
) -> Result<String, Problem> {
    let mut document: DocumentMut = old.parse().map_err(|error: TomlError| {
        TextMistake::new(error.span().map_or(0, |span| span.start), error.message()).in_file(path, old)
    })?;
    // The comments in a file with no setting would otherwise end up below the new table.
    let heading = if document.is_empty() { std::mem::take(&mut document).to_string() } else { String::new() };
    change(&mut document)?;
    let gap = if heading.is_empty() || heading.ends_with('\n') { "" } else { "\n" };
    let new = format!("{heading}{gap}{document}");
    match ConfigFile::from_text(&new) {
        Err(mistake) if ConfigFile::from_text(old).is_ok() => {
            Err(Problem::new(Code::InvalidParams, mistake.cause, "Nothing was saved."))
        }
        _ => Ok(new),
    }
}

/// The `[[key]]` tables. A list that is missing, or is written inline, is first put in that form.
pub(super) fn array_of_tables<'a>(
    document: &'a mut DocumentMut,
    key: &str,
    path: &Path,
) -> Result<&'a mut ArrayOfTables, Problem> {
    let item = document.entry(key).or_insert(Item::ArrayOfTables(ArrayOfTables::new()));
    let is_empty = item.as_array().is_some_and(Array::is_empty);
    let tables = if is_empty { Ok(ArrayOfTables::new()) } else { std::mem::take(item).into_array_of_tables() };
    *item = tables.map_or_else(|unchanged| unchanged, Item::ArrayOfTables);
    item.as_array_of_tables_mut().ok_or_else(|| cannot_change(path, format!("`{key}` is not a list of tables")))
}

/// Sets a key, keeping the comments above it and after its old value.
pub(super) fn set_value(table: &mut Table, key: &str, value: impl Into<Value>) {
    let mut value = value.into();
    if let Some(old) = table.get(key).and_then(Item::as_value) {
        *value.decor_mut() = old.decor().clone();
    }
    table[key] = Item::Value(value);
}

pub(super) fn has_name(table: &Table, name: &str) -> bool {
    table.get("name").and_then(Item::as_str) == Some(name)
}

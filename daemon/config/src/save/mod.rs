//! Changes the user's config, keeping its comments, layout and encoding.

mod provider;
mod servers;

use std::{path::Path, sync::Mutex};

pub use provider::{provider, trial};
use reasonix_base::{errors::storage_problem, files, files::resolve, lock};
use reasonix_proto::{Code, Environment, Problem, socket::Places};
use reasonix_workspace::SourceText;
use serde::Serialize;
use serde_json::{Map, Value, ser::PrettyFormatter};
pub use servers::{add_server, remove_server};
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, value};

use crate::{
    Config,
    file::{ConfigFile, in_plain_words, json_object, mistake},
};

/// Two changes at once must not each write a file that lacks the other's.
static SAVING: Mutex<()> = Mutex::new(());

fn unusable(path: &Path, cause: &str) -> Problem {
    Problem::new(Code::Config, format!("cannot change {}: {cause}", path.display()), "Fix that file, and try again.")
}

/// Replaces a file's text with what `change` makes of it. The file is then the user's alone if it is `private`.
fn rewrite(path: &Path, private: bool, change: impl FnOnce(&str) -> Result<String, Problem>) -> Result<(), Problem> {
    let _turn = lock(&SAVING);
    // Dotfile managers keep it behind a link.
    let real = resolve(path).map_err(|error| storage_problem(path, error))?;
    let old = files::read(&real).map_err(|error| storage_problem(path, error))?;
    let text =
        SourceText::decode(old.as_deref().unwrap_or_default()).ok_or_else(|| unusable(path, "it is not text"))?;
    let bytes = text.encode(&change(&text.with_newlines())?);
    let bytes = bytes.map_err(|c| unusable(path, &format!("its encoding has no {c:?}")))?;
    let write = if private { files::write_private } else { files::write };
    write(&real, &bytes).map_err(|error| storage_problem(path, error))
}

/// Nothing is saved that would turn a good config into a broken one.
fn edit(path: &Path, change: impl FnOnce(&mut DocumentMut) -> Result<(), Problem>) -> Result<(), Problem> {
    // It may come to hold a token.
    rewrite(path, !path.exists(), |old| edited(path, old, change))
}

fn edited(
    path: &Path,
    old: &str,
    change: impl FnOnce(&mut DocumentMut) -> Result<(), Problem>,
) -> Result<String, Problem> {
    let mut document: DocumentMut = old.parse().map_err(|error: toml_edit::TomlError| {
        mistake(path, old, error.span().map_or(0, |span| span.start), error.message())
    })?;
    // Comments in a file with no setting would otherwise end up below the new table.
    let heading = if document.is_empty() { std::mem::take(&mut document).to_string() } else { String::new() };
    change(&mut document)?;
    let gap = if heading.is_empty() || heading.ends_with('\n') { "" } else { "\n" };
    let new = format!("{heading}{gap}{document}");
    match ConfigFile::from_text(&new) {
        Err((_, cause)) if ConfigFile::from_text(old).is_ok() => {
            Err(Problem::new(Code::InvalidParams, in_plain_words(&cause), "Nothing was saved."))
        }
        _ => Ok(new),
    }
}

/// Changes a JSON object, keeping the order of its keys and its indent.
pub fn edit_json(
    file: &Path,
    change: impl FnOnce(&mut Map<String, Value>) -> Result<(), Problem>,
) -> Result<(), Problem> {
    rewrite(file, false, |old| {
        let mut all = json_object(old).map_err(|error| unusable(file, &error.to_string()))?;
        change(&mut all)?;
        let indent = old.lines().nth(1).map(|line| &line[..line.len() - line.trim_start().len()]);
        let format =
            PrettyFormatter::with_indent(indent.filter(|indent| !indent.is_empty()).unwrap_or("  ").as_bytes());
        let mut bytes = Vec::new();
        all.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, format)).map_err(Problem::internal)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned() + "\n")
    })
}

/// The `[[key]]` tables, however the file wrote that list.
fn tables<'a>(document: &'a mut DocumentMut, key: &str, path: &Path) -> Result<&'a mut ArrayOfTables, Problem> {
    let item = document.entry(key).or_insert(Item::ArrayOfTables(ArrayOfTables::new()));
    let is_empty = item.as_array().is_some_and(Array::is_empty);
    let list = if is_empty { Ok(ArrayOfTables::new()) } else { std::mem::take(item).into_array_of_tables() };
    *item = list.map_or_else(|other| other, Item::ArrayOfTables);
    item.as_array_of_tables_mut().ok_or_else(|| unusable(path, &format!("`{key}` is not a list of tables")))
}

fn is_named(table: &Table, name: &str) -> bool {
    table.get("name").and_then(Item::as_str) == Some(name)
}

pub fn default_model(places: &Places, model: &str, env: &Environment) -> Result<String, Problem> {
    let reference = Config::of_user(places)?.model(Some(model), env)?.reference();
    edit(&places.config.join("config.toml"), |document| {
        document["default_model"] = value(&reference);
        Ok(())
    })?;
    Ok(reference)
}

pub fn allow(config: &Path, rules: &[String]) -> Result<(), Problem> {
    edit(config, |document| {
        let table = document.entry("permissions").or_insert(toml_edit::table()).as_table_like_mut();
        let list = table.and_then(|table| table.entry("allow").or_insert(value(Array::new())).as_array_mut());
        let list = list.ok_or_else(|| unusable(config, "`permissions.allow` is not a list"))?;
        for rule in rules {
            if list.iter().all(|known| known.as_str() != Some(rule)) {
                push(list, rule);
            }
        }
        Ok(())
    })
}

/// In a list with a rule a line, the new one gets a line too, below any comment on the last.
fn push(list: &mut Array, rule: &str) {
    let trailing = list.trailing().as_str().unwrap_or_default().to_owned();
    match trailing.rsplit_once('\n') {
        Some((comment, indent)) => {
            list.push_formatted(toml_edit::Value::from(rule).decorated(format!("{comment}\n{indent}  "), ""));
            list.set_trailing(format!("\n{indent}"));
        }
        None => list.push(rule),
    }
}

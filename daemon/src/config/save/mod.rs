//! Changes the user's config, keeping its comments, layout and encoding.

mod servers;

use std::{path::Path, sync::Mutex};

use reasonix_proto::{Code, Environment, Problem, method::ProviderAdd, socket::Places};
pub use servers::{add_server, edit_json, remove_server};
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, value};

use super::{
    Config,
    file::{ConfigFile, mistake},
    provider::PRESETS,
};
use crate::{
    lock,
    store::problem,
    workspace::{Text, files, resolve},
};

/// Two changes at once must not each write a file that lacks the other's.
static SAVING: Mutex<()> = Mutex::new(());

fn unusable(path: &Path, cause: &str) -> Problem {
    Problem::new(Code::Config, format!("cannot change {}: {cause}", path.display()), "Fix that file, and try again.")
}

/// Replaces a file's text with what `change` makes of it. A new file is the user's alone if it is `private`.
fn rewrite(path: &Path, private: bool, change: impl FnOnce(&str) -> Result<String, Problem>) -> Result<(), Problem> {
    let _turn = lock(&SAVING);
    // Dotfile managers keep it behind a link.
    let real = resolve(path).map_err(|error| problem(path, error))?;
    let old = files::read(&real).map_err(|error| problem(path, error))?;
    let text = Text::decode(old.as_deref().unwrap_or_default()).ok_or_else(|| unusable(path, "it is not text"))?;
    let bytes = text.encode(&change(&text.with_newlines())?);
    let bytes = bytes.map_err(|c| unusable(path, &format!("its encoding has no {c:?}")))?;
    let write = if private && old.is_none() { files::write_private } else { files::write };
    write(&real, &bytes).map_err(|error| problem(path, error))
}

/// Nothing is saved that would turn a good config into a broken one.
fn edit(path: &Path, change: impl FnOnce(&mut DocumentMut) -> Result<(), Problem>) -> Result<(), Problem> {
    rewrite(path, false, |old| {
        let mut document: DocumentMut = old.parse().map_err(|error: toml_edit::TomlError| {
            mistake(path, old, error.span().map_or(0, |span| span.start), error.message())
        })?;
        // Comments in a file with no setting would otherwise end up below the new table.
        let heading = if document.is_empty() { std::mem::take(&mut document).to_string() } else { String::new() };
        change(&mut document)?;
        let gap = if heading.is_empty() || heading.ends_with('\n') { "" } else { "\n" };
        let new = format!("{heading}{gap}{document}");
        match ConfigFile::parse(path, &new) {
            Err(problem) if ConfigFile::parse(path, old).is_ok() => {
                let cause = problem.message.split_once(", line ").and_then(|(_, rest)| rest.split_once(": "));
                let cause = cause.map_or(problem.message.as_str(), |(_, cause)| cause);
                Err(Problem::new(Code::InvalidParams, cause, "Nothing was saved."))
            }
            _ => Ok(new),
        }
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

pub fn provider(places: &Places, provider: ProviderAdd) -> Result<String, Problem> {
    let ProviderAdd { name, kind, base_url, model, api_key, default } = provider;
    let given = |text: Option<String>| text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
    let (path, name, key) = (places.config.join("config.toml"), name.trim(), given(api_key));
    if name.contains('/') {
        return Err(Problem::new(Code::InvalidParams, "a provider's name cannot have a /", "Choose another name."));
    }
    if key.as_ref().is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic() && !b"'\"".contains(&byte))) {
        let message = "the key has a space, a quote or a character that no key has";
        return Err(Problem::new(Code::InvalidParams, message, "Copy the key again, without quotes."));
    }
    let mut reference = String::new();
    let preset = PRESETS.iter().find(|preset| preset.name == name);
    let mut variable = preset.and_then(|preset| preset.api_key_env.clone()).unwrap_or_else(|| {
        format!("{}_API_KEY", name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
    });
    edit(&path, |document| {
        let providers = tables(document, "providers", &path)?;
        if !providers.iter().any(|table| is_named(table, name)) {
            providers.push(Table::from_iter([("name", name)]));
        }
        let table = providers.iter_mut().find(|table| is_named(table, name)).expect("it was just added");
        variable = table.get("api_key_env").and_then(Item::as_str).unwrap_or(&variable).into();
        let (base_url, model) = (given(base_url), given(model));
        let fields = [
            ("preset", preset.filter(|_| base_url.is_some()).map(|preset| preset.name.clone())),
            ("kind", given(kind)),
            ("base_url", base_url),
            (if table.contains_key("models") { "default" } else { "model" }, model.clone()),
            ("api_key_env", key.as_ref().map(|_| variable.clone())),
        ];
        table.extend(fields.into_iter().filter_map(|(field, text)| Some((field, text?))));
        reference = model.map_or(name.into(), |model| format!("{name}/{model}"));
        if default {
            document["default_model"] = value(&reference);
        }
        Ok(())
    })?;
    if let Some(key) = key {
        rewrite(&places.config.join(".env"), true, |old| {
            let sets_it = |line: &str| {
                line.split_once('=').is_some_and(|(name, _)| name.split_whitespace().next_back() == Some(&variable))
                    && !line.trim_start().starts_with('#')
            };
            let others: String = old.lines().filter(|line| !sets_it(line)).map(|line| format!("{line}\n")).collect();
            Ok(format!("{others}{variable}='{key}'\n"))
        })?;
    }
    let models = Config::of_user(places)?.models(&Environment::new())?;
    let is_it =
        |full: &String| *full == reference || full.strip_prefix(&reference).is_some_and(|rest| rest.starts_with('/'));
    Ok(models.iter().map(|(model, _)| model.reference()).find(is_it).unwrap_or(reference))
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

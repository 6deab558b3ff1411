//! Saves a provider and its key, or tries one out without saving it.

use std::path::{Path, PathBuf};

use reasonix_proto::{Code, Problem, method::ProviderAdd, model::AddedProvider, socket::Places};
use reqwest::Url;
use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::{edit, edited, is_named, rewrite, tables};
use crate::{Config, ResolvedModel, file::ConfigFile, keyring, provider::PRESETS, read_text};

fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

/// What the config then knows it by.
#[derive(Default)]
struct Written {
    reference: String,
    /// The variable that holds its key.
    variable: String,
}

fn write(document: &mut DocumentMut, path: &Path, provider: &ProviderAdd) -> Result<Written, Problem> {
    let (name, key, model) = (provider.name.trim(), given(&provider.api_key), given(&provider.model));
    if name.contains('/') {
        return Err(Problem::new(Code::InvalidParams, "a provider's name cannot have a /", "Choose another name."));
    }
    if key.is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic() && !b"'\"".contains(&byte))) {
        let message = "the key has a space, a quote or a character that no key has";
        return Err(Problem::new(Code::InvalidParams, message, "Copy the key again, without quotes."));
    }
    let providers = tables(document, "providers", path)?;
    if !providers.iter().any(|table| is_named(table, name)) {
        providers.push(Table::from_iter([("name", name)]));
    }
    let table = providers.iter_mut().find(|table| is_named(table, name)).expect("it was just added");
    let (preset, base_url) = (PRESETS.iter().find(|preset| preset.name == name), given(&provider.base_url));
    let origin = |url: &str| Url::parse(url).ok().map(|url| url.origin());
    let was = table
        .get("base_url")
        .and_then(Item::as_str)
        .or(preset.and_then(|preset| Some(preset.base_url.as_ref()?.0.as_str())));
    // What was meant for one server never goes to another.
    let has_moved = base_url.is_some_and(|url| origin(url) != was.and_then(origin));
    if has_moved {
        table.retain(|field, _| {
            !["api_key", "api_key_env", "headers", "command", "request_url", "models_url"].contains(&field)
        });
    }
    let address = base_url.or(table.get("base_url").and_then(Item::as_str));
    let is_anothers = |variable: &str| {
        PRESETS.iter().any(|preset| {
            preset.api_key_env.as_deref() == Some(variable) && address.is_some_and(|url| !preset.is_at(url))
        })
    };
    let presets = preset.and_then(|preset| preset.api_key_env.as_deref());
    let hides_presets_key = has_moved && presets.is_some_and(is_anothers);
    let variable_of =
        |words: &str| format!("{}_API_KEY", words.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
    let usual = presets.map_or_else(|| variable_of(name), String::from);
    let variable = match table.get("api_key_env").and_then(Item::as_str).filter(|name| !name.is_empty()) {
        Some(stated) => stated.into(),
        None if is_anothers(&usual) => {
            let url = address.and_then(|url| Url::parse(url).ok());
            variable_of(&format!("{name} {}", url.as_ref().and_then(Url::host_str).unwrap_or("own")))
        }
        None => usual,
    };
    let fields = [
        ("preset", preset.filter(|_| base_url.is_some()).map(|preset| value(&preset.name))),
        ("kind", given(&provider.kind).map(value)),
        ("base_url", base_url.map(value)),
        (if table.contains_key("models") { "default" } else { "model" }, model.map(value)),
        ("api_key_env", key.map(|_| value(&variable)).or(hides_presets_key.then(|| value("")))),
        ("context_window", provider.context_window.and_then(|tokens| i64::try_from(tokens).ok()).map(value)),
        ("command", provider.command.as_ref().map(|words| value(Array::from_iter(words)))),
    ];
    table.extend(fields.into_iter().filter_map(|(field, item)| Some((field, item?))));
    let reference = model.map_or(name.into(), |model| format!("{name}/{model}"));
    if provider.default {
        document["default_model"] = value(&reference);
    }
    Ok(Written { reference, variable })
}

/// Its model, as it would be if it were saved.
pub fn trial(places: &Places, provider: &ProviderAdd) -> Result<ResolvedModel, Problem> {
    let (path, mut written) = (places.config.join("config.toml"), Written::default());
    let text =
        edited(&path, &read_text(&path)?, |document| write(document, &path, provider).map(|done| written = done))?;
    let (mut config, mut env) =
        (Config::of_user(places)?, provider.env.clone().unwrap_or_else(reasonix_proto::environment));
    config.take_providers(&ConfigFile::parse(&path, &text)?, false);
    env.extend(given(&provider.api_key).map(|key| (written.variable, key.into())));
    config.model(Some(&written.reference), &env)
}

pub fn provider(places: &Places, provider: &ProviderAdd) -> Result<AddedProvider, Problem> {
    let (path, mut written) = (places.config.join("config.toml"), Written::default());
    edit(&path, |document| write(document, &path, provider).map(|done| written = done))?;
    let Written { reference, variable } = written;
    let key = given(&provider.api_key);
    let key_file = key.map(|key| save_key(places, &variable, key, !provider.no_keyring)).transpose()?.flatten();
    let models = Config::of_user(places)?.models(&provider.env.clone().unwrap_or_default())?;
    let is_it =
        |full: &String| *full == reference || full.strip_prefix(&reference).is_some_and(|rest| rest.starts_with('/'));
    let model = models.into_iter().map(|(model, _)| model).find(|model| is_it(&model.reference()));
    let in_force = model.as_ref().and_then(|model| model.key.as_ref());
    let key_hidden_by =
        in_force.filter(|(found, _)| key.is_some_and(|key| key != found)).map(|(_, source)| source.to_string());
    Ok(AddedProvider { model: model.map_or(reference, |model| model.reference()), key_file, key_hidden_by })
}

/// Gives the file, unless the keyring has taken it.
fn save_key(places: &Places, variable: &str, key: &str, prefers_keyring: bool) -> Result<Option<PathBuf>, Problem> {
    let sets_it = |line: &str| {
        line.split_once('=').is_some_and(|(name, _)| name.split_whitespace().next_back() == Some(variable))
            && !line.trim_start().starts_with('#')
    };
    let is_in = |folder: &Path| read_text(&folder.join(".env")).is_ok_and(|text| text.lines().any(sets_it));
    // An old key in Reasonix's file, which is never written, would hide one in the keyring.
    let is_kept = prefers_keyring
        && !places.inherited_config.as_deref().is_some_and(is_in)
        && keyring::set(&places.name(), variable, key);
    if is_kept && !is_in(&places.config) {
        return Ok(None);
    }
    let path = places.config.join(".env");
    rewrite(&path, true, |old| {
        let others: String = old.lines().filter(|line| !sets_it(line)).map(|line| format!("{line}\n")).collect();
        Ok(if is_kept { others } else { format!("{others}{variable}='{key}'\n") })
    })?;
    Ok((!is_kept).then_some(path))
}

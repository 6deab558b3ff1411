//! Saves a provider and its key, or tries one out without saving it.

use std::path::{Path, PathBuf};

use reasonix_proto::{
    Code, Problem,
    method::ProviderAdd,
    model::{AddedProvider, SavedProvider},
    socket::Places,
};
use reqwest::Url;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table};

use super::edit::{array_of_tables, edit_config, edit_config_text, has_name, set_value};
use crate::{
    config::Config,
    dotenv::DOTENV,
    file::{ConfigFile, USER_CONFIG},
    keyring,
    merge::FileOwner,
    models::ResolvedModel,
    presets,
    presets::PRESETS,
    provider::ProviderConfig,
    rewrite::{FileReaders, rewrite},
    text::read_text,
    values::non_blank,
};

/// The keys of a provider that were meant for its server, and so are dropped when it is given another.
const KEYS_OF_ONE_SERVER: [&str; 6] = ["api_key", "api_key_env", "headers", "command", "request_url", "models_url"];

/// The names by which a config knows a provider that was written into it.
#[derive(Default)]
struct ProviderNames {
    /// The reference to the provider, or to its model if the request named one.
    reference: String,
    /// The variable that holds its key.
    key_variable: String,
}

/// Adds a provider to the user's config, or changes the one that has its name, and saves its key.
pub fn add_provider(places: &Places, request: &ProviderAdd) -> Result<AddedProvider, Problem> {
    let path = places.config.join(USER_CONFIG);
    let mut names = ProviderNames::default();
    edit_config(&path, |document| {
        names = write_provider(document, &path, request)?;
        Ok(())
    })?;
    let ProviderNames { reference, key_variable } = names;
    let key = non_blank(request.api_key.as_ref());
    let key_file = match &key {
        Some(key) => save_key(places, &key_variable, key, request)?,
        None => None,
    };

    let models = Config::of_user(places)?.models(&request.env.clone().unwrap_or_default())?;
    let is_saved_one = |model: &ResolvedModel| {
        model.reference().strip_prefix(&reference).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let Some(model) = models.into_iter().map(|(model, _)| model).find(is_saved_one) else {
        return Ok(AddedProvider { model: reference, key_file, key_hidden_by: None });
    };
    let key_hidden_by = match (&key, &model.key) {
        (Some(saved), Some((in_force, source))) if saved != in_force => Some(source.to_string()),
        _ => None,
    };
    Ok(AddedProvider { model: model.reference(), key_file, key_hidden_by })
}

/// The provider's model as it would be if the request were saved. Nothing is written.
pub fn try_provider(places: &Places, request: &ProviderAdd) -> Result<ResolvedModel, Problem> {
    let path = places.config.join(USER_CONFIG);
    let mut names = ProviderNames::default();
    let text = edit_config_text(&path, &read_text(&path)?, |document| {
        names = write_provider(document, &path, request)?;
        Ok(())
    })?;
    let mut config = Config::of_user(places)?;
    config.merge_providers(&ConfigFile::parse(&path, &text)?, FileOwner::User);
    let mut env = request.env.clone().unwrap_or_else(reasonix_proto::environment);
    if let Some(key) = non_blank(request.api_key.as_ref()) {
        env.insert(names.key_variable, key);
    }
    config.model(Some(&names.reference), &env)
}

/// Writes all of the request into the document, except the key itself.
fn write_provider(document: &mut DocumentMut, path: &Path, request: &ProviderAdd) -> Result<ProviderNames, Problem> {
    let name = request.name.trim();
    let [key, model, base_url, kind] =
        [&request.api_key, &request.model, &request.base_url, &request.kind].map(|text| non_blank(text.as_ref()));
    if name.contains('/') {
        return Err(Problem::new(Code::InvalidParams, "a provider's name cannot have a /", "Choose another name."));
    }
    if key.as_ref().is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic() && !b"'\"".contains(&byte))) {
        let message = "the key has a space, a quote or a character that no key has";
        return Err(Problem::new(Code::InvalidParams, message, "Copy the key again, without quotes."));
    }
    let providers = array_of_tables(document, "providers", path)?;
    if !providers.iter().any(|table| has_name(table, name)) {
        providers.push(Table::from_iter([("name", name)]));
    }
    let table = providers.iter_mut().find(|table| has_name(table, name)).expect("it was just added");
    let preset = presets::find(name);

    let has_moved = base_url.as_ref().is_some_and(|url| is_another_server(url, table, preset));
    if has_moved {
        table.retain(|field, _| !KEYS_OF_ONE_SERVER.contains(&field));
    }
    let address = base_url.as_deref().or(table.get("base_url").and_then(Item::as_str));
    let presets_variable = preset.and_then(|preset| preset.api_key_env.as_deref());
    let must_hide_presets_key = has_moved && presets_variable.is_some_and(|name| is_for_another_server(name, address));
    let key_variable = match table.get("api_key_env").and_then(Item::as_str) {
        Some(stated) if !stated.is_empty() => stated.into(),
        _ => new_key_variable(name, presets_variable, address),
    };

    if let Some(preset) = preset
        && base_url.is_some()
    {
        set_value(table, "preset", &preset.name);
    }
    if let Some(kind) = kind {
        set_value(table, "kind", kind);
    }
    if let Some(base_url) = base_url {
        set_value(table, "base_url", base_url);
    }
    if let Some(model) = &model {
        add_model(table, model, has_moved);
    }
    if key.is_some() {
        set_value(table, "api_key_env", &key_variable);
    } else if must_hide_presets_key {
        set_value(table, "api_key_env", "");
    }
    if let Some(tokens) = request.context_window.and_then(|tokens| i64::try_from(tokens).ok()) {
        set_value(table, "context_window", tokens);
    }
    if let Some(price) = &request.price {
        let figures = [("input", price.input), ("cache_hit", price.cache_hit), ("output", price.output)];
        let mut entry = InlineTable::from_iter(figures);
        entry.insert("currency", price.currency.as_str().into());
        match &model {
            Some(model) => table.entry("prices").or_insert(InlineTable::new().into())[model] = entry.into(),
            None => set_value(table, "price", entry),
        }
    }
    if let Some(words) = &request.command {
        set_value(table, "command", Array::from_iter(words));
    }

    let reference = model.map_or(name.into(), |model| format!("{name}/{model}"));
    if request.default {
        set_value(document, "default_model", &reference);
    }
    Ok(ProviderNames { reference, key_variable })
}

/// The models that a provider's table names.
fn models_in(table: &Table) -> Vec<String> {
    let listed = table.get("models").and_then(Item::as_array).into_iter().flatten().filter_map(|name| name.as_str());
    let mut names: Vec<String> = listed.map(String::from).collect();
    names.extend(table.get("model").and_then(Item::as_str).map(String::from).filter(|name| !names.contains(name)));
    names
}

/// Makes `model` the provider's default. Its other models stay, since goals may be using them, unless it has a new server.
fn add_model(table: &mut Table, model: &String, has_moved: bool) {
    let mut models = if has_moved && !table.contains_key("models") { Vec::new() } else { models_in(table) };
    if !table.contains_key("models") && models.iter().all(|other| other == model) {
        return set_value(table, "model", model);
    }
    if !models.contains(model) {
        models.push(model.clone());
        table.remove("model");
        set_value(table, "models", Array::from_iter(models));
    }
    set_value(table, "default", model);
}

/// The providers in the user's own config.
pub fn saved_providers(places: &Places) -> Result<Vec<SavedProvider>, Problem> {
    let path = places.config.join(USER_CONFIG);
    let mut saved = Vec::new();
    edit_config_text(&path, &read_text(&path)?, |document| {
        let text = |table: &Table, key: &str| table.get(key).and_then(Item::as_str).map(String::from);
        saved.extend(array_of_tables(document, "providers", &path)?.iter().map(|table| SavedProvider {
            name: text(table, "name").unwrap_or_default(),
            kind: text(table, "kind"),
            base_url: text(table, "base_url"),
            models: models_in(table),
        }));
        Ok(())
    })?;
    Ok(saved)
}

/// Takes a provider out of the user's config, with the default model if that is its own. Gives those that are left.
pub fn remove_provider(places: &Places, name: &str) -> Result<Vec<SavedProvider>, Problem> {
    let path = places.config.join(USER_CONFIG);
    edit_config(&path, |document| {
        let providers = array_of_tables(document, "providers", &path)?;
        let Some(position) = providers.iter().position(|table| has_name(table, name)) else {
            let message = format!("{} has no provider named {name:?}", path.display());
            return Err(Problem::new(Code::NotFound, message, "`rx config` shows where each provider comes from."));
        };
        let models = providers.get(position).map(models_in).unwrap_or_default();
        providers.remove(position);
        let is_its_own = |model: &str| model.split('/').next() == Some(name) || models.iter().any(|own| own == model);
        if document.get("default_model").and_then(Item::as_str).is_some_and(is_its_own) {
            document.remove("default_model");
        }
        Ok(())
    })?;
    saved_providers(places)
}

/// Whether `url` is on another server than the one that the provider's `table`, or else its preset, has now.
fn is_another_server(url: &str, table: &Table, preset: Option<&ProviderConfig>) -> bool {
    let origin = |url: &str| Url::parse(url).ok().map(|url| url.origin());
    let presets_url = preset.and_then(|preset| Some(preset.base_url.as_ref()?.0.as_str()));
    origin(url) != table.get("base_url").and_then(Item::as_str).or(presets_url).and_then(origin)
}

/// Whether `variable` holds the key of a preset whose server is not the one at `address`.
fn is_for_another_server(variable: &str, address: Option<&str>) -> bool {
    let Some(address) = address else { return false };
    PRESETS.iter().any(|preset| preset.api_key_env.as_deref() == Some(variable) && !preset.is_at(address))
}

/// The variable for the key of a provider that states none. It is the preset's, or is named after the provider. If that
/// one holds another server's key, the host's name is added to tell them apart.
fn new_key_variable(provider: &str, presets_variable: Option<&str>, address: Option<&str>) -> String {
    let named_after =
        |words: &str| format!("{}_API_KEY", words.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
    let usual = presets_variable.map_or_else(|| named_after(provider), String::from);
    if !is_for_another_server(&usual, address) {
        return usual;
    }
    let url = address.and_then(|url| Url::parse(url).ok());
    named_after(&format!("{provider} {}", url.as_ref().and_then(Url::host_str).unwrap_or("own")))
}

/// Saves a key in the keyring, or else in the user's `.env`. In the second case, it returns that file's path.
fn save_key(places: &Places, variable: &str, key: &str, request: &ProviderAdd) -> Result<Option<PathBuf>, Problem> {
    let sets_variable = |line: &str| {
        line.split_once('=').is_some_and(|(name, _)| name.split_whitespace().next_back() == Some(variable))
            && !line.trim_start().starts_with('#')
    };
    let is_set_in = |folder: &Path| read_text(&folder.join(DOTENV)).is_ok_and(|text| text.lines().any(sets_variable));
    // An old key in Reasonix's `.env`, which we never write, would hide a new one in the keyring.
    let is_in_keyring = !request.no_keyring
        && !places.inherited_config.as_deref().is_some_and(is_set_in)
        && keyring::set(&places.name(), variable, key);
    if is_in_keyring && !is_set_in(&places.config) {
        return Ok(None);
    }
    let path = places.config.join(DOTENV);
    rewrite(&path, FileReaders::OwnerOnly, |old| {
        let others: String = old.lines().filter(|line| !sets_variable(line)).map(|line| format!("{line}\n")).collect();
        Ok(if is_in_keyring { others } else { format!("{others}{variable}='{key}'\n") })
    })?;
    Ok(if is_in_keyring { None } else { Some(path) })
}

//! The providers that need no config, and on which a configured one may build.

use std::sync::LazyLock;

use reasonix_proto::model::Preset;
use serde::Deserialize;

use crate::provider::ProviderConfig;

/// The first is the provider that is used when no other is set up.
pub(crate) static PRESETS: LazyLock<Vec<ProviderConfig>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct PresetsFile {
        providers: Vec<ProviderConfig>,
    }
    let file: PresetsFile = toml::from_str(include_str!("presets.toml")).expect("the presets are valid");
    file.providers.into_iter().map(|preset| ProviderConfig { is_preset: true, ..preset }).collect()
});

/// The built-in providers, as clients offer them during set-up.
pub fn presets() -> Vec<Preset> {
    let describe = |preset: &ProviderConfig| Preset {
        name: preset.name.clone(),
        base_url: preset.base_url.as_ref().map(|url| url.0.to_string()).unwrap_or_default(),
        api_key_env: preset.api_key_env.clone(),
        models: preset.model_names().map(String::from).collect(),
    };
    PRESETS.iter().map(describe).collect()
}

pub(crate) fn find(name: &str) -> Option<&'static ProviderConfig> {
    PRESETS.iter().find(|preset| preset.name == name)
}

#[derive(Debug, thiserror::Error)]
#[error("there is no preset {0:?}; there are {names}", names = all_names())]
pub(crate) struct UnknownPreset(String);

fn all_names() -> String {
    PRESETS.iter().map(|preset| preset.name.as_str()).collect::<Vec<_>>().join(", ")
}

/// Fills in what `provider` leaves open from its preset. That is the one which its `preset` key names, or, if it has no
/// address of its own, the one which it is named after.
pub(crate) fn inherit(provider: &mut ProviderConfig) -> Result<(), UnknownPreset> {
    let preset = match &provider.preset {
        Some(name) => Some(find(name).ok_or_else(|| UnknownPreset(name.clone()))?),
        None if provider.has_address() => None,
        None => find(&provider.name),
    };
    let Some(preset) = preset else { return Ok(()) };
    provider.base_preset = Some(preset);
    provider.kind = provider.kind.or(preset.kind);
    provider.base_url = provider.base_url.take().or(preset.base_url.clone());
    if provider.api_key_env.is_none() && provider.api_key.is_none() {
        provider.api_key_env = preset.api_key_env.clone();
    }
    provider.strong_model = provider.strong_model.take().or(preset.strong_model.clone());
    provider.max_concurrent = provider.max_concurrent.or(preset.max_concurrent);
    if !provider.lists_models() {
        provider.models = preset.model_names().map(String::from).collect();
    }
    Ok(())
}

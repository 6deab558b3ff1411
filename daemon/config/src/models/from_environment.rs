//! The provider that needs no file, because environment variables describe it.

use reasonix_proto::{Code, Problem};

use crate::{provider::ProviderConfig, values::HttpUrl};

/// That provider's name.
pub(crate) const ENVIRONMENT_PROVIDER: &str = "env";
/// The variable that has the address of a provider which is in no config file.
pub const BASE_URL_VARIABLE: &str = "REASONIX_BASE_URL";
/// The variable with that provider's key. It need not be set, as a local server has no key.
pub(super) const OPTIONAL_KEY_VARIABLE: &str = "REASONIX_API_KEY";

/// Whether a model's reference starts with `env/`.
pub(crate) fn names_environment_provider(reference: &str) -> bool {
    reference.split_once('/').is_some_and(|(provider, _)| provider == ENVIRONMENT_PROVIDER)
}

/// The provider that the variables describe, or `None` if they give no address.
pub(super) fn provider_from(lookup: impl Fn(&str) -> Option<String>) -> Result<Option<ProviderConfig>, Problem> {
    let Some(url) = lookup(BASE_URL_VARIABLE) else { return Ok(None) };
    let url = HttpUrl::try_from(url).map_err(|cause| {
        Problem::new(Code::Config, format!("REASONIX_BASE_URL is {cause}"), "Set it like http://localhost:11434/v1.")
    })?;
    let model = lookup("REASONIX_MODEL").ok_or_else(|| {
        let hint = "Set REASONIX_MODEL to the name that the server knows the model by.";
        Problem::new(Code::Config, "REASONIX_BASE_URL is set, but REASONIX_MODEL is not", hint)
    })?;
    Ok(Some(ProviderConfig {
        name: ENVIRONMENT_PROVIDER.into(),
        base_url: Some(url),
        model: Some(model),
        api_key_env: Some(OPTIONAL_KEY_VARIABLE.into()),
        ..ProviderConfig::default()
    }))
}

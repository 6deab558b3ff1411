//! Decides which provider and which model a reference names.

use reasonix_proto::{Code, Environment, Problem};
use reqwest::Url;

use super::{
    from_environment::{ENVIRONMENT_PROVIDER, names_environment_provider, provider_from},
    resolved_model::{EXTENSION_PREFIX, ResolvedModel},
};
use crate::{
    config::Config,
    file::USER_CONFIG,
    package::Package,
    presets::PRESETS,
    provider::{ProviderConfig, WireFormatKind},
    values::{HttpUrl, non_blank},
};

impl Config {
    /// The model that `reference` names, or the default one, for a session with this environment.
    pub fn model(&self, reference: Option<&str>, env: &Environment) -> Result<ResolvedModel, Problem> {
        let mut own = self.own_providers(reference, env)?;
        // An extension's models count only when one is named, so that installing it does not change the default.
        if reference.or(self.default_model.as_deref()).is_some_and(|name| name.starts_with(EXTENSION_PREFIX)) {
            own.extend(self.extension_providers());
        }
        if reference.is_none() && self.needs_setup(env) {
            return Err(self.no_provider_problem());
        }
        let providers: Vec<&ProviderConfig> = own.iter().chain(presets_not_among(&own)).collect();
        // A provider in the environment comes before the config's default.
        let has_environment_provider = own.first().is_some_and(|first| first.name == ENVIRONMENT_PROVIDER);
        let default = if has_environment_provider { None } else { self.default_model.as_deref() };
        let wanted = reference.or(default);
        let Some((provider, name)) = find_model(&providers, wanted) else {
            let wanted = wanted.unwrap_or_default();
            let source = if reference.is_none() { ", which the config's `default_model` names" } else { "" };
            let message = format!("no provider has the model {wanted:?}{source}");
            return Err(Problem::new(Code::Config, message, unknown_model_hint(&providers, wanted)));
        };
        Ok(ResolvedModel { key: self.usable_key(provider, env)?, ..self.describe_model(provider, name, env)? })
    }

    /// Each model that is configured, with the problem that keeps it from being used, if there is one.
    ///
    /// A preset's models are listed if its key is found, or if no other provider is configured.
    pub fn models(&self, env: &Environment) -> Result<Vec<(ResolvedModel, Option<Problem>)>, Problem> {
        let own = self.own_providers(None, env)?;
        let presets = presets_not_among(&own).filter(|preset| own.is_empty() || self.find_key(preset, env).is_some());
        let extensions: Vec<ProviderConfig> = self.extension_providers().collect();
        let mut models = Vec::new();
        for provider in own.iter().chain(presets).chain(&extensions) {
            for name in provider.model_names() {
                let model = self.describe_model(provider, name, env)?;
                models.push(match self.usable_key(provider, env) {
                    Ok(key) => (ResolvedModel { key, ..model }, None),
                    Err(problem) => (model, Some(problem)),
                });
            }
        }
        Ok(models)
    }

    /// Whether no provider at all is set up, in a file or in the environment.
    pub fn needs_setup(&self, env: &Environment) -> bool {
        let is_set_up = |preset: &ProviderConfig| preset.lists_models() && self.find_key(preset, env).is_some();
        self.default_model.is_none()
            && self.own_providers(None, env).is_ok_and(|own| own.is_empty())
            && !PRESETS.iter().any(is_set_up)
    }

    /// The provider that environment variables describe, if any, and then those of the config files.
    fn own_providers(&self, reference: Option<&str>, env: &Environment) -> Result<Vec<ProviderConfig>, Problem> {
        let mut from_environment =
            provider_from(|name| non_blank(env.get(name)).or_else(|| non_blank(self.user_dotenv_value(name))))?;
        // The daemon's own variables may be those of any client that happened to start it, so they are the last resort.
        let has_nothing_else =
            || self.providers.is_empty() && PRESETS.first().is_none_or(|default| self.find_key(default, env).is_none());
        if from_environment.is_none() && (has_nothing_else() || reference.is_some_and(names_environment_provider)) {
            from_environment = provider_from(|name| non_blank(std::env::var(name).ok()))?;
        }
        Ok(from_environment.into_iter().chain(self.providers.iter().cloned()).collect())
    }

    fn extension_providers(&self) -> impl Iterator<Item = ProviderConfig> {
        self.packages.iter().filter_map(|package| provider_of(package))
    }

    fn no_provider_problem(&self) -> Problem {
        let mut message = String::from("no model provider is set up");
        if let Some(warning) = &self.untrusted_warning {
            message += &format!("; {warning}");
        }
        let hint = format!(
            "Run `rx setup`. Or set DEEPSEEK_API_KEY, or REASONIX_BASE_URL and REASONIX_MODEL for a local server, or add a [provider] to {}.",
            self.config_folder.join(USER_CONFIG).display()
        );
        Problem::new(Code::Config, message, hint)
    }
}

/// The provider for the models that a package's side-car serves, if there are any. Its URL only names the package.
fn provider_of(package: &Package) -> Option<ProviderConfig> {
    let models: Vec<String> = package.provided("provider").map(String::from).collect();
    if models.is_empty() {
        return None;
    }
    Some(ProviderConfig {
        name: format!("{EXTENSION_PREFIX}{}", package.name),
        kind: Some(WireFormatKind::Extension),
        base_url: Some(HttpUrl(Url::parse(&format!("extension://{}", package.name)).ok()?)),
        models,
        ..ProviderConfig::default()
    })
}

/// The presets whose names none of these providers has taken.
fn presets_not_among(own: &[ProviderConfig]) -> impl Iterator<Item = &ProviderConfig> {
    PRESETS.iter().filter(|preset| own.iter().all(|provider| provider.name != preset.name))
}

/// The provider and the model that `reference` names. With no reference, the first model of all.
///
/// A reference is tried as `provider/model`, as a provider's name, and as a model's name: first among the user's
/// providers, so that a preset never hides one of their models, and then among the presets. Last, it may name any model
/// at all of a preset that lists none.
fn find_model<'a>(
    providers: &[&'a ProviderConfig],
    reference: Option<&'a str>,
) -> Option<(&'a ProviderConfig, &'a str)> {
    let mut listed = providers.iter().flat_map(|provider| provider.model_names().map(move |model| (*provider, model)));
    let Some(reference) = reference else { return listed.next() };
    let model_part = |provider: &ProviderConfig| {
        reference.strip_prefix(provider.name.as_str())?.strip_prefix('/').filter(|model| !model.is_empty())
    };
    let find_among = |candidates: &[(&'a ProviderConfig, &'a str)]| {
        (candidates.iter().find(|(provider, model)| model_part(provider) == Some(model)))
            .or_else(|| candidates.iter().find(|(provider, _)| provider.name == reference))
            .or_else(|| candidates.iter().find(|(_, model)| *model == reference))
            .copied()
    };
    let (of_presets, of_user): (Vec<_>, Vec<_>) = listed.partition(|(provider, _)| provider.is_preset);
    find_among(&of_user).or_else(|| find_among(&of_presets)).or_else(|| {
        let mut open = providers.iter().filter(|provider| takes_any_model(provider));
        open.find_map(|provider| Some((*provider, model_part(provider)?)))
    })
}

/// Whether the provider is, or builds on, a preset that lists no models.
fn takes_any_model(provider: &ProviderConfig) -> bool {
    match provider.base_preset {
        Some(preset) => !preset.lists_models(),
        None => provider.is_preset && !provider.lists_models(),
    }
}

fn unknown_model_hint(providers: &[&ProviderConfig], wanted: &str) -> String {
    if providers.iter().any(|provider| provider.name == wanted) {
        return format!("Name the model too, as in {wanted}/NAME.");
    }
    let has_only_presets = providers.iter().all(|provider| provider.is_preset);
    let known: Vec<String> = providers
        .iter()
        .filter(|provider| has_only_presets || !provider.is_preset)
        .flat_map(|provider| provider.model_names().map(|model| format!("{}/{model}", provider.name)))
        .collect();
    format!("Use one of {}, or add it to the config.", known.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_files::TestFiles;

    const USER: &str = r#"
        [[providers]]
        name = "m"
        base_url = "http://a.test"
        model = "scripted"
        api_key = "for-m"

        [[providers]]
        name = "other"
        base_url = "http://a.test"
        models = ["a", "org/b"]
    "#;

    /// Resolves `reference` with [`USER`] and a trusted `project`. `expected` is `provider/model with KEY`, or the hint.
    #[track_caller]
    fn check(project: &str, reference: Option<&str>, expected: &str) {
        let files = TestFiles::new();
        files.write("config/config.toml", USER);
        files.write("work/reasonix.toml", project);
        let actual = match files.load_trusted().unwrap().model(reference, &Environment::new()) {
            Ok(model) => format!("{} with {}", model.reference(), model.key.as_ref().map_or("no key", |(key, _)| key)),
            Err(problem) => problem.hint,
        };
        assert_eq!(actual, expected);
    }

    #[test]
    fn a_model_is_named_by_provider_by_name_or_by_both_and_gets_only_its_own_key() {
        check("", None, "m/scripted with for-m");
        check("", Some("m"), "m/scripted with for-m");
        check("", Some("other"), "other/a with no key");
        check("", Some("org/b"), "other/org/b with no key");
        check("", Some("other/org/b"), "other/org/b with no key");
        check("", Some("nope"), "Use one of m/scripted, other/a, other/org/b, or add it to the config.");
    }

    #[test]
    fn a_preset_that_lists_no_model_takes_any() {
        check("", Some("ollama/any:7b"), "ollama/any:7b with no key");
        check("", Some("ollama"), "Name the model too, as in ollama/NAME.");
    }

    #[test]
    fn a_project_chooses_its_model_but_the_users_provider_wins_a_name() {
        let entry = |name| format!("[[providers]]\nname = '{name}'\nbase_url = 'http://b.test'\nmodel = 'of-{name}'\n");
        let project = format!("default_model = 'ours'\n{}{}", entry("ours"), entry("m"));
        check(&project, None, "ours/of-ours with no key");
        check(&project, Some("m"), "m/scripted with for-m");
    }
}

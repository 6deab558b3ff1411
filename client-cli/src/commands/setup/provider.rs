//! Finds out which provider, key and model are wanted: from flags, or by asking.

use futures_util::future::join_all;
use reasonix_proto::{
    Code, Problem,
    method::{ProviderAdd, ProviderModels, ProviderPresets},
    model::Preset,
};
use url::Url;

use super::{flags::SetupCommand, local, prompt};
use crate::{commands::arguments::text_or_stdin, destination::environment, link::DaemonLink};

/// With more models than this, a name is asked for and no list is shown.
const MAX_LISTED: usize = 30;
const OTHER: &str = "custom";

async fn models(link: &DaemonLink, provider: &ProviderAdd) -> Result<Vec<String>, Problem> {
    let ProviderAdd { name, kind, base_url, api_key, .. } = provider.clone();
    link.call(ProviderModels { name, kind, base_url, api_key, env: environment() }).await
}

fn key_from_environment(preset: &Preset) -> Option<String> {
    std::env::var(preset.api_key_env.as_ref()?).ok().filter(|key| !key.trim().is_empty())
}

fn named(name: &str) -> ProviderAdd {
    ProviderAdd { name: name.into(), ..ProviderAdd::default() }
}

pub async fn from_flags(link: &DaemonLink, flags: &SetupCommand) -> Result<ProviderAdd, Problem> {
    let (presets, name) = (link.call(ProviderPresets {}).await?, flags.provider.as_deref().unwrap_or(OTHER));
    let preset = presets.iter().find(|preset| preset.name == name || preset.name.strip_suffix("-flash") == Some(name));
    if preset.is_none() && flags.base_url.is_none() {
        let names: Vec<&str> = presets.iter().map(|preset| preset.name.as_str()).collect();
        let hint = format!("Use one of {}, or give --base-url too.", names.join(", "));
        return Err(Problem::new(Code::InvalidParams, format!("there is no preset {name:?}"), hint));
    }
    let api_key = if flags.key_stdin {
        Some(text_or_stdin(vec!["-".into()]).await?)
    } else if flags.base_url.is_none() {
        preset.and_then(key_from_environment)
    } else {
        // A preset's key is never sent to another address unless the person gives it.
        None
    };
    if api_key.as_deref() == Some("") {
        return Err(Problem::new(
            Code::InvalidParams,
            "there is no key on stdin",
            "Pipe it in, or leave --key-stdin out.",
        ));
    }
    let (kind, base_url, model) = (flags.kind.clone(), flags.base_url.clone(), flags.model.clone());
    let mut provider =
        ProviderAdd { kind, base_url, model, api_key, ..named(preset.map_or(name, |preset| &preset.name)) };
    if provider.model.is_none() && preset.is_none_or(|preset| preset.models.is_empty()) {
        let mut all = models(link, &provider).await?;
        if all.len() != 1 {
            all.truncate(MAX_LISTED);
            let has =
                if all.is_empty() { "Its server lists none.".into() } else { format!("It has {}.", all.join(", ")) };
            return Err(Problem::new(Code::InvalidParams, "which model?", format!("Name one with --model. {has}")));
        }
        provider.model = all.pop();
    }
    Ok(provider)
}

pub async fn ask(link: &DaemonLink) -> Result<ProviderAdd, Problem> {
    let (hosted, nearby): (Vec<_>, Vec<_>) =
        link.call(ProviderPresets {}).await?.into_iter().partition(|preset| preset.api_key_env.is_some());
    let host = |preset: &Preset| {
        Url::parse(&preset.base_url).ok().and_then(|url| Some(url.host_str()?.to_owned())).unwrap_or_default()
    };
    let others = [
        ("running", "a server on this machine: Ollama, llama.cpp, vLLM or LM Studio"),
        ("download", "a model that suits this machine, with no key"),
        (OTHER, "any other address that speaks OpenAI's chat completions"),
    ];
    let options = hosted.iter().map(|preset| (preset.name.clone(), host(preset)));
    let options: Vec<_> = options.chain(others.map(|(name, remark)| (name.into(), remark.into()))).collect();
    let nth = prompt::choose("Where is the model?", &options).await?;
    let mut provider = match (hosted.get(nth), nth.saturating_sub(hosted.len())) {
        (Some(preset), _) => {
            let variable = preset.api_key_env.as_deref().unwrap_or_default();
            let usual = if key_from_environment(preset).is_some() {
                format!(", or Enter for {variable}")
            } else {
                String::new()
            };
            let key = prompt::secret(&format!("Its key (not shown{usual}):")).await?;
            let provider = ProviderAdd {
                api_key: Some(key).filter(|key| !key.is_empty()).or(key_from_environment(preset)),
                ..named(&preset.name)
            };
            if !preset.models.is_empty() {
                return Ok(provider);
            }
            provider
        }
        (None, 0) => return choose_running_server(link, &nearby).await,
        (None, 1) => return local::prepare(None, None, true).await,
        (None, _) => {
            let is_address = |text: &str| Url::parse(text).is_ok_and(|url| url.scheme().starts_with("http"));
            let base_url =
                Some(prompt::line_matching(is_address, "Its address, such as http://localhost:8080/v1:").await?);
            let key = prompt::secret("Its key (not shown, or Enter for none):").await?;
            ProviderAdd { base_url, api_key: Some(key).filter(|key| !key.is_empty()), ..named(OTHER) }
        }
    };
    let all = models(link, &provider).await?;
    provider.model = Some(match all.len() {
        1..=MAX_LISTED => {
            let options: Vec<_> = all.iter().map(|name| (name.clone(), String::new())).collect();
            all[prompt::choose("Which model?", &options).await?].clone()
        }
        _ => prompt::line_matching(|name| !name.is_empty(), "The model's name:").await?,
    });
    Ok(provider)
}

async fn choose_running_server(link: &DaemonLink, presets: &[Preset]) -> Result<ProviderAdd, Problem> {
    let of_server = async |preset: &Preset| {
        let names = models(link, &named(&preset.name)).await.unwrap_or_default();
        names.into_iter().map(|model| (model, preset.name.clone())).collect::<Vec<_>>()
    };
    let found = join_all(presets.iter().map(of_server)).await.concat();
    if found.is_empty() {
        let hint = "Start one with a model, or choose `custom` if it has another port.";
        return Err(Problem::new(Code::NotFound, "no server answered at its usual port", hint));
    }
    let (model, server) = &found[prompt::choose("Which model?", &found).await?];
    Ok(ProviderAdd { model: Some(model.clone()), ..named(server) })
}

//! The methods for models, providers and images.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use reasonix_base::blocking;
use reasonix_config::{KeySource, ResolvedModel, save};
use reasonix_proto::{
    Code, Problem,
    method::{BlobGet, ModelList, ProviderAdd, ProviderModels},
    model::{AddedProvider, ModelInfo, Stated, Tariff},
};
use reasonix_providers::FetchedPages;
use tokio::task::JoinSet;

use crate::rpc::Host;

/// What fits in a line of the socket, once it has grown by a third.
const MAX_BLOB: usize = 5 << 20;

pub async fn list(host: Host, ModelList { workspace, env, only }: ModelList) -> Result<Vec<ModelInfo>, Problem> {
    let caller = host.caller(workspace, env).await?;
    let (config, env) = (&caller.config, &caller.env);
    let models = match only {
        None => config.models(env)?,
        Some(only) => match (config.model(Some(&only), env), config.model(Some(&format!("{only}/*")), env)) {
            (named, Err(_)) => vec![(named?, None)],
            (named, Ok(any)) => match host.providers.names(&any).await {
                names if names.is_empty() => Vec::from_iter(named.map(|model| (model, None))),
                names => {
                    // One that the config describes keeps what is said of it.
                    let one = |name| {
                        config
                            .model(Some(&format!("{only}/{name}")), env)
                            .unwrap_or(ResolvedModel { name, ..any.clone() })
                    };
                    names.into_iter().map(|name| (one(name), None)).collect()
                }
            },
        },
    };
    let (default, mut asked) = (config.model(None, env).ok().map(|model| model.reference()), JoinSet::new());
    let pages = Arc::<FetchedPages>::default();
    for (nth, (mut model, problem)) in models.into_iter().enumerate() {
        let (host, pages, default) = (host.clone(), pages.clone(), default == Some(model.reference()));
        let extension = host.peers.serving(&model, || caller.clone());
        asked.spawn(async move {
            if problem.is_none() && !(model.window.is_some() && model.vision.is_some() && model.price.is_some()) {
                host.providers.complete(&mut model, extension, &pages).await;
            }
            (nth, describe(model, default, problem))
        });
    }
    let mut described = asked.join_all().await;
    described.sort_by_key(|(nth, _)| *nth);
    Ok(described.into_iter().map(|(_, info)| info).collect())
}

fn describe(model: ResolvedModel, default: bool, problem: Option<Problem>) -> ModelInfo {
    let price = model.price.clone().map(|Stated { value, source }| {
        let off_peak_factor = value.off_peak.map(|hours| hours.factor);
        Stated {
            value: Tariff {
                cache_hit: value.cache_hit,
                input: value.input,
                output: value.output,
                currency: value.currency,
                off_peak_factor,
            },
            source,
        }
    });
    let window = model.window.filter(|window| window.value > 0);
    ModelInfo {
        model: model.reference(),
        default,
        window,
        price,
        images: model.vision,
        problem: problem.map(|problem| problem.message),
    }
}

async fn trial(host: &Host, provider: &ProviderAdd) -> Result<ResolvedModel, Problem> {
    let (places, has_key, provider) = (host.places.clone(), provider.api_key.is_some(), provider.clone());
    let mut model = blocking(move || save::trial(&places, &provider)).await?;
    // A refusal would name a variable that the key is not yet in.
    model.key.iter_mut().filter(|_| has_key).for_each(|(_, source)| *source = KeySource::Given);
    Ok(model)
}

pub async fn add_provider(host: Host, provider: ProviderAdd) -> Result<AddedProvider, Problem> {
    if provider.check {
        let model = trial(&host, &provider).await?;
        host.providers.prove((&model, None), &host.store.blobs).await?;
    }
    blocking(move || save::provider(&host.places, &provider)).await
}

pub async fn of_provider(host: Host, asked: ProviderModels) -> Result<Vec<String>, Problem> {
    let ProviderModels { name, kind, base_url, api_key, env } = asked;
    let any = ProviderAdd { name, kind, base_url, api_key, env, model: Some("*".into()), ..ProviderAdd::default() };
    let model = trial(&host, &any).await?;
    match host.providers.names(&model).await {
        none if none.is_empty() => host.providers.knock(&model).await.map(|()| none),
        names => Ok(names),
    }
}

pub async fn blob(host: Host, BlobGet { id }: BlobGet) -> Result<String, Problem> {
    blocking(move || match host.store.blobs.has(id).then(|| host.store.blobs.get(id)).transpose()? {
        Some(bytes) if bytes.len() <= MAX_BLOB => Ok(BASE64_STANDARD.encode(bytes)),
        Some(_) => Err(Problem::new(Code::Limit, format!("{id} is over {} MiB", MAX_BLOB >> 20), "It cannot be sent.")),
        None => Err(Problem::new(Code::NotFound, format!("{id} is not stored"), "`rx gc` may have freed it.")),
    })
    .await
}

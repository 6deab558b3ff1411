//! Asks a server what it knows of a model. What it does not state stays unknown.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use reasonix_base::lock;
use reasonix_config::{ResolvedModel, Thinking, WireFormatKind};
use reasonix_core::price::Price;
use reasonix_proto::model::{Source, Stated};
use reqwest::{Client, Method, Url};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use crate::{authorised, body_of};

const PATIENCE: Duration = Duration::from_secs(3);
/// OpenRouter lists hundreds of models, at length.
const MAX_BYTES: usize = 16 << 20;

#[derive(Debug, Clone, Default)]
pub struct ModelFacts {
    pub window: Option<u64>,
    pub vision: Option<bool>,
    pub price: Option<Price>,
    pub most_output: Option<u64>,
    pub thinks_adaptively: bool,
}

impl ModelFacts {
    /// Fills in what the config leaves open.
    pub fn complete(&self, model: &mut ResolvedModel) {
        fn stated<T>(value: Option<T>) -> Option<Stated<T>> {
            value.map(|value| Stated { value, source: Source::Server })
        }
        model.window = model.window.or(stated(self.window));
        model.vision = model.vision.or(stated(self.vision));
        model.price = model.price.take().or(stated(self.price.clone()));
        model.most_output = self.most_output;
        model.thinking = model.thinking.or(self.thinks_adaptively.then_some(Thinking::Adaptive));
    }
}

async fn fetch(client: &Client, model: &ResolvedModel, url: Url, body: Option<Value>) -> Value {
    let request = authorised(client.request(if body.is_some() { Method::POST } else { Method::GET }, url), model);
    let response = request.body(body.map(|body| body.to_string()).unwrap_or_default()).timeout(PATIENCE).send().await;
    match response.ok().filter(|response| response.status().is_success()) {
        Some(response) => serde_json::from_slice(&body_of(response, MAX_BYTES).await).unwrap_or_default(),
        None => Value::Null,
    }
}

/// What servers have answered in one round of questions, so that a list is fetched once for all its models.
#[derive(Default)]
pub struct FetchedPages(Mutex<HashMap<(String, Url), Page>>);

type Page = Arc<OnceCell<Arc<Value>>>;

impl FetchedPages {
    async fn get(&self, client: &Client, model: &ResolvedModel, url: Url) -> Arc<Value> {
        let page = lock(&self.0).entry((model.provider.clone(), url.clone())).or_default().clone();
        page.get_or_init(async || Arc::new(fetch(client, model, url, None).await)).await.clone()
    }
}

fn entry(list: &Value, is_it: impl Fn(&Value) -> bool) -> &Value {
    list.as_array().into_iter().flatten().find(|entry| is_it(entry)).unwrap_or(&Value::Null)
}

fn lists(list: &Value, wanted: &str) -> Option<bool> {
    Some(list.as_array()?.iter().any(|item| item == wanted))
}

/// The models that a server says it has.
pub async fn names(client: &Client, model: &ResolvedModel) -> Vec<String> {
    let listing = fetch(client, model, model.models_url.clone(), None).await;
    listing["data"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|entry| Some(entry["id"].as_str()?.to_owned()))
        .collect()
}

pub async fn ask(client: &Client, model: &ResolvedModel, pages: &FetchedPages) -> ModelFacts {
    let mut url = model.models_url.clone();
    if model.kind == WireFormatKind::Anthropic
        && let Ok(mut path) = url.path_segments_mut()
    {
        path.push(&model.name);
    }
    let listing = &*pages.get(client, model, url).await;
    let own =
        if listing["data"].is_array() { entry(&listing["data"], |entry| entry["id"] == *model.name) } else { listing };
    let rate = |name: &str| {
        own["pricing"][name]
            .as_str()?
            .parse::<f64>()
            .ok()
            .filter(|rate| *rate >= 0.0 && rate.is_finite())
            .map(|rate| rate * 1e6)
    };
    let mut facts = ModelFacts {
        window: ["context_window", "context_length", "max_model_len", "max_input_tokens"]
            .iter()
            .find_map(|key| own[key].as_u64()),
        vision: (lists(&own["input_modalities"], "image").or(lists(&own["architecture"]["input_modalities"], "image")))
            .or(own["capabilities"]["image_input"]["supported"].as_bool()),
        price: rate("prompt").zip(rate("completion")).map(|(input, output)| Price {
            cache_hit: rate("input_cache_read").unwrap_or(input),
            cache_write: rate("input_cache_write").unwrap_or(input),
            input,
            output,
            currency: "USD".into(),
            off_peak: None,
        }),
        most_output: own["max_tokens"].as_u64(),
        thinks_adaptively: own["capabilities"]["thinking"]["types"]["adaptive"]["supported"] == true,
    };
    if facts.window.is_none() && model.is_nearby() {
        (facts.window, facts.vision) = local(client, model, pages)
            .await
            .map_or((None, facts.vision), |(window, vision)| (window, vision.or(facts.vision)));
    }
    facts.window = facts.window.filter(|tokens| *tokens > 0);
    facts
}

/// The window and image support, from the endpoints of llama.cpp, Ollama or LM Studio.
async fn local(client: &Client, model: &ResolvedModel, pages: &FetchedPages) -> Option<(Option<u64>, Option<bool>)> {
    let base = model.models_url.as_str().trim_end_matches("/models").trim_end_matches("/v1");
    let get = async |path: &str, body: Option<Value>| match format!("{base}/{path}").parse() {
        Ok(url) if body.is_none() => pages.get(client, model, url).await,
        Ok(url) => fetch(client, model, url, body).await.into(),
        Err(_) => Arc::default(),
    };
    let (llama, ollama, studio) = tokio::join!(get("props", None), get("api/ps", None), get("api/v1/models", None));
    let is_it = |entry: &Value| {
        ["name", "model", "key"]
            .iter()
            .filter_map(|key| entry[key].as_str())
            .any(|name| name == model.name || name.strip_suffix(":latest") == Some(&model.name))
    };
    if let Some(window) = llama["default_generation_settings"]["n_ctx"].as_u64() {
        return Some((Some(window), llama["modalities"]["vision"].as_bool()));
    }
    if ollama["models"].is_array() {
        // What `api/show` gives is the model's own limit, not the one that it was loaded with.
        let shown = get("api/show", Some(json!({"model": model.name}))).await;
        return Some((
            entry(&ollama["models"], is_it)["context_length"].as_u64(),
            lists(&shown["capabilities"], "vision"),
        ));
    }
    let own = Some(entry(&studio["models"], is_it)).filter(|own| !own.is_null())?;
    Some((own["loaded_instances"][0]["config"]["context_length"].as_u64(), own["capabilities"]["vision"].as_bool()))
}

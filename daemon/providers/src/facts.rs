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

use crate::http::{read_body, with_credentials};

const FETCH_TIMEOUT: Duration = Duration::from_secs(3);
/// OpenRouter lists hundreds of models, at length.
const MAX_PAGE_BYTES: usize = 16 << 20;

/// What a server has stated of a model.
#[derive(Debug, Clone, Default)]
pub(crate) struct ModelFacts {
    pub(crate) window: Option<u64>,
    pub(crate) vision: Option<bool>,
    pub(crate) price: Option<Price>,
    pub(crate) max_output_tokens: Option<u64>,
    pub(crate) thinks_adaptively: bool,
}

impl ModelFacts {
    /// Fills in what the config leaves open.
    pub(crate) fn fill_in(self, model: &mut ResolvedModel) {
        fn stated<T>(value: Option<T>) -> Option<Stated<T>> {
            value.map(|value| Stated { value, source: Source::Server })
        }
        model.window = model.window.or(stated(self.window));
        model.vision = model.vision.or(stated(self.vision));
        model.price = model.price.take().or(stated(self.price));
        model.server_max_output_tokens = self.max_output_tokens;
        model.thinking = model.thinking.or(self.thinks_adaptively.then_some(Thinking::Adaptive));
    }

    /// Reads a model's entry in a server's list, under any of the names that servers give these facts.
    fn from_listing(entry: &Value) -> Self {
        let per_million = |name: &str| {
            let per_token: f64 = entry["pricing"][name].as_str()?.parse().ok()?;
            (per_token >= 0.0 && per_token.is_finite()).then_some(per_token * 1e6)
        };
        Self {
            window: ["context_window", "context_length", "max_model_len", "max_input_tokens"]
                .iter()
                .find_map(|key| entry[key].as_u64()),
            vision: list_has(&entry["input_modalities"], "image")
                .or(list_has(&entry["architecture"]["input_modalities"], "image"))
                .or(entry["capabilities"]["image_input"]["supported"].as_bool()),
            price: per_million("prompt").zip(per_million("completion")).map(|(input, output)| Price {
                cache_hit: per_million("input_cache_read").unwrap_or(input),
                cache_write: per_million("input_cache_write").unwrap_or(input),
                input,
                output,
                currency: "USD".into(),
                off_peak: None,
            }),
            max_output_tokens: entry["max_tokens"].as_u64(),
            thinks_adaptively: entry["capabilities"]["thinking"]["types"]["adaptive"]["supported"] == true,
        }
    }
}

/// Gets a URL, or posts `body` to it. The answer is null if that fails in any way.
async fn fetch_json(client: &Client, model: &ResolvedModel, url: Url, body: Option<Value>) -> Value {
    let method = if body.is_some() { Method::POST } else { Method::GET };
    let body = body.map(|body| body.to_string()).unwrap_or_default();
    match with_credentials(client.request(method, url), model).body(body).timeout(FETCH_TIMEOUT).send().await {
        Ok(response) if response.status().is_success() => {
            serde_json::from_slice(&read_body(response, MAX_PAGE_BYTES).await).unwrap_or_default()
        }
        _ => Value::Null,
    }
}

/// What servers have answered in one round of questions, so that a list is fetched once for all its models.
#[derive(Default)]
pub struct FetchedPages(Mutex<HashMap<(String, Url), FetchedPage>>);

type FetchedPage = Arc<OnceCell<Arc<Value>>>;

impl FetchedPages {
    async fn get(&self, client: &Client, model: &ResolvedModel, url: Url) -> Arc<Value> {
        let page = lock(&self.0).entry((model.provider.clone(), url.clone())).or_default().clone();
        page.get_or_init(async || Arc::new(fetch_json(client, model, url, None).await)).await.clone()
    }
}

/// The first entry of a list that `is_wanted`, or else null.
fn find_entry(list: &Value, is_wanted: impl Fn(&Value) -> bool) -> &Value {
    list.as_array().into_iter().flatten().find(|entry| is_wanted(entry)).unwrap_or(&Value::Null)
}

/// Whether a list has an item, or `None` if there is no list.
fn list_has(list: &Value, wanted: &str) -> Option<bool> {
    Some(list.as_array()?.iter().any(|item| item == wanted))
}

/// The names of the models that a server says it has.
pub(crate) async fn fetch_model_names(client: &Client, model: &ResolvedModel) -> Vec<String> {
    let listing = fetch_json(client, model, model.models_url.clone(), None).await;
    let entries = listing["data"].as_array().into_iter().flatten();
    entries.filter_map(|entry| Some(entry["id"].as_str()?.to_owned())).collect()
}

pub(crate) async fn fetch_facts(client: &Client, model: &ResolvedModel, pages: &FetchedPages) -> ModelFacts {
    let mut url = model.models_url.clone();
    if model.kind == WireFormatKind::Anthropic
        && let Ok(mut path) = url.path_segments_mut()
    {
        path.push(&model.name);
    }
    let page = &*pages.get(client, model, url).await;
    let entry =
        if page["data"].is_array() { find_entry(&page["data"], |entry| entry["id"] == *model.name) } else { page };
    let mut facts = ModelFacts::from_listing(entry);
    if facts.window.is_none() && model.is_nearby() {
        let local = fetch_local_facts(client, model, pages).await;
        facts.window = local.window;
        facts.vision = local.vision.or(facts.vision);
    }
    facts.window = facts.window.filter(|tokens| *tokens > 0);
    facts
}

/// The window and the image support, from the endpoints of llama.cpp, Ollama or LM Studio.
async fn fetch_local_facts(client: &Client, model: &ResolvedModel, pages: &FetchedPages) -> ModelFacts {
    let base = model.models_url.as_str().trim_end_matches("/models").trim_end_matches("/v1");
    let fetch = async |path: &str, body: Option<Value>| match format!("{base}/{path}").parse() {
        Ok(url) if body.is_none() => pages.get(client, model, url).await,
        Ok(url) => fetch_json(client, model, url, body).await.into(),
        Err(_) => Arc::default(),
    };
    let (llama, ollama, lm_studio) =
        tokio::join!(fetch("props", None), fetch("api/ps", None), fetch("api/v1/models", None));
    let is_this_model = |entry: &Value| {
        let mut names = ["name", "model", "key"].into_iter().filter_map(|key| entry[key].as_str());
        names.any(|name| name == model.name || name.strip_suffix(":latest") == Some(&model.name))
    };
    let mut facts = ModelFacts::default();
    if let Some(window) = llama["default_generation_settings"]["n_ctx"].as_u64() {
        facts.window = Some(window);
        facts.vision = llama["modalities"]["vision"].as_bool();
    } else if ollama["models"].is_array() {
        // The window in `api/show` is the model's own limit, and not the one that it was loaded with.
        facts.window = find_entry(&ollama["models"], is_this_model)["context_length"].as_u64();
        facts.vision = list_has(&fetch("api/show", Some(json!({"model": model.name}))).await["capabilities"], "vision");
    } else {
        let entry = find_entry(&lm_studio["models"], is_this_model);
        facts.window = entry["loaded_instances"][0]["config"]["context_length"].as_u64();
        facts.vision = entry["capabilities"]["vision"].as_bool();
    }
    facts
}

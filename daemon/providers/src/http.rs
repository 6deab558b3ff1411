//! What every HTTP request to a provider has in common.

use std::time::Duration;

use reasonix_config::{ResolvedModel, WireFormatKind};
use reqwest::{RequestBuilder, Response, header};
use tokio::time::timeout;

const BODY_TIMEOUT: Duration = Duration::from_secs(5);

/// Adds the model's key, and the headers that its provider's config has. Those replace ours of the same name.
pub(crate) fn with_credentials(mut request: RequestBuilder, model: &ResolvedModel) -> RequestBuilder {
    let is_anthropic = model.kind == WireFormatKind::Anthropic;
    let mut ours = vec![(header::CONTENT_TYPE.as_str(), "application/json".to_owned())];
    if is_anthropic {
        ours.push(("anthropic-version", "2023-06-01".into()));
    }
    match &model.key {
        Some((key, _)) if is_anthropic && !model.sends_bearer_token => ours.push(("x-api-key", key.clone())),
        Some((key, _)) => ours.push(("authorization", format!("Bearer {key}"))),
        None => {}
    }
    for (name, value) in ours {
        if !model.headers.keys().any(|theirs| theirs.eq_ignore_ascii_case(name)) {
            request = request.header(name, value);
        }
    }
    for (name, value) in &model.headers {
        request = request.header(name, value);
    }
    request
}

/// As much of a body as comes soon, and not much more than `max_bytes`.
pub(crate) async fn read_body(mut response: Response, max_bytes: usize) -> Vec<u8> {
    let mut body = Vec::new();
    let read = async {
        while body.len() < max_bytes
            && let Ok(Some(bytes)) = response.chunk().await
        {
            body.extend_from_slice(&bytes);
        }
    };
    let _ = timeout(BODY_TIMEOUT, read).await;
    body
}

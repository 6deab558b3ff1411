//! A model that a side-car serves: what it states of it, and a request to it.

use std::time::Duration;

use reasonix_config::{ResolvedModel, currency_code};
use reasonix_core::price::Price;
use reasonix_extension::wire::Descriptor;
use reasonix_peers::{
    PeerError,
    extension::{ExtensionHandle, SidecarStreamError},
};
use reasonix_proto::{
    Problem,
    event::{Fault, Reply},
    live::Delta,
};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::decoder::ExtensionDecoder;
use crate::{
    draft::StreamError,
    facts::ModelFacts,
    failure::{self, RequestError},
    reply_reader::ReplyReader,
};

/// What the side-car states of a model, if it can be asked and lists that model.
pub(crate) async fn model_facts(model: &ResolvedModel, extension: &ExtensionHandle) -> Option<ModelFacts> {
    let stated = extension.models().await.ok()?.into_iter().find(|stated| stated.r#ref == model.reference())?;
    Some(ModelFacts {
        window: Some(stated.context_window).filter(|tokens| *tokens > 0),
        vision: Some(stated.vision || stated.input_modalities.iter().any(|kind| kind == "image")),
        price: stated_price(&stated),
        ..ModelFacts::default()
    })
}

fn stated_price(stated: &Descriptor) -> Option<Price> {
    let Descriptor { cache_hit_per_million: cache_hit, input_per_million: input, output_per_million: output, .. } =
        *stated;
    let is_priced = (!stated.pricing_currency.is_empty() || input > 0.0) && cache_hit.min(input).min(output) >= 0.0;
    is_priced.then(|| Price {
        cache_hit,
        cache_write: input,
        input,
        output,
        currency: currency_code(&stated.pricing_currency),
        off_peak: None,
    })
}

/// Asks the side-car for a reply. It fails if the model gives no output for `stall_timeout`.
pub(crate) async fn send(
    model: &ResolvedModel,
    extension: &ExtensionHandle,
    body: &[u8],
    stall_timeout: Duration,
    mut preview: impl FnMut(Delta),
    mut note_progress: impl FnMut(reasonix_core::cost::RequestProgress),
) -> Result<Reply, RequestError> {
    // By the protocol, a side-car that is gone is not tried again, and no other model takes its place.
    let lost = |error: PeerError| {
        let Problem { message, hint, .. } = extension.explain(&error);
        RequestError::new(Fault::Fatal, message, hint)
    };
    let failed = |error| match error {
        SidecarStreamError::Lost(error) => lost(error),
        SidecarStreamError::Failed(message) => {
            failure::of_stream(model, StreamError::Reported(json!({"error": {"message": message}})))
        }
        SidecarStreamError::Stalled => failure::stalled(model, stall_timeout),
    };
    let sidecar = extension.connect().await.map_err(lost)?;
    let mut chunks = sidecar.open_stream(stream_params(model, body), stall_timeout).await.map_err(failed)?;
    let mut reader = ReplyReader::new(Box::new(ExtensionDecoder));
    let mut stalls_at = Instant::now() + stall_timeout;
    loop {
        let chunk = chunks.next(stalls_at).await.map_err(failed)?;
        let event = chunk.as_ref().map_or(json!({"type": "done"}), |chunk| json!(chunk));
        let bytes_before = reader.output_bytes();
        let read = reader.feed_event(&event, &mut preview);
        note_progress(reader.progress());
        read.map_err(|error| failure::of_stream(model, error))?;
        let Some(chunk) = chunk else {
            return reader.finish(&mut preview).map_err(|error| failure::of_stream(model, error));
        };
        // The chunks that report on a call in the making hold none of it, but they show that the model is at work.
        if reader.output_bytes() > bytes_before || chunk.r#type.starts_with("tool_call") {
            stalls_at = Instant::now() + stall_timeout;
        }
    }
}

fn stream_params(model: &ResolvedModel, body: &[u8]) -> Value {
    let request: Value = serde_json::from_slice(body).unwrap_or_default();
    let own_name = model.name.split_once('/').map_or(&*model.name, |(_, name)| name);
    let mut params = json!({"providerRef": model.reference(), "model": own_name, "request": request});
    if let Some(effort) = &model.effort {
        params["effort"] = effort.as_str().into();
    }
    params
}

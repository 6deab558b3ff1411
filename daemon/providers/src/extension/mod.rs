//! The Extension Protocol as a wire format: requests to a side-car's model, and prompts for interceptors.

pub mod prompt;
mod stream;

use std::time::Duration;

use reasonix_config::{ResolvedModel, currency};
use reasonix_core::{
    price::Price,
    prompt::{Prompt, PromptEntry},
};
use reasonix_extension::wire::Descriptor;
use reasonix_peers::{PeerError, extension, extension::ExtensionHandle};
use reasonix_proto::{
    SessionId,
    event::{Failure, Fault, Reply},
    live::Delta,
};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{
    RequestError, RequestTarget,
    facts::ModelFacts,
    fault,
    stream::{Broken, Decoder, Stream},
    transcript::{Format, Out},
};

const SIGNATURE: &str = "reasoning_signature";
const CALL_SIGNATURE: &str = "thought_signature";

pub struct SideCar;

impl Format for SideCar {
    fn settings(&self, model: &ResolvedModel, _: SessionId) -> Value {
        let mut settings = json!({"maxTokens": model.max_output_tokens.unwrap_or(0)});
        model.temperature.into_iter().for_each(|temperature| settings["temperature"] = temperature.into());
        settings
    }

    fn opening(&self, prompt: &Prompt) -> String {
        format!(
            r#""tools":{},"messages":[{}"#,
            json!(prompt.tools),
            json!({"role": "system", "content": prompt.system})
        )
    }

    fn append(&self, out: &mut Out, group: &[PromptEntry], reader: &RequestTarget) {
        group.iter().for_each(|entry| out.push(&json!(prompt::message(entry, reader))));
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::new(stream::Chunks)
    }
}

/// Adds what the side-car states of a model.
pub async fn complete(model: &mut ResolvedModel, extension: &ExtensionHandle) {
    let models = extension.models().await.unwrap_or_default();
    let Some(stated) = models.into_iter().find(|each| each.r#ref == model.reference()) else { return };
    let Descriptor { cache_hit_per_million: cache_hit, input_per_million: input, output_per_million: output, .. } =
        stated;
    let is_priced = (!stated.pricing_currency.is_empty() || input > 0.0) && cache_hit.min(input).min(output) >= 0.0;
    let price = || Price {
        cache_hit,
        cache_write: input,
        input,
        output,
        currency: currency(&stated.pricing_currency),
        off_peak: None,
    };
    let facts = ModelFacts {
        window: Some(stated.context_window).filter(|tokens| *tokens > 0),
        vision: Some(stated.vision || stated.input_modalities.iter().any(|kind| kind == "image")),
        price: is_priced.then(price),
        ..ModelFacts::default()
    };
    facts.complete(model);
}

pub async fn send(
    model: &ResolvedModel,
    extension: &ExtensionHandle,
    body: &[u8],
    stall: Duration,
    mut preview: impl FnMut(Delta),
) -> Result<Reply, RequestError> {
    // The protocol has it that a side-car which is gone is not tried again, nor another model in its place.
    let lost = |trouble: PeerError| {
        let reasonix_proto::Problem { message, hint, .. } = extension.explain(&trouble);
        RequestError::from(Failure { fault: Fault::Fatal, message, hint })
    };
    let setback = |broken| match broken {
        extension::SidecarStreamError::Lost(trouble) => lost(trouble),
        extension::SidecarStreamError::Failed(message) => {
            fault::of_stream(model, Broken::Error(json!({"error": {"message": message}})))
        }
        extension::SidecarStreamError::Stalled => fault::stalled(model, stall),
    };
    let request: Value = serde_json::from_slice(body).unwrap_or_default();
    let mut params = json!({"providerRef": model.reference(), "model": model.name.split_once('/').map_or(&*model.name, |(_, name)| name), "request": request});
    model.effort.iter().for_each(|effort| params["effort"] = effort.as_str().into());
    let sidecar = extension.connect().await.map_err(lost)?;
    let mut chunks = sidecar.open_stream(params, stall).await.map_err(setback)?;
    let (mut stream, mut deadline) = (Stream::new(SideCar.decoder()), Instant::now() + stall);
    loop {
        let chunk =
            chunks.next(deadline).await.map_err(|broken| RequestError { usage: stream.usage(), ..setback(broken) })?;
        let (before, event) = (stream.size(), chunk.as_ref().map_or(json!({"type": "done"}), |chunk| json!(chunk)));
        stream
            .take(&event, &mut preview)
            .map_err(|broken| RequestError { usage: stream.usage(), ..fault::of_stream(model, broken) })?;
        match chunk {
            None => return stream.finish(&mut preview).map_err(|broken| fault::of_stream(model, broken)),
            Some(chunk) if stream.size() > before || chunk.r#type.starts_with("tool_call") => {
                deadline = Instant::now() + stall
            }
            Some(_) => {}
        }
    }
}

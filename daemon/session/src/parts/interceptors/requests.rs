//! The points on the way to the model, at which extensions may rewrite what is sent.

use reasonix_base::content_id;
use reasonix_config::ResolvedModel;
use reasonix_core::prompt::Prompt;
use reasonix_extension::{
    point::{CompactionPrepare, ContextPrepare, ProviderRequest, SystemPromptBuild},
    wire::{self, ToolSchema},
};
use reasonix_proto::{
    BlobId, EventKind,
    cost::{Charge, MissCause},
    event::ToolSpec,
};
use reasonix_providers::{RequestEncoder, RequestTarget, extension::prompt};
use serde_json::json;

use super::asking::Interceptors;
use crate::{
    control::{Interrupted, SessionControl},
    loaded::LoadedSession,
    shared::screening::require_text,
};

/// Turns a session's prompts into request bodies, by way of any extension that wants to rewrite them.
#[derive(Default)]
pub struct RequestRewriter {
    /// Has the session's own prompt serialized so far, so that a step costs only what is new.
    encoder: RequestEncoder,
    /// Digests of the last request's tools and of each of its messages, while there are interceptors.
    last_digests: Option<Vec<BlobId>>,
    last_changed_by: Vec<String>,
    /// The extensions whose change kept the last request from extending the one before.
    cache_breakers: Option<String>,
}

/// Why an extension's change to a request is not taken.
#[derive(Debug, thiserror::Error)]
enum RequestChangeError {
    #[error("the tool {0:?} has no name or no schema")]
    UnfitTool(String),
    #[error(transparent)]
    UnfitMessages(#[from] prompt::InvalidMessages),
}

impl RequestRewriter {
    /// The body of a request with the session's own prompt, or with a `side_prompt` such as the one for a summary.
    pub async fn body(
        &mut self,
        control: &mut SessionControl,
        interceptors: &Interceptors,
        model: &ResolvedModel,
        side_prompt: Option<&Prompt>,
    ) -> Result<Vec<u8>, Interrupted> {
        let target = RequestTarget { model, blobs: &interceptors.blobs };
        let slot = provider_slot(model);
        let is_intercepted = side_prompt.is_none()
            && interceptors.chain::<ContextPrepare>(&control.session, None).is_some()
            || interceptors.chain::<ProviderRequest>(&control.session, Some(&slot)).is_some();
        let rewritten = if is_intercepted {
            self.rewrite(control, interceptors, &target, side_prompt).await?
        } else {
            self.cache_breakers = None;
            None
        };
        let (id, own_prompt) = (control.session.id, &control.session.state().prompt);
        let Some(wire::ModelRequest { messages, tools, max_tokens, temperature, .. }) = rewritten else {
            return Ok(match side_prompt {
                Some(side_prompt) => RequestEncoder::default().body(id, side_prompt, &target),
                None => self.encoder.body(id, own_prompt, &target),
            });
        };
        let mut rewritten = prompt::with_messages(side_prompt.unwrap_or(own_prompt), messages, &target);
        rewritten.tools = tools
            .into_iter()
            .map(|ToolSchema { name, description, parameters }| ToolSpec { name, description, parameters })
            .collect();
        let model =
            ResolvedModel { max_output_tokens: (max_tokens > 0).then_some(max_tokens), temperature, ..model.clone() };
        Ok(RequestEncoder::default().body(id, &rewritten, &RequestTarget { model: &model, ..target }))
    }

    /// The request as extensions leave it, or `None` if none has changed it.
    async fn rewrite(
        &mut self,
        control: &mut SessionControl,
        interceptors: &Interceptors,
        target: &RequestTarget<'_>,
        side_prompt: Option<&Prompt>,
    ) -> Result<Option<wire::ModelRequest>, Interrupted> {
        let mut request = in_protocol_terms(side_prompt.unwrap_or(&control.session.state().prompt), target);
        let mut changed_by = Vec::new();
        if side_prompt.is_none() {
            let payload = |_: &LoadedSession| ContextPrepare { messages: request.messages.clone() };
            let check = |changed: &ContextPrepare| prompt::validate(&changed.messages);
            if let Some(interception) = interceptors.ask_before_request(control, None, payload, check).await? {
                let changed = wire::ModelRequest { messages: interception.payload.messages, ..request.clone() };
                let difference = Some(difference(&request, &changed));
                interceptors
                    .record::<ContextPrepare>(
                        &mut control.session,
                        &interception.changed_by,
                        "rewrote the prompt".into(),
                        difference,
                    )
                    .await;
                request = changed;
                changed_by = interception.changed_by;
            }
        }
        let payload = |_: &LoadedSession| ProviderRequest { request: request.clone() };
        if let Some(interception) =
            interceptors.ask_before_request(control, Some(&provider_slot(target.model)), payload, check_request).await?
        {
            let difference = Some(difference(&request, &interception.payload.request));
            interceptors
                .record::<ProviderRequest>(
                    &mut control.session,
                    &interception.changed_by,
                    "rewrote the request".into(),
                    difference,
                )
                .await;
            request = interception.payload.request;
            changed_by.retain(|name| !interception.changed_by.contains(name));
            changed_by.extend(interception.changed_by);
        }
        let is_changed = !changed_by.is_empty();
        self.compare_with_last(&request, changed_by);
        if !is_changed {
            return Ok(None);
        }
        control.commit().await?;
        Ok(Some(request))
    }

    fn compare_with_last(&mut self, request: &wire::ModelRequest, changed_by: Vec<String>) {
        let parts = [json!(request.tools)].into_iter().chain(request.messages.iter().map(|message| json!(message)));
        let digests: Vec<BlobId> = parts.map(|part| content_id(part.to_string().as_bytes())).collect();
        let extends_last = self.last_digests.as_ref().is_some_and(|last| digests.starts_with(last));
        // A request that nobody changed still misses the cache if the one before it was changed.
        let suspects = if changed_by.is_empty() { &self.last_changed_by } else { &changed_by };
        self.cache_breakers = (!extends_last && !suspects.is_empty()).then(|| suspects.join(", "));
        self.last_digests = Some(digests);
        self.last_changed_by = changed_by;
    }

    /// Names the extensions that caused a miss of the cache, which the log alone would put down to the provider.
    pub fn attribute_cache_miss(&self, charge: &mut Charge) {
        if let (Some(miss), Some(extensions)) = (&mut charge.miss, &self.cache_breakers)
            && miss.cause == MissCause::ProviderEviction
        {
            miss.cause = MissCause::Interceptor;
            miss.extension = Some(extensions.clone());
        }
    }
}

impl Interceptors {
    /// The system text as extensions leave it. It is stored so, and they are therefore asked only once.
    pub async fn review_system_text(
        &self,
        control: &mut SessionControl,
        system: String,
    ) -> Result<String, Interrupted> {
        let payload = |session: &LoadedSession| SystemPromptBuild {
            prompt: system.clone(),
            workspace_root: session.state().root().to_string_lossy().into(),
        };
        let Some(interception) =
            self.ask_before_request(control, None, payload, |changed| require_text(&changed.prompt)).await?
        else {
            return Ok(system);
        };
        self.record::<SystemPromptBuild>(
            &mut control.session,
            &interception.changed_by,
            "changed the system text".into(),
            None,
        )
        .await;
        Ok(interception.payload.prompt)
    }

    /// The prompt for a summary, which `build` makes from the guidance, as extensions leave both.
    pub async fn review_summary_request(
        &self,
        control: &mut SessionControl,
        model: &ResolvedModel,
        guidance: String,
        build: impl Fn(&LoadedSession, &str) -> Prompt,
    ) -> Result<Prompt, Interrupted> {
        let target = RequestTarget { model, blobs: &self.blobs };
        let mut original = Vec::new();
        let payload = |session: &LoadedSession| {
            original = prompt::messages_to_wire(&session.state().prompt, &target);
            CompactionPrepare { messages: original.clone(), guidance: guidance.clone() }
        };
        let Some(interception) =
            self.ask(control, None, payload, |changed| prompt::validate(&changed.messages)).await?
        else {
            return Ok(build(&control.session, &guidance));
        };
        if let Some(why) = interception.objection() {
            control.session.stage(EventKind::SummaryFailed { why, charge: None });
            return Err(Interrupted);
        }
        let mut request = build(&control.session, &interception.payload.guidance);
        if interception.payload.messages != original {
            let question = request.entries.pop();
            request = prompt::with_messages(&request, interception.payload.messages, &target);
            request.entries.extend(question);
        }
        self.record::<CompactionPrepare>(
            &mut control.session,
            &interception.changed_by,
            "changed what is summarised".into(),
            None,
        )
        .await;
        Ok(request)
    }
}

pub(super) fn provider_slot(model: &ResolvedModel) -> String {
    format!("provider:{}", model.reference())
}

fn in_protocol_terms(prompt: &Prompt, target: &RequestTarget) -> wire::ModelRequest {
    let schema_of = |ToolSpec { name, description, parameters }| ToolSchema { name, description, parameters };
    wire::ModelRequest {
        messages: prompt::messages_to_wire(prompt, target),
        tools: prompt.tools.iter().cloned().map(schema_of).collect(),
        max_tokens: target.model.max_output_tokens.unwrap_or(0),
        temperature: target.model.temperature,
        ..wire::ModelRequest::default()
    }
}

fn check_request(ProviderRequest { request }: &ProviderRequest) -> Result<(), RequestChangeError> {
    if let Some(tool) = request.tools.iter().find(|tool| tool.name.is_empty() || !tool.parameters.is_object()) {
        return Err(RequestChangeError::UnfitTool(tool.name.clone()));
    }
    Ok(prompt::validate(&request.messages)?)
}

/// JSON that is no longer than the change, and that with the log is enough to tell what the model saw.
fn difference(old: &wire::ModelRequest, new: &wire::ModelRequest) -> String {
    let (was, is) = (&old.messages, &new.messages);
    let kept_first = was.iter().zip(is).take_while(|(a, b)| a == b).count();
    let kept_last =
        was[kept_first..].iter().rev().zip(is[kept_first..].iter().rev()).take_while(|(a, b)| a == b).count();
    let tools = (old.tools != new.tools).then_some(&new.tools);
    let messages = &is[kept_first..is.len() - kept_last];
    json!({"kept_first": kept_first, "messages": messages, "kept_last": kept_last, "tools": tools}).to_string()
}

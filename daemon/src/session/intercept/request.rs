//! The points on the way to the model and back.

use reasonix_base::content_id;
use reasonix_config::ResolvedModel;
use reasonix_core::prompt::Prompt;
use reasonix_extension::{
    point::{
        CompactionComplete, CompactionPrepare, ContextPrepare, ProviderRequest, ProviderResponse, SystemPromptBuild,
    },
    wire,
    wire::{Request, ToolSchema},
};
use reasonix_proto::{
    BlobId, EventKind,
    cost::{Charge, MissCause},
    event::{Failure, Fault, Reply, ToolSpec},
};
use reasonix_providers::{RequestEncoder, RequestTarget, extension::prompt};
use serde_json::json;

use super::{Halted, SessionTask, any};

/// The last request, while there are interceptors that could change one.
#[derive(Default)]
pub struct Sent {
    /// Of its tools, and of each message.
    digests: Option<Vec<BlobId>>,
    changed_by: Vec<String>,
    /// Whose change kept it from extending the one before.
    blamed: Option<String>,
}

impl Sent {
    fn note(&mut self, request: &Request, changed_by: Vec<String>) {
        let parts = [json!(request.tools)].into_iter().chain(request.messages.iter().map(|message| json!(message)));
        let digests: Vec<BlobId> = parts.map(|part| content_id(part.to_string().as_bytes())).collect();
        let extends = self.digests.as_ref().is_some_and(|last| digests.starts_with(last));
        let suspects = if changed_by.is_empty() { &self.changed_by } else { &changed_by };
        let blamed = (!extends && !suspects.is_empty()).then(|| suspects.join(", "));
        *self = Self { digests: Some(digests), changed_by, blamed };
    }
}

/// With the log, enough to tell what the model saw, and no longer than the change.
fn difference(old: &Request, new: &Request) -> String {
    let (was, is) = (&old.messages, &new.messages);
    let start = was.iter().zip(is).take_while(|(a, b)| a == b).count();
    let end = was[start..].iter().rev().zip(is[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let tools = (old.tools != new.tools).then_some(&new.tools);
    json!({"kept_first": start, "messages": is[start..is.len() - end], "kept_last": end, "tools": tools}).to_string()
}

fn check_request(ProviderRequest { request }: &ProviderRequest) -> Result<(), String> {
    let unfit = request.tools.iter().find(|tool| tool.name.is_empty() || !tool.parameters.is_object());
    unfit.map_or(Ok(()), |tool| Err(format!("the tool {:?} has no name or no schema", tool.name)))?;
    prompt::check(&request.messages)
}

impl SessionTask {
    /// The text is stored as they leave it, so they are asked once.
    pub(in crate::session) async fn build_system(&mut self, system: String) -> Result<String, Halted> {
        let about = |this: &Self| SystemPromptBuild {
            prompt: system.clone(),
            workspace_root: this.journal.state().root().to_string_lossy().into(),
        };
        let check =
            |new: &SystemPromptBuild| if new.prompt.trim().is_empty() { Err("it is empty".into()) } else { Ok(()) };
        let Some(ruling) = self.intercept_or_fail(None, about, check).await? else { return Ok(system) };
        self.note::<SystemPromptBuild>(&ruling.changed_by, "changed the system text".into(), None).await;
        Ok(ruling.payload.prompt)
    }

    /// The body of a request with the session's prompt, or with one that is `aside` from it.
    pub(in crate::session) async fn request_body(
        &mut self,
        model: &ResolvedModel,
        aside: Option<&Prompt>,
    ) -> Result<Vec<u8>, Halted> {
        let (host, slot) = (self.host.clone(), format!("provider:{}", model.reference()));
        let reader = RequestTarget { model, blobs: &host.store.blobs };
        let is_watched = aside.is_none() && self.chain::<ContextPrepare>(None).is_some()
            || self.chain::<ProviderRequest>(Some(&slot)).is_some();
        let changed = if is_watched { self.rewrite(&reader, &slot, aside).await? } else { None };
        let own = aside.unwrap_or(&self.journal.state().prompt);
        let Some(Request { messages, tools, max_tokens, temperature, .. }) = changed else {
            self.extended.sent.blamed.take_if(|_| !is_watched);
            return Ok(if aside.is_some() {
                RequestEncoder::default().body(self.id, own, &reader)
            } else {
                self.transcript.body(self.id, own, &reader)
            });
        };
        let mut new = prompt::with_messages(own, messages, &reader);
        new.tools = tools
            .into_iter()
            .map(|ToolSchema { name, description, parameters }| ToolSpec { name, description, parameters })
            .collect();
        let model = ResolvedModel {
            max_output_tokens: Some(max_tokens).filter(|tokens| *tokens > 0),
            temperature,
            ..model.clone()
        };
        Ok(RequestEncoder::default().body(self.id, &new, &RequestTarget { model: &model, ..reader }))
    }

    /// `None` if nobody changed it.
    async fn rewrite(
        &mut self,
        reader: &RequestTarget<'_>,
        slot: &str,
        aside: Option<&Prompt>,
    ) -> Result<Option<Request>, Halted> {
        let own = aside.unwrap_or(&self.journal.state().prompt);
        let schema = |tool: &ToolSpec| ToolSchema {
            name: tool.name.clone(),
            description: tool.description.clone(),
            parameters: tool.parameters.clone(),
        };
        let mut request = Request {
            messages: prompt::messages(own, reader),
            tools: own.tools.iter().map(schema).collect(),
            max_tokens: reader.model.max_output_tokens.unwrap_or(0),
            temperature: reader.model.temperature,
            ..Request::default()
        };
        let mut changed_by = Vec::new();
        let context = |_: &Self| ContextPrepare { messages: request.messages.clone() };
        if aside.is_none()
            && let Some(ruling) = self.intercept_or_fail(None, context, |new| prompt::check(&new.messages)).await?
        {
            let new = Request { messages: ruling.payload.messages, ..request.clone() };
            self.note::<ContextPrepare>(
                &ruling.changed_by,
                "rewrote the prompt".into(),
                Some(difference(&request, &new)),
            )
            .await;
            (request, changed_by) = (new, ruling.changed_by);
        }
        if let Some(ruling) =
            self.intercept_or_fail(Some(slot), |_| ProviderRequest { request: request.clone() }, check_request).await?
        {
            let new = ruling.payload.request;
            self.note::<ProviderRequest>(
                &ruling.changed_by,
                "rewrote the request".into(),
                Some(difference(&request, &new)),
            )
            .await;
            request = new;
            changed_by.retain(|name| !ruling.changed_by.contains(name));
            changed_by.extend(ruling.changed_by);
        }
        let is_changed = !changed_by.is_empty();
        self.extended.sent.note(&request, changed_by);
        if is_changed {
            self.commit().await.or(Err(Halted))?;
        }
        Ok(is_changed.then_some(request))
    }

    /// The log alone would put a miss down to the provider.
    pub(in crate::session) fn blame_miss(&self, charge: &mut Charge) {
        let miss = charge.miss.as_mut().filter(|miss| miss.cause == MissCause::ProviderEviction);
        if let Some((miss, extension)) = miss.zip(self.extended.sent.blamed.clone()) {
            (miss.cause, miss.extension) = (MissCause::Interceptor, Some(extension));
        }
    }

    /// What was paid for it stays as the provider counted it.
    pub(in crate::session) async fn review_reply(
        &mut self,
        model: &ResolvedModel,
        reply: &mut Reply,
    ) -> Result<(), Halted> {
        let response = |reply: &Reply| ProviderResponse {
            text: reply.text.clone(),
            reasoning: reply.reasoning.clone(),
            calls: reply.calls.iter().map(prompt::call).collect(),
            usage: reply.charge.usage.map(|usage| wire::Usage {
                prompt_tokens: Some(usage.input),
                completion_tokens: Some(usage.output),
                total_tokens: Some(usage.input + usage.output),
                cache_hit_tokens: Some(usage.cached.unwrap_or(0)),
                cache_miss_tokens: Some(usage.input.saturating_sub(usage.cached.unwrap_or(0))),
                reasoning_tokens: Some(0),
                ..wire::Usage::default()
            }),
            ..ProviderResponse::default()
        };
        let slot = format!("provider:{}", model.reference());
        let Some(ruling) = self.intercept(Some(&slot), |_| response(reply), any).await? else { return Ok(()) };
        if let Some(message) = ruling.objection() {
            let failure = Failure { fault: Fault::Fatal, message, hint: "See `rx ext list`.".into() };
            self.fail(failure.into(), Some(reply.charge.clone())).await;
            return Err(Halted);
        }
        if !ruling.changed_by.is_empty() {
            self.note::<ProviderResponse>(
                &ruling.changed_by,
                "changed the model's reply".into(),
                Some(json!(response(reply)).to_string()),
            )
            .await;
            let ProviderResponse { text, reasoning, calls, .. } = ruling.payload;
            let calls = calls.into_iter().map(|new| {
                reply
                    .calls
                    .iter()
                    .find(|old| prompt::call(old) == new)
                    .cloned()
                    .unwrap_or_else(|| prompt::call_from(new))
            });
            (reply.text, reply.reasoning, reply.calls) = (text, reasoning, calls.collect());
            // What the provider made for itself stands for what it said, and no longer fits.
            reply.opaque.clear();
        }
        Ok(())
    }

    /// The request for a summary, which `ask` makes from the guidance.
    pub(in crate::session) async fn prepare_summary(
        &mut self,
        model: &ResolvedModel,
        guidance: String,
        ask: impl Fn(&Self, &str) -> Prompt,
    ) -> Result<Prompt, Halted> {
        let host = self.host.clone();
        let (reader, mut asked) = (RequestTarget { model, blobs: &host.store.blobs }, Vec::new());
        let about = |this: &Self| {
            asked = prompt::messages(&this.journal.state().prompt, &reader);
            CompactionPrepare { messages: asked.clone(), guidance: guidance.clone() }
        };
        let Some(ruling) = self.intercept(None, about, |new| prompt::check(&new.messages)).await? else {
            return Ok(ask(self, &guidance));
        };
        if let Some(why) = ruling.objection() {
            self.journal.stage(EventKind::SummaryFailed { why, charge: None });
            return Err(Halted);
        }
        let mut request = ask(self, &ruling.payload.guidance);
        if ruling.payload.messages != asked {
            let question = request.entries.pop();
            request = prompt::with_messages(&request, ruling.payload.messages, &reader);
            request.entries.extend(question);
        }
        self.note::<CompactionPrepare>(&ruling.changed_by, "changed what is summarised".into(), None).await;
        Ok(request)
    }

    pub(in crate::session) async fn review_summary(&mut self, reply: &mut Reply) -> Result<(), Halted> {
        let Some(ruling) = self.intercept(None, |_| CompactionComplete { summary: reply.text.clone() }, any).await?
        else {
            return Ok(());
        };
        if let Some(why) = ruling.objection() {
            self.journal.stage(EventKind::SummaryFailed { why, charge: Some(reply.charge.clone()) });
            return Err(Halted);
        }
        self.note::<CompactionComplete>(&ruling.changed_by, "changed the summary".into(), None).await;
        reply.text = ruling.payload.summary;
        Ok(())
    }
}

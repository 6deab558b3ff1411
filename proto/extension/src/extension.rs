//! An extension's handlers, and the loop that serves them.

use std::{
    collections::{BTreeMap, HashMap},
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};
use tokio::task::AbortHandle;

use crate::{
    Host, Result,
    link::{IncomingMessage, LinkError, RefusalReason, RpcLink, parse},
    point::InterceptionPoint,
    wire::{
        self, Acceptance, ActionCall, Chunk, Declaration, Descriptor, FormSubmission, InterceptAnswer,
        InterceptDecision, ModelCall, ModelRequest, PointOccurrence, StreamChunk, StreamEnd, StreamOpen, ToolCall,
        ToolResult, UiAction, Usage,
    },
};

type Handler<In, Out> = Box<dyn Fn(Host, In) -> Pin<Box<dyn Future<Output = Result<Out>> + Send>> + Send + Sync>;

fn boxed<In, Out, Work>(handler: impl Fn(Host, In) -> Work + Send + Sync + 'static) -> Handler<In, Out>
where
    Work: Future<Output = Result<Out>> + Send + 'static,
{
    Box::new(move |host, input| Box::pin(handler(host, input)))
}

/// Boxes a handler whose input comes as JSON, and whose output is passed through `map`.
fn typed<In: DeserializeOwned, Out, Mapped, Work>(
    handler: impl Fn(Host, In) -> Work + Send + Sync + 'static,
    map: fn(Out) -> Mapped,
) -> Handler<Value, Mapped>
where
    Out: 'static,
    Mapped: 'static,
    Work: Future<Output = Result<Out>> + Send + 'static,
{
    boxed(move |host, input| {
        let work = serde_json::from_value(input).map(|input| handler(host, input));
        async move { work?.await.map(map) }
    })
}

/// What an interceptor makes of a payload.
pub enum Decision<P> {
    /// Lets it go on unchanged.
    Continue,
    /// Lets it go on with this payload instead.
    Replace(P),
    /// Stops what was about to happen, for this reason.
    Block(String),
    /// Lets a call run, whatever the user's rules say. Only `permission.decision` takes this.
    Allow,
    /// Refuses a call, for this reason. Only `permission.decision` takes this.
    Deny(String),
}

impl<P: Serialize> From<Decision<P>> for InterceptAnswer {
    fn from(decision: Decision<P>) -> Self {
        match decision {
            Decision::Continue => Self::default(),
            Decision::Replace(payload) => {
                Self { decision: InterceptDecision::Replace, replacement: json!(payload), ..Self::default() }
            }
            Decision::Block(reason) => Self { decision: InterceptDecision::Block, reason, ..Self::default() },
            Decision::Allow => Self { decision: InterceptDecision::Allow, ..Self::default() },
            Decision::Deny(reason) => Self { decision: InterceptDecision::Deny, reason, ..Self::default() },
        }
    }
}

/// Streams a model's reply. Returning from the handler ends it.
pub struct Replier {
    link: RpcLink,
    stream_id: String,
    last_seq: Arc<AtomicU64>,
}

impl Replier {
    /// Sends any kind of chunk.
    pub async fn send(&mut self, chunk: Chunk) -> Result<()> {
        let stream_id = self.stream_id.clone();
        let seq = self.last_seq.load(Ordering::Relaxed) + 1;
        self.link
            .notify("extension/provider/stream/chunk", StreamChunk { stream_id, seq, chunk, ..StreamChunk::default() })
            .await?;
        self.last_seq.store(seq, Ordering::Relaxed);
        Ok(())
    }

    /// Sends the next words of the reply.
    pub async fn text(&mut self, text: &str) -> Result<()> {
        self.send(Chunk { r#type: "text".into(), text: text.into(), ..Chunk::default() }).await
    }

    /// Sends a whole tool call.
    pub async fn call(&mut self, call: ModelCall) -> Result<()> {
        self.send(Chunk { r#type: "tool_call".into(), tool_call: Some(call), ..Chunk::default() }).await
    }

    /// Sends what the provider counted, from which the host works out the cost.
    pub async fn usage(&mut self, usage: Usage) -> Result<()> {
        self.send(Chunk { r#type: "usage".into(), usage: Some(usage), ..Chunk::default() }).await
    }
}

struct ServedModel {
    descriptor: Descriptor,
    handler: Handler<(ModelRequest, Replier), ()>,
}

struct ServedAction {
    label: String,
    handler: Handler<BTreeMap<String, String>, String>,
}

/// A side-car, built by adding handlers. They run side by side, and one that panics fails only its own request.
#[derive(Default)]
pub struct Extension {
    tools: BTreeMap<String, Handler<Value, String>>,
    interceptors: BTreeMap<&'static str, Handler<Value, InterceptAnswer>>,
    observers: BTreeMap<&'static str, Handler<Value, ()>>,
    providers: BTreeMap<String, ServedModel>,
    actions: BTreeMap<String, ServedAction>,
    forms: BTreeMap<String, Handler<Map<String, Value>, ()>>,
}

fn environment_variable(name: &str) -> String {
    std::env::var(name).unwrap_or_default()
}

impl Extension {
    /// An extension with no handlers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Serves a tool, whose description and schema are in the manifest. The handler gives what the model is told.
    pub fn tool<A: DeserializeOwned, Work>(
        mut self,
        name: &str,
        handler: impl Fn(Host, A) -> Work + Send + Sync + 'static,
    ) -> Self
    where
        Work: Future<Output = Result<String>> + Send + 'static,
    {
        self.tools.insert(name.into(), typed(handler, |text| text));
        self
    }

    /// Steps in at a [point](crate::point). The type of the handler's payload says at which.
    pub fn intercept<P: InterceptionPoint, Work>(
        mut self,
        handler: impl Fn(Host, P) -> Work + Send + Sync + 'static,
    ) -> Self
    where
        Work: Future<Output = Result<Decision<P>>> + Send + 'static,
    {
        self.interceptors.insert(P::NAME, typed(handler, InterceptAnswer::from));
        self
    }

    /// Hears of what came of a [point](crate::point), and holds nothing up.
    pub fn observe<P: InterceptionPoint, Work>(
        mut self,
        handler: impl Fn(Host, P) -> Work + Send + Sync + 'static,
    ) -> Self
    where
        Work: Future<Output = Result<()>> + Send + 'static,
    {
        self.observers.insert(P::NAME, typed(handler, drop));
        self
    }

    /// Serves a model, whose `ref` is given here as `PROVIDER/MODEL`.
    pub fn provider<Work>(
        mut self,
        mut model: Descriptor,
        handler: impl Fn(Host, ModelRequest, Replier) -> Work + Send + Sync + 'static,
    ) -> Self
    where
        Work: Future<Output = Result<()>> + Send + 'static,
    {
        model.r#ref = format!("plugin/{}/{}", environment_variable("REASONIX_PLUGIN_NAME"), model.r#ref);
        let handler = boxed(move |host, (request, replier)| handler(host, request, replier));
        self.providers.insert(model.r#ref.clone(), ServedModel { descriptor: model, handler });
        self
    }

    /// Serves the slash command `/PLUGIN:ID`. The handler gets the typed `key=value` words, and gives words for the
    /// person.
    pub fn action<Work>(
        mut self,
        id: &str,
        label: &str,
        handler: impl Fn(Host, BTreeMap<String, String>) -> Work + Send + Sync + 'static,
    ) -> Self
    where
        Work: Future<Output = Result<String>> + Send + 'static,
    {
        self.actions.insert(id.into(), ServedAction { label: label.into(), handler: boxed(handler) });
        self
    }

    /// Takes the values of the form that was published with this id.
    pub fn on_submit<Work>(
        mut self,
        id: &str,
        handler: impl Fn(Host, Map<String, Value>) -> Work + Send + Sync + 'static,
    ) -> Self
    where
        Work: Future<Output = Result<()>> + Send + 'static,
    {
        self.forms.insert(id.into(), boxed(handler));
        self
    }

    /// Serves stdin and stdout until the host closes them.
    pub fn run(self) {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime can be made");
        runtime.block_on(self.serve());
        // A read of stdin may still be blocked.
        runtime.shutdown_background();
    }

    /// Like [`Self::run`], for a program that has a runtime of its own.
    pub async fn serve(self) {
        let this = Arc::new(self);
        let (link, mut incoming) = RpcLink::start(tokio::io::stdin(), tokio::io::stdout());
        let mut host = Host { link: link.clone(), session: Arc::default() };
        let mut streams = HashMap::new();
        while let Some(IncomingMessage { id, method, mut params }) = incoming.recv().await {
            let answer = match method.strip_prefix("extension/").unwrap_or_default() {
                "initialize" => parse(params["session"].take()).map(|session| {
                    host.session = Arc::new(session);
                    json!(this.declaration())
                }),
                "provider/catalog" => Ok(json!({"providers": this.declaration().providers})),
                "provider/stream/open" => parse(params).map(|open: StreamOpen| {
                    streams.retain(|_, stream: &mut AbortHandle| !stream.is_finished());
                    let accepted = this.providers.contains_key(&open.provider_ref);
                    if accepted {
                        streams.insert(open.stream_id.clone(), this.start_stream(host.clone(), open));
                    }
                    json!({"accepted": accepted})
                }),
                "provider/stream/cancel" => {
                    let stream = params["streamId"].as_str().and_then(|id| streams.remove(id));
                    Ok(json!({"cancelled": stream.inspect(AbortHandle::abort).is_some()}))
                }
                "shutdown" => Ok(json!({"accepted": true})),
                _ => {
                    // The handler has a task of its own, so that its panic can be answered as an error.
                    let work = tokio::spawn(this.clone().handle(host.clone(), method, params));
                    let link = link.clone();
                    tokio::spawn(async move {
                        let answer =
                            work.await.unwrap_or_else(|panic| Err(LinkError::new(RefusalReason::Internal, panic)));
                        if let Some(id) = id {
                            link.respond(id, answer).await;
                        }
                    });
                    continue;
                }
            };
            if let Some(id) = id {
                link.respond(id, answer).await;
            }
        }
        link.close().await;
    }

    fn declaration(&self) -> Declaration {
        let observed = self.observers.keys().filter(|point| !self.interceptors.contains_key(*point));
        let action =
            |(id, action): (&String, &ServedAction)| UiAction { action_id: id.clone(), label: action.label.clone() };
        Declaration {
            protocol_version: wire::VERSION.into(),
            name: environment_variable("REASONIX_PLUGIN_NAME"),
            version: environment_variable("REASONIX_PLUGIN_VERSION"),
            state_schema_version: Some(1),
            subscriptions: self.interceptors.keys().chain(observed).map(ToString::to_string).collect(),
            providers: self.providers.values().map(|model| model.descriptor.clone()).collect(),
            ui_actions: self.actions.iter().map(action).collect(),
            tools: self.tools.keys().cloned().collect(),
            ..Declaration::default()
        }
    }

    /// Runs a model's handler, and tells the host how its stream ended. Aborting the handle cancels the reply.
    fn start_stream(&self, host: Host, open: StreamOpen) -> AbortHandle {
        let StreamOpen { stream_id, provider_ref, request, seq_base, .. } = open;
        let link = host.link.clone();
        let last_seq = Arc::new(AtomicU64::new(seq_base.saturating_sub(1)));
        let replier = || Replier { link: link.clone(), stream_id: stream_id.clone(), last_seq: last_seq.clone() };
        let work = tokio::spawn((self.providers[&provider_ref].handler)(host, (request, replier())));
        let handle = work.abort_handle();
        let mut closing_replier = replier();
        tokio::spawn(async move {
            let ended = work.await;
            let interrupted = ended.as_ref().is_err_and(|error| error.is_cancelled());
            let error = match ended {
                Ok(Ok(())) => closing_replier.send(Chunk { r#type: "done".into(), ..Chunk::default() }).await.err(),
                Ok(Err(error)) => Some(error),
                Err(_) if interrupted => None,
                Err(panic) => Some(panic.into()),
            };
            let error = error.map(|error| error.to_string()).unwrap_or_default();
            let end = StreamEnd { stream_id, last_seq: last_seq.load(Ordering::Relaxed), error, interrupted };
            let _ = link.notify("extension/provider/stream/end", end).await;
        });
        handle
    }

    async fn handle(
        self: Arc<Self>,
        host: Host,
        method: String,
        params: Value,
    ) -> std::result::Result<Value, LinkError> {
        let unknown =
            |name: &str| LinkError::new(RefusalReason::InvalidParams, format!("it has no handler for {name}"));
        let failed = |error| LinkError::new(RefusalReason::Internal, error);
        Ok(match method.strip_prefix("extension/").unwrap_or_default() {
            "tool/call" => {
                let ToolCall { name, arguments, .. } = parse(params)?;
                let result = self.tools.get(&name).ok_or_else(|| unknown(&name))?(host, arguments.into()).await;
                json!(ToolResult {
                    is_error: result.is_err(),
                    content: result.unwrap_or_else(|error| error.to_string())
                })
            }
            "intercept" => {
                let occurrence: PointOccurrence = parse(params)?;
                let Some(handler) = self.interceptors.get(occurrence.event.as_str()) else {
                    return Ok(json!(InterceptAnswer::default()));
                };
                let payload = host.payload_of(occurrence).await?;
                json!(handler(host, payload).await.map_err(failed)?)
            }
            "event" => {
                let occurrence: PointOccurrence = parse(params)?;
                let Some(handler) = self.observers.get(occurrence.event.as_str()) else { return Ok(Value::Null) };
                let payload = host.payload_of(occurrence).await?;
                json!(handler(host, payload).await.inspect_err(|error| eprintln!("{error}")).map_err(failed)?)
            }
            "ui/action" => {
                let ActionCall { action_id, args, .. } = parse(params)?;
                let action = self.actions.get(&action_id).ok_or_else(|| unknown(&action_id))?;
                let result = (action.handler)(host, args).await;
                json!(Acceptance {
                    accepted: result.is_ok(),
                    message: result.unwrap_or_else(|error| error.to_string())
                })
            }
            "ui/submit" => {
                let FormSubmission { surface_id, values, .. } = parse(params)?;
                self.forms.get(&surface_id).ok_or_else(|| unknown(&surface_id))?(host, values).await.map_err(failed)?;
                json!({"accepted": true})
            }
            _ => return Err(LinkError::new(RefusalReason::UnknownMethod, method)),
        })
    }
}

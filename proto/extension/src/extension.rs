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
    link::{Error, Incoming, Link, parse},
    point::Point,
    wire::{
        self, Accepted, Action, ActionCall, Call, Chunk, Declaration, Descriptor, Occurrence, Request, Ruling,
        StreamChunk, StreamEnd, StreamOpen, Submission, ToolCall, ToolResult, Usage, Verdict,
    },
};

type Handler<In, Out> = Box<dyn Fn(Host, In) -> Pin<Box<dyn Future<Output = Result<Out>> + Send>> + Send + Sync>;

fn boxed<In, Out, Work>(handler: impl Fn(Host, In) -> Work + Send + Sync + 'static) -> Handler<In, Out>
where
    Work: Future<Output = Result<Out>> + Send + 'static,
{
    Box::new(move |host, input| Box::pin(handler(host, input)))
}

/// For a handler whose input comes as JSON.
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
    Continue,
    Replace(P),
    /// Stops what was about to happen, for this reason.
    Block(String),
    /// Only at `permission.decision`, as is the next.
    Allow,
    Deny(String),
}

impl<P: Serialize> From<Decision<P>> for Ruling {
    fn from(decision: Decision<P>) -> Self {
        match decision {
            Decision::Continue => Self::default(),
            Decision::Replace(payload) => {
                Self { decision: Verdict::Replace, replacement: json!(payload), ..Self::default() }
            }
            Decision::Block(reason) => Self { decision: Verdict::Block, reason, ..Self::default() },
            Decision::Allow => Self { decision: Verdict::Allow, ..Self::default() },
            Decision::Deny(reason) => Self { decision: Verdict::Deny, reason, ..Self::default() },
        }
    }
}

/// Streams a model's reply. Returning from the handler ends it.
pub struct Replier {
    link: Link,
    stream_id: String,
    last_seq: Arc<AtomicU64>,
}

impl Replier {
    pub async fn send(&mut self, chunk: Chunk) -> Result<()> {
        let (stream_id, seq) = (self.stream_id.clone(), self.last_seq.load(Ordering::Relaxed) + 1);
        self.link
            .notify("extension/provider/stream/chunk", StreamChunk { stream_id, seq, chunk, ..StreamChunk::default() })
            .await?;
        self.last_seq.store(seq, Ordering::Relaxed);
        Ok(())
    }

    pub async fn text(&mut self, text: &str) -> Result<()> {
        self.send(Chunk { r#type: "text".into(), text: text.into(), ..Chunk::default() }).await
    }

    pub async fn call(&mut self, call: Call) -> Result<()> {
        self.send(Chunk { r#type: "tool_call".into(), tool_call: Some(call), ..Chunk::default() }).await
    }

    pub async fn usage(&mut self, usage: Usage) -> Result<()> {
        self.send(Chunk { r#type: "usage".into(), usage: Some(usage), ..Chunk::default() }).await
    }
}

type Provider = (Descriptor, Handler<(Request, Replier), ()>);
type Labelled = (String, Handler<BTreeMap<String, String>, String>);

/// Handlers run side by side. One that panics fails only its own request.
#[derive(Default)]
pub struct Extension {
    tools: BTreeMap<String, Handler<Value, String>>,
    interceptors: BTreeMap<&'static str, Handler<Value, Ruling>>,
    observers: BTreeMap<&'static str, Handler<Value, ()>>,
    providers: BTreeMap<String, Provider>,
    actions: BTreeMap<String, Labelled>,
    forms: BTreeMap<String, Handler<Map<String, Value>, ()>>,
}

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_default()
}

impl Extension {
    pub fn new() -> Self {
        Self::default()
    }

    /// Its description and schema are in the manifest.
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

    /// The type of the payload says at which [point](crate::point).
    pub fn intercept<P: Point, Work>(mut self, handler: impl Fn(Host, P) -> Work + Send + Sync + 'static) -> Self
    where
        Work: Future<Output = Result<Decision<P>>> + Send + 'static,
    {
        self.interceptors.insert(P::NAME, typed(handler, Ruling::from));
        self
    }

    /// Hears of what came of a point, and holds nothing up.
    pub fn observe<P: Point, Work>(mut self, handler: impl Fn(Host, P) -> Work + Send + Sync + 'static) -> Self
    where
        Work: Future<Output = Result<()>> + Send + 'static,
    {
        self.observers.insert(P::NAME, typed(handler, drop));
        self
    }

    /// The model's `ref` is given as `PROVIDER/MODEL`.
    pub fn provider<Work>(
        mut self,
        mut model: Descriptor,
        handler: impl Fn(Host, Request, Replier) -> Work + Send + Sync + 'static,
    ) -> Self
    where
        Work: Future<Output = Result<()>> + Send + 'static,
    {
        model.r#ref = format!("plugin/{}/{}", variable("REASONIX_PLUGIN_NAME"), model.r#ref);
        self.providers.insert(
            model.r#ref.clone(),
            (model, boxed(move |host, (request, replier)| handler(host, request, replier))),
        );
        self
    }

    /// The slash command `/PLUGIN:ID`. It gets the typed `key=value` words, and gives words for the person.
    pub fn action<Work>(
        mut self,
        id: &str,
        label: &str,
        handler: impl Fn(Host, BTreeMap<String, String>) -> Work + Send + Sync + 'static,
    ) -> Self
    where
        Work: Future<Output = Result<String>> + Send + 'static,
    {
        self.actions.insert(id.into(), (label.into(), boxed(handler)));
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

    /// Serves stdio until the host lets go.
    pub fn run(self) {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime can be made");
        runtime.block_on(self.serve());
        // A read of stdin may still be blocked.
        runtime.shutdown_background();
    }

    /// The same, for a program that has a runtime of its own.
    pub async fn serve(self) {
        let ((link, mut incoming), this) = (Link::start(tokio::io::stdin(), tokio::io::stdout()), Arc::new(self));
        let (mut host, mut streams) = (Host { link: link.clone(), session: Arc::default() }, HashMap::new());
        while let Some(Incoming { id, method, mut params }) = incoming.recv().await {
            let answer = match method.strip_prefix("extension/").unwrap_or_default() {
                "initialize" => parse(params["session"].take()).map(|session| {
                    host.session = Arc::new(session);
                    json!(this.declaration())
                }),
                "provider/catalog" => Ok(json!({"providers": this.declaration().providers})),
                "provider/stream/open" => parse(params).map(|open: StreamOpen| {
                    streams.retain(|_, stream: &mut AbortHandle| !stream.is_finished());
                    let accepted = this.providers.contains_key(&open.provider_ref);
                    streams.extend(accepted.then(|| (open.stream_id.clone(), this.clone().stream(host.clone(), open))));
                    json!({"accepted": accepted})
                }),
                "provider/stream/cancel" => {
                    let stream = params["streamId"].as_str().and_then(|id| streams.remove(id));
                    Ok(json!({"cancelled": stream.inspect(AbortHandle::abort).is_some()}))
                }
                "shutdown" => Ok(json!({"accepted": true})),
                _ => {
                    let (work, link) = (tokio::spawn(this.clone().handle(host.clone(), method, params)), link.clone());
                    tokio::spawn(async move {
                        let answer = work.await.unwrap_or_else(|panic| Err(Error::new("internal", panic)));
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
        let action = |(id, (label, _)): (&String, &Labelled)| Action { action_id: id.clone(), label: label.clone() };
        Declaration {
            protocol_version: wire::VERSION.into(),
            name: variable("REASONIX_PLUGIN_NAME"),
            version: variable("REASONIX_PLUGIN_VERSION"),
            state_schema_version: Some(1),
            subscriptions: self.interceptors.keys().chain(observed).map(ToString::to_string).collect(),
            providers: self.providers.values().map(|(model, _)| model.clone()).collect(),
            ui_actions: self.actions.iter().map(action).collect(),
            tools: self.tools.keys().cloned().collect(),
            ..Declaration::default()
        }
    }

    fn stream(
        self: Arc<Self>,
        host: Host,
        StreamOpen { stream_id, provider_ref, request, seq_base, .. }: StreamOpen,
    ) -> AbortHandle {
        let (link, last_seq) = (host.link.clone(), Arc::new(AtomicU64::new(seq_base.saturating_sub(1))));
        let replier = || Replier { link: link.clone(), stream_id: stream_id.clone(), last_seq: last_seq.clone() };
        let (mut last, work) = (replier(), tokio::spawn(self.providers[&provider_ref].1(host, (request, replier()))));
        let handle = work.abort_handle();
        tokio::spawn(async move {
            let (error, interrupted) = match work.await {
                Ok(Ok(())) => (last.send(Chunk { r#type: "done".into(), ..Chunk::default() }).await.err(), false),
                Ok(Err(error)) => (Some(error), false),
                Err(end) if end.is_cancelled() => (None, true),
                Err(panic) => (Some(panic.into()), false),
            };
            let (last_seq, error) =
                (last_seq.load(Ordering::Relaxed), error.map(|error| error.to_string()).unwrap_or_default());
            let _ = link
                .notify("extension/provider/stream/end", StreamEnd { stream_id, last_seq, error, interrupted })
                .await;
        });
        handle
    }

    async fn handle(self: Arc<Self>, host: Host, method: String, params: Value) -> std::result::Result<Value, Error> {
        let unknown = |name: &str| Error::new("invalid_params", format!("it has no handler for {name}"));
        let failed = |error| Error::new("internal", error);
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
                let occurrence: Occurrence = parse(params)?;
                let Some(handler) = self.interceptors.get(occurrence.event.as_str()) else {
                    return Ok(json!(Ruling::default()));
                };
                let payload = host.payload_of(occurrence).await?;
                json!(handler(host, payload).await.map_err(failed)?)
            }
            "event" => {
                let occurrence: Occurrence = parse(params)?;
                let Some(handler) = self.observers.get(occurrence.event.as_str()) else { return Ok(Value::Null) };
                let payload = host.payload_of(occurrence).await?;
                json!(handler(host, payload).await.inspect_err(|error| eprintln!("{error}")).map_err(failed)?)
            }
            "ui/action" => {
                let ActionCall { action_id, args, .. } = parse(params)?;
                let result = self.actions.get(&action_id).ok_or_else(|| unknown(&action_id))?.1(host, args).await;
                json!(Accepted { accepted: result.is_ok(), message: result.unwrap_or_else(|error| error.to_string()) })
            }
            "ui/submit" => {
                let Submission { surface_id, values, .. } = parse(params)?;
                self.forms.get(&surface_id).ok_or_else(|| unknown(&surface_id))?(host, values).await.map_err(failed)?;
                json!({"accepted": true})
            }
            _ => return Err(Error::new("unknown_method", method)),
        })
    }
}

//! Answers what a side-car asks of the host.

use std::{
    collections::HashSet,
    sync::{Arc, LazyLock},
    time::Duration,
};

use reasonix_base::lock;
use reasonix_extension::{
    link::{Error, Incoming, parse},
    wire,
    wire::{Answered, Rpc, Showing},
};
use reasonix_proto::{SessionId, authority::Answer, openrpc, socket::Client, surface::Surface};
use serde_json::{Value, json};
use tokio::{sync::mpsc, task::JoinSet};

use super::{sidecar::Shared, surface};
use crate::PeerMessage;

const MAX_AT_ONCE: usize = 32;
const MAX_SURFACE_IDS: usize = 1000;
/// What is shown is stored, so a side-car cannot publish faster than this.
const PUBLISH_GAP: Duration = Duration::from_millis(50);

pub async fn serve(shared: Arc<Shared>, mut incoming: mpsc::Receiver<Incoming>) {
    let (mut working, pace) = (JoinSet::new(), Arc::new(tokio::sync::Mutex::new(())));
    while let Some(Incoming { id, method, params }) = incoming.recv().await {
        while working.try_join_next().is_some() {}
        match id {
            None => {
                if let Err(error) = shared.streams.take(&method, params) {
                    shared.extension.record.diary.note(&format!("its {method} was dropped: {error}"));
                }
            }
            Some(id) if working.len() >= MAX_AT_ONCE => {
                shared.link.respond(id, Err(Error::new("internal", "too many requests are in flight"))).await;
            }
            Some(id) => {
                let (shared, pace) = (shared.clone(), pace.clone());
                working.spawn(async move {
                    let turn = if method == "host/ui/publish" { Some(pace.lock().await) } else { None };
                    shared.link.respond(id, shared.answer(&method, params).await).await;
                    if turn.is_some() {
                        tokio::time::sleep(PUBLISH_GAP).await;
                    }
                });
            }
        }
    }
    shared.ended.cancel();
}

impl Shared {
    async fn answer(&self, method: &str, params: Value) -> Result<Value, Error> {
        match method {
            "host/content/read" => self.contents.read(parse(params)?).map(|page| json!(page)),
            "host/ui/publish" => {
                let Some((session, Showing { surface_id: id, kind, payload, .. })) = self.showing(params)? else {
                    return Ok(json!({"accepted": false}));
                };
                let (extension, content) =
                    (self.extension.name().to_owned(), surface::content(self.extension.name(), &id, &kind, payload)?);
                let mut shown = lock(&self.shown);
                if shown.len() >= MAX_SURFACE_IDS {
                    shown.clear();
                }
                *shown.entry(id.clone()).or_default() += 1;
                self.desk.post(session, PeerMessage::Show(Surface { extension, id, content }));
                Ok(json!({"accepted": true}))
            }
            "host/ui/request" => {
                let answer = match self.showing(params)? {
                    Some((session, asked)) => {
                        self.desk
                            .ask(session, self.extension.source(), surface::prompt(&asked.kind, asked.payload)?)
                            .await
                    }
                    None => None,
                };
                Ok(match answer {
                    Some(Answer::Filled { values }) => json!(Answered { cancelled: false, values }),
                    _ => json!({"cancelled": true}),
                })
            }
            "host/rpc" => self.call_daemon(parse(params)?).await.map(|result| json!({"result": result})),
            _ => Err(Error::new("unknown_method", format!("the host has no method {method}"))),
        }
    }

    /// `None` if it is for another session or an earlier copy, or there is nobody to show it to.
    fn showing(&self, params: Value) -> Result<Option<(SessionId, Showing)>, Error> {
        let text = self.extension.record.diary.clean(params.to_string());
        if !self.extension.runtime().can("ui") {
            return Err(Error::new("capability_not_declared", "the manifest lacks the capability \"ui\""));
        } else if text.len() > wire::MAX_INLINE {
            return Err(Error::new("invalid_params", format!("a surface may have {} KiB", wire::MAX_INLINE >> 10)));
        }
        let showing: Showing = serde_json::from_str(&text).map_err(|error| Error::new("invalid_params", error))?;
        let is_current =
            (&showing.session_id, showing.generation) == (&self.session.session_id, self.session.generation);
        Ok(self.extension.caller.session.filter(|_| is_current).map(|session| (session, showing)))
    }

    /// A side-car is one more client of the socket.
    async fn call_daemon(&self, Rpc { method, mut params }: Rpc) -> Result<Value, Error> {
        /// Each as `method parameter`.
        static TAKEN: LazyLock<HashSet<String>> = LazyLock::new(|| {
            let (document, items) = (openrpc::document(), |list: &Value| list.as_array().cloned().unwrap_or_default());
            let name = |item: &Value| item["name"].as_str().unwrap_or_default().to_owned();
            let of = |method: Value| {
                items(&method["params"]).into_iter().map(move |param| format!("{} {}", name(&method), name(&param)))
            };
            items(&document["methods"]).into_iter().flat_map(of).collect()
        });
        let caller = &self.extension.caller;
        for (name, usual) in [("workspace", json!(caller.workspace.to_string_lossy())), ("env", json!(caller.env))] {
            if TAKEN.contains(&format!("{method} {name}")) {
                params.entry(name).or_insert(usual);
            }
        }
        let client =
            Client::connect(&self.extension.all.socket).await.map_err(|error| Error::new("internal", error))?;
        let answer = client.call_named(&method, &params.into()).await;
        // The protocol's reasons are a closed set.
        answer.map_err(|problem| {
            Error::new("invalid_params", format!("{}: {problem}. {}", problem.code.name(), problem.hint))
        })
    }
}

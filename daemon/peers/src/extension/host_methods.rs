//! Answers what a side-car asks of the host.

use std::{
    collections::HashSet,
    sync::{Arc, LazyLock},
    time::Duration,
};

use reasonix_extension::{
    link::{IncomingMessage, LinkError, RefusalReason, parse},
    wire::{self, DaemonCall, FormAnswer, UiMessage},
};
use reasonix_proto::{SessionId, authority::Answer, openrpc, socket::Client, surface::Surface};
use serde_json::{Value, json};
use tokio::{sync::mpsc, task::JoinSet};

use super::{connection::SidecarConnection, surface};
use crate::channel::PeerMessage;

const MAX_REQUESTS_AT_ONCE: usize = 32;
/// Every surface is stored in the log, so a side-car must wait this long between two.
const PUBLISH_INTERVAL: Duration = Duration::from_millis(50);

/// Serves a side-car's requests and notifications until its link ends.
pub(super) async fn serve(connection: Arc<SidecarConnection>, mut incoming: mpsc::Receiver<IncomingMessage>) {
    let mut in_flight = JoinSet::new();
    let publish_lock = Arc::new(tokio::sync::Mutex::new(()));
    while let Some(IncomingMessage { id, method, params }) = incoming.recv().await {
        while in_flight.try_join_next().is_some() {}
        let Some(id) = id else {
            if let Err(error) = connection.streams.route(&method, params) {
                connection.setup.log().note(&format!("its {method} was dropped: {error}"));
            }
            continue;
        };
        if in_flight.len() >= MAX_REQUESTS_AT_ONCE {
            let busy = LinkError::new(RefusalReason::Internal, "too many requests are in flight");
            connection.link.respond(id, Err(busy)).await;
            continue;
        }
        let (connection, publish_lock) = (connection.clone(), publish_lock.clone());
        in_flight.spawn(async move {
            let publishing = if method == "host/ui/publish" { Some(publish_lock.lock().await) } else { None };
            connection.link.respond(id, connection.answer(&method, params).await).await;
            if publishing.is_some() {
                tokio::time::sleep(PUBLISH_INTERVAL).await;
            }
        });
    }
    connection.ended.cancel();
}

impl SidecarConnection {
    async fn answer(&self, method: &str, params: Value) -> Result<Value, LinkError> {
        match method {
            "host/content/read" => self.payloads.read(parse(params)?).map(|page| json!(page)),
            "host/ui/publish" => self.publish(params).map(|accepted| json!({"accepted": accepted})),
            "host/ui/request" => Ok(match self.ask_person(params).await? {
                Some(Answer::Filled { values }) => json!(FormAnswer { cancelled: false, values }),
                _ => json!({"cancelled": true}),
            }),
            "host/rpc" => self.call_daemon(parse(params)?).await.map(|result| json!({"result": result})),
            _ => Err(LinkError::new(RefusalReason::UnknownMethod, format!("the host has no method {method}"))),
        }
    }

    /// Says whether there was a session to show the surface in.
    fn publish(&self, params: Value) -> Result<bool, LinkError> {
        let Some((session, message)) = self.read_ui_message(params)? else { return Ok(false) };
        let UiMessage { surface_id: id, kind, payload, .. } = message;
        let extension = self.setup.name().to_owned();
        let content = surface::content(&extension, &id, &kind, payload)?;
        self.note_published(&id);
        self.channel.post(session, PeerMessage::Show(Surface { extension, id, content }));
        Ok(true)
    }

    /// Gives `None` if nobody is there to answer.
    async fn ask_person(&self, params: Value) -> Result<Option<Answer>, LinkError> {
        let Some((session, message)) = self.read_ui_message(params)? else { return Ok(None) };
        let form = surface::question(&message.kind, message.payload)?;
        Ok(self.channel.ask(session, self.setup.source(), form).await)
    }

    /// Checks a UI message and takes its secrets out. It gives `None` if the message is for another session or from an
    /// earlier copy, or if the side-car serves no session.
    fn read_ui_message(&self, params: Value) -> Result<Option<(SessionId, UiMessage)>, LinkError> {
        if !self.setup.manifest().has_capability("ui") {
            return Err(LinkError::new(
                RefusalReason::CapabilityNotDeclared,
                "the manifest lacks the capability \"ui\"",
            ));
        }
        let text = self.setup.log().redact(params.to_string());
        if text.len() > wire::MAX_INLINE {
            let message = format!("a surface may have {} KiB", wire::MAX_INLINE >> 10);
            return Err(LinkError::new(RefusalReason::InvalidParams, message));
        }
        let message: UiMessage =
            serde_json::from_str(&text).map_err(|error| LinkError::new(RefusalReason::InvalidParams, error))?;
        if message.session_id != self.session.session_id || message.generation != self.session.generation {
            return Ok(None);
        }
        Ok(self.setup.caller.session.map(|session| (session, message)))
    }

    /// Makes a call over the daemon's socket, like any other client, with the session's workspace and environment.
    async fn call_daemon(&self, DaemonCall { method, mut params }: DaemonCall) -> Result<Value, LinkError> {
        let caller = &self.setup.caller;
        for (name, default) in [("workspace", json!(caller.workspace.to_string_lossy())), ("env", json!(caller.env))] {
            if takes_parameter(&method, name) {
                params.entry(name).or_insert(default);
            }
        }
        let client = Client::connect(&self.setup.socket)
            .await
            .map_err(|error| LinkError::new(RefusalReason::Internal, error))?;
        // The protocol's reasons are a closed set, so the problem's own code goes in the message.
        client.call_named(&method, &params.into()).await.map_err(|problem| {
            let message = format!("{}: {problem}. {}", problem.code.name(), problem.hint);
            LinkError::new(RefusalReason::InvalidParams, message)
        })
    }
}

/// Whether a method of the daemon's socket has a parameter of this name.
fn takes_parameter(method: &str, parameter: &str) -> bool {
    static PARAMETERS: LazyLock<HashSet<(String, String)>> = LazyLock::new(|| {
        let name = |item: &Value| item["name"].as_str().unwrap_or_default().to_owned();
        let mut parameters = HashSet::new();
        for method in openrpc::document()["methods"].as_array().into_iter().flatten() {
            for parameter in method["params"].as_array().into_iter().flatten() {
                parameters.insert((name(method), name(parameter)));
            }
        }
        parameters
    });
    PARAMETERS.contains(&(method.into(), parameter.into()))
}

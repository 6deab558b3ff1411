//! What a handler can ask of the host.

use std::{path::Path, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Map, Value, json};

use crate::{
    Result,
    link::{LinkError, RefusalReason, RpcLink},
    wire::{
        self, Acceptance, ContentPage, ContentRead, Form, FormAnswer, PointOccurrence, Publishable, SidecarSession,
        UiMessage,
    },
};

/// The program that runs the side-car. Every handler is given one.
#[derive(Clone)]
pub struct Host {
    pub(crate) link: RpcLink,
    pub(crate) session: Arc<SidecarSession>,
}

impl Host {
    /// The id of the session that the side-car serves. It is empty when the side-car was started for no session.
    pub fn session_id(&self) -> &str {
        &self.session.session_id
    }

    /// The folder that the session works in.
    pub fn workspace(&self) -> &Path {
        Path::new(&self.session.workspace_root)
    }

    fn ui_message(&self, id: &str, kind: &str, payload: Value) -> UiMessage {
        UiMessage {
            surface_id: id.into(),
            session_id: self.session.session_id.clone(),
            generation: self.session.generation,
            kind: kind.into(),
            payload,
        }
    }

    /// Shows a status, notification, card or form, in place of the last with this id. Says whether it was taken.
    pub async fn publish<S: Publishable>(&self, id: &str, surface: S) -> Result<bool> {
        let answer: Acceptance =
            self.link.request("host/ui/publish", self.ui_message(id, S::KIND, json!(surface))).await?;
        Ok(answer.accepted)
    }

    /// Waits for a person to fill a form in. `None` if they decline, or nobody is there.
    pub async fn ask(&self, form: Form) -> Result<Option<Map<String, Value>>> {
        let kind = json!(form.fields.first().map_or(wire::FormFieldKind::Confirm, |field| field.kind));
        let question = self.ui_message("ask", kind.as_str().unwrap_or_default(), json!(form));
        let FormAnswer { cancelled, values } = self.link.request("host/ui/request", question).await?;
        Ok((!cancelled).then_some(values))
    }

    /// Calls any method of the daemon's socket. `workspace` and `env` are the session's unless they are given.
    pub async fn rpc(&self, method: &str, params: Value) -> Result<Value> {
        let mut answer: Value = self.link.request("host/rpc", json!({"method": method, "params": params})).await?;
        Ok(answer["result"].take())
    }

    /// Adds a goal in the session's workspace, and gives its id.
    pub async fn add_goal(&self, objective: &str) -> Result<String> {
        Ok(self.rpc("goal.add", json!({"objective": objective})).await?["id"].as_str().unwrap_or_default().into())
    }

    /// Sends a message to the goal or chat with this id.
    pub async fn say(&self, id: &str, text: &str) -> Result<()> {
        self.rpc("session.say", json!({"id": id, "text": text})).await.map(drop)
    }

    /// The payload of a point, which is read from the host if it came by reference.
    pub(crate) async fn payload_of(
        &self,
        PointOccurrence { payload, externalized, .. }: PointOccurrence,
    ) -> std::result::Result<Value, LinkError> {
        let Some(content) = externalized.first() else { return Ok(payload) };
        let damaged = || LinkError::new(RefusalReason::ProtocolError, "a payload came damaged");
        let mut bytes = Vec::new();
        while bytes.len() < content.total_bytes.min(wire::MAX_FRAME) {
            let read = ContentRead { content_ref: content.content_ref.clone(), offset: bytes.len() };
            let page: ContentPage = self.link.request("host/content/read", read).await?;
            bytes.extend(
                BASE64_STANDARD.decode(page.data_base64).ok().filter(|data| !data.is_empty()).ok_or_else(damaged)?,
            );
        }
        if wire::sha256(&bytes) != content.sha256 {
            return Err(damaged());
        }
        serde_json::from_slice(&bytes).map_err(|_| damaged())
    }
}

//! What a handler can ask of the host.

use std::{path::Path, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Map, Value, json};

use crate::{
    Result,
    link::{Error, Link},
    wire::{self, Accepted, Answered, ContentPage, ContentRead, Form, Occurrence, Session, Showing, Surface},
};

#[derive(Clone)]
pub struct Host {
    pub(crate) link: Link,
    pub(crate) session: Arc<Session>,
}

impl Host {
    /// Empty when the side-car was started for no session.
    pub fn session_id(&self) -> &str {
        &self.session.session_id
    }

    pub fn workspace(&self) -> &Path {
        Path::new(&self.session.workspace_root)
    }

    fn showing(&self, id: &str, kind: &str, payload: Value) -> Showing {
        let (session_id, generation) = (self.session.session_id.clone(), self.session.generation);
        Showing { surface_id: id.into(), session_id, generation, kind: kind.into(), payload }
    }

    /// Shows a status, notification, card or form, in place of the last with this id. Says whether it was taken.
    pub async fn publish<S: Surface>(&self, id: &str, surface: S) -> Result<bool> {
        let answer: Accepted = self.link.request("host/ui/publish", self.showing(id, S::KIND, json!(surface))).await?;
        Ok(answer.accepted)
    }

    /// Waits for a person to fill a form in. `None` if they decline, or nobody is there.
    pub async fn ask(&self, form: Form) -> Result<Option<Map<String, Value>>> {
        let kind = json!(form.fields.first().map_or(wire::FieldKind::Confirm, |field| field.kind));
        let asking = self.showing("ask", kind.as_str().unwrap_or_default(), json!(form));
        let Answered { cancelled, values } = self.link.request("host/ui/request", asking).await?;
        Ok((!cancelled).then_some(values))
    }

    /// Calls any method of the daemon's socket. `workspace` and `env` are the session's unless they are given.
    pub async fn rpc(&self, method: &str, params: Value) -> Result<Value> {
        let mut answer: Value = self.link.request("host/rpc", json!({"method": method, "params": params})).await?;
        Ok(answer["result"].take())
    }

    /// Gives the goal's id.
    pub async fn add_goal(&self, objective: &str) -> Result<String> {
        Ok(self.rpc("goal.add", json!({"objective": objective})).await?["id"].as_str().unwrap_or_default().into())
    }

    /// Steers a goal or a chat.
    pub async fn say(&self, id: &str, text: &str) -> Result<()> {
        self.rpc("session.say", json!({"id": id, "text": text})).await.map(drop)
    }

    /// Fetches it if it came by reference.
    pub(crate) async fn payload_of(
        &self,
        Occurrence { payload, externalized, .. }: Occurrence,
    ) -> std::result::Result<Value, Error> {
        let Some(content) = externalized.first() else { return Ok(payload) };
        let (mut bytes, damaged) = (Vec::new(), || Error::new("protocol_error", "a payload came damaged"));
        while bytes.len() < content.total_bytes.min(wire::MAX_FRAME) {
            let read = ContentRead { content_ref: content.content_ref.clone(), offset: bytes.len() };
            let page: ContentPage = self.link.request("host/content/read", read).await?;
            bytes.extend(
                BASE64_STANDARD.decode(page.data_base64).ok().filter(|data| !data.is_empty()).ok_or_else(damaged)?,
            );
        }
        serde_json::from_slice(&bytes).ok().filter(|_| wire::sha256(&bytes) == content.sha256).ok_or_else(damaged)
    }
}

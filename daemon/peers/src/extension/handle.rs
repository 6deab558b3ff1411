//! What a session can do with one extension.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use reasonix_base::lock;
use reasonix_config::package::SidecarManifest;
use reasonix_core::{host_text::abridge, tool_catalog::ToolSource};
use reasonix_extension::wire::{Acceptance, ActionCall, Descriptor, FormSubmission};
use reasonix_proto::{
    Code, Problem,
    form::Values,
    surface::{Severity, Surface, SurfaceContent},
};
use tokio::sync::oneshot;

use super::{setup::SidecarSetup, sidecar::Sidecar};
use crate::{
    channel::PeerMessage,
    error::{LastError, PeerError},
    pool::{PeerHandle, PeerPool, PoolKey},
};

/// How long an optional side-car that would not start is passed over.
const RETRY_AFTER: Duration = Duration::from_secs(60);
/// An action that takes longer than this goes on in the background, and its answer comes as a notification.
const ACTION_WAIT: Duration = Duration::from_secs(20);

/// One extension with a side-car, as it is for one caller. The side-car need not be running.
#[derive(Clone)]
pub struct ExtensionHandle {
    pub(super) setup: Arc<SidecarSetup>,
    pub(super) key: PoolKey,
    pub(super) pool: PeerPool<Sidecar>,
}

impl ExtensionHandle {
    /// The name of its package.
    pub fn name(&self) -> &str {
        self.setup.name()
    }

    /// The extension as a source of tools and forms.
    pub fn source(&self) -> ToolSource {
        self.setup.source()
    }

    /// What its manifest says of the side-car.
    pub fn manifest(&self) -> &SidecarManifest {
        self.setup.manifest()
    }

    /// One of its errors in full, with what a person can do about it.
    pub fn explain(&self, error: &PeerError) -> Problem {
        Problem::new(
            Code::Provider,
            format!("{} {error}", self.source()),
            format!("See `rx ext logs {}`.", self.name()),
        )
    }

    /// Each action's id, and its label if a copy of the side-car has stated one.
    pub fn actions(&self) -> Vec<(String, Option<String>)> {
        let labels = &lock(&self.setup.record.build).action_labels;
        self.setup.package.provided("uiaction").map(|id| (id.into(), labels.get(id).cloned())).collect()
    }

    /// The caller's copy of the side-car, if that is running.
    pub(super) fn running(&self) -> Option<Arc<Sidecar>> {
        self.pool.running(&self.key)
    }

    /// The caller's copy of the side-car, which is started if need be.
    pub async fn connect(&self) -> Result<PeerHandle<Sidecar>, PeerError> {
        let idle_timeout = Duration::from_secs(self.setup.caller.config.mcp_timeouts.idle.into());
        self.pool.claim(self.key.clone(), idle_timeout, || start_and_record(self.setup.clone())).started().await
    }

    /// Like [`Self::connect`], but fails at once if a start has just failed. It is for a side-car that can be done
    /// without, so that one which hangs as it starts is not waited for at every turn.
    pub async fn connect_unless_down(&self) -> Result<PeerHandle<Sidecar>, PeerError> {
        let start_error = lock(&self.setup.record.build).start_error.clone();
        match start_error {
            Some(LastError { error, at }) if at.elapsed() < RETRY_AFTER && self.running().is_none() => Err(error),
            _ => self.connect().await,
        }
    }

    /// The models that it serves. The side-car is asked once for each build.
    pub async fn models(&self) -> Result<Vec<Descriptor>, PeerError> {
        if let Some(models) = lock(&self.setup.record.build).models.clone() {
            return Ok(models);
        }
        let models = self.connect().await?.models().await;
        lock(&self.setup.record.build).models = Some(models.clone());
        Ok(models)
    }

    /// Runs an action, and gives its words for the person. They are empty if the action goes on in the background, as
    /// it does once it asks a person anything.
    pub async fn run_action(&self, action_id: &str, args: BTreeMap<String, String>) -> Result<String, PeerError> {
        let sidecar = self.connect().await?;
        let connection = sidecar.connection.clone();
        let call = ActionCall {
            action_id: action_id.into(),
            session_id: connection.session.session_id.clone(),
            generation: connection.session.generation,
            args,
        };
        let (answer_sender, answer) = oneshot::channel();
        let this = self.clone();
        tokio::spawn(async move {
            let answer = sidecar.request("extension/ui/action", &call, this.setup.call_timeout()).await;
            if let Err(late) = answer_sender.send(answer.and_then(|answer| this.message_if_accepted(answer))) {
                this.show_late_answer(&call.action_id, late);
            }
        });
        tokio::select! {
            biased;
            Ok(answer) = answer => answer,
            _ = tokio::time::timeout(ACTION_WAIT, connection.channel.until_a_form_is_open()) => Ok(String::new()),
        }
    }

    fn show_late_answer(&self, action_id: &str, answer: Result<String, PeerError>) {
        let (title, severity) = match answer {
            Ok(message) if message.is_empty() => return,
            Ok(message) => (message, Severity::Info),
            Err(error) => (format!("/{}:{action_id} {error}", self.name()), Severity::Error),
        };
        self.post(PeerMessage::Show(Surface {
            extension: self.name().into(),
            id: format!("{action_id} answer"),
            content: SurfaceContent::Notification { title, body: None, severity },
        }));
    }

    /// Gives the side-car the values of a form that it published. The form stays up unless the side-car takes them.
    pub async fn submit(&self, id: &str, values: Values) -> Result<String, PeerError> {
        let sidecar = self.connect().await?;
        let connection = &sidecar.connection;
        let times_published = connection.times_published(id);
        let submission = FormSubmission {
            surface_id: id.into(),
            session_id: connection.session.session_id.clone(),
            generation: connection.session.generation,
            values,
        };
        let answer = sidecar.request("extension/ui/submit", submission, self.setup.call_timeout()).await?;
        let message = self.message_if_accepted(answer)?;
        // The side-car may have published something else in the form's place, which must stay.
        if connection.times_published(id) == times_published {
            self.post(PeerMessage::Close { extension: self.name().into(), id: id.into() });
        }
        Ok(message)
    }

    fn message_if_accepted(&self, Acceptance { accepted, message }: Acceptance) -> Result<String, PeerError> {
        let message = self.setup.log().redact(abridge(&message, 8000));
        if accepted {
            Ok(message)
        } else {
            Err(PeerError::failed(format!("refused: {message}").trim_end_matches([':', ' '])))
        }
    }

    fn post(&self, message: PeerMessage) {
        if let Some(session) = self.setup.caller.session {
            self.setup.channel.post(session, message);
        }
    }
}

async fn start_and_record(setup: Arc<SidecarSetup>) -> Result<Sidecar, PeerError> {
    let note = setup.caller.starting_note();
    setup.log().note(&note);
    tracing::info!("{} is {note}", setup.source());
    let started = Sidecar::start(&setup).await.map_err(|error| setup.log().redact_error(error));
    if let Err(error) = &started {
        setup.log().note(&error.why);
        tracing::info!("{} {}; see `rx ext logs {}`", setup.source(), error.start_summary(), setup.name());
    }
    lock(&setup.record.build).start_error = started.as_ref().err().map(LastError::now);
    started
}

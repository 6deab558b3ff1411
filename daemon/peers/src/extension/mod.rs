//! Side-cars: the programs of installed packages, which speak the Extension Protocol. Each session has its own.

mod chain;
mod content;
mod serve;
mod sidecar;
mod stream;
mod surface;

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::Duration,
};

pub use chain::{Interception, InterceptorChain, InterceptorVerdict};
use reasonix_base::{content_id, lock, paths::stamp_at};
use reasonix_config::package::{Package, SidecarManifest};
use reasonix_core::tool_catalog::ToolSource;
use reasonix_extension::wire::{Accepted, ActionCall, Descriptor, Submission};
use reasonix_proto::{
    Code, Problem, SessionId,
    form::Values,
    surface::{Severity, Surface, SurfaceContent},
};
pub use sidecar::Sidecar;
pub use stream::SidecarStreamError;
use tokio::{sync::oneshot, time::Instant};

use crate::{
    PeerChannel, PeerContext, PeerError, PeerHandle, PeerMessage,
    diary::PeerLog,
    pool::{PeerOwner, PeerPool, PoolKey},
};

/// How long an optional side-car that would not start is passed over.
const RETRY: Duration = Duration::from_secs(60);
/// An action that takes longer goes on, and its answer comes as a notification.
const ACTION_PATIENCE: Duration = Duration::from_secs(20);

pub struct Extensions {
    socket: PathBuf,
    desk: PeerChannel,
    pool: PeerPool<Sidecar>,
    /// By name.
    records: Mutex<HashMap<String, Arc<Record>>>,
}

/// What all copies of a side-car share.
#[derive(Default)]
struct Record {
    diary: PeerLog,
    latest: Mutex<Latest>,
}

/// What is known of one build of it.
#[derive(Default)]
struct Latest {
    digest: String,
    trouble: Option<(PeerError, Instant)>,
    models: Option<Vec<Descriptor>>,
    labels: BTreeMap<String, String>,
}

/// One package with a side-car, as it is for one caller.
#[derive(Clone)]
pub struct ExtensionHandle {
    package: Arc<Package>,
    caller: Arc<PeerContext>,
    key: PoolKey,
    record: Arc<Record>,
    all: Arc<Extensions>,
}

impl Extensions {
    pub(super) fn new(socket: PathBuf, desk: PeerChannel, pool: PeerPool<Sidecar>) -> Self {
        Self { socket, desk, pool, records: Mutex::default() }
    }

    pub(super) fn release(&self, session: SessionId) {
        self.pool.retire(|key| key.owner == PeerOwner::Session(session));
    }

    fn record(&self, name: &str) -> Arc<Record> {
        lock(&self.records).entry(name.into()).or_default().clone()
    }

    /// In the order in which their interceptors are asked.
    pub fn of(self: &Arc<Self>, caller: &Arc<PeerContext>) -> Vec<ExtensionHandle> {
        let one = |package: &Arc<Package>| {
            let runtime = package.runtime.as_ref()?;
            // A program that has been built again starts again.
            let build = serde_json::json!([runtime, package.provides, stamp_at(Path::new(&runtime.command))]);
            let (digest, record) = (content_id(build.to_string().as_bytes()).to_string(), self.record(&package.name));
            let mut latest = lock(&record.latest);
            if latest.digest != digest {
                *latest = Latest { digest: digest.clone(), ..Latest::default() };
            }
            let key = PoolKey {
                owner: caller.session.map_or(PeerOwner::Nobody, PeerOwner::Session),
                peer: package.name.clone(),
                digest,
            };
            Some(ExtensionHandle {
                package: package.clone(),
                caller: caller.clone(),
                key,
                record: record.clone(),
                all: self.clone(),
            })
        };
        caller.config.packages.iter().filter_map(one).collect()
    }

    pub fn named(self: &Arc<Self>, caller: &Arc<PeerContext>, name: &str) -> Option<ExtensionHandle> {
        self.of(caller).into_iter().find(|extension| extension.name() == name)
    }

    pub fn logs(&self, name: &str) -> String {
        self.record(name).diary.read()
    }

    /// Why it last failed to start.
    pub fn trouble(&self, name: &str) -> Option<PeerError> {
        lock(&self.record(name).latest).trouble.clone().map(|(trouble, _)| trouble)
    }

    /// Stops every copy.
    pub fn stop(&self, name: &str) {
        self.pool.retire(|key| key.peer == name);
        *lock(&self.record(name).latest) = Latest::default();
    }
}

impl ExtensionHandle {
    pub fn name(&self) -> &str {
        &self.package.name
    }

    pub fn source(&self) -> ToolSource {
        ToolSource::Extension(self.name().into())
    }

    pub fn runtime(&self) -> &SidecarManifest {
        self.package.runtime.as_ref().expect("only a package with a side-car is made one")
    }

    /// A trouble in full, with what a person can do about it.
    pub fn explain(&self, trouble: &PeerError) -> Problem {
        Problem::new(
            Code::Provider,
            format!("{} {}", self.source(), trouble.why),
            format!("See `rx ext logs {}`.", self.name()),
        )
    }

    /// Each action's id, and its label if a copy has stated one.
    pub fn actions(&self) -> Vec<(String, Option<String>)> {
        let labels = &lock(&self.record.latest).labels;
        self.package.provided("uiaction").map(|id| (id.into(), labels.get(id).cloned())).collect()
    }

    /// Starts it if need be.
    pub async fn connect(&self) -> Result<PeerHandle<Sidecar>, PeerError> {
        let start = || {
            let this = self.clone();
            async move {
                let started = Sidecar::start(&this)
                    .await
                    .map_err(|trouble| PeerError { why: this.record.diary.clean(trouble.why), ..trouble });
                started.as_ref().err().into_iter().for_each(|trouble| this.record.diary.note(&trouble.why));
                lock(&this.record.latest).trouble =
                    started.as_ref().err().map(|trouble| (trouble.clone(), Instant::now()));
                started
            }
        };
        let idle = Duration::from_secs(self.caller.config.patience.idle.into());
        self.all.pool.claim(self.key.clone(), idle, start).started().await
    }

    /// Like [`Self::connect`] where it can be done without, so that one which hangs as it starts is not waited for at
    /// every turn.
    pub async fn connect_unless_down(&self) -> Result<PeerHandle<Sidecar>, PeerError> {
        let trouble = lock(&self.record.latest).trouble.clone().filter(|(_, when)| when.elapsed() < RETRY);
        match trouble.filter(|_| self.all.pool.running(&self.key).is_none()) {
            Some((trouble, _)) => Err(trouble),
            None => self.connect().await,
        }
    }

    /// The models that it serves.
    pub async fn models(&self) -> Result<Vec<Descriptor>, PeerError> {
        if let Some(models) = lock(&self.record.latest).models.clone() {
            return Ok(models);
        }
        let models = self.connect().await?.catalogue().await;
        lock(&self.record.latest).models = Some(models.clone());
        Ok(models)
    }

    /// Gives what it has to say, or nothing if it goes on in the background, as it does once it asks a person anything.
    pub async fn act(&self, action_id: &str, args: BTreeMap<String, String>) -> Result<String, PeerError> {
        let (sidecar, (tell, told)) = (self.connect().await?, oneshot::channel());
        let (session, desk) = (sidecar.session().clone(), sidecar.desk().clone());
        let call = ActionCall {
            action_id: action_id.into(),
            session_id: session.session_id,
            generation: session.generation,
            args,
        };
        let (this, id) = (self.clone(), action_id.to_owned());
        tokio::spawn(async move {
            let answer = sidecar.request("extension/ui/action", call, this.call_timeout()).await;
            let Err(late) = tell.send(answer.and_then(|answer| this.accepted(answer))) else { return };
            let severity = if late.is_ok() { Severity::Info } else { Severity::Error };
            let title = late.unwrap_or_else(|trouble| format!("/{}:{id} {}", this.name(), trouble.why));
            if !title.is_empty() {
                let content = SurfaceContent::Notification { title, body: None, severity };
                this.appeal(PeerMessage::Show(Surface {
                    extension: this.name().into(),
                    id: format!("{id} answer"),
                    content,
                }));
            }
        });
        tokio::select! {
            biased;
            Ok(answer) = told => answer,
            _ = tokio::time::timeout(ACTION_PATIENCE, desk.until_asking()) => Ok(String::new()),
        }
    }

    /// Gives it the values of a form that it published. The form stays up unless it takes them.
    pub async fn submit(&self, id: &str, values: Values) -> Result<String, PeerError> {
        let sidecar = self.connect().await?;
        let (session, shown) = (sidecar.session().clone(), sidecar.times_shown(id));
        let submission = Submission {
            surface_id: id.into(),
            session_id: session.session_id,
            generation: session.generation,
            values,
        };
        let message = self.accepted(sidecar.request("extension/ui/submit", submission, self.call_timeout()).await?)?;
        // It may have put something else in the form's place.
        if sidecar.times_shown(id) == shown {
            self.appeal(PeerMessage::Close { extension: self.name().into(), id: id.into() });
        }
        Ok(message)
    }

    fn accepted(&self, Accepted { accepted, message }: Accepted) -> Result<String, PeerError> {
        let message = self.record.diary.clean(reasonix_core::host_text::abridge(&message, 8000));
        if accepted {
            Ok(message)
        } else {
            Err(PeerError::failed(format!("refused: {message}").trim_end_matches([':', ' '])))
        }
    }

    fn appeal(&self, appeal: PeerMessage) {
        if let Some(session) = self.caller.session {
            self.all.desk.post(session, appeal);
        }
    }

    pub fn call_timeout(&self) -> Duration {
        Duration::from_secs(self.caller.config.patience.call.into())
    }
}

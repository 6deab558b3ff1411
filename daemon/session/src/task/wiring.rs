//! The parts that a session's task is made of, and which of them each step is lent.

use std::sync::Arc;

use reasonix_base::blocking;
use reasonix_tools::{SessionShell, network::HostAdmission};

use crate::{
    control::SessionControl,
    journal::Journal,
    loaded::{LoadedSession, ModelResolver, SessionEnv},
    parts::{
        GateBuilder, PeerTools, WorkspaceWrites,
        interceptors::{ExtensionLifecycle, Interceptors},
    },
    shared::{Mailbox, SessionRequest, SessionServices},
    steps::{
        CallStep, CheckStep, GatePassage, ModelRequestStep, RequestState, RewindStep, SettleStep, SubagentStarter,
        SupervisionStep, WorktreeStep,
    },
};

/// The one task of a loaded session. It does nothing itself but ask `decide`, and hand the step its parts.
pub struct SessionTask {
    pub(super) control: SessionControl,
    pub(super) requests: RequestState,
    pub(super) peer_tools: PeerTools,
    pub(super) extensions: ExtensionLifecycle,
    pub(super) interceptors: Interceptors,
    pub(super) models: ModelResolver,
    pub(super) gates: GateBuilder,
    pub(super) writes: WorkspaceWrites,
    pub(super) services: Arc<SessionServices>,
}

impl SessionTask {
    /// Reads the session's environment and config, and puts its parts together.
    pub async fn new(services: Arc<SessionServices>, journal: Journal, mailbox: Mailbox) -> Self {
        let SessionServices { store, peers, .. } = &*services;
        let id = journal.state().id;
        let directory = services.directory.clone();
        let admission =
            HostAdmission::new(move |question| drop(directory.post(id, SessionRequest::AboutHost(question))));
        let writes = WorkspaceWrites {
            workspace: services.workspaces.of(journal.state().root(), store, &services.places),
            shell: SessionShell::new(admission).into(),
            index: services.index.clone(),
            store: store.clone(),
        };
        let (origin, changed, blobs) =
            (journal.state().origin.clone(), journal.state().changed.clone(), store.blobs.clone());
        let (configs, loans) = (services.configs.clone(), services.loans.clone());
        let env = blocking(move || SessionEnv::load(id, origin, &changed, &blobs, configs, loans)).await;
        let session = LoadedSession::new(journal, env, services.directory.clone());
        let models = ModelResolver { providers: services.providers.clone(), peers: peers.clone() };
        Self {
            control: SessionControl::new(session, mailbox, models.clone(), &services),
            requests: RequestState::default(),
            peer_tools: PeerTools::new(peers.clone()),
            extensions: ExtensionLifecycle::new(store.log_path(id).to_string_lossy().into()),
            interceptors: Interceptors { peers: peers.clone(), blobs: store.blobs.clone() },
            models,
            gates: GateBuilder::new(store.temp_folder(id), store.home_folder(id)),
            writes,
            services,
        }
    }

    pub(super) fn model_request(&mut self) -> ModelRequestStep<'_> {
        ModelRequestStep {
            control: &mut self.control,
            state: &mut self.requests,
            peer_tools: &mut self.peer_tools,
            extensions: &mut self.extensions,
            interceptors: &self.interceptors,
            models: &self.models,
            gates: &self.gates,
            store: &self.services.store,
        }
    }

    pub(super) fn call(&mut self) -> CallStep<'_> {
        CallStep {
            gate: GatePassage {
                control: &mut self.control,
                peer_tools: &mut self.peer_tools,
                interceptors: &self.interceptors,
                gates: &self.gates,
                writes: &self.writes,
                takes_images: self.requests.takes_images,
            },
            subagents: SubagentStarter {
                factory: &self.services.factory,
                directory: &self.services.directory,
                models: &self.models,
                gates: &self.gates,
            },
            models: &self.models,
        }
    }

    pub(super) fn check<'a>(&'a mut self, services: &'a SessionServices) -> CheckStep<'a> {
        CheckStep { gate: self.call().gate, services }
    }

    pub(super) fn supervision(&mut self) -> SupervisionStep<'_> {
        SupervisionStep { control: &mut self.control, directory: &self.services.directory, index: &self.services.index }
    }

    pub(super) fn worktree(&mut self) -> WorktreeStep<'_> {
        WorktreeStep {
            control: &mut self.control,
            writes: &self.writes,
            directory: &self.services.directory,
            shared: &self.services.shared_copies,
        }
    }

    pub(super) fn settling(&mut self) -> SettleStep<'_> {
        let SessionServices { workspaces, store, places, .. } = &*self.services;
        let checkout = workspaces.of(&self.control.session.state().origin.workspace, store, places);
        SettleStep { worktree: self.worktree(), checkout }
    }

    pub(super) fn rewinding(&mut self) -> RewindStep<'_> {
        RewindStep { control: &mut self.control, writes: &self.writes }
    }
}

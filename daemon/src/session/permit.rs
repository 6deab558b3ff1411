//! Puts a call to the gate, and if need be to a person.

use std::{path::PathBuf, sync::Arc};

use reasonix_base::blocking;
use reasonix_context::memory::MemoryStore;
use reasonix_proto::{
    EventKind,
    authority::{Authority, Confinement, Mode, Permit, Request, RequestKind},
    event::Call,
    family::Parent,
};
use reasonix_sandbox::SandboxInputs;
use reasonix_tools::{CallContext, Refusal, Tool, gate, gate::Gate};
use reasonix_workspace::Workspace;
use tokio_util::sync::CancellationToken;

use crate::session::{SessionTask, intercept::Halted};

type Judged = Result<(Arc<CallContext>, gate::Permission), Refusal>;

/// What a session may do just now.
pub struct Rights {
    pub mode: Mode,
    /// Whether it would be in ask mode, were it not read-only.
    pub asks: bool,
    pub unattended: bool,
}

impl SessionTask {
    /// Never more than any session above it has, whatever has changed since it was started.
    pub(super) fn rights(&self) -> Rights {
        let state = self.journal.state();
        let above = |(_, parent): &(Authority, Option<Parent>)| {
            self.host
                .peek(parent.as_ref()?.session)
                .map(|view| (view.overview().authority, view.overview().parent.clone()))
        };
        let chain: Vec<_> =
            std::iter::successors(Some((state.authority, state.origin.parent.clone())), above).collect();
        let is_locked = chain
            .iter()
            .any(|(authority, parent)| authority.plan || parent.as_ref().is_some_and(|parent| parent.read_only));
        let least = chain.iter().map(|(authority, _)| authority.permission_mode).min().unwrap_or_default();
        Rights {
            mode: if is_locked { Mode::ReadOnly } else { least },
            asks: least == Mode::Ask,
            unattended: chain.iter().any(|(authority, _)| authority.unattended),
        }
    }

    /// Builds the gate as things stand now. That looks at many files, so it is left for a blocking thread to call.
    pub(super) fn gate(&self, nested: Vec<PathBuf>, for_command: bool) -> impl FnOnce() -> Gate + Send + use<> {
        let state = self.journal.state();
        let (host, config, shell, env) =
            (self.host.clone(), self.config(), self.shell.clone(), self.setting.command_env());
        let (root, home, id, Rights { mode, asks, .. }) =
            (state.root().to_owned(), self.setting.home(), self.id, self.rights());
        move || {
            let caches = if for_command { shell.caches(&env) } else { &[] };
            let temp = host.store.temp_folder(id);
            let survey = SandboxInputs {
                places: &host.places,
                settings: &config.sandbox,
                env: &env,
                workspace: &root,
                mode,
                temp,
                caches,
                nested: &nested,
            };
            let (holds_home, walls) = (survey.holds_home(), survey.walls());
            let sandbox = if config.sandbox.is_enabled { reasonix_sandbox::available() } else { Confinement::None };
            let caution = match mode {
                Mode::ReadOnly => asks.then_some("the session is in ask mode"),
                _ => holds_home.then_some("the workspace contains the home folder"),
            };
            Gate {
                workspace: Workspace::new(root, home),
                mode,
                policy: config.policy.clone(),
                walls,
                sandbox,
                holds_home,
                caution,
            }
        }
    }

    /// `is_overruled` is whether an extension has let the call through, once they have been asked.
    pub(super) async fn judge_with_extensions(
        &mut self,
        call: &Call,
        tool: &Arc<Tool>,
        cancel: &CancellationToken,
        nested: &[PathBuf],
        is_overruled: &mut Option<bool>,
    ) -> Result<Judged, Halted> {
        let judged = self.judge(call, tool, cancel, nested.into(), *is_overruled == Some(true)).await;
        let is_allowed = match &judged {
            _ if is_overruled.is_some() => return Ok(judged),
            Ok((_, gate::Permission::Given(_))) => true,
            Ok(_) => self.journal.state().approved().is_some(),
            Err(refusal) if refusal.is_forbidden() => false,
            Err(_) => return Ok(judged),
        };
        Ok(match self.rule_on(call, tool, is_allowed).await?.map(|overrules| *is_overruled.insert(overrules)) {
            Ok(true) => self.judge(call, tool, cancel, nested.into(), true).await,
            Ok(false) => judged,
            Err(refusal) => Err(refusal),
        })
    }

    /// A call that `is_overruled` passes every rule. The walls, and a session that may only read, still hold.
    async fn judge(
        &self,
        call: &Call,
        tool: &Arc<Tool>,
        cancel: &CancellationToken,
        nested: Vec<PathBuf>,
        is_overruled: bool,
    ) -> Judged {
        let state = self.journal.state();
        let (gate, tool, call, shell) =
            (self.gate(nested, tool.is_command()), tool.clone(), call.clone(), self.shell.clone());
        let (known, is_goal, feed) = (state.seen.clone(), state.goal.is_some(), self.journal.feed().clone());
        let (env, redactor, cancel) = (self.setting.command_env(), self.setting.redactor(), cancel.clone());
        let (session, store, output_cap) = (self.id, self.host.store.clone(), state.output_cap());
        let (memory, shelves) = (MemoryStore::of(&self.host.places, &state.origin.workspace), self.shelves());
        // With no good config there are no rules to go by, and none must not mean that all is allowed.
        let config =
            self.setting.config().map_err(|problem| Refusal::forbidden(format!("the config is broken: {problem}.")))?;
        let (bash_timeout, takes_images) = (config.bash_timeout, self.takes_images);
        blocking(move || {
            let mut gate = gate();
            let policy = is_overruled.then(|| std::mem::take(&mut gate.policy));
            let gate::ClearedCall { places, sandbox, addresses, mut leave } = gate.judge(&call.name, &tool.reach())?;
            if let Some(policy) = policy {
                (gate.policy, leave) = (policy, gate::Permission::Given(Permit::Extension));
            }

            let context = CallContext {
                call: call.id,
                gate,
                places,
                sandbox,
                addresses,
                takes_images,
                known,
                is_goal,
                env,
                bash_timeout,
                output_cap,
                shell,
                session,
                store,
                memory,
                shelves,
                feed,
                redactor,
                cancel,
            };
            Ok((Arc::new(context), leave))
        })
        .await
    }

    /// The call's permit, or `None` once a request for one is open.
    pub(super) async fn obtain(
        &mut self,
        leave: gate::Permission,
        call: &Call,
        tool: &Arc<Tool>,
        context: &Arc<CallContext>,
    ) -> Result<Option<Permit>, Refusal> {
        let mut request = Request {
            id: self.journal.state().next_request_id(),
            session: self.id,
            call: call.id.clone(),
            kind: RequestKind::Approval,
            detail: String::new(),
            why: None,
            diff: None,
            choices: Vec::new(),
            always: Vec::new(),
            form: None,
        };
        match (&**tool, leave) {
            (Tool::Ask(ask), _) => {
                (request.kind, request.detail, request.choices) =
                    (RequestKind::Question, ask.question.clone(), ask.choices.clone().unwrap_or_default())
            }
            (_, gate::Permission::Given(permit)) => return Ok(Some(permit)),
            (_, gate::Permission::Needed { why, always }) => {
                let (tool, context, call) = (tool.clone(), context.clone(), call.clone());
                (request.detail, request.diff) = blocking(move || tool.describe(&call, &context)).await?;
                (request.why, request.always) = (Some(why), always);
            }
        }
        request.diff.iter_mut().for_each(|diff| context.redactor.clean(diff));
        let state = self.journal.state();
        // A person agreed to what they were shown. If the file has changed since, they are asked again.
        if state.approved().is_some_and(|approved| {
            (&approved.detail, &approved.diff, &approved.why) == (&request.detail, &request.diff, &request.why)
        }) {
            return Ok(Some(Permit::Person));
        }
        if self.rights().unattended {
            return Err(Refusal::forbidden(match request.why {
                Some(why) => format!(
                    "this needs approval ({why}), and nobody is there to give it. Go on without it, and say so in your report."
                ),
                None => {
                    "nobody is there to answer. Choose what the user would most likely want, and say so in your report."
                        .into()
                }
            }));
        }
        self.journal.stage(EventKind::RequestOpened(request.clone()));
        // A hook may answer it, so it must be in the inbox first.
        if self.commit().await.is_ok() {
            self.request_hooks(call, &request);
        }
        Ok(None)
    }
}

//! One tool call: through the gate, in its turn, with its intent on disk before its effect.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use reasonix_proto::{
    CallId, EventKind,
    authority::{Confinement, Mode, Permit, Request, RequestKind},
    change::Changes,
    event::{Call, CallResult, Outcome, Purpose},
};
use tokio_util::sync::CancellationToken;

use super::{Leave, Live};
use crate::{
    blocking,
    gate::{self, Gate},
    sandbox::{self, Survey},
    tools::{Answer, Context, Refusal, Tool},
    workspace::{Turn, Workspace},
};

/// Changes in one event. More go into further events.
const CHANGES_PER_EVENT: usize = 500;
const LANDLOCK_GAPS: &str = "bubblewrap is missing or cannot run here, so commands are confined by Landlock, which does not \
stop them from writing to .git or reasonix.toml, changing file modes, or listing hidden folders. Install bubblewrap to close that gap";

/// Whose call it is.
pub enum Caller {
    Model,
    /// The user wrote the command, so nobody need be asked about it.
    Host {
        purpose: Purpose,
        command: String,
    },
}

impl Live {
    pub(super) async fn call(&mut self, call: Call) -> Result<(), Leave> {
        self.refresh_config();
        let answer = match Tool::parse(&call) {
            Ok(tool) => self.pass_gate(&call, Arc::new(tool), Caller::Model).await?,
            Err(refusal) => Some(refusal.into()),
        };
        if let Some(answer) = answer {
            self.finish(call.id, answer);
        }
        Ok(())
    }

    /// `None` when the call has not run and is still to be decided: it waits for a person, or was stopped.
    pub(super) async fn pass_gate(
        &mut self,
        call: &Call,
        tool: Arc<Tool>,
        caller: Caller,
    ) -> Result<Option<Answer>, Leave> {
        let cancel = self.host.stopping.child_token();
        let (mut turn, mut nested) = (None, Vec::new());
        // What held while it waited for the lock may hold no longer, so it is judged again with the lock.
        let (context, permit) = loop {
            let (context, leave) = match self.judge(call, &tool, &cancel, nested.clone()).await {
                Ok(judged) => judged,
                Err(refusal) => return Ok(Some(refusal.into())),
            };
            let leave = if matches!(caller, Caller::Model) { leave } else { gate::Leave::Given(Permit::Person) };
            let permit = match self.obtain(leave, call, &tool, &context).await {
                Ok(Some(permit)) => permit,
                Ok(None) => return Ok(None),
                Err(refusal) => return Ok(Some(refusal.into())),
            };
            if turn.is_some() || !tool.may_write() || context.gate.mode == Mode::ReadOnly {
                break (context, permit);
            }
            let Some((taken, waited)) = self.take_turn(&cancel).await? else { return Ok(None) };
            let taken = Arc::new(taken);
            nested = self.begin_write(&taken, &context).await;
            turn = Some(taken);
            if !waited && nested.is_empty() {
                break (context, permit);
            }
        };

        let (planner, planning) = (tool.clone(), context.clone());
        let planned =
            async { blocking(move || planner.plan(&planning)?.map(|plan| plan.record(&planning)).transpose()).await };
        let plan = match tool.writes_files() {
            true => planned.await,
            false => Ok(None),
        };
        let mut answer = match plan {
            Err(refusal) => refusal.into(),
            Ok(plan) => {
                if context.sandbox == Some(Confinement::Landlock) {
                    self.warn_once(LANDLOCK_GAPS.into());
                }
                if let Caller::Host { purpose, command } = caller {
                    self.journal.stage(EventKind::CheckStarted {
                        purpose,
                        command,
                        sandbox: context.sandbox.unwrap_or(Confinement::None),
                    });
                } else if tool.has_effects() {
                    let planned = plan.as_ref().map(|plan| plan.changes.changes.clone()).unwrap_or_default();
                    self.journal.stage(EventKind::CallStarted {
                        call: call.id.clone(),
                        allowed_by: permit,
                        sandbox: context.sandbox,
                        planned,
                    });
                }
                self.commit().await?;
                self.attend(&cancel, tool.run(context.clone(), plan)).await
            }
        };
        if let Some(turn) = turn.and_then(Arc::into_inner) {
            // A background job's changes are found later, with those of any other job.
            let tracked = context.sandbox.is_some() && !context.gate.holds_home;
            self.end_write(turn, tracked.then_some(&mut answer.facts.changes)).await;
        }
        Ok(Some(answer))
    }

    async fn judge(
        &self,
        call: &Call,
        tool: &Arc<Tool>,
        cancel: &CancellationToken,
        nested: Vec<PathBuf>,
    ) -> Result<(Arc<Context>, gate::Leave), Refusal> {
        let state = self.journal.state();
        let (host, tool, call, config, shell) =
            (self.host.clone(), tool.clone(), call.clone(), self.config(), self.shell.clone());
        let (root, home, mode, id) =
            (state.root().to_owned(), self.setting.home(), state.authority.permission_mode, self.id);
        let (known, is_goal, feed) = (state.known.clone(), state.goal.is_some(), self.journal.feed().clone());
        let (env, redactor, cancel) = (self.setting.command_env(), self.setting.redactor(), cancel.clone());
        // With no good config there are no rules to go by, and none must not mean that all is allowed.
        self.setting.config().map_err(|problem| Refusal::forbidden(format!("the config is broken: {problem}.")))?;
        blocking(move || {
            let caches = if tool.is_command() { shell.caches(&env) } else { &[] };
            let temp = host.store.temp_folder(id);
            let survey = Survey {
                places: &host.places,
                config: &config,
                env: &env,
                workspace: &root,
                mode,
                temp,
                caches,
                nested: &nested,
            };
            let (holds_home, walls) = (survey.holds_home(), survey.walls());
            let sandbox = if config.sandbox { sandbox::available() } else { Confinement::None };
            let gate = Gate {
                workspace: Workspace::new(root, home),
                mode,
                policy: config.policy.clone(),
                walls,
                sandbox,
                holds_home,
            };
            let gate::Pass { places, sandbox, leave } = gate.judge(&call.name, &tool.reach())?;
            let (bash_timeout, blobs) = (config.bash_timeout, host.store.blobs.clone());
            let context = Context {
                call: call.id,
                gate,
                places,
                sandbox,
                known,
                is_goal,
                env,
                bash_timeout,
                shell,
                blobs,
                feed,
                redactor,
                cancel,
            };
            Ok((Arc::new(context), leave))
        })
        .await
    }

    /// The call's permit, or `None` once a request for one is open.
    async fn obtain(
        &mut self,
        leave: gate::Leave,
        call: &Call,
        tool: &Arc<Tool>,
        context: &Arc<Context>,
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
        };
        match (&**tool, leave) {
            (Tool::Ask(ask), _) => {
                (request.kind, request.detail, request.choices) =
                    (RequestKind::Question, ask.question.clone(), ask.choices.clone().unwrap_or_default())
            }
            (_, gate::Leave::Given(permit)) => return Ok(Some(permit)),
            (_, gate::Leave::Needed { why, always }) => {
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
        if state.authority.unattended {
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
        self.journal.stage(EventKind::RequestOpened(request));
        Ok(None)
    }

    /// The write lock, and whether it had to be waited for. `None` if the work was stopped first.
    pub(super) async fn take_turn(&mut self, cancel: &CancellationToken) -> Result<Option<(Turn, bool)>, Leave> {
        let holder = match self.site.try_turn(self.id) {
            Ok(turn) => return Ok(Some((turn, false))),
            Err(holder) => holder,
        };
        self.journal.stage(EventKind::LockAwaited { holder });
        self.commit().await?;
        let turn = cancel.run_until_cancelled(self.site.clone().turn(self.id));
        Ok(self.attend(cancel, turn).await.map(|turn| (turn, true)))
    }

    /// Returns the repositories inside the workspace, if the write is a command.
    async fn begin_write(&mut self, turn: &Arc<Turn>, context: &Arc<Context>) -> Vec<PathBuf> {
        if let Some(warning) = self.lease_warning(context.gate.workspace.root()) {
            self.warn_once(warning);
        }
        let (turn, context) = (turn.clone(), context.clone());
        let (by_jobs, nested) = blocking(move || {
            let by_jobs = turn.job_changes(&context.redactor);
            match context.sandbox {
                None => (by_jobs, Ok(Vec::new())),
                Some(_) if context.gate.holds_home => (by_jobs, Err("it contains the home folder".into())),
                Some(_) => (by_jobs, turn.before_command(&context.redactor)),
            }
        })
        .await;
        by_jobs.into_iter().for_each(|changes| self.record_changes(changes));
        nested.unwrap_or_else(|why| {
            self.warn_once(format!(
                "what commands change in this workspace is not recorded, and cannot be rewound: {why}"
            ));
            Vec::new()
        })
    }

    /// With `into`, it was a command, and what it changed goes there.
    pub(super) async fn end_write(&mut self, turn: Turn, into: Option<&mut Changes>) {
        let (keys, has_jobs, tracked) = (self.setting.redactor(), self.shell.running() > 0, into.is_some());
        let found = blocking(move || {
            let found = tracked.then(|| turn.command_changes(&keys));
            turn.end(has_jobs, &keys);
            found
        });
        match found.await.zip(into) {
            Some((Ok(changes), into)) if changes.changes.len() <= CHANGES_PER_EVENT => *into = changes,
            Some((Ok(changes), _)) => self.record_changes(changes),
            Some((Err(problem), _)) => {
                self.warn_once(format!("what a command changed could not be recorded: {problem}"))
            }
            None => {}
        }
    }

    pub(super) fn lease_warning(&self, root: &Path) -> Option<String> {
        let holder = self.host.board.lease_holder(root).filter(|holder| *holder != self.id)?;
        Some(format!("goal {holder} is working in this folder too, so your changes and its own may cross"))
    }

    pub(super) fn record_changes(&mut self, changes: Changes) {
        events_for(changes).into_iter().for_each(|event| self.journal.stage(event));
    }

    fn finish(&mut self, call: CallId, Answer { outcome, mut output, facts, event }: Answer) {
        self.setting.redactor().clean(&mut output);
        if let Some(event) = event.filter(|_| outcome == Outcome::Ok) {
            self.journal.stage(*event);
        }
        self.journal.stage(EventKind::CallFinished(CallResult { call, outcome, output, facts }));
    }
}

/// Events of bounded size for changes that no result carries.
pub fn events_for(mut changes: Changes) -> Vec<EventKind> {
    let mut events = Vec::new();
    while changes != Changes::default() {
        let rest = changes.changes.split_off(changes.changes.len().min(CHANGES_PER_EVENT));
        events.push(EventKind::FilesChanged(std::mem::replace(&mut changes, rest.into())));
    }
    events
}

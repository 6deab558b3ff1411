//! Takes one call through the gate and runs it: judged, approved, locked, logged, and only then done.
//!
//! The model's calls and the user's own commands both come this way.

use std::{path::PathBuf, sync::Arc, time::Instant};

use reasonix_base::blocking;
use reasonix_core::policy::HostVerdict;
use reasonix_proto::{
    EventKind,
    authority::{Confinement, Mode, Permit, Request, RequestKind},
    event::{Call, CheckCircumstances, CheckResult, Purpose},
};
use reasonix_sandbox::NetworkAccess;
use reasonix_tools::{
    CallAccess, CallContext, CallDescription, Refusal, Tool, ToolOutput,
    gate::{ClearedCall, Gate, Permission},
};
use reasonix_workspace::{PathsToProtect, WorkspaceState, WriteLock};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::{
    control::{Interrupted, SessionControl},
    loaded::hook_runs,
    parts::{
        GateBuilder, PeerTools, WorkspaceWrites, hooks,
        interceptors::{
            Interceptors,
            calls::{PermissionReview, review_permission},
        },
    },
};

const LANDLOCK_GAPS: &str = "bubblewrap is missing or cannot run here, so commands are confined by Landlock. They have no \
    loopback of their own. They can reach any host on the port of the proxy, change file modes, list hidden folders and \
    overwrite what is too big to checkpoint. `rx doctor` says how to get bubblewrap working";
const NO_PORT_LIMITS: &str = "before Linux 6.7, Landlock cannot keep commands to the list of hosts, so they have no network. Install \
    bubblewrap, or set `network = true` under [sandbox]";

pub struct GatePassage<'a> {
    pub control: &'a mut SessionControl,
    pub peer_tools: &'a mut PeerTools,
    pub interceptors: &'a Interceptors,
    pub gates: &'a GateBuilder,
    pub writes: &'a WorkspaceWrites,
    /// Whether the model is known to take images, so that a tool may give it one.
    pub takes_images: bool,
}

/// Why a call does not run.
pub enum NotRun {
    /// It has its result all the same: a refusal, or the failure of the peer that it needs.
    Answered(Box<ToolOutput>),
    /// It has no result yet, because it waits for a person or the work was stopped.
    Interrupted,
}

impl From<Refusal> for NotRun {
    fn from(refusal: Refusal) -> Self {
        Self::Answered(Box::new(refusal.into()))
    }
}

impl From<Interrupted> for NotRun {
    fn from(_: Interrupted) -> Self {
        Self::Interrupted
    }
}

impl NotRun {
    pub fn into_result(self) -> Result<ToolOutput, Interrupted> {
        match self {
            Self::Answered(output) => Ok(*output),
            Self::Interrupted => Err(Interrupted),
        }
    }
}

/// A copy of the project that a goal's check runs in, in place of the session's own folder.
pub struct CopyForCheck {
    pub root: PathBuf,
    pub temp: PathBuf,
    pub state: Arc<WorkspaceState>,
}

/// A call on its way through the gate.
struct PendingCall<'a> {
    call: &'a Call,
    tool: Arc<Tool>,
    /// `None` for a call of the model's. About a command that the user wrote, no person, hook or extension is asked.
    user_command: Option<(Purpose, String)>,
    /// Nothing that happens in a copy is tracked, so a command there takes no lock.
    copy: Option<CopyForCheck>,
    cancel: CancellationToken,
    /// Whether an extension has let the call through against policy.
    is_overruled: bool,
}

/// A call that may run.
struct Clearance {
    context: Arc<CallContext>,
    permit: Permit,
}

impl GatePassage<'_> {
    /// Runs one of the model's calls.
    pub async fn run_call(&mut self, call: &Call, tool: Tool) -> Result<ToolOutput, Interrupted> {
        let pending = self.pending(call, tool.into(), None);
        self.pass(pending).await.or_else(NotRun::into_result)
    }

    /// Runs calls that only read, all at once, as far as policy allows them with nobody asked. It gives the outputs of
    /// those that have run, which are the first ones.
    pub async fn run_reads_at_once(&mut self, reads: Vec<(&Call, Tool)>) -> Result<Vec<ToolOutput>, Interrupted> {
        let cancel = self.control.new_cancellation();
        let mut runs = Vec::new();
        for (call, tool) in reads {
            let pending = PendingCall { cancel: cancel.clone(), ..self.pending(call, tool.into(), None) };
            let Ok((context, Permission::Given(_))) = self.judge(&pending, PathsToProtect::default()).await else {
                break;
            };
            runs.push(Box::pin(pending.tool.run(context, None)));
        }
        self.control.commit().await?;
        Ok(self.control.wait_for("its reads to end", &cancel, futures_util::future::join_all(runs)).await)
    }

    /// Clears one of the model's calls that no tool runs, such as `task`.
    pub async fn clear_call(&mut self, call: &Call, tool: Arc<Tool>) -> Result<(), NotRun> {
        let mut pending = self.pending(call, tool, None);
        self.clear(&mut pending).await.map(drop)
    }

    /// Runs a command that the user wrote, and gives the result that is to be recorded. A check and a set-up command are
    /// confined like the model's own commands.
    pub async fn run_user_command(
        &mut self,
        purpose: Purpose,
        command: String,
        time_limit: u64,
        copy: Option<CopyForCheck>,
    ) -> Result<CheckResult, Interrupted> {
        self.control.session.refresh_config();
        // What a person types runs as it would in their own shell, unless the session may change nothing.
        let outside_sandbox = purpose == Purpose::Typed && self.control.session.rights().mode != Mode::ReadOnly;
        let arguments = json!({"command": command, "timeout_seconds": time_limit, "outside_sandbox": outside_sandbox});
        let call = Call { name: "bash".into(), arguments: arguments.to_string(), ..Call::default() };
        let began = Instant::now();
        let ToolOutput { outcome, output, mut facts, .. } = match Tool::parse(&call) {
            Ok(tool) => {
                let pending = PendingCall { copy, ..self.pending(&call, tool.into(), Some((purpose, command))) };
                self.pass(pending).await.or_else(NotRun::into_result)?
            }
            Err(refusal) => refusal.into(),
        };
        // What prepares a worktree is no part of the goal's work.
        if purpose == Purpose::Setup {
            facts.changes = Default::default();
        }
        let circumstances =
            CheckCircumstances { seconds: Some(began.elapsed().as_secs()), ..CheckCircumstances::default() };
        Ok(CheckResult { purpose, outcome, output, circumstances, facts })
    }

    fn pending<'a>(&self, call: &'a Call, tool: Arc<Tool>, user_command: Option<(Purpose, String)>) -> PendingCall<'a> {
        PendingCall {
            call,
            tool,
            user_command,
            copy: None,
            cancel: self.control.new_cancellation(),
            is_overruled: false,
        }
    }

    async fn pass(&mut self, mut pending: PendingCall<'_>) -> Result<ToolOutput, NotRun> {
        let mut clearance = self.clear(&mut pending).await?;
        let restart_notice = self.connect_peer(&pending).await?;
        let mut lock = None;
        if pending.tool.may_write() && pending.copy.is_none() && clearance.context.gate.mode != Mode::ReadOnly {
            let (taken, has_waited) = self.writes.take_lock(self.control, &pending.cancel).await?;
            let to_protect =
                self.writes.before_write(self.control, lock.insert(Arc::new(taken)), &clearance.context).await?;
            let nested_repositories = to_protect.nested_repositories.clone();
            // What held before a wait for the lock may hold no longer, and what the baseline found must be protected too.
            if has_waited || !nested_repositories.is_empty() || !to_protect.irreplaceable.is_empty() {
                let (context, permission) = self.judge(&pending, to_protect).await?;
                clearance = self.obtain_permit(&pending, context, permission).await?;
            }
            let guarded = self.writes.guard(&clearance.context, nested_repositories).await;
            guarded
                .map_err(|error| Refusal::mistake(format!("the host cannot guard the project's settings: {error}.")))?;
        }
        let (context, tool) = (clearance.context.clone(), pending.tool.clone());
        let mut output = Box::pin(self.record_and_run(pending, clearance, &mut lock)).await?;
        if let Some(lock) = lock {
            output.output.extend(self.writes.take_back_guarded(&mut self.control.session).await);
            self.writes.guard_against_jobs(&context).await;
            if context.sandbox.is_some() {
                output.facts.changes = self.writes.after_command(self.control, lock, &context).await;
            } else {
                self.writes.after_edit(&self.control.session, lock, output.facts.changes.clone()).await;
            }
        }
        if tool.is_command() || matches!(*tool, Tool::JobOutput(_)) {
            self.add_news_of_hosts(&context.cancel, &mut output).await;
        }
        output.output.extend(restart_notice);
        Ok(output)
    }

    /// A command may give up on a host before a person has answered. Its call still waits, though not with the write lock.
    async fn add_news_of_hosts(&mut self, cancel: &CancellationToken, output: &mut ToolOutput) {
        let admission = &self.writes.shell.admission;
        let settled = cancel.run_until_cancelled(admission.settled_news());
        let Some(news) = self.control.wait_for("a person's answer about a host", cancel, settled).await else {
            return admission.withdraw_questions();
        };
        output.output += &news.note();
        output.facts.refused_hosts = news.refused.into_iter().collect();
    }

    /// Asks policy, extensions, a person if need be, and then the user's hooks.
    async fn clear(&mut self, pending: &mut PendingCall<'_>) -> Result<Clearance, NotRun> {
        let mut judgment = self.judge(pending, PathsToProtect::default()).await;
        if pending.user_command.is_some() {
            let (context, permission) = judgment?;
            return self.obtain_permit(pending, context, permission).await;
        }
        let is_allowed = match judgment {
            Ok((_, Permission::Given(_))) => true,
            Ok((_, Permission::Needed { .. })) => self.control.session.state().approved_request().is_some(),
            Err(ref refusal) if refusal.is_forbidden() => false,
            // The call is a mistake, which no permission would mend.
            Err(mistake) => return Err(mistake.into()),
        };
        match review_permission(self.interceptors, self.control, pending.call, &pending.tool, is_allowed).await? {
            PermissionReview::Upheld => {}
            PermissionReview::Refused(refusal) => return Err(refusal.into()),
            PermissionReview::Overruled => {
                pending.is_overruled = true;
                judgment = self.judge(pending, PathsToProtect::default()).await;
            }
        }
        let (context, permission) = judgment?;
        let clearance = self.obtain_permit(pending, context, permission).await?;
        match hooks::objection_to_call(self.control, pending.call).await? {
            Some(refusal) => Err(refusal.into()),
            None => Ok(clearance),
        }
    }

    /// Holds a call against the gate. One that is overruled passes every rule, but the sandbox policy and a read-only
    /// mode still hold.
    async fn judge(
        &self,
        pending: &PendingCall<'_>,
        to_protect: PathsToProtect,
    ) -> Result<(Arc<CallContext>, Permission), Refusal> {
        let session = &self.control.session;
        // With no good config there are no rules to go by, and that must not mean that all is allowed.
        let config =
            session.env.config().map_err(|problem| Refusal::forbidden(format!("the config is broken: {problem}.")))?;
        let copy = pending.copy.as_ref().map(|copy| (copy.root.clone(), copy.temp.clone()));
        let build_gate = self.gates.for_call(session, to_protect, pending.tool.is_command(), copy);
        let host_rules = Arc::new(self.gates.host_rules(session));
        let fetched = if let CallAccess::Fetches(url) = pending.tool.access() { Gate::endpoint_of(url) } else { None };
        let fetched_host = match fetched {
            Some(endpoint) if config.sandbox.network == NetworkAccess::Listed => host_rules.verdict_on(&endpoint).await,
            Some(endpoint) => config.policy.judge_host(&endpoint),
            None => HostVerdict::Unlisted,
        };
        let (tool, name, is_overruled) = (pending.tool.clone(), pending.call.name.clone(), pending.is_overruled);
        let (gate, ClearedCall { paths, sandbox, addresses, permission }) = blocking(move || {
            let mut gate = Gate { fetched_host, ..build_gate() };
            if !is_overruled {
                return gate.judge(&name, &tool.access()).map(|cleared| (gate, cleared));
            }
            // The rules are put back, since they still decide what a search shows.
            let policy = std::mem::take(&mut gate.policy);
            let cleared =
                ClearedCall { permission: Permission::Given(Permit::Extension), ..gate.judge(&name, &tool.access())? };
            gate.policy = policy;
            Ok((gate, cleared))
        })
        .await?;
        let context = CallContext {
            call: pending.call.id.clone(),
            gate,
            paths,
            sandbox,
            addresses,
            takes_images: self.takes_images,
            seen: session.state().seen.clone(),
            is_goal: session.state().goal.is_some(),
            env: session.env.for_commands(),
            withheld: if matches!(pending.user_command, Some((Purpose::Typed, _))) {
                Vec::new()
            } else {
                session.env.withheld()
            },
            host_rules,
            limits: config.sandbox.limits,
            subfolder: session.state().goal.as_ref().and_then(|goal| match pending.user_command {
                Some((Purpose::Setup, _)) => goal.terms.setup_in.clone(),
                Some((Purpose::Typed, _)) | None => None,
                Some(_) => goal.terms.verify_in.clone(),
            }),
            workspace: pending.copy.as_ref().map_or(&self.writes.workspace, |copy| &copy.state).clone(),
            bash_timeout: config.bash_timeout,
            output_cap: session.state().output_cap(),
            shell: self.writes.shell.clone(),
            session: session.id,
            store: self.writes.store.clone(),
            memory: session.memory(),
            resources: session.resource_dirs(),
            feed: session.journal.feed().clone(),
            redactor: session.env.redactor(),
            cancel: pending.cancel.clone(),
        };
        Ok((Arc::new(context), permission))
    }

    /// Gives the call's permit. If a person must be asked first, it opens a request, and the call is not run now.
    async fn obtain_permit(
        &mut self,
        pending: &PendingCall<'_>,
        context: Arc<CallContext>,
        permission: Permission,
    ) -> Result<Clearance, NotRun> {
        let state = self.control.session.state();
        let call_id = pending.call.id.clone();
        let request = match (&*pending.tool, permission) {
            _ if pending.user_command.is_some() => return Ok(Clearance { context, permit: Permit::Person }),
            (Tool::Ask(ask), _) => Request {
                choices: ask.choices.clone().unwrap_or_default(),
                ..state.new_request(RequestKind::Question, call_id, ask.question.clone())
            },
            (_, Permission::Given(permit)) => return Ok(Clearance { context, permit }),
            (_, Permission::Needed { why, always }) => {
                let (tool, call, described) = (pending.tool.clone(), pending.call.clone(), context.clone());
                let CallDescription { detail, mut diff } = blocking(move || tool.describe(&call, &described)).await?;
                if let Some(diff) = &mut diff {
                    context.redactor.redact(diff);
                }
                Request { why: Some(why), diff, always, ..state.new_request(RequestKind::Approval, call_id, detail) }
            }
        };
        // A person agreed to what they were shown. If the file has changed since, they are asked again.
        let is_same = |approved: &Request| {
            (&approved.detail, &approved.diff, &approved.why) == (&request.detail, &request.diff, &request.why)
        };
        if state.approved_request().is_some_and(is_same) {
            return Ok(Clearance { context, permit: Permit::Person });
        } else if self.control.session.rights().unattended {
            return Err(refusal_with_nobody_there(request.why).into());
        }
        self.control.session.stage(EventKind::RequestOpened(request.clone()));
        // A hook may answer the request, so it must be in the inbox first.
        self.control.commit().await?;
        self.control.background_hooks.start(hook_runs::on_request(&self.control.session, &request, Some(pending.call)));
        Err(NotRun::Interrupted)
    }

    /// Starts the call's peer, if it has one, before any lock is taken. Gives what the model must be told of a restart.
    async fn connect_peer(&mut self, pending: &PendingCall<'_>) -> Result<Option<String>, NotRun> {
        let Tool::Peer(peer_call) = &*pending.tool else { return Ok(None) };
        let connecting = pending.cancel.run_until_cancelled(peer_call.connect());
        match self.control.wait_for("the peer to start", &pending.cancel, connecting).await.ok_or(Interrupted)? {
            Ok(copy) => Ok(self.peer_tools.restart_notice(peer_call.source(), copy)),
            Err(failure) => Err(NotRun::Answered(failure.into())),
        }
    }

    /// Puts the call's intent on disk, and then runs it.
    async fn record_and_run(
        &mut self,
        PendingCall { call, tool, user_command, cancel, .. }: PendingCall<'_>,
        Clearance { context, permit }: Clearance,
        lock: &mut Option<Arc<WriteLock>>,
    ) -> Result<ToolOutput, Interrupted> {
        let mut write = None;
        if tool.writes_files() {
            let (tool, context) = (tool.clone(), context.clone());
            match blocking(move || tool.plan(&context)?.map(|plan| plan.record(&context)).transpose()).await {
                Ok(recorded) => write = recorded,
                Err(refusal) => return Ok(refusal.into()),
            }
        }
        let session = &mut self.control.session;
        if context.sandbox == Some(Confinement::Landlock) {
            session.warn_once(LANDLOCK_GAPS.into());
            if context.gate.sandbox_policy.network == NetworkAccess::Listed && !reasonix_sandbox::can_limit_ports() {
                session.warn_once(NO_PORT_LIMITS.into());
            }
        }
        if let Some((purpose, command)) = user_command {
            session.stage(EventKind::CheckStarted {
                purpose,
                command,
                sandbox: context.sandbox.unwrap_or(Confinement::None),
            });
        } else if tool.has_effects() {
            let planned = write.as_ref().map(|write| write.changes.changes.clone()).unwrap_or_default();
            session.stage(EventKind::CallStarted {
                call: call.id.clone(),
                allowed_by: permit,
                sandbox: context.sandbox,
                planned,
            });
        }
        self.control.commit().await?;
        let is_peer_with_lock = matches!(*tool, Tool::Peer(_)) && lock.is_some();
        let work = tool.run(context, write);
        Ok(if is_peer_with_lock {
            self.writes.run_peer_call(self.control, lock, &cancel, work).await
        } else {
            self.control.wait_for("it to end", &cancel, work).await
        })
    }
}

/// `why` is the reason that approval is needed. A question has none.
fn refusal_with_nobody_there(why: Option<String>) -> Refusal {
    Refusal::forbidden(match why {
        Some(why) => format!(
            "this needs approval ({why}), and nobody is there to give it. Go on without it, and say so in your report."
        ),
        None => {
            "nobody is there to answer. Choose what the user would most likely want, and say so in your report.".into()
        }
    })
}

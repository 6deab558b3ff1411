//! One tool call: through the gate, in its turn, with its intent on disk before its effect.

use std::sync::Arc;

use reasonix_base::blocking;
use reasonix_proto::{
    EventKind,
    authority::{Confinement, Mode, Permit},
    event::{Call, CallResult, Outcome, Purpose},
};
use reasonix_tools::{MAX_REDIRECTS, Refusal, Tool, ToolOutput, WebFetch, gate};
use reasonix_workspace::image;

use crate::session::{Leave, SessionTask, intercept::Halted};

const LANDLOCK_GAPS: &str = "bubblewrap is missing or cannot run here, so commands are confined by Landlock, which does not \
stop them from writing to .git or reasonix.toml, changing file modes, or listing hidden folders, and which gives them no Unix sockets or pseudo-terminals. Install bubblewrap to close that gap";

/// Whose call it is.
pub enum Caller {
    Model,
    /// The user wrote the command, so nobody need be asked about it.
    Host {
        purpose: Purpose,
        command: String,
    },
}

impl SessionTask {
    pub(super) async fn call(&mut self, mut call: Call) -> Result<(), Leave> {
        // Only a debug build has this way for a test to make one session panic.
        debug_assert!(std::env::var("REASONIX_PANIC_ON").ok().is_none_or(|words| !call.arguments.contains(&words)));
        self.refresh_config();
        let (mut tool, mut postscript) = (self.tool_for(&mut call).await, String::new());
        if tool.is_ok() {
            match self.before_tool(&mut call).await {
                Ok(Ok(None)) => {}
                Ok(Ok(Some(change))) => (tool, postscript) = (self.tool_for(&mut call).await, change),
                Ok(Err(refusal)) => tool = Err(refusal),
                Err(Halted) => return Ok(()),
            }
        }
        let answer = match tool {
            Ok(task @ Tool::Task(_)) => self.delegate(&call, task).await.err().map(ToolOutput::from),
            Ok(tool) => self.run_tool(&call, tool).await?,
            Err(refusal) => Some(refusal.into()),
        };
        let Some(mut answer) = answer else { return Ok(()) };
        self.after_tool(&call, &mut answer).await;
        answer.output += &postscript;
        let rounds = self.after_call_rounds(&call, &answer);
        self.finish(call, answer);
        self.run_rounds(rounds).await
    }

    async fn tool_for(&mut self, call: &mut Call) -> Result<Tool, Refusal> {
        if let Some(tool) = self.added_tool(call)? {
            self.takes_images = self.known_model(None, true).await.is_ok_and(|model| model.takes_images());
            return Ok(tool);
        }
        let (state, mut tool) = (self.journal.state(), Tool::parse(call)?);
        if !state.prompt.tools.iter().any(|tool| tool.name == call.name) {
            return Err(Refusal::forbidden(format!("{} is not among this session's tools.", call.name)));
        }
        match &mut tool {
            // What a person approved may be an address that the call was redirected to.
            Tool::WebFetch(fetch) => {
                state.approved().into_iter().for_each(|approved| fetch.url.clone_from(&approved.detail))
            }
            Tool::ReadFile(read) if image::is_named_as_one(&read.path) => {
                self.takes_images = self.known_model(None, true).await.is_ok_and(|model| model.takes_images());
            }
            _ => {}
        }
        Ok(tool)
    }

    async fn run_tool(&mut self, call: &Call, tool: Tool) -> Result<Option<ToolOutput>, Leave> {
        // Nobody is asked about a command that could not run anyway.
        if let Tool::Bash(bash) = &tool
            && let Err(refusal) = bash.check_length()
        {
            return Ok(Some(refusal.into()));
        }
        let mut answer = self.pass_gate(call, Arc::new(tool), Caller::Model).await?;
        for _ in 0..MAX_REDIRECTS {
            let Some(url) = answer.as_mut().and_then(|answer| answer.redirect.take()) else { break };
            answer = self.pass_gate(call, Arc::new(Tool::WebFetch(WebFetch { url })), Caller::Model).await?;
        }
        Ok(answer)
    }

    /// `None` when the call has not run and is still to be decided: it waits for a person, or was stopped.
    pub(super) async fn pass_gate(
        &mut self,
        call: &Call,
        tool: Arc<Tool>,
        caller: Caller,
    ) -> Result<Option<ToolOutput>, Leave> {
        let cancel = self.host.stopping.child_token();
        let (mut turn, mut nested, mut is_screened) = (None, Vec::new(), !matches!(caller, Caller::Model));
        // Extensions have no say in a command that the user wrote.
        let (mut postscript, mut is_overruled) = (String::new(), is_screened.then_some(false));
        // What held while it waited for the lock may hold no longer, so it is judged again with the lock.
        let (context, permit) = loop {
            let (context, leave) =
                match self.judge_with_extensions(call, &tool, &cancel, &nested, &mut is_overruled).await {
                    Ok(Ok(judged)) => judged,
                    Ok(Err(refusal)) => return Ok(Some(refusal.into())),
                    Err(Halted) => return Ok(None),
                };
            let leave = if matches!(caller, Caller::Model) { leave } else { gate::Permission::Given(Permit::Person) };
            let permit = match self.obtain(leave, call, &tool, &context).await {
                Ok(Some(permit)) => permit,
                Ok(None) => return Ok(None),
                Err(refusal) => return Ok(Some(refusal.into())),
            };
            if !std::mem::replace(&mut is_screened, true) {
                match self.before_call_hooks(call).await {
                    Ok(true) => {}
                    Ok(false) => return Ok(None),
                    Err(refusal) => return Ok(Some(refusal.into())),
                }
                if let Tool::Peer(peer) = &*tool {
                    postscript = match self.connect(peer, &cancel).await {
                        Ok(Some(note)) => note,
                        Ok(None) => return Ok(None),
                        Err(failure) => return Ok(Some(failure)),
                    };
                }
            }
            if turn.is_some() || !tool.may_write() || context.gate.mode == Mode::ReadOnly {
                break (context, permit);
            }
            let Some((taken, waited)) = self.take_turn(&cancel).await? else { return Ok(None) };
            let taken = Arc::new(taken);
            let Some(found) = self.begin_write(&taken, &context).await else { return Ok(None) };
            nested = found;
            turn = Some(taken);
            if !waited && nested.is_empty() {
                break (context, permit);
            }
        };

        let (planner, planning) = (tool.clone(), context.clone());
        let plan = match tool.writes_files() {
            true => blocking(move || planner.plan(&planning)?.map(|plan| plan.record(&planning)).transpose()).await,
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
                let (is_peer, work) = (matches!(*tool, Tool::Peer(_)), tool.run(context.clone(), plan));
                match is_peer && turn.is_some() {
                    true => self.attend_briefly_locked(&mut turn, &cancel, work).await,
                    false => self.attend(&cancel, work).await,
                }
            }
        };
        if let Some(turn) = turn {
            match context.sandbox {
                None => self.end_edit(turn, &answer.facts.changes).await,
                // A background job's changes are found later, with those of any other job.
                Some(_) => {
                    self.end_write(turn, (!context.gate.holds_home).then_some(&mut answer.facts.changes), &cancel).await
                }
            }
        }
        answer.output += &postscript;
        Ok(Some(answer))
    }

    fn finish(
        &mut self,
        Call { id: call, name, .. }: Call,
        ToolOutput { outcome, mut output, facts, event, .. }: ToolOutput,
    ) {
        self.setting.redactor().clean(&mut output);
        self.show_extensions("tool_result", &output, &name);
        if let Some(event) = event.filter(|_| outcome == Outcome::Ok) {
            self.journal.stage(*event);
        }
        self.journal.stage(EventKind::CallFinished(CallResult { call, outcome, output, facts }));
    }
}

//! One call of the model's, from its name and arguments to its recorded result.

use std::sync::Arc;

use reasonix_proto::{
    EventKind,
    event::{Call, CallResult, Outcome},
};
use reasonix_tools::{MAX_REDIRECTS, Refusal, Tool, ToolOutput, WebFetch};
use reasonix_workspace::image;

use super::{gate_passage::GatePassage, start_subagent::SubagentStarter};
use crate::{
    control::Interrupted,
    loaded::{ModelDetail, ModelResolver, hook_runs},
    parts::{
        hooks,
        interceptors::calls::{CallReview, review_call, review_result},
    },
};

const MAX_READS_AT_ONCE: usize = 8;

pub struct CallStep<'a> {
    pub gate: GatePassage<'a>,
    pub subagents: SubagentStarter<'a>,
    pub models: &'a ModelResolver,
}

impl CallStep<'_> {
    pub async fn run(&mut self, mut call: Call) -> Result<(), Interrupted> {
        // Only a debug build has this way for a test to make one session panic.
        debug_assert!(std::env::var("REASONIX_PANIC_ON").ok().is_none_or(|words| !call.arguments.contains(&words)));
        self.gate.control.session.refresh_config();
        if Box::pin(self.run_next_reads_at_once()).await? {
            return Ok(());
        }
        let mut tool = self.tool_for(&mut call).await;
        let mut change_notice = None;
        if tool.is_ok() {
            match review_call(self.gate.interceptors, self.gate.control, &mut call).await? {
                CallReview::Unchanged => {}
                CallReview::Changed(notice) => (tool, change_notice) = (self.tool_for(&mut call).await, Some(notice)),
                CallReview::Refused(refusal) => tool = Err(refusal),
            }
        }
        let mut result = match tool {
            Ok(task @ Tool::Task(_)) => match self.start_subagent(&call, task).await? {
                Some(refusal) => refusal,
                // The call's result comes when the subagent has answered.
                None => return Ok(()),
            },
            Ok(tool) => self.run_tool(&call, tool).await?,
            Err(refusal) => refusal.into(),
        };
        review_result(self.gate.interceptors, self.gate.control, &call, &mut result).await;
        result.output.extend(change_notice);
        let due_hooks = hook_runs::after_call(&self.gate.control.session, &call, &result);
        self.record_result(call, result);
        hooks::run_in_order(self.gate.control, due_hooks).await
    }

    /// Runs the next calls together, if several in a row only read. Returns whether any now has its result.
    ///
    /// Hooks and extensions are promised one call at a time, so with any of those the calls run in turn.
    async fn run_next_reads_at_once(&mut self) -> Result<bool, Interrupted> {
        let (state, config) = (self.gate.control.session.state(), self.gate.control.session.config());
        let is_watched = || config.hooks.commands().next().is_some() || !config.packages.is_empty();
        if state.prompt.unanswered().len() < 2
            || state.approved_request().is_some()
            || state.subagents.assignments().next().is_some()
            || is_watched()
        {
            return Ok(false);
        }
        let is_read = |call: &&Call| Tool::parse(call).is_ok_and(|tool| tool.only_reads());
        let mut calls: Vec<Call> =
            state.prompt.unanswered().iter().take_while(is_read).take(MAX_READS_AT_ONCE).cloned().collect();
        let mut reads = Vec::new();
        for call in calls.iter_mut() {
            let Ok(tool) = self.tool_for(call).await else { break };
            reads.push((&*call, tool));
        }
        if reads.len() < 2 {
            return Ok(false);
        }
        // A fetch that is sent elsewhere must pass the gate again, so it and the calls after it run in turn.
        let mut outputs = self.gate.run_reads_at_once(reads).await?;
        outputs.truncate(outputs.iter().take_while(|output| output.redirect.is_none()).count());
        let has_results = !outputs.is_empty();
        calls.into_iter().zip(outputs).for_each(|(call, output)| self.record_result(call, output));
        Ok(has_results)
    }

    async fn tool_for(&mut self, call: &mut Call) -> Result<Tool, Refusal> {
        let session = &self.gate.control.session;
        let mut tool = match self.gate.peer_tools.tool_for(session, call)? {
            Some(tool) => tool,
            None => {
                let tool = Tool::parse(call)?;
                if !session.state().prompt.tools.iter().any(|offered| offered.name == call.name) {
                    return Err(Refusal::forbidden(format!("{} is not among this session's tools.", call.name)));
                }
                tool
            }
        };
        // What a person approved may be an address that the call was redirected to.
        if let (Tool::WebFetch(fetch), Some(approved)) = (&mut tool, session.state().approved_request()) {
            fetch.url.clone_from(&approved.detail);
        }
        let may_give_image = match &tool {
            Tool::Peer(_) => true,
            Tool::ReadFile(read) => image::has_image_extension(&read.path),
            _ => false,
        };
        if may_give_image {
            let model = self.models.resolve(session, None, ModelDetail::Full).await;
            self.gate.takes_images = model.is_ok_and(|model| model.takes_images());
        }
        Ok(tool)
    }

    async fn run_tool(&mut self, call: &Call, tool: Tool) -> Result<ToolOutput, Interrupted> {
        // Nobody is asked about a command that could not run anyway.
        if let Tool::Bash(bash) = &tool
            && let Err(refusal) = bash.check_length()
        {
            return Ok(refusal.into());
        }
        let mut result = self.gate.run_call(call, tool).await?;
        // The gate must judge each address that a fetch is sent on to.
        for _ in 0..MAX_REDIRECTS {
            let Some(url) = result.redirect.take() else { break };
            result = self.gate.run_call(call, Tool::WebFetch(WebFetch { url })).await?;
        }
        Ok(result)
    }

    /// Gives the call's result if no subagent is started for it.
    async fn start_subagent(&mut self, call: &Call, tool: Tool) -> Result<Option<ToolOutput>, Interrupted> {
        let tool = Arc::new(tool);
        if let Err(not_run) = self.gate.clear_call(call, tool.clone()).await {
            return not_run.into_result().map(Some);
        }
        let Tool::Task(task) = &*tool else { unreachable!("only a task starts a subagent") };
        let profile = task.profile.as_deref().map(str::trim).filter(|name| !name.is_empty());
        let started = self.subagents.start_for_call(
            &mut self.gate.control.session,
            self.gate.peer_tools,
            call.id.clone(),
            profile,
            &task.prompt,
        );
        Ok(started.await.err().map(|error| Refusal::mistake(error).into()))
    }

    fn record_result(&mut self, call: Call, ToolOutput { outcome, mut output, facts, event, .. }: ToolOutput) {
        let session = &mut self.gate.control.session;
        session.env.redactor().redact(&mut output);
        self.gate.interceptors.announce(session, "tool_result", &output, &call.name);
        if outcome == Outcome::Ok {
            session.stage_all(event.map(|event| *event));
        }
        session.stage(EventKind::CallFinished(CallResult { call: call.id, outcome, output, facts }));
    }
}

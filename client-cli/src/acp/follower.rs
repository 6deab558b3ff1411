//! Turns a session's events into what the editor draws, whichever client set the work going.

use std::{collections::HashMap, sync::Arc};

use agent_client_protocol::v1::{schema as acp, schema::SessionUpdate};
use reasonix_proto::{
    CallId, Event, EventKind, Problem, RequestId, Standing, WaitReason,
    authority::{Request, RequestKind},
    event::{Call, CallResult, CheckResult, NoticeKind, Reply, TurnEndReason},
    live::{Delta, Update},
    method::{SessionGet, SessionSubscribe},
    review::{Todo, TodoStatus},
    socket::Client,
};
use tokio::task::AbortHandle;

use super::{call, content::chunk, permission, thread::EditorThread};
use crate::{
    follow::{cut_off, parse, seq_of},
    view::{markdown::fenced, surface, text},
};

/// How much of a running command's output is shown, from its end. The whole of it is sent with each update.
const LIVE_OUTPUT: usize = 4 << 10;

pub struct TranscriptForwarder {
    thread: Arc<EditorThread>,
    is_replay: bool,
    /// How many bytes of the coming reply's text and reasoning the editor has.
    text: usize,
    reasoning: usize,
    output: String,
    calls: HashMap<CallId, Call>,
    /// The id that the editor knows the running check by.
    check: String,
    asking: Option<PendingPermission>,
}

/// Dropping it takes the question back.
struct PendingPermission(RequestId, AbortHandle);

impl Drop for PendingPermission {
    fn drop(&mut self) {
        self.1.abort();
    }
}

impl TranscriptForwarder {
    pub fn new(thread: Arc<EditorThread>, is_replay: bool) -> Self {
        let (text, reasoning, output, calls, check, asking) = Default::default();
        Self { thread, is_replay, text, reasoning, output, calls, check, asking }
    }

    /// Goes on from what the editor has, up to the event `last`.
    pub async fn run(mut self, last: u64) -> Result<(), Problem> {
        let link = self.thread.link.clone();
        loop {
            let now = link.connection();
            match self.follow(&now.client, last).await {
                Err(problem) => link.recover(&now, problem).await?,
                done => return done,
            }
        }
    }

    async fn follow(&mut self, client: &Client, last: u64) -> Result<(), Problem> {
        let (id, mut after) = (self.thread.id, *self.thread.last_sent_seq.borrow());
        let mut updates = client.subscribe(SessionSubscribe { id, after }).await?;
        if !self.is_replay {
            let view = client.call(SessionGet { id }).await?;
            view.overview().request.iter().for_each(|open| self.ask(open));
        }
        while after < last {
            let raw = updates.next().await.ok_or_else(cut_off)?;
            match parse(&raw) {
                Update::Stored(event) => self.event(*event).await,
                Update::Live(delta) => self.preview(delta),
            }
            after = seq_of(&raw).unwrap_or(after);
            self.thread.last_sent_seq.send_replace(after);
        }
        Ok(())
    }

    /// After a missed delta the offsets no longer meet, and the stored reply brings the rest.
    fn preview(&mut self, delta: Delta) {
        match delta {
            Delta::TextDelta { offset, text } if offset == self.text => {
                self.text += text.len();
                self.thread.send_update(SessionUpdate::AgentMessageChunk(chunk(text)));
            }
            Delta::ReasoningDelta { offset, text } if offset == self.reasoning => {
                self.reasoning += text.len();
                self.thread.send_update(SessionUpdate::AgentThoughtChunk(chunk(text)));
            }
            Delta::OutputDelta { call, text } => {
                self.output += &text;
                self.output.drain(..self.output.floor_char_boundary(self.output.len().saturating_sub(LIVE_OUTPUT)));
                let id = if self.calls.contains_key(&call) { call.to_string() } else { self.check.clone() };
                self.update(id, acp::ToolCallUpdateFields::new().content(vec![call::output(&self.output)]));
            }
            _ => {}
        }
    }

    fn update(&self, call: String, fields: acp::ToolCallUpdateFields) {
        self.thread.send_update(SessionUpdate::ToolCallUpdate(acp::ToolCallUpdate::new(call, fields)));
    }

    /// The host's words, apart from the model's.
    fn host(&self, what: &str, details: [Option<String>; 2]) {
        let details = details.into_iter().flatten().collect::<Vec<_>>().join("\n");
        let details = if details.is_empty() { details } else { fenced(&text::hint(&details)) };
        self.thread.send_note(&format!("**Host:** {what}\n{details}"));
    }

    async fn event(&mut self, Event { seq, kind, .. }: Event) {
        let thread = self.thread.clone();
        match kind {
            EventKind::UserMessage { .. } if thread.take_echo() => {}
            EventKind::UserMessage { text, .. } => thread.send_update(SessionUpdate::UserMessageChunk(chunk(text))),
            EventKind::ModelAsked { .. } => (self.text, self.reasoning) = (0, 0),
            EventKind::ModelReplied(reply) => self.reply(reply),
            EventKind::ModelFailed { failure, retry_at: Some(_), .. } if !self.is_replay => {
                self.host("the request failed, and is tried again.", [Some(failure.message), None])
            }
            EventKind::CallStarted { call, .. } => {
                self.update(call.to_string(), acp::ToolCallUpdateFields::new().status(acp::ToolCallStatus::InProgress))
            }
            EventKind::CallFinished(CallResult { call, outcome, output, facts }) => {
                self.output.clear();
                self.calls.remove(&call);
                self.update(call.to_string(), call::result(&thread, outcome, &output, &facts).await);
            }
            EventKind::CheckStarted { purpose, command, .. } => {
                self.check = format!("check-{seq}");
                thread.send_update(SessionUpdate::ToolCall(call::check(self.check.clone(), purpose, &command)));
            }
            EventKind::CheckFinished(CheckResult { outcome, output, facts, .. }) => {
                self.output.clear();
                self.update(self.check.clone(), call::result(&thread, outcome, &output, &facts).await);
            }
            EventKind::RequestOpened(request) | EventKind::ChildAsked { request: Some(request) } => {
                if request.kind == RequestKind::Question {
                    thread.send_note(&permission::question(&request));
                }
                self.ask(&request);
            }
            EventKind::RequestAnswered { .. }
            | EventKind::RequestWithdrawn { .. }
            | EventKind::ChildAsked { request: None }
            | EventKind::StopRequested { .. } => self.asking = None,
            EventKind::TodosWritten { todos } => {
                thread.send_update(SessionUpdate::Plan(acp::Plan::new(todos.into_iter().map(entry).collect())))
            }
            EventKind::HostNotice { kind: NoticeKind::Plan, text, .. } => thread.send_note(&text),
            EventKind::GoalClaimed { summary, .. } => thread.send_note(&format!("**The model says:** {summary}")),
            EventKind::GoalChanged(change) => match change.standing {
                Standing::Active | Standing::Waiting(WaitReason::Approval) => {}
                standing => self.host(&format!("the goal is {standing}."), [change.detail, change.hint]),
            },
            // The prompt's own answer says it.
            EventKind::TurnEnded(end)
                if end.reason != TurnEndReason::Done && end.detail.is_some() && !thread.is_prompting() =>
            {
                self.host("the turn failed.", [end.detail, end.hint])
            }
            EventKind::AuthorityChanged(_) | EventKind::ModelChanged { .. } | EventKind::EffortChanged { .. }
                if !self.is_replay =>
            {
                thread.announce_options().await
            }
            EventKind::SurfaceShown(shown) if !surface::is_status(&shown) => {
                thread.send_note(&fenced(&anstream::adapter::strip_str(&surface::describe(&shown)).to_string()))
            }
            EventKind::Summarised { .. } => {
                self.host("from here the model has a summary of what came before.", [None, None])
            }
            EventKind::RewindStarted(rewind) => self.host(&format!("rewound to {}.", rewind.to), [None, None]),
            EventKind::DaemonRestarted { .. } => {
                self.host("the daemon restarted, and has picked up from here.", [None, None])
            }
            EventKind::Warning { text } => self.host("a warning.", [Some(text), None]),
            _ => {}
        }
    }

    fn reply(&mut self, Reply { text, reasoning, calls, .. }: Reply) {
        let rest = |whole: &str, shown: &mut usize| {
            whole.get(std::mem::take(shown)..).filter(|rest| !rest.is_empty()).map(chunk)
        };
        let thought = rest(&reasoning, &mut self.reasoning).map(SessionUpdate::AgentThoughtChunk);
        let words = rest(&text, &mut self.text).map(SessionUpdate::AgentMessageChunk);
        thought.into_iter().chain(words).for_each(|update| self.thread.send_update(update));
        for call in calls.iter().map(Call::mended) {
            self.thread.send_update(SessionUpdate::ToolCall(call::announce(&call, &self.thread.root)));
            self.calls.insert(call.id.clone(), call);
        }
    }

    fn ask(&mut self, request: &Request) {
        let is_asked = self.asking.as_ref().is_some_and(|asking| asking.0 == request.id);
        if !self.is_replay && !is_asked && request.kind != RequestKind::Question {
            let call = self.calls.get(&request.call).filter(|_| request.session == self.thread.id).cloned();
            let task = tokio::spawn(permission::ask(self.thread.clone(), request.clone(), call));
            self.asking = Some(PendingPermission(request.id, task.abort_handle()));
        }
    }
}

fn entry(Todo { content, status }: Todo) -> acp::PlanEntry {
    let status = match status {
        TodoStatus::Pending => acp::PlanEntryStatus::Pending,
        TodoStatus::InProgress => acp::PlanEntryStatus::InProgress,
        TodoStatus::Completed => acp::PlanEntryStatus::Completed,
        TodoStatus::Unrecognised => acp::PlanEntryStatus::Pending,
    };
    acp::PlanEntry::new(content, acp::PlanEntryPriority::Medium, status)
}

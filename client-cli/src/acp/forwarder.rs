//! Forwards a session's transcript to the editor, whichever client set the work going.

use std::{collections::HashMap, sync::Arc};

use agent_client_protocol::v1::schema::{self as acp, SessionUpdate};
use reasonix_proto::{
    Problem, RequestId,
    authority::{Request, RequestKind},
    method::SessionGet,
    review::{Todo, TodoStatus},
    socket::Client,
    transcript::{
        CallItem, CallOrigin, CallStage, ItemContent, ItemId, NoteItem, NoteTopic, Prominence, TranscriptChange,
        TranscriptItem, TranscriptUpdate,
    },
};
use tokio::task::AbortHandle;

use super::{call, content::chunk, permission, thread::EditorThread};
use crate::{
    feed::{Feed, TranscriptFeed},
    view::{
        markdown::{fenced, inline},
        note, surface, text,
    },
};

/// How much of a running command's output is shown, from its end. The whole of it is sent with each update.
const LIVE_OUTPUT: usize = 4 << 10;

pub struct TranscriptForwarder {
    thread: Arc<EditorThread>,
    /// Whether it is sending history, in which nothing is asked or tried again any more.
    is_replay: bool,
    /// How many bytes of the coming reply the editor has.
    sent_text_len: usize,
    /// How many bytes of the coming thought the editor has.
    sent_reasoning_len: usize,
    live_output: String,
    /// The calls that have no result yet.
    calls: HashMap<ItemId, CallItem>,
    permission: Option<PendingPermission>,
}

/// A request that has been put to the editor. Dropping it takes the request back.
struct PendingPermission {
    request: RequestId,
    task: AbortHandle,
}

impl Drop for PendingPermission {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl TranscriptForwarder {
    pub fn new(thread: Arc<EditorThread>, is_replay: bool) -> Self {
        let (sent_text_len, sent_reasoning_len, live_output, calls, permission) = Default::default();
        Self { thread, is_replay, sent_text_len, sent_reasoning_len, live_output, calls, permission }
    }

    /// Goes on from what the editor has, up to the event `last`.
    pub async fn run(mut self, last: u64) -> Result<(), Problem> {
        let link = self.thread.link.clone();
        loop {
            let connection = link.connection();
            match self.forward(&connection.client, last).await {
                Err(problem) => link.recover(&connection, problem).await?,
                done => return done,
            }
        }
    }

    async fn forward(&mut self, client: &Client, last: u64) -> Result<(), Problem> {
        let (id, mut after) = (self.thread.id, *self.thread.last_sent_seq.borrow());
        let mut feed = TranscriptFeed::open(client, id, after).await?;
        if !self.is_replay
            && let Some(open) = &client.call(SessionGet { id }).await?.overview().request
        {
            self.ask_permission(open);
        }
        while after < last {
            let update = feed.next().await?;
            after = TranscriptFeed::seq_of(&update).unwrap_or(after);
            self.send(update).await;
            self.thread.last_sent_seq.send_replace(after);
        }
        Ok(())
    }

    async fn send(&mut self, update: TranscriptUpdate) {
        match update {
            TranscriptUpdate::Change(change) => self.send_change(change).await,
            // After a missed delta the offsets no longer meet, and the item brings the rest.
            TranscriptUpdate::TextDelta { offset, text } if offset == self.sent_text_len => {
                self.sent_text_len += text.len();
                self.thread.send_update(SessionUpdate::AgentMessageChunk(chunk(text)));
            }
            TranscriptUpdate::ReasoningDelta { offset, text } if offset == self.sent_reasoning_len => {
                self.sent_reasoning_len += text.len();
                self.thread.send_update(SessionUpdate::AgentThoughtChunk(chunk(text)));
            }
            TranscriptUpdate::OutputDelta { item, text } => {
                let output = &mut self.live_output;
                *output += &text;
                output.drain(..output.floor_char_boundary(output.len().saturating_sub(LIVE_OUTPUT)));
                if let Some(printing) = self.calls.get(&item) {
                    let fields = acp::ToolCallUpdateFields::new().content(vec![call::output(&self.live_output)]);
                    self.update_call(call::editors_id(&item, printing), fields);
                }
            }
            TranscriptUpdate::TextDelta { .. }
            | TranscriptUpdate::ReasoningDelta { .. }
            | TranscriptUpdate::Unrecognised(_) => {}
        }
    }

    async fn send_change(&mut self, change: TranscriptChange) {
        self.permission.take_if(|pending| change.closes_request(pending.request));
        for item in change.items {
            let is_new = item.seq == change.seq;
            self.send_item(item, is_new).await;
        }
        if change.ends_preview {
            (self.sent_text_len, self.sent_reasoning_len) = (0, 0);
        }
    }

    async fn send_item(&mut self, TranscriptItem { id, content, .. }: TranscriptItem, is_new: bool) {
        let thread = self.thread.clone();
        let send_rest = |whole: &str, sent_len: usize, kind: fn(acp::ContentChunk) -> SessionUpdate| {
            if let Some(rest) = whole.get(sent_len..).filter(|rest| !rest.is_empty()) {
                thread.send_update(kind(chunk(rest)));
            }
        };
        match content {
            ItemContent::Message { .. } if thread.take_echo() => {}
            ItemContent::Message { text, .. } => thread.send_update(SessionUpdate::UserMessageChunk(chunk(text))),
            ItemContent::Step { .. } => self.calls.clear(),
            ItemContent::Thought { text } => {
                send_rest(&text, self.sent_reasoning_len, SessionUpdate::AgentThoughtChunk)
            }
            ItemContent::Reply { text, .. } => send_rest(&text, self.sent_text_len, SessionUpdate::AgentMessageChunk),
            // The plan that comes of it is shown instead.
            ItemContent::Call(call) if matches!(call.origin, CallOrigin::Planning | CallOrigin::Review) => {}
            ItemContent::Call(call) => self.send_call(id, *call, is_new).await,
            ItemContent::Claim { summary, .. } => thread.send_note(&format!("**The model says:** {summary}")),
            ItemContent::Todos { todos } => {
                thread.send_update(SessionUpdate::Plan(acp::Plan::new(todos.into_iter().map(plan_entry).collect())))
            }
            ItemContent::Plan { text } => thread.send_note(&format!("**The planner says:**\n\n{text}")),
            ItemContent::Request(asked) if asked.ending.is_some() => {}
            ItemContent::Request(asked) => match asked.request.kind {
                RequestKind::Question => thread.send_note(&permission::question(&asked.request)),
                RequestKind::Approval | RequestKind::Plan => self.ask_permission(&asked.request),
                RequestKind::Unrecognised => thread.send_note("**Host:** a request of an unknown kind waits."),
            },
            ItemContent::Surface { surface } if surface::is_status(&surface) => {}
            ItemContent::Surface { surface } => {
                thread.send_note(&fenced(&anstream::adapter::strip_str(&surface::describe(&surface)).to_string()))
            }
            ItemContent::Note(note) => self.send_note(&note).await,
            ItemContent::Unrecognised(_) => thread.send_note("**Host:** an item of an unknown kind."),
        }
    }

    async fn send_call(&mut self, id: ItemId, item: CallItem, is_new: bool) {
        let editors_id = call::editors_id(&id, &item);
        if is_new {
            self.thread.send_update(SessionUpdate::ToolCall(call::announce(&id, &item, &self.thread.root)));
        }
        if let Some(result) = &item.result {
            self.live_output.clear();
            self.calls.remove(&id);
            return self.update_call(editors_id, call::result(&self.thread, result).await);
        }
        if !is_new && item.stage == CallStage::Running {
            self.update_call(editors_id, acp::ToolCallUpdateFields::new().status(acp::ToolCallStatus::InProgress));
        }
        self.calls.insert(id, item);
    }

    fn update_call(&self, editors_id: String, fields: acp::ToolCallUpdateFields) {
        self.thread.send_update(SessionUpdate::ToolCallUpdate(acp::ToolCallUpdate::new(editors_id, fields)));
    }

    /// Sends the host's words, set apart from the model's.
    async fn send_note(&self, note: &NoteItem) {
        match note.topic {
            Some(NoteTopic::SettingsChanged) if !self.is_replay => return self.thread.announce_options().await,
            Some(NoteTopic::ModelFailed) if self.is_replay => return,
            // The answer to the editor's prompt says it.
            Some(NoteTopic::TurnFailed) if self.thread.is_prompting() => return,
            _ if note.prominence < Prominence::Important => return,
            _ => {}
        }
        let details =
            [note.detail.as_deref(), note.hint.as_deref()].into_iter().flatten().collect::<Vec<_>>().join("\n");
        let details = if details.is_empty() { details } else { fenced(&text::hint(&details)) };
        self.thread.send_note(&format!("**Host:** {}.\n{details}", inline(&note::headline(note))));
    }

    fn ask_permission(&mut self, request: &Request) {
        let is_asked = self.permission.as_ref().is_some_and(|pending| pending.request == request.id);
        if self.is_replay || is_asked || !matches!(request.kind, RequestKind::Approval | RequestKind::Plan) {
            return;
        }
        // A subagent's call may have the id of one of this session's.
        let is_its_call =
            |item: &CallItem| request.session == self.thread.id && item.call.as_ref() == Some(&request.call);
        let found = self.calls.iter().find(|(_, item)| is_its_call(item));
        let announced = found.map(|(id, item)| call::announce(id, item, &self.thread.root));
        let task = tokio::spawn(permission::ask(self.thread.clone(), request.clone(), announced));
        self.permission = Some(PendingPermission { request: request.id, task: task.abort_handle() });
    }
}

fn plan_entry(Todo { content, status }: Todo) -> acp::PlanEntry {
    let status = match status {
        TodoStatus::Pending | TodoStatus::Unrecognised => acp::PlanEntryStatus::Pending,
        TodoStatus::InProgress => acp::PlanEntryStatus::InProgress,
        TodoStatus::Completed => acp::PlanEntryStatus::Completed,
    };
    acp::PlanEntry::new(content, acp::PlanEntryPriority::Medium, status)
}

//! `rx run`.

use clap::Args;
use reasonix_proto::{
    EventKind, SessionId, SessionView,
    authority::RequestKind,
    event::TurnEndReason,
    live::{Delta, Update},
    method::{SessionCreate, SessionGet, SessionInterrupt, SessionSay},
};
use serde_json::value::RawValue;
use tokio::signal::ctrl_c;

use super::attach;
use crate::{
    ask::{TerminalPrompter, follow_and_answer},
    commands::arguments::{MessageOptions, PermissionModeFlag, text_or_stdin},
    destination::{environment, working_folder},
    exit::{CommandResult, Exit},
    link::DaemonLink,
    view,
    view::{
        DIM, OutputStream, report,
        text::{count, safe},
        transcript::TranscriptPrinter,
    },
};

/// Run one turn: the reply goes to stdout, progress to stderr
///
/// Ctrl-C interrupts the turn. If rx is killed or its terminal closes, the turn goes on, and
/// `rx attach ID` shows it. A call that needs approval is asked about on the terminal, and refused
/// if there is none, or with --json. Background jobs end with the turn.
#[derive(Args)]
pub struct RunCommand {
    /// What to do; - reads it from stdin
    #[arg(required = true)]
    task: Vec<String>,
    /// Continue this session
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// A provider's name, a model's, or provider/model. With --session, it switches that session
    #[arg(long, value_name = "REF")]
    model: Option<String>,
    #[command(flatten)]
    extras: MessageOptions,
    #[command(flatten)]
    permissions: PermissionModeFlag,
    /// Print events, one a line
    #[arg(long)]
    json: bool,
}

impl RunCommand {
    pub async fn run(self) -> CommandResult {
        let json = self.json;
        let terminal = if json { None } else { TerminalPrompter::find(self.task == ["-"]) };
        let (link, id, after) = tokio::select! {
            biased;
            Ok(()) = ctrl_c() => return Ok(Exit::Interrupted),
            begun = self.begin(terminal.is_none()) => begun?,
        };
        let mut progress = TurnPrinter::new();
        let show = |update: &Update, raw: &RawValue| {
            if json { attach::print_raw_update(raw) } else { progress.update(update) }
        };
        let view = tokio::select! {
            biased;
            // A second Ctrl-C leaves without waiting for the turn to end.
            Ok(()) = interrupt_on_ctrl_c(&link, id) => return Ok(Exit::Interrupted),
            view = follow_and_answer(&link, id, after, terminal, show) => view?,
        };
        progress.finish(&view, json);
        Ok(Exit::of_session(&view))
    }

    /// Starts the turn, and returns the seq that it comes after.
    async fn begin(self, unattended: bool) -> Result<(DaemonLink, SessionId, u64), reasonix_proto::Problem> {
        let (text, env) = (text_or_stdin(self.task).await?, environment());
        let session: Option<SessionId> = self.session.map(|id| id.parse()).transpose()?;
        let (permission_mode, unattended) = (self.permissions.permission_mode, Some(unattended));
        let (images, MessageOptions { effort, plan, .. }, model) = (self.extras.images()?, self.extras, self.model);
        let link = DaemonLink::open().await?;
        let Some(id) = session else {
            let view = link
                .call(SessionCreate {
                    workspace: working_folder()?,
                    text: Some(text),
                    env,
                    model,
                    effort,
                    images,
                    plan,
                    permission_mode,
                    unattended,
                })
                .await?;
            return Ok((link, view.id(), 0));
        };
        let before = link.call(SessionGet { id }).await?;
        before.overview().warnings.iter().for_each(|warning| view::warn(warning));
        link.call(SessionSay {
            id,
            text,
            env,
            permission_mode,
            unattended,
            model,
            keep_model: true,
            effort,
            images,
            // Naming a mode is how a chat leaves plan mode with no plan approved.
            plan: (plan || permission_mode.is_some()).then_some(plan),
        })
        .await?;
        Ok((link, id, before.overview().seq))
    }
}

async fn interrupt_on_ctrl_c(link: &DaemonLink, id: SessionId) -> std::io::Result<()> {
    ctrl_c().await?;
    let interrupt = async {
        if let Err(problem) = link.call(SessionInterrupt { id }).await {
            view::warn(&format!("the turn goes on: {problem}"));
        }
        std::future::pending().await
    };
    tokio::select! {
        second = ctrl_c() => second,
        never = interrupt => never,
    }
}

/// Only the last reply belongs on stdout, and which one is last is known only when it is whole.
struct TurnPrinter {
    transcript: TranscriptPrinter,
    /// Where both streams are one screen, that does not matter, and text is shown as it comes.
    one_screen: bool,
    reply: String,
}

impl TurnPrinter {
    fn new() -> Self {
        let one_screen = OutputStream::Out.is_terminal() && OutputStream::Err.is_terminal();
        Self { transcript: TranscriptPrinter::new(OutputStream::Err), one_screen, reply: String::new() }
    }

    fn update(&mut self, update: &Update) {
        match update {
            Update::Live(Delta::TextDelta { .. }) if !self.one_screen => {}
            Update::Stored(event) => match &event.kind {
                EventKind::UserMessage { .. } => {}
                // Off a terminal, a plan is the reply.
                EventKind::RequestOpened(request)
                    if request.kind == RequestKind::Plan && !self.one_screen && !OutputStream::Err.is_terminal() =>
                {
                    self.reply.clone_from(&request.detail)
                }
                EventKind::RequestAnswered { .. } => {
                    self.reply.clear();
                    self.transcript.event(event);
                }
                EventKind::ModelReplied(reply) if reply.calls.is_empty() && reply.text.trim().is_empty() => {
                    view::warn("the model's reply was empty");
                }
                // A reply that the output limit cut off comes in several parts.
                EventKind::ModelReplied(reply) if reply.calls.is_empty() && !self.one_screen => {
                    self.reply += &reply.text
                }
                _ => self.transcript.event(event),
            },
            Update::Live(_) => self.transcript.update(update),
        }
    }

    fn finish(&mut self, view: &SessionView, json: bool) {
        self.transcript.end_line();
        if !self.reply.is_empty() {
            out!("{}", safe(self.reply.trim_end()));
        }
        match view {
            SessionView::Goal(goal) => OutputStream::Err.write(&format!("{}\n", report::status(goal))),
            SessionView::Chat(chat) => match &chat.ended {
                Some(end) if end.reason != TurnEndReason::Done && end.detail.is_some() => {
                    view::print_error(end.detail.as_deref().unwrap_or_default(), end.hint.as_deref());
                }
                _ if json => {}
                None => attach::print_ending(view),
                _ => {
                    let overview = &chat.overview;
                    let (steps, bill) = (count(overview.steps, "step"), report::bill(&overview.spend));
                    OutputStream::Err.write(&format!("{DIM}session {}, {steps}, cost {bill}{DIM:#}\n", overview.id));
                }
            },
        }
    }
}

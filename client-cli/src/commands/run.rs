//! `rx run`.

use clap::Args;
use reasonix_proto::{
    SessionId, SessionView,
    authority::RequestKind,
    event::TurnEndReason,
    method::{SessionCreate, SessionGet, SessionInterrupt, SessionSay},
    transcript::{ItemContent, RequestOutcome, TranscriptUpdate},
};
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
    #[command(flatten)]
    added: crate::destination::AddedFolders,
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
        let followed = async {
            if json {
                attach::print_events_until_settled(&link, id, after).await
            } else {
                follow_and_answer(&link, id, after, terminal, |update| progress.print(update)).await
            }
        };
        let view = tokio::select! {
            biased;
            // A second Ctrl-C leaves without waiting for the turn to end.
            Ok(()) = interrupt_on_ctrl_c(&link, id) => return Ok(Exit::Interrupted),
            view = followed => view?,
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
        let add_dirs = self.added.with_earlier()?;
        if session.is_some() && !add_dirs.is_empty() {
            let (code, message) = (reasonix_proto::Code::InvalidParams, "a session's folders are set when it is made");
            return Err(reasonix_proto::Problem::new(code, message, "Leave out --session or --add-dir."));
        }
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
                    add_dirs,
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

/// Prints a turn's progress on stderr, and keeps its answer for stdout. A reply is known to be the answer only once
/// it is whole.
struct TurnPrinter {
    transcript: TranscriptPrinter,
    /// Whether stdout and stderr are both the terminal. Replies are then printed as they come.
    one_screen: bool,
    reply: String,
}

impl TurnPrinter {
    fn new() -> Self {
        let one_screen = OutputStream::Out.is_terminal() && OutputStream::Err.is_terminal();
        Self { transcript: TranscriptPrinter::new(OutputStream::Err), one_screen, reply: String::new() }
    }

    fn print(&mut self, mut update: TranscriptUpdate) {
        match &mut update {
            TranscriptUpdate::TextDelta { .. } if !self.one_screen => return,
            TranscriptUpdate::Change(change) => change.items.retain(|item| !self.withholds(&item.content)),
            _ => {}
        }
        self.transcript.print(update);
    }

    /// Takes what belongs on stdout, and returns whether the item is kept from stderr.
    fn withholds(&mut self, item: &ItemContent) -> bool {
        match item {
            ItemContent::Message { .. } => return true,
            // A reply that the output limit cut off comes in several parts.
            ItemContent::Reply { text, is_answer: true, .. } if !self.one_screen => {
                self.reply += text;
                return true;
            }
            ItemContent::Request(asked) => match &asked.ending {
                // Off a terminal, a plan is the reply.
                None if asked.request.kind == RequestKind::Plan && !OutputStream::Err.is_terminal() => {
                    self.reply.clone_from(&asked.request.detail);
                    return true;
                }
                // The work goes on after an answer, so what came before was not the last reply.
                Some(ending) if ending.outcome != RequestOutcome::Withdrawn => self.reply.clear(),
                _ => {}
            },
            _ => {}
        }
        false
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

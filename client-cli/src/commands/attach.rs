//! `rx attach`.

use clap::Args;
use reasonix_proto::{
    Code, Goal, Problem, SessionId, SessionView,
    method::{GoalList, SessionGet},
};

use crate::{
    ask::{TerminalPrompter, follow_and_answer},
    exit::{CommandResult, Exit},
    feed::EventFeed,
    follow::follow,
    link::DaemonLink,
    tui,
    tui::{OpeningScreen, TuiExit},
    view,
    view::{OutputStream, report, text::safe_json, transcript::TranscriptPrinter},
};

/// Open a goal or chat. Leaving stops nothing
///
/// Off a terminal, or with --plain or --json, it prints the history, follows it, and exits as `rx goal wait` does: 0
/// completed, 1 abandoned, 3 waiting.
#[derive(Args)]
pub struct AttachCommand {
    /// The default is the one running goal, or on a terminal the board of all
    id: Option<String>,
    /// Print plain lines, and never ask anything
    #[arg(long)]
    plain: bool,
    /// Print events, one a line
    #[arg(long, conflicts_with = "plain")]
    json: bool,
}

impl AttachCommand {
    pub fn opens_ui(&self) -> bool {
        !self.plain && !self.json && tui::is_possible()
    }

    pub async fn run(self) -> CommandResult {
        let given = self.id.as_ref().map(|id| id.parse()).transpose()?;
        let link = DaemonLink::open().await?;
        if self.opens_ui() {
            // An id that is wrong is an error like any other, not an empty chat.
            if let Some(id) = given {
                link.call(SessionGet { id }).await?;
            }
            return Ok(
                match tui::run(given.map_or(OpeningScreen::Goals, OpeningScreen::Session), Some(link.connection()))
                    .await?
                {
                    TuiExit::Left(exit) => exit,
                    TuiExit::NeedsSetup => unreachable!("only a new chat leads to set-up"),
                },
            );
        }
        let id = match given {
            Some(id) => id,
            None => default_goal(link.call(GoalList::default()).await?)?,
        };
        print_until_settled(&link, id, self.json, None).await
    }
}

/// Prints a session from its start until it settles. With a terminal, its requests are asked about there.
pub async fn print_until_settled(
    link: &DaemonLink,
    id: SessionId,
    json: bool,
    terminal: Option<TerminalPrompter>,
) -> CommandResult {
    if json {
        return Ok(Exit::of_session(&print_events_until_settled(link, id, 0).await?));
    }
    let mut printer = TranscriptPrinter::new(OutputStream::Out);
    let view = follow_and_answer(link, id, 0, terminal, |update| printer.print(update)).await?;
    printer.end_line();
    print_ending(&view);
    Ok(Exit::of_session(&view))
}

/// Prints the events after the seq `after` as JSON, one a line, with the live deltas between them.
pub async fn print_events_until_settled(
    link: &DaemonLink,
    id: SessionId,
    mut after: u64,
) -> Result<SessionView, Problem> {
    follow::<EventFeed>(link, id, &mut after, |raw| out!("{}", safe_json(raw.get()))).await
}

/// Prints how a session stands, after its transcript.
pub fn print_ending(view: &SessionView) {
    match view {
        SessionView::Goal(goal) => out!("{}", report::status(goal)),
        SessionView::Chat(chat) => {
            if let Some(request) = &chat.overview.request {
                view::print_hint(&request.hint());
            }
            if let Some((detail, end)) = chat.ended.as_ref().and_then(|end| Some((end.detail.as_ref()?, end))) {
                view::print_error(detail, end.hint.as_deref());
            }
        }
    }
}

/// The one running goal. With none, it is the goal that changed last, which may have finished a moment ago.
fn default_goal(goals: Vec<Goal>) -> Result<SessionId, Problem> {
    let latest = goals.iter().max_by_key(|goal| goal.overview.updated).map(|goal| goal.overview.id);
    let running: Vec<Goal> = goals.into_iter().filter(|goal| !goal.standing.is_settled()).collect();
    match running.as_slice() {
        [] => latest
            .ok_or_else(|| Problem::new(Code::NotFound, "there are no goals", "Add one with `rx goal add \"…\"`.")),
        [only] => Ok(only.overview.id),
        several => {
            let ids: Vec<String> = several.iter().map(|goal| goal.overview.id.to_string()).collect();
            let message = format!("several goals are running: {}", ids.join(", "));
            Err(Problem::new(Code::InvalidParams, message, format!("Name one, as in `rx attach {}`.", ids[0])))
        }
    }
}

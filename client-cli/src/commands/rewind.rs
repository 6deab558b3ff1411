//! `rx rewind`.

use clap::Args;
use reasonix_proto::{
    change,
    change::{Cause, Point, RewindReport, Scope},
    method::{SessionPoints, SessionRewind},
};

use crate::{
    ask::TerminalPrompter,
    commands::arguments::{JsonFlag, RewindPointFlags, SessionIdArgument},
    exit::{CommandResult, Exit},
    link::DaemonLink,
    view,
    view::{
        DIM, YELLOW, table,
        table::plain,
        text::{count, one_line},
    },
};

/// Take a session's files and conversation back to before a turn or step
///
/// A file that someone else has changed since is left as it is, and the exit code is then 1. Whatever a rewind replaces is
/// kept, and --undo brings it back.
#[derive(Args)]
pub struct RewindCommand {
    #[command(flatten)]
    target: SessionIdArgument,
    #[command(flatten)]
    point: RewindPointFlags,
    /// Only the files
    #[arg(long)]
    files: bool,
    /// Only the conversation
    #[arg(long, conflicts_with = "files")]
    chat: bool,
    /// Show the turns and steps
    #[arg(long, conflicts_with_all = ["RewindPointFlags", "undo", "dry_run"])]
    list: bool,
    /// Show the effect, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Take the last rewind back
    #[arg(long, conflicts_with_all = ["RewindPointFlags", "files", "chat"])]
    undo: bool,
    #[command(flatten)]
    format: JsonFlag,
}

impl RewindCommand {
    pub async fn run(self) -> CommandResult {
        let (id, link, json) = (self.target.id()?, DaemonLink::open().await?, self.format.json);
        if self.list {
            let points = link.call(SessionPoints { id }).await?;
            if json {
                view::json(&points)
            } else {
                list(&points)
            }
            return Ok(Exit::Done);
        }
        let to = self.point.target().or(self.undo.then_some(change::Target::Undo)).unwrap_or_default();
        let scope = self.files.then_some(Scope::Files).or(self.chat.then_some(Scope::Chat)).unwrap_or_default();
        let rewind = async |dry_run| link.call(SessionRewind { id, to, scope, dry_run }).await;
        let mut shown = None;
        if !self.dry_run && !json && TerminalPrompter::find(false).is_some() {
            print(shown.insert(rewind(true).await?), true);
            if !TerminalPrompter::confirm("Go ahead?").await {
                return Ok(Exit::Failed);
            }
        }
        let report = rewind(self.dry_run).await?;
        match shown {
            _ if json => view::json(&report),
            Some(shown) if shown == report => out!("Done."),
            _ => print(&report, self.dry_run),
        }
        if !json && !self.dry_run && (report.conversation || !report.restored.is_empty()) {
            view::print_hint(&format!("`rx rewind {id} --undo` takes this back."));
        }
        Ok(if report.left.is_empty() || self.dry_run { Exit::Done } else { Exit::Failed })
    }
}

fn list(points: &[Point]) {
    let row = |point: &Point| {
        let files = if point.files.is_empty() { String::new() } else { count(point.files.len(), "file") };
        match point.step {
            None => [plain(point.turn), plain(""), plain(files), (view::BOLD, point.label.clone())],
            Some(step) => [plain(""), plain(step), plain(files), plain(&point.label)],
        }
    };
    table::print(&["TURN", "STEP", "CHANGED", "WHAT"], points.iter().map(row));
}

fn print(report: &RewindReport, is_plan: bool) {
    report.warnings.iter().for_each(|warning| view::warn(warning));
    let what = view::report::rewound(report);
    out!("{} {what} back to {}.", if is_plan { "This would take" } else { "Took" }, report.to);
    for change in &report.restored {
        let verb = if change.after.is_none() { "remove " } else { "restore" };
        let note = if change.by == Cause::DuringCommand { " (changed during a command)" } else { "" };
        out!("  {verb}  {}{DIM}{note}{DIM:#}", one_line(&change.path, 200));
    }
    for left in &report.left {
        out!("  {YELLOW}left     {}{YELLOW:#}: {}", one_line(&left.path, 200), one_line(&left.why, 200));
    }
    if !report.cannot_undo.is_empty() {
        out!("It cannot undo:");
        report.cannot_undo.iter().for_each(|effect| out!("  {}", one_line(effect, 200)));
    }
}

//! `rx goal diff`, `apply`, `discard`, `restore` and `purge`.

use std::io::Write;

use clap::Args;
use reasonix_proto::{
    attention::SessionAction,
    method::{GoalApply, GoalDiff, GoalDiscard, GoalPurge, GoalRestore},
    review::Settlement,
    verdict::Verdict,
};

use super::several::GoalTargets;
use crate::{
    commands::arguments::{JsonFlag, SessionIdArgument},
    exit::{CommandResult, Exit},
    link::DaemonLink,
    view,
    view::{
        OutputStream, report, request,
        text::{count, one_line},
    },
};

/// Show what a goal has changed, as a patch
#[derive(Args)]
pub struct GoalDiffCommand {
    #[command(flatten)]
    target: SessionIdArgument,
    /// Only the files, with their line counts
    #[arg(long)]
    stat: bool,
    /// Show the first attempt of a goal that was escalated
    #[arg(long)]
    first_attempt: bool,
    #[command(flatten)]
    format: JsonFlag,
}

/// Merge a worktree's changes into your checkout, uncommitted
///
/// Your own uncommitted work stays. A goal that conflicts changes nothing. Of a group, only verified goals are applied.
#[derive(Args)]
pub struct GoalApplyCommand {
    #[command(flatten)]
    targets: GoalTargets,
    #[command(flatten)]
    format: JsonFlag,
}

/// Drop a goal's changes: set its worktree and branch aside, or rewind the files it changed in place
///
/// `rx goal restore` takes this back, for as long as retention_days.
#[derive(Args)]
pub struct GoalDiscardCommand {
    #[command(flatten)]
    targets: GoalTargets,
    #[command(flatten)]
    format: JsonFlag,
}

/// Bring back the work of a goal that was discarded or removed
#[derive(Args)]
pub struct GoalRestoreCommand {
    #[command(flatten)]
    target: SessionIdArgument,
    #[command(flatten)]
    format: JsonFlag,
}

/// Delete for good what is kept of a goal that was discarded or removed
#[derive(Args)]
pub struct GoalPurgeCommand {
    #[command(flatten)]
    target: SessionIdArgument,
}

impl GoalRestoreCommand {
    pub async fn run(self) -> CommandResult {
        let id = self.target.id()?;
        let done = DaemonLink::open().await?.call(GoalRestore { id }).await?;
        if self.format.json {
            view::json(&done);
        }
        let hint = view::text::hint(&format!(" `rx goal diff {id}` shows its work."));
        Ok(print(&done, &format!("Restored goal {id}.{hint}"), &self.format))
    }
}

impl GoalPurgeCommand {
    pub async fn run(self) -> CommandResult {
        let id = self.target.id()?;
        DaemonLink::open().await?.call(GoalPurge { id }).await?;
        out!("Purged goal {id}.");
        Ok(Exit::Done)
    }
}

impl GoalDiffCommand {
    pub async fn run(self) -> CommandResult {
        let exact = !self.format.json && !OutputStream::Out.is_terminal();
        let request = GoalDiff {
            id: self.target.id()?,
            files_only: self.stat,
            exact,
            first_attempt: self.first_attempt,
            ..GoalDiff::default()
        };
        let diff = DaemonLink::open().await?.call(request).await?;
        for earlier in &diff.with {
            view::warn(&view::text::hint(&format!(
                "it builds on goal {earlier}, whose changes go with it. `rx goal diff {earlier}` shows those"
            )));
        }
        match &diff.patch {
            _ if self.format.json => view::json(&diff),
            None => diff.files.iter().for_each(|file| out!("{}", report::file(file))),
            Some(patch) if OutputStream::Out.is_terminal() => OutputStream::Out.write(&request::diff(patch)),
            // A program such as `git apply` needs every byte as it is.
            Some(patch) => {
                return Ok(std::io::stdout().write_all(patch.as_bytes()).map_or(Exit::Failed, |()| Exit::Done));
            }
        }
        Ok(Exit::Done)
    }
}

impl GoalApplyCommand {
    pub async fn run(self) -> CommandResult {
        let link = DaemonLink::open().await?;
        let ids = self
            .targets
            .ids(&link, |goal| goal.overview.allows(SessionAction::Apply) && goal.verdict == Verdict::Verified)
            .await?;
        let show = |id, done: &Settlement| {
            let with: String = done.with.iter().map(|earlier| format!(", with goal {earlier}")).collect();
            let summary = match done.files.len() {
                0 => format!("Goal {id} has nothing more to apply."),
                files => format!("Applied goal {id}{with}: {} changed, not committed.", count(files, "file")),
            };
            print(done, &summary, &self.format)
        };
        self.targets.for_each(ids, &self.format, async |id| link.call(GoalApply { id }).await, show).await
    }
}

impl GoalDiscardCommand {
    pub async fn run(self) -> CommandResult {
        let link = DaemonLink::open().await?;
        let mut ids = self.targets.ids(&link, |goal| goal.overview.allows(SessionAction::Discard)).await?;
        // Goals that worked in place on the same files can only be taken back from the last to the first.
        ids.sort_by(|first, second| second.cmp(first));
        let show = |id, done: &Settlement| {
            let undo = view::text::hint(&format!(" `rx goal restore {id}` brings its work back."));
            let extent = if done.left.is_empty() { "" } else { ", in part" };
            print(done, &format!("Discarded goal {id}{extent}.{undo}"), &self.format)
        };
        self.targets.for_each(ids, &self.format, async |id| link.call(GoalDiscard { id }).await, show).await
    }
}

/// Prints what is for people. With `--json`, that is only the warnings and the errors.
fn print(done: &Settlement, summary: &str, format: &JsonFlag) -> Exit {
    done.warnings.iter().for_each(|warning| view::warn(warning));
    if !format.json {
        out!("{summary}");
        done.files.iter().for_each(|path| out!("  {}", one_line(path, 200)));
    }
    done.left
        .iter()
        .for_each(|left| view::print_error(&format!("{} was left as it is: {}", left.path, left.why), None));
    if done.left.is_empty() { Exit::Done } else { Exit::Failed }
}

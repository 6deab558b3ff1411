//! `rx goal add`.

use clap::Args;
use reasonix_proto::{Standing, method::GoalAdd};

use crate::{
    ask::Terminal,
    commands::{Extras, Format, Outcome, Permissions, attach, folder, text},
    exit::Exit,
    link::{Link, aim::environment},
    view::{self, Stream, report},
};

/// Store a goal for this folder's workspace, print its id, and return
#[derive(Args)]
pub struct Add {
    /// The objective; - reads it from stdin
    #[arg(required = true)]
    text: Vec<String>,
    /// A command that must pass before the goal counts as completed
    #[arg(long, value_name = "CMD")]
    verify: Option<String>,
    /// Work on a git worktree and branch of its own, starting from your last commit
    #[arg(long)]
    worktree: bool,
    /// A command that prepares the worktree, such as "npm ci"
    #[arg(long, value_name = "CMD", requires = "worktree")]
    setup: Option<String>,
    /// A provider's name, a model's, or provider/model
    #[arg(long, value_name = "REF")]
    model: Option<String>,
    #[command(flatten)]
    extras: Extras,
    #[command(flatten)]
    permissions: Permissions,
    /// Refuse what would need approval, go on, and report it
    #[arg(long)]
    unattended: bool,
    /// Then follow it, as `rx attach` does
    #[arg(long)]
    attach: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    budgets: super::Budgets,
    #[command(flatten)]
    when: When,
}

#[derive(Args)]
#[command(next_help_heading = "When it runs")]
struct When {
    /// When this goal has completed. With --worktree, start from its result
    #[arg(long, value_name = "ID")]
    after: Option<String>,
    /// At a local time: 23:30, 11pm, "tomorrow 9:00", +2h, or an ISO date
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    /// Again at this period, such as 1d, each run as a new goal, until you cancel one
    #[arg(long, value_name = "PERIOD")]
    every: Option<String>,
    /// Only in the provider's cheap hours
    #[arg(long)]
    off_peak: bool,
    /// Higher goes first [default: 0]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    priority: Option<i32>,
}

impl Add {
    pub async fn run(self) -> Outcome {
        let request = GoalAdd {
            objective: text(self.text).await?,
            workspace: folder()?,
            env: environment(),
            model: self.model,
            images: self.extras.images()?,
            effort: self.extras.effort,
            plan: self.extras.plan,
            permission_mode: self.permissions.permission_mode,
            unattended: self.unattended.then_some(true),
            max_steps: self.budgets.max_steps,
            budget: self.budgets.budget,
            max_time: self.budgets.max_time,
            verify: self.verify,
            worktree: Some(self.worktree),
            setup: self.setup,
            after: self.when.after.map(|id| id.parse()).transpose()?,
            at: self.when.at,
            every: self.when.every,
            off_peak: Some(self.when.off_peak),
            priority: self.when.priority,
        };
        let link = Link::open().await?;
        let goal = link.call(request).await?;
        let id = goal.overview.id;
        if self.format.json {
            view::json(&goal)
        } else {
            out!("{id}")
        }
        if self.attach {
            return attach::watch(&link, id, self.format.json, Terminal::find(false)).await;
        }
        goal.overview.warnings.iter().for_each(|warning| view::warn(warning));
        if goal.standing != Standing::Active {
            Stream::Err.put(&format!("{}\n", report::status(&goal)));
        } else if Stream::Out.is_terminal() {
            view::advise(&format!("It is running. Watch it with `rx attach {id}`, or close this terminal."));
        }
        Ok(Exit::Done)
    }
}

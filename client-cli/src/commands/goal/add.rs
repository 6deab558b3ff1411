//! `rx goal add`.

use clap::{ArgGroup, Args};
use reasonix_proto::{Standing, goal::Predecessors, method::GoalAdd};

use crate::{
    ask::TerminalPrompter,
    commands::{
        arguments::{JsonFlag, MessageOptions, PermissionModeFlag, text_or_stdin},
        attach,
    },
    destination::{environment, working_folder},
    exit::{CommandResult, Exit},
    link::DaemonLink,
    view,
    view::{OutputStream, report},
};

/// Store a goal for this folder's workspace, print its id, and return
#[derive(Args)]
#[command(group(ArgGroup::new("has_worktree").multiple(true).args(["worktree", "land", "from"])))]
pub struct GoalAddCommand {
    /// The objective; - reads it from stdin
    #[arg(required_unless_present = "from")]
    text: Vec<String>,
    /// Add a worktree goal for each item of this list, in Markdown, plain text or JSON; - reads it from stdin
    #[arg(long, value_name = "FILE", conflicts_with_all = ["text", "attach"])]
    from: Option<std::path::PathBuf>,
    /// Only show the goals of the list, and what they can cost
    #[arg(long, requires = "from", conflicts_with = "text")]
    dry_run: bool,
    /// A command that must pass before the goal counts as completed
    #[arg(long, value_name = "CMD")]
    verify: Option<String>,
    /// After the check, have a second session review the work. Serious findings go back to the goal
    #[arg(long)]
    review: bool,
    /// If the goal stalls or gives up, try once more from the start with this model
    #[arg(long, value_name = "MODEL")]
    escalate: Option<String>,
    /// Work in a copy of the project, on a branch of its own
    #[arg(long)]
    worktree: bool,
    /// Start the worktree from this branch, tag or commit [default: what is checked out now]
    #[arg(long, value_name = "REF", requires = "has_worktree")]
    base: Option<String>,
    /// Start the worktree with your uncommitted work too, which never becomes part of its result
    #[arg(long, requires = "has_worktree")]
    with_changes: bool,
    /// A command that prepares the worktree, such as "make generate"
    #[arg(long, value_name = "CMD", requires = "has_worktree")]
    setup: Option<String>,
    /// Start from this branch, and land on it once verified. It is made if need be. Implies --worktree
    #[arg(long, value_name = "BRANCH")]
    land: Option<String>,
    /// Join this group of goals
    #[arg(long, value_name = "NAME")]
    group: Option<String>,
    /// A provider's name, a model's, or provider/model
    #[arg(long, value_name = "REF")]
    model: Option<String>,
    #[command(flatten)]
    extras: MessageOptions,
    #[command(flatten)]
    permissions: PermissionModeFlag,
    #[command(flatten)]
    added: crate::destination::AddedFolders,
    /// Refuse what would need approval, go on, and report it
    #[arg(long)]
    unattended: bool,
    /// Then follow it, as `rx attach` does
    #[arg(long)]
    attach: bool,
    #[command(flatten)]
    format: JsonFlag,
    #[command(flatten)]
    budgets: super::budgets::BudgetFlags,
    /// The most that the whole group may spend. Goals that have started get it first
    #[arg(long, value_name = "AMOUNT", value_parser = super::parse_amount, help_heading = "Budgets")]
    group_budget: Option<f64>,
    #[command(flatten)]
    when: ScheduleFlags,
}

#[derive(Args)]
#[command(next_help_heading = "When it runs")]
struct ScheduleFlags {
    /// When this goal has completed; repeat for more. With --worktree, start from their results
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    after: Vec<String>,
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

impl GoalAddCommand {
    pub async fn run(self) -> CommandResult {
        let request = GoalAdd {
            objective: text_or_stdin(self.text).await?,
            workspace: working_folder()?,
            env: environment(),
            model: self.model,
            images: self.extras.images()?,
            effort: self.extras.effort,
            add_dirs: self.added.with_earlier()?,
            plan: self.extras.plan,
            permission_mode: self.permissions.permission_mode,
            unattended: self.unattended.then_some(true),
            max_steps: self.budgets.max_steps,
            budget: self.budgets.budget,
            max_time: self.budgets.max_time,
            verify: self.verify,
            review: self.review.then_some(true),
            escalate: self.escalate,
            worktree: self.worktree.then_some(true),
            setup: self.setup,
            base: self.base,
            with_changes: self.with_changes.then_some(true),
            land: self.land,
            group: self.group,
            group_budget: self.group_budget,
            after: Some(Predecessors::Several(self.when.after.iter().map(|id| id.parse()).collect::<Result<_, _>>()?)),
            at: self.when.at,
            every: self.when.every,
            off_peak: Some(self.when.off_peak),
            priority: self.when.priority,
        };
        if let Some(path) = &self.from {
            return super::add_list::add_list(path, request, self.dry_run, &self.format).await;
        }
        let link = DaemonLink::open().await?;
        let goal = link.call(request).await?;
        let id = goal.overview.id;
        if self.format.json {
            view::json(&goal)
        } else {
            out!("{id}")
        }
        if let Some(command) = &goal.terms.suggested_check {
            view::print_hint(&format!(
                "This goal has no check. `rx goal check {id}` has the host check it with `{command}`."
            ));
        }
        if self.attach {
            return attach::print_until_settled(&link, id, self.format.json, TerminalPrompter::find(false)).await;
        }
        goal.overview.warnings.iter().for_each(|warning| view::warn(warning));
        if goal.standing != Standing::Active {
            OutputStream::Err.write(&format!("{}\n", report::status(&goal)));
        } else if OutputStream::Out.is_terminal() {
            view::print_hint(&format!("It is running. Watch it with `rx attach {id}`, or close this terminal."));
        }
        Ok(Exit::Done)
    }
}

//! `rx goal land`.

use clap::{ArgGroup, Args};
use reasonix_proto::{
    landing::{LandingReport, LandingResult},
    method::{GoalLand, GoalLandingWait},
};

use crate::{
    commands::arguments::JsonFlag,
    destination::{environment, working_folder},
    exit::{CommandResult, Exit},
    link::DaemonLink,
    view,
    view::{GREEN, YELLOW, landing, text},
};

/// Put goals on their branch, one commit each. Exit 0: all have landed; 3: some are left
///
/// The goals' checks run on the merged result before the branch moves. A goal that conflicts, or that fails there, is handed
/// back to its model, and lands once it is verified again.
#[derive(Args)]
#[command(group(ArgGroup::new("goals").required(true).multiple(true).args(["ids", "all", "group"])))]
pub struct GoalLandCommand {
    /// These goals, whatever their verdicts
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Every verified goal of this workspace
    #[arg(long)]
    all: bool,
    /// Every verified goal of this group
    #[arg(long, value_name = "NAME")]
    group: Option<String>,
    /// The branch, which is made if need be [default: the one that each goal started from]
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    /// Push each goal's branch and open a pull request with gh or glab, instead
    #[arg(long)]
    pr: bool,
    /// Only say what would merge. It runs no check, and changes nothing
    #[arg(long)]
    dry_run: bool,
    /// Also wait for the goals that are handed back
    #[arg(long, conflicts_with_all = ["pr", "dry_run"])]
    wait: bool,
    #[command(flatten)]
    format: JsonFlag,
}

impl GoalLandCommand {
    pub async fn run(self) -> CommandResult {
        let request = GoalLand {
            ids: self.ids.iter().map(|id| id.parse()).collect::<Result<_, _>>()?,
            all_in: self.all.then(working_folder).transpose()?,
            group: self.group,
            into: self.into,
            pr: self.pr,
            dry_run: self.dry_run,
            env: environment(),
        };
        let link = DaemonLink::open().await?;
        let mut reports = link.retry_until_answered(async |client| client.call(request.clone()).await).await?;
        if !request.pr && !request.dry_run && reports.iter().any(|report| !report.result.is_done()) {
            if view::OutputStream::Err.is_terminal() {
                view::print_hint(&format!(
                    "Landing {}. That goes on if you leave.",
                    text::count(reports.len(), "goal")
                ));
            }
            let wait =
                GoalLandingWait { ids: reports.iter().map(|report| report.id).collect(), for_returned: self.wait };
            reports = link.retry_until_answered(async |client| client.call(wait.clone()).await).await?;
        }
        if self.format.json {
            view::json(&reports);
        } else {
            print(&reports);
        }
        Ok(if reports.iter().all(|report| report.result.is_done()) { Exit::Done } else { Exit::Waiting })
    }
}

fn print(reports: &[LandingReport]) {
    if reports.is_empty() {
        return out!("{}", text::hint("No verified goal has anything to land. `rx goal list` shows the verdicts."));
    }
    for report in reports {
        let style = if report.result.is_done() { GREEN } else { YELLOW };
        out!(
            "goal {}: {style}{}{style:#}: {}",
            report.id,
            landing::result(report),
            text::one_line(&report.subject, 80)
        );
        report.detail.iter().for_each(|detail| out!("  {}", text::hint(&text::one_line(detail, 2000))));
    }
    if reports.iter().any(|report| matches!(report.result, LandingResult::Returned | LandingResult::Queued)) {
        view::print_hint(
            "A goal that was handed back lands by itself once it is verified again. With --wait, this command waits for that.",
        );
    }
}

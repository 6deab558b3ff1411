//! `rx goal`.

mod add;
pub mod list;
mod review;
mod show;
mod steer;
mod wait;

use clap::{Args, Subcommand, value_parser};

use super::Outcome;

#[derive(Subcommand)]
pub enum Command {
    Add(add::Add),
    #[command(visible_alias = "ls")]
    List(list::List),
    Show(show::Show),
    Wait(wait::Wait),
    Pause(steer::Pause),
    Resume(steer::Resume),
    Cancel(steer::Cancel),
    Diff(review::Diff),
    Apply(review::Apply),
    Discard(review::Discard),
}

impl Command {
    pub async fn run(self) -> Outcome {
        match self {
            Self::Add(command) => command.run().await,
            Self::List(command) => command.run().await,
            Self::Show(command) => command.run().await,
            Self::Wait(command) => command.run().await,
            Self::Pause(command) => command.run().await,
            Self::Resume(command) => command.run().await,
            Self::Cancel(command) => command.run().await,
            Self::Diff(command) => command.run().await,
            Self::Apply(command) => command.run().await,
            Self::Discard(command) => command.run().await,
        }
    }
}

/// Each is checked before every request to the model. A goal that reaches one waits for you.
#[derive(Args)]
#[command(next_help_heading = "Budgets")]
struct Budgets {
    /// The most to spend, in the currency of the model's price
    #[arg(long, value_name = "AMOUNT", value_parser = amount)]
    budget: Option<f64>,
    /// The most model replies [default for a new goal: 1000]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    max_steps: Option<u32>,
    /// The most active time, such as 90m or 2h. A running command may finish
    #[arg(long, value_name = "TIME")]
    max_time: Option<String>,
}

fn amount(text: &str) -> Result<f64, &'static str> {
    let amount =
        text.trim().trim_start_matches('$').parse().ok().filter(|amount: &f64| *amount > 0.0 && amount.is_finite());
    amount.ok_or("give an amount above 0, such as 0.50, in the currency of the model's price. A shell takes $5 for a variable, so leave the $ out")
}

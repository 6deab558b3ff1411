//! The budget flags of the commands that add or change a goal.

use clap::{Args, value_parser};

/// Each is checked before every request to the model. A goal that reaches one waits for you.
#[derive(Args)]
#[command(next_help_heading = "Budgets")]
pub struct BudgetFlags {
    /// The most to spend, in the currency of the model's price
    #[arg(long, value_name = "AMOUNT", value_parser = parse_amount)]
    pub budget: Option<f64>,
    /// The most model replies [default for a new goal: 1000]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub max_steps: Option<u32>,
    /// The most active time, such as 90m or 2h. A running command may finish
    #[arg(long, value_name = "TIME")]
    pub max_time: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "give an amount above 0, such as 0.50, in the currency of the model's price. A shell takes $5 for a variable, so leave the $ out"
)]
pub struct InvalidAmount;

pub fn parse_amount(text: &str) -> Result<f64, InvalidAmount> {
    let amount = text.trim().trim_start_matches('$').parse().ok();
    amount.filter(|amount: &f64| *amount > 0.0 && amount.is_finite()).ok_or(InvalidAmount)
}

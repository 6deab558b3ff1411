//! The most that a list of goals can cost, and what limits that.

use std::collections::BTreeMap;

use jiff::Zoned;
use reasonix_proto::{goal::Terms, money::Money};

use crate::{price::Price, schedule::format_local};

/// What bounds the cost of one goal.
pub struct GoalCeiling<'a> {
    /// Its budgets.
    pub terms: &'a Terms,
    /// Its model's price, if that is known.
    pub price: Option<&'a Price>,
    /// Its model's window in tokens, if that is known.
    pub window: Option<u64>,
}

/// What bounds the cost of several goals together.
pub struct SharedCeilings<'a> {
    /// What is left of a group's budget, if it has one.
    pub group_money_left: &'a dyn Fn(&str) -> Option<f64>,
    /// What the daemon may spend in a day.
    pub daily_budget: Option<f64>,
}

impl GoalCeiling<'_> {
    /// With no budget, that is the cost of a full window at the highest price in every step.
    fn most(&self, price: &Price) -> f64 {
        let highest_price = price.input.max(price.cache_write).max(price.output);
        let of_all_steps = match self.window {
            _ if highest_price == 0.0 => 0.0,
            Some(tokens) => f64::from(self.terms.max_steps) * tokens as f64 * highest_price / 1e6,
            None => f64::INFINITY,
        };
        let of_all_runs = if self.terms.every.is_some() { f64::INFINITY } else { 0.0 };
        of_all_steps.min(self.terms.budget.unwrap_or(f64::INFINITY)).max(of_all_runs)
    }
}

/// The most that the goals can cost, if that is known, and sentences that say so.
pub fn estimate(goals: &[GoalCeiling<'_>], shared: &SharedCeilings<'_>, now: &Zoned) -> (Option<Money>, Vec<String>) {
    let Some(first) = goals.first() else { return (None, Vec::new()) };
    let has_currency =
        |goal: &GoalCeiling<'_>, currency: &String| goal.price.is_some_and(|price| price.currency == *currency);
    let Some(price) = first.price.filter(|price| goals.iter().all(|goal| has_currency(goal, &price.currency))) else {
        let note = "The most that this can cost is unknown, since not every model has a price in one currency.";
        return (None, vec![note.into()]);
    };
    let money = |amount| Money { amount, currency: price.currency.clone() };
    let money_left = |goal: &GoalCeiling<'_>| (shared.group_money_left)(goal.terms.group.as_ref()?);
    let mut by_group: BTreeMap<Option<&String>, f64> = BTreeMap::new();
    for goal in goals {
        let total = by_group.entry(goal.terms.group.as_ref()).or_default();
        *total = (*total + goal.most(goal.price.unwrap_or(price))).min(money_left(goal).unwrap_or(f64::INFINITY));
    }
    let most = Some(by_group.values().sum()).filter(|total: &f64| total.is_finite()).map(money);
    let is_capped = goals.iter().all(|goal| goal.terms.budget.is_some() || money_left(goal).is_some());
    let remedy = "--group-budget caps the whole list, and --budget each goal.";
    let mut notes = vec![match &most {
        Some(most) if is_capped => {
            format!("This can cost at most {most}, and one more request for each goal that is at work then.")
        }
        Some(most) => format!("No budget caps this: within its steps, it can cost at most {most}. {remedy}"),
        None => format!("No budget caps this, so it has no highest cost. {remedy}"),
    }];
    notes.extend(
        shared
            .daily_budget
            .map(|budget| format!("Work stops for the day once the daemon has spent {}.", money(budget))),
    );
    if goals.iter().any(|goal| !goal.terms.off_peak) {
        notes.extend(off_peak_saving(price, most.as_ref().filter(|_| is_capped), now));
    }
    (most, notes)
}

fn off_peak_saving(price: &Price, most: Option<&Money>, now: &Zoned) -> Option<String> {
    let hours = price.off_peak.as_ref().filter(|hours| hours.factor < 1.0)?;
    let (start, part) = (hours.next_off_peak(now.timestamp())?, 1.0 - hours.factor);
    let percent = (part * 100.0).round();
    if start == now.timestamp() {
        return Some(format!(
            "Prices are {percent}% lower now. With --off-peak, the goals would work only at these prices."
        ));
    }
    let amount = most.map(|most| format!(", or up to {}", Money { amount: most.amount * part, ..most.clone() }));
    let start = format_local(start, now.time_zone());
    Some(format!("--off-peak would wait until {start}, and save {percent}%{}.", amount.unwrap_or_default()))
}

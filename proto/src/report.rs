//! The state of many goals, in the order of what a person should do about them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{SessionId, money::Money};

/// Each goal is in exactly one of its lists.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    /// The goals that wait for an answer.
    pub needs_answer: Vec<ReportedGoal>,
    /// The goals that have completed, and whose changes the host cannot vouch for.
    pub needs_look: Vec<ReportedGoal>,
    /// The verified goals that have yet to land.
    pub ready: Vec<ReportedGoal>,
    /// The goals that have landed.
    pub landed: Vec<ReportedGoal>,
    /// The goals that gave up or cannot go on, with like causes together. The commonest cause is first.
    pub failed: Vec<FailureCause>,
    /// The goals that are queued, at work, paused or on their way to a branch.
    pub unfinished: Vec<ReportedGoal>,
    /// The goals that leave nothing to do: applied, discarded, cancelled, in a pull request, or with no changes.
    pub closed: Vec<ReportedGoal>,
    /// What all of them have cost, in each currency.
    pub spent: Vec<Money>,
    /// How many of their requests have no known cost.
    pub unpriced_requests: u32,
    /// That cost divided by the number of goals that have landed. It is empty if none has.
    pub spent_per_landed_goal: Vec<Money>,
    /// The group's budget, if the report is of a group that has one.
    pub group_budget: Option<f64>,
    /// The command to run next. Null if there is nothing to do.
    pub next_command: Option<String>,
}

/// A goal in a report.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReportedGoal {
    /// Its id.
    pub id: SessionId,
    /// The first sentence of its objective.
    pub subject: String,
    /// Why it is in this list, in a line.
    pub why: Option<String>,
}

/// The goals that have failed in the same way.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FailureCause {
    /// The cause, in the words of the first of them.
    pub cause: String,
    /// What a person can do about the first of them.
    pub hint: Option<String>,
    /// The goals.
    pub goals: Vec<ReportedGoal>,
}

impl Report {
    /// How many goals have failed.
    pub fn failed_count(&self) -> usize {
        self.failed.iter().map(|failure| failure.goals.len()).sum()
    }

    /// The size of each list that is not empty, such as "2 to answer, 40 landed".
    pub fn counts_in_words(&self) -> String {
        let counts = [
            (self.needs_answer.len(), "to answer"),
            (self.needs_look.len(), "to look at"),
            (self.ready.len(), "ready to land"),
            (self.landed.len(), "landed"),
            (self.failed_count(), "failed"),
            (self.unfinished.len(), "unfinished"),
            (self.closed.len(), "closed"),
        ];
        let words = counts.iter().filter(|(count, _)| *count > 0).map(|(count, words)| format!("{count} {words}"));
        words.collect::<Vec<_>>().join(", ")
    }
}

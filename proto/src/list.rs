//! What comes of adding a list of goals.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Code, Problem, SessionId, money::Money};

/// The most items that one list may have.
pub const MAX_LIST_ITEMS: usize = 10_000;
/// The longest list, which leaves room in a request for its other parameters.
pub const MAX_LIST_BYTES: usize = 7 << 20;

/// The refusal of a list that is longer than that.
pub fn list_too_long(name: &str) -> Problem {
    Problem::new(Code::Limit, format!("{name} is over {} MiB", MAX_LIST_BYTES >> 20), "Split it.")
}

/// The goals of a list, and what they can cost.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AddedList {
    /// An entry for each item, in the list's order.
    pub goals: Vec<ListedGoal>,
    /// The group that they join, unless an item names its own. A list of several items is given one if it has none.
    pub group: Option<String>,
    /// The most that the new goals can cost. Null if a model's price is unknown.
    pub most_cost: Option<Money>,
    /// What limits that cost, and what would lower it, in sentences.
    pub cost_notes: Vec<String>,
    /// What else a person should know, such as which lines were skipped.
    pub warnings: Vec<String>,
}

/// One item of a list.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ListedGoal {
    /// The line that it starts on, from 1.
    pub line: usize,
    /// Its goal. In a dry run, a new goal has no id.
    pub id: Option<SessionId>,
    /// What is to be done.
    pub objective: String,
    /// False if a goal with the same objective is still open in the workspace, which then stands for this item.
    pub is_new: bool,
}

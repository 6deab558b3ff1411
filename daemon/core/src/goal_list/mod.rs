//! Reads a list of goals as people write one: in Markdown, as plain text, or in JSON.

mod json;
mod markdown;
mod order;
#[cfg(test)]
mod tests;

pub use order::{Predecessor, in_order_of_dependencies};
use reasonix_proto::{Code, Problem, list::MAX_LIST_ITEMS};
use serde_json::{Map, Value};

/// The items of a list.
#[derive(Debug, Default, PartialEq)]
pub struct GoalList {
    /// In the order that they are written.
    pub items: Vec<ListItem>,
    /// What was skipped, and might have been meant.
    pub warnings: Vec<String>,
}

/// One goal as a list has it.
#[derive(Debug, Default, PartialEq)]
pub struct ListItem {
    /// The line that it starts on, from 1.
    pub line: usize,
    /// What is to be done.
    pub objective: String,
    /// What other items can call it, besides its objective.
    pub names: Vec<String>,
    /// The items or the goals that it follows.
    pub after: Vec<String>,
    /// Its other parameters, under the names that `goal.add` has for them.
    pub parameters: Map<String, Value>,
}

/// A mistake in a list.
#[derive(Debug, PartialEq)]
pub struct ListMistake {
    /// The line that it is on, from 1.
    pub line: usize,
    /// What is wrong.
    pub message: String,
    /// How to mend it.
    pub hint: String,
}

impl ListMistake {
    fn new(line: usize, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { line, message: message.into(), hint: hint.into() }
    }

    /// The error for a person, who calls the list `name`.
    pub fn in_list(self, name: &str) -> Problem {
        at_line(name, self.line, Problem::new(Code::InvalidParams, self.message, self.hint))
    }
}

/// A problem with one item, as a problem with the whole list.
pub fn at_line(name: &str, line: usize, problem: Problem) -> Problem {
    let hint = format!("{} No goal was added.", problem.hint).trim_start().into();
    Problem { message: format!("{name}, line {line}: {}", problem.message), hint, ..problem }
}

/// The form of a list is told by its text. `file_name` only says whether prose between the items is to be expected.
pub fn read(text: &str, file_name: &str) -> Result<GoalList, ListMistake> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let file_name = file_name.to_lowercase();
    let has_extension = |extensions: [&str; 2]| extensions.iter().any(|extension| file_name.ends_with(extension));
    let list = if has_extension([".json", ".jsonl"]) || json::is_json(&text) {
        json::read(&text)?
    } else {
        markdown::read(&text, has_extension([".md", ".markdown"]))?
    };
    match list.items.get(MAX_LIST_ITEMS) {
        Some(item) => Err(ListMistake::new(item.line, format!("a list may have {MAX_LIST_ITEMS} items"), "Split it.")),
        None => Ok(list),
    }
}

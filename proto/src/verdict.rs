//! The host's verdict on a goal, and the evidence for it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    call::{CheckCircumstances, Outcome, Purpose},
    growing::growing_enum,
};

growing_enum! {
    /// What the host has found of a goal's files as they are.
    #[derive(Default)]
    pub enum Verdict as "snake_case" {
        /// The check passes, also with the tests that the goal started with, and no review objects.
        Verified,
        /// The check passes only with the goal's own changes to the tests.
        TestsChanged,
        /// The review has findings of priority 0 or 1 that still stand, or could not be made.
        ReviewFailed,
        /// The check fails.
        Failed,
        /// Files have changed since the check.
        Stale,
        /// The goal has no check, or that has not been seen through yet.
        #[default]
        Unchecked,
    }
}

/// What the host saw when it checked a goal.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    /// Why the verdict is `tests_changed`, `review_failed` or `stale`, in the host's words.
    pub reason: Option<String>,
    /// The latest runs of the check, oldest first.
    pub runs: Vec<CheckRun>,
    /// The tests, scripts of the check and settings of its runner that the goal did more than add to.
    pub changed_tests: Vec<String>,
    /// How many tests ran at the goal's start, if the runner said.
    pub tests_before: Option<u32>,
    /// How many ran on its result.
    pub tests_after: Option<u32>,
    /// Whether a run failed beside other checks, and passed alone.
    pub flaky: bool,
}

impl Evidence {
    /// Whether the `nth` run is the latest on its kind of files.
    pub fn is_latest_of_its_kind(&self, nth: usize) -> bool {
        self.runs[nth + 1..].iter().all(|later| later.purpose != self.runs[nth].purpose)
    }
}

/// One run of a goal's check.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CheckRun {
    /// Which files it ran on.
    pub purpose: Purpose,
    /// The command line.
    pub command: String,
    /// How it ended.
    pub outcome: Outcome,
    /// Its exit code, if it has one.
    pub exit_code: Option<i32>,
    /// The end of what it printed.
    pub output: String,
    /// What else is known of it.
    #[serde(flatten)]
    pub circumstances: CheckCircumstances,
}

/// What kinds of changes a goal has made, which decides how its check is run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChangeSurvey {
    /// The tests, scripts of the check and settings of its runner that it did more than add to.
    pub changed_tests: Vec<String>,
    /// Whether it has added or changed any of those in a way that can be tried on its start.
    pub has_new_tests: bool,
    /// Whether it has tests inside new source files, which cannot be tried without that source.
    pub has_tests_in_new_source: bool,
    /// Whether it has changed anything else.
    pub has_other_changes: bool,
}

/// A fault that a reviewer reports. It is a model's claim, not something that the host saw.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// From 0, the worst, to 3.
    pub priority: u8,
    /// The file that it is in.
    pub path: Option<String>,
    /// The line that it is at.
    pub line: Option<u32>,
    /// What is wrong, in a line.
    pub title: String,
    /// Why that is a fault.
    pub body: String,
}

impl Finding {
    /// Whether it goes back to the goal, and keeps that from being verified.
    pub fn is_blocking(&self) -> bool {
        self.priority <= 1
    }

    /// Its priority, its place and its title, in a line.
    pub fn headline(&self) -> String {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        let place = self.path.as_ref().map(|path| format!(" {path}{line}:")).unwrap_or_default();
        format!("P{}{place} {}", self.priority, self.title)
    }
}

/// The attempt that a goal made before it went to a stronger model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FirstAttempt {
    /// Its model, as `provider/model`.
    pub model: String,
    /// Why it ended, in the host's words.
    pub why: String,
    /// What that model last said of its work.
    pub summary: Option<String>,
    /// The last event that belongs to it.
    pub last_seq: u64,
}

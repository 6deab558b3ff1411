//! What `rx doctor` and `rx config` are told.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Problem, growing::growing_enum};

/// The result of one of `rx doctor`'s checks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// What was checked, such as "config" or "sandbox".
    pub topic: String,
    /// How it went.
    pub status: Health,
    /// What was found.
    pub detail: String,
    /// What to do about it.
    pub remedy: Option<String>,
}

growing_enum! {
    /// How a check went.
    pub enum Health as "snake_case" {
        /// All is well.
        Ok,
        /// It works, and could be better.
        Warning,
        /// It does not work.
        Failed,
    }
}

impl Finding {
    /// A check that passed.
    pub fn ok(topic: &str, detail: impl Into<String>) -> Self {
        Self { topic: topic.into(), status: Health::Ok, detail: detail.into(), remedy: None }
    }

    /// A check that found something worth mending.
    pub fn warning(topic: &str, detail: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { status: Health::Warning, remedy: Some(remedy.into()), ..Self::ok(topic, detail) }
    }

    /// A check that failed.
    pub fn failed(topic: &str, detail: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { status: Health::Failed, ..Self::warning(topic, detail, remedy) }
    }

    /// A check that passed with this detail, or failed with this problem.
    pub fn of(topic: &str, result: Result<String, Problem>) -> Self {
        result
            .map_or_else(|problem| Self::failed(topic, problem.message, problem.hint), |detail| Self::ok(topic, detail))
    }
}

/// One value of the config that is in force.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Setting {
    /// Its dotted name, such as `sandbox.network`.
    pub key: String,
    /// Its value, which is never an API key or another secret.
    pub value: Value,
    /// The files that it comes from, "default", or where a key was found.
    pub source: String,
}

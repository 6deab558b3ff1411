//! What `rx doctor` and `rx config` are told.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Problem, growing::growing_enum};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// Such as "config" or "sandbox".
    pub topic: String,
    pub status: Health,
    pub detail: String,
    pub remedy: Option<String>,
}

growing_enum! {
    pub enum Health as "snake_case" {
        Ok,
        Warning,
        Failed,
    }
}

impl Finding {
    pub fn ok(topic: &str, detail: impl Into<String>) -> Self {
        Self { topic: topic.into(), status: Health::Ok, detail: detail.into(), remedy: None }
    }

    pub fn warning(topic: &str, detail: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { status: Health::Warning, remedy: Some(remedy.into()), ..Self::ok(topic, detail) }
    }

    pub fn failed(topic: &str, detail: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { status: Health::Failed, ..Self::warning(topic, detail, remedy) }
    }

    pub fn of(topic: &str, result: Result<String, Problem>) -> Self {
        result
            .map_or_else(|problem| Self::failed(topic, problem.message, problem.hint), |detail| Self::ok(topic, detail))
    }
}

/// One value of the config that is in force.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Setting {
    pub key: String,
    /// Never a key or another secret.
    pub value: Value,
    /// The files that it comes from, "default", or where a key was found.
    pub source: String,
}

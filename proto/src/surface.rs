//! What extensions show to people. It is data, which each client draws in its own way.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{form::Form, growing::growing_enum};

/// A later one with the same `extension` and `id` takes its place.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Surface {
    pub extension: String,
    pub id: String,
    #[serde(flatten)]
    pub content: SurfaceContent,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum SurfaceContent {
    /// For a status line. An empty label clears it.
    Status {
        label: String,
        detail: Option<String>,
        severity: Severity,
        /// From 0 to 1.
        progress: Option<f64>,
    },
    Notification {
        title: String,
        body: Option<String>,
        severity: Severity,
    },
    Card {
        title: Option<String>,
        markdown: Option<String>,
        text: Option<String>,
        fields: Vec<CardField>,
        progress: Option<f64>,
        actions: Vec<CardAction>,
    },
    /// Nothing waits for it. It is submitted by typing `input`, a space, and its values as JSON or as `key=value`.
    Form {
        form: Form,
        input: String,
    },
    /// A kind from a later version. Only code that shows things ever meets it.
    #[serde(untagged)]
    #[schemars(skip)]
    Unrecognised(crate::growing::UnrecognisedValue),
}

growing_enum! {
    #[derive(Default)]
    pub enum Severity as "snake_case" {
        #[default]
        Info,
        Warn,
        Error,
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CardField {
    pub key: String,
    pub value: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CardAction {
    pub label: String,
    /// What choosing it types.
    pub input: String,
}

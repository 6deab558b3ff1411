//! What extensions show to people. It is data, which each client draws in its own way.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{form::Form, growing::growing_enum};

/// Something that an extension shows. A later one with the same `extension` and `id` takes its place.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Surface {
    /// The extension's name.
    pub extension: String,
    /// Its id within that extension.
    pub id: String,
    /// What is shown.
    #[serde(flatten)]
    pub content: SurfaceContent,
}

/// What a surface shows. On the wire, its `kind` names the variant.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum SurfaceContent {
    /// A few words for a status line. An empty label clears it.
    Status {
        /// The words.
        label: String,
        /// More about them.
        detail: Option<String>,
        /// How serious it is.
        severity: Severity,
        /// How far some work has come, from 0 to 1.
        progress: Option<f64>,
    },
    /// A message that is shown once.
    Notification {
        /// Its heading.
        title: String,
        /// Its text.
        body: Option<String>,
        /// How serious it is.
        severity: Severity,
    },
    /// A box that stays up until it is replaced.
    Card {
        /// Its heading.
        title: Option<String>,
        /// Its body, as Markdown.
        markdown: Option<String>,
        /// Its body, as plain text.
        text: Option<String>,
        /// Named values to list.
        fields: Vec<CardField>,
        /// How far some work has come, from 0 to 1.
        progress: Option<f64>,
        /// Its buttons.
        actions: Vec<CardAction>,
    },
    /// A form that no work waits for. It is submitted by typing `input`, a space, and its values as JSON or as
    /// `key=value`.
    Form {
        /// Its fields.
        form: Form,
        /// The slash command that submits it.
        input: String,
    },
    /// A kind from a later version. Only code that shows things ever meets it.
    #[serde(untagged)]
    #[schemars(skip)]
    Unrecognised(crate::growing::UnrecognisedValue),
}

growing_enum! {
    /// How serious a surface's message is.
    #[derive(Default)]
    pub enum Severity as "snake_case" {
        /// It only informs.
        #[default]
        Info,
        /// Something may be wrong.
        Warn,
        /// Something has failed.
        Error,
    }
}

/// A named value on a card.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CardField {
    /// Its name.
    pub key: String,
    /// Its value.
    pub value: String,
}

/// A button on a card.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CardAction {
    /// Its words.
    pub label: String,
    /// The line to send to `session.input` when it is chosen.
    pub input: String,
}

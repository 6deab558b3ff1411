//! Models as clients see them: what is known of each, and how a session changes between them.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::growing::growing_enum;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModelInfo {
    /// As `provider/model`.
    pub model: String,
    pub default: bool,
    /// In tokens. Null, as are the next two, when nothing states it.
    pub window: Option<Stated<u64>>,
    pub price: Option<Stated<Tariff>>,
    pub images: Option<Stated<bool>>,
    /// What keeps it from being used.
    pub problem: Option<String>,
}

/// A fact, and where it came from.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Stated<T> {
    pub value: T,
    pub source: Source,
}

growing_enum! {
    pub enum Source as "snake_case" {
        Config,
        Preset,
        Server,
    }
}

/// Per million tokens, at peak hours.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tariff {
    pub cache_hit: f64,
    pub input: f64,
    pub output: f64,
    pub currency: String,
    /// What prices are multiplied by outside those hours.
    pub off_peak_factor: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Switch {
    /// From now on.
    Session,
    /// Until a person next writes.
    Turn,
    /// For as long as the session's own model is down.
    Fallback,
    /// The session's own model is tried again.
    Recovered,
}

/// An image that a client sends with a message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attachment {
    pub name: String,
    /// PNG, JPEG, GIF or WebP, in base 64.
    pub data: String,
}

/// A provider that needs no address.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Preset {
    pub name: String,
    pub base_url: String,
    /// The variable that holds its key. Null if it needs none.
    pub api_key_env: Option<String>,
    /// Empty if it takes whatever its server has.
    pub models: Vec<String>,
}

/// A provider that has been saved.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AddedProvider {
    /// As `provider/model`.
    pub model: String,
    /// Where its key is in plain text. Null if the key went to the keyring, or none was given.
    pub key_file: Option<PathBuf>,
    /// Another key that comes before the saved one, as in "X_API_KEY in your environment".
    pub key_hidden_by: Option<String>,
}
